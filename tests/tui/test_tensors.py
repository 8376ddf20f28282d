import re

import numpy as np
import pytest

import lpt
from lpt.analysis.tensors import fault_of, histogram, levels_of
from tests.graphs import constant, document, graph, node, parameter, pool, quantizer
from tests.tui.driver import running, written

CODES = np.arange(64 * 512).reshape(64, 512) % 251 - 125
SCALES = np.linspace(0.01, 0.02, 64)


@pytest.fixture
def dense(tmp_path):
    scale = constant(SCALES.tolist(), shape=[64])
    weights = constant(CODES.ravel().tolist(), "i8", [64, 512])
    nodes = (
        parameter(shape=(1, 512)),
        quantizer("fq", "x"),
        node("w", "DequantizeLinear", weights, scale, axis=0),
        node("dense", "MatMul", "fq", "w", transpose_b=True),
    )
    return written(tmp_path / "dense.json", document(*nodes))


def listed(app):
    lines = re.findall(r"\[[ \d]+\](.*)│", app.text)
    return [int(each) for line in lines for each in line.replace("−", "-").split()]


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_every_value_of_a_constant_can_be_paged_to(dense, size):
    flat = CODES.ravel().tolist()
    async with running(dense, size) as app:
        await app.answer("/", "dense")
        await app.press("I")
        assert "251 of 256 levels used, none clipped" in app.text
        assert "Scale by channel  64 channels on axis 0, 0.01 … 0.02" in app.text
        seen = listed(app)
        await app.press("pagedown")
        seen += listed(app)
        assert seen == flat[: len(seen)] and len(seen) > 48
        await app.press("end")
        assert "to 32,768 of 32,768" in app.text and listed(app) == flat[-len(listed(app)) :]
        await app.answer(":", "20")
        await app.press("right")
        assert "channel 21: 0.013333" in app.text and "▲ 21" in app.text
        assert listed(app)[:4] == CODES[21, :4].tolist()
        await app.answer(":", "64 0")
        assert "is no channel or index of 64×512" in app.text


async def test_an_activation_shows_what_its_quantizer_clips(dense, tmp_path):
    samples = np.ones((2, 1, 512), np.float32)
    samples[0, 0, :3], samples[1, 0, :5] = 9, -9
    np.savez(tmp_path / "x.npz", x=samples)
    async with running(dense, inputs=tmp_path / "x.npz") as app:
        await app.answer("/", "fq")
        await app.press("I")
        assert "sample 1 of 2" in app.text and "1 of 256 levels used, 3 clipped" in app.text
        await app.press("n")
        assert "5 clipped" in app.text
        await app.press("escape", "end")
        await app.answer("/", "dense")
        await app.press("i")
        await app.click("its values on --input")
        assert "u8 1×512" in app.text and "100 … 255" in app.text


def pooled(scales):
    scale = constant(scales, shape=[1, 4, 1, 1])
    codes = parameter(type="u8"), node("real", "Convert", "x", type="f32")
    return *codes, node("scaled", "Multiply", "real", scale)


async def test_a_failed_condition_leads_to_its_channel(tmp_path):
    nodes = *pooled([1, 2, -3, 4]), pool("pool", "scaled")
    async with running(written(tmp_path / "pool.json", document(*nodes))) as app:
        assert "I channel 2" in app.pane("match")
        await app.press("I")
        assert "a negative scale" in app.text and "channel 2: −3" in app.text


def test_a_scale_that_must_not_vary_is_blamed_where_it_departs():
    model = graph(*pooled([5, 2, 2, 2]), node("clamp", "Clamp", "scaled", min=0, max=6))
    (rejected,) = (each for each in lpt.Rewriter(model).candidates() if each.rule == "clamp")
    assert fault_of(rejected)[::2] == ("scale", 0)


def test_the_histogram_counts_each_value_at_its_own_channels_level():
    low, high = (constant(ends, shape=[2, 1]) for ends in ([0, -3], [3, 3]))
    model = graph(
        parameter(shape=(2, 5)), node("fq", "FakeQuantize", "x", low, high, low, high, levels=4)
    )
    values = np.array([[0, 1.1, 2.9, 7, np.nan], [-9, -3, -1.2, 0.8, np.inf]], np.float32)
    found = histogram(values, levels_of(model, model["x"].output))
    assert found.counts.tolist() == [2, 2, 1, 1]
    assert (found.below, found.above, found.not_finite, found.least) == (1, 1, 2, -9)
    assert histogram(np.zeros((0, 3)), None).counts.sum() == 0
