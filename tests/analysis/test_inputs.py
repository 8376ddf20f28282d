import tracemalloc

import numpy as np
import pytest

import lpt
from lpt.analysis.inputs import Samples, input_shapes
from tests.graphs import graph, node, parameter

IDS = np.arange(24).reshape(4, 1, 6)
TOKENS = graph(
    parameter("ids", [-1, -1]) | {"type": "i32"},
    parameter("mask", [-1, -1]),
    node("y", "Multiply", "ids", "mask"),
)
IMAGE = graph(parameter("x", [1, 100, 100]), node("y", "Relu", "x"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("ids", [IDS, np.asfortranarray(IDS), IDS.astype(">f8")])
def test_a_file_and_arrays_give_the_same_samples(tmp_path, save, ids):
    arrays = {"ids": ids, "mask": np.ones((1, 6))}
    save(tmp_path / "in.npz", **arrays)
    for samples in Samples(TOKENS, tmp_path / "in.npz"), Samples(TOKENS, arrays):
        assert len(samples) == 4 and samples.shapes == {"ids": (1, 6), "mask": (1, 6)}
        assert np.array_equal([each["ids"] for each in samples], IDS)
        assert [each.dtype for each in samples.first().values()] == [np.int32, np.float32]


def test_one_input_needs_no_name_and_memory_does_not_grow(tmp_path):
    np.savez_compressed(tmp_path / "in.npz", np.ones((200, 1, 100, 100), np.float32))
    tracemalloc.start()
    total = sum(each["x"].sum() for each in Samples(IMAGE, tmp_path / "in.npz"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 2e6 and peak < 1e6


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (None, "is no .npz file"),
        ({"image": IDS}, r"no input image; its inputs are: ids \(i32 \?×\?\)"),
        ({"ids": IDS}, "no values are given for the input mask"),
        ({"ids": IDS[0, 0]}, r"needs the shape \?×\?, or N×\?×\? for N samples, not 6"),
        ({"ids": IDS, "mask": IDS[:3]}, "same number of samples.*ids has 4, mask has 3"),
        ({"ids": IDS[:0], "mask": IDS[0]}, "1 or more: ids has 0"),
        ({"ids": IDS / 2, "mask": IDS}, "is i32, which cannot hold 0.5"),
        ({"ids": IDS, "mask": np.where(IDS > 22, np.nan, 1)}, "mask holds NaN"),
        ({"ids": np.array([print])}, "needs numbers, not object"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, arrays, cause):
    path = tmp_path / "in.npz"
    np.savez(path, **arrays) if arrays else path.touch()
    with pytest.raises(lpt.ModelError, match=f"in.npz: .*{cause}"):
        Samples(TOKENS, path)


def test_shapes_come_from_the_user_then_from_the_samples():
    samples = Samples(TOKENS, {"ids": IDS, "mask": IDS})
    assert input_shapes(TOKENS) == {}
    assert input_shapes(TOKENS, None, samples) == {"ids": (1, 6), "mask": (1, 6)}
    assert input_shapes(TOKENS, {"ids": [2, 9]}, samples) == {"ids": (2, 9), "mask": (2, 9)}
    with pytest.raises(lpt.ModelError, match="1×100×100, which 1×100×9 does not fit"):
        input_shapes(IMAGE, {"x": [1, 100, 9]})
