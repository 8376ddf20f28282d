"""Files that earlier versions saved must open whole in every later one."""

import numpy as np
import pytest

from lpt.formats import load, save
from lpt.ops import evaluate
from tests.formats.graphs import SAVED


@pytest.mark.parametrize("suffix", [".json", ".xml"])
def test_a_network_of_version_1(suffix):
    model = load(SAVED / "v1" / f"network{suffix}")
    assert (model.info["title"], model.info["target"]) == ("Saved", "ideal")
    assert model.info["description"] == "Every part of the graph file"
    assert model.info["notes"] == {
        "intro": "Hello",
        "rules": {"clamp": "Bounds move."},
        "nodes": {"pool": "Integers."},
    }
    assert (model["image"].output.shape, model["image"].output.names) == (
        (-1, 2, 4, 4),
        ("image:0",),
    )
    assert model["centred"].meta == {"dequantization": True}
    scale, (spare,) = model["scaled"].inputs[1], model.info["unread_constants"]
    assert (scale.name, scale.meta) == ("scale", {"note": "per channel"})
    assert (spare.name, spare.type, spare.array.tolist()) == ("spare", "bf16", [1.5, -2])

    image = np.arange(32).reshape(1, 2, 4, 4) * 8
    real = np.clip((image - 128) * np.reshape([0.1, 0.2], (2, 1, 1)), -6, 6)
    pooled = np.rint((real + 6) / 12 * 255).reshape(2, 2, 2, 2, 2).max((2, 4)).reshape(1, 8)
    left, right = np.split(pooled @ (np.arange(8 * 514) % 15 - 7).reshape(8, 514), 2, 1)
    np.testing.assert_equal(evaluate(model, {"image": image}), {"left": left, "right": right})


@pytest.mark.parametrize("suffix", [".json", ".xml"])
def test_a_loop_of_version_1(tmp_path, suffix):
    model = load(SAVED / "v1" / f"loop{suffix}")
    body = model["loop"].opaque.body
    assert body["layers"] == [["inner", "MatMul"]]
    assert body["constants"][0].array.view("f4").tolist() == [1, 2, 3, 4]
    save(model, tmp_path / "loop.xml")
    for name in "loop.xml", "loop.bin":
        assert (tmp_path / name).read_bytes() == (SAVED / "v1" / name).read_bytes()
