import pytest

from lpt.formats import expanded
from lpt.formats.onnx import read


@pytest.fixture
def load(tmp_path):
    """Reads a model, or its bytes, from a file in `tmp_path`, and expands it."""
    count = 0

    def load(model):
        nonlocal count
        count += 1
        path = tmp_path / f"model{count}.onnx"
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return expanded(read(path))

    return load
