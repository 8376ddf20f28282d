import pytest

from tests.rules.notation import Model
from tests.rules.onnx_notation import as_model


@pytest.fixture
def child():
    """The installed runtime, in this process: it does not crash, and a test takes milliseconds."""
    pytest.importorskip("onnxruntime")
    from lpt.targets.onnxruntime.installed import child

    return child


@pytest.fixture
def saved(tmp_path):
    """Saves an expression as ONNX, and gives the path and some inputs."""

    def save(expression):
        model, path = Model(expression), tmp_path / "model.onnx"
        path.write_bytes(as_model(model.document).SerializeToString())
        return path, model.inputs()

    return save
