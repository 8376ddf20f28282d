"""Each remedy, on each form of quantizer: the layer becomes int8 and the numbers stay."""

import numpy as np
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.fixes.convolutions import OrdinaryConvolution
from lpt.analysis.fixes.edits import apply_edits
from lpt.analysis.fixes.places import Place
from lpt.analysis.fixes.planning import Planner
from lpt.analysis.fixes.weights import symmetric_codes
from lpt.targets import remedies
from tests.analysis.fixes.graphs import (
    FORMS,
    VNNI,
    all_int8,
    codes,
    convert,
    dequantized,
    error,
    fixed,
    layer,
    noise,
    offer,
    quantized,
)
from tests.graphs import constant, graph, node, parameter, pool

each_form = pytest.mark.parametrize("form", FORMS)
each_pair = pytest.mark.parametrize("form", FORMS[1:])
EXACT = 1e-5
SCALES = np.array([0.02, 0.022, 0.024, 0.026])


def mended(model, remedy, max_error=0.01, cpu=VNNI):
    """`report` names the remedy, and its trial is true."""
    (cause,) = diagnose(lpt.Rewriter(model)).causes
    assert remedy.text in cause.fixes
    trial = next(t for t in offer(model, cpu=cpu).trials if t.changes[0].remedy == remedy)
    after = trial.apply(model)
    assert (trial.gained, trial.objection) == (("conv",), None)
    assert all_int8(after)
    assert error(model, after) < max_error
    return after


@each_form
def test_one_scale(form):
    scales = [0.02, 0.0202, 0.0204, 0.0206]
    model = graph(parameter(), quantized(form, "in", "x", np.array(scales)), layer("in"))
    after = mended(model, remedies.ONE_SCALE)
    assert after["in"].op == model["in"].op


@each_pair
def test_codes_that_meet_get_one_scale(form):
    model = graph(
        parameter(shape=(1, 2, 6, 6)),
        quantized(form, "a", "x", 0.02),
        quantized(form, "b", "x", 0.0204),
        node("both", "Concat", "a", "b", axis=1),
        layer("both"),
    )
    mended(model, remedies.ONE_SCALE)


@each_form
def test_no_zero_point_on_either_side_of_a_product(form):
    model = graph(
        parameter("x", (6, 8)),
        parameter("y", (8, 6)),
        quantized(form, "a", "x", zero=131),
        quantized(form, "b", "y", zero=124),
        node("conv", "MatMul", "a", "b"),
    )
    after = mended(model, remedies.NO_ZERO_POINT, 0.02)
    assert len(after) <= len(model) + 1


def test_a_second_activation_gets_codes_too_small_to_saturate():
    model = graph(
        parameter("x", (6, 8)),
        parameter("y", (8, 6)),
        quantized("FakeQuantize", "a", "x"),
        node("tanh", "Tanh", "a"),
        quantized("FakeQuantize", "b", "y"),
        node("conv", "MatMul", "tanh", "b"),
    )
    safe, plain = (offer(model, inputs=noise(model), cpu=each).best for each in (None, VNNI))
    assert ("7 bits" in safe.text, "7 bits" in plain.text) == (True, False)
    assert plain.error < safe.error
    after = safe.apply(model)
    low, high = (end.array for end in after.source(after["conv"].inputs[1]).inputs[1:3])
    assert 2.56 / ((high - low) / 255) == pytest.approx(64)


def test_small_old_codes_are_spread_without_rounding():
    small = np.tile([-3, 1, 2, 0], 4).reshape(4, 4, 1, 1)
    weights = dequantized("chain", "w", constant(small, "i8"), 0.1, type="i8")
    model = graph(parameter(), weights, node("conv", "Convolution", "x", "w"))
    spread, step = symmetric_codes(model, model["conv"], 1, 63)
    assert 60 <= np.abs(spread).max() <= 63
    assert spread * step == pytest.approx(small * 0.1)


@each_form
def test_a_range_that_stood_for_a_relu_still_clips(form):
    model = graph(
        parameter("x", (6, 8)),
        parameter("y", (8, 6)),
        quantized(form, "a", "x", zero=0),
        quantized(form, "b", "y", 0.01, zero=0),
        node("conv", "MatMul", "a", "b"),
    )
    mended(model, remedies.NO_ZERO_POINT)


@each_pair
def test_u8_in_place_of_i8(form):
    model = graph(parameter(), quantized(form, "in", "x", zero=9, type="i8"), layer("in"))
    after = apply_edits(
        model, Planner(model, None, False).plan(remedies.UNSIGNED, [Place("conv", 0)]).edits
    )
    assert "u8" in {value.type for each in after for value in each.outputs}
    assert all_int8(after)
    assert error(model, after) < EXACT


@each_form
def test_eight_bits(form):
    model = graph(parameter(), quantized(form, "in", "x", 1e-4, 32768, "u16"), layer("in"))
    mended(model, remedies.EIGHT_BITS)


@each_form
@pytest.mark.parametrize(
    "flip", [node("flip", "Multiply", "in", -1.5), node("flip", "Negative", "in")]
)
def test_a_sign_is_folded_in_before_the_quantizer(form, flip):
    model = graph(parameter(), quantized(form, "in", "x"), flip, pool("p", "flip"), layer("p"))
    mended(model, remedies.POSITIVE_SCALE, EXACT)


@each_pair
def test_a_pair_as_one_node(form):
    strided = layer("in", shape=(4, 4, 1, 1), strides=[2, 2])
    mended(graph(parameter(), quantized(form, "in", "x"), strided), remedies.ONE_NODE, EXACT)


@each_form
@pytest.mark.parametrize(("op", "max_error"), [("Relu", EXACT), ("Tanh", 0.01), ("Gelu", 0.02)])
def test_a_new_quantizer(form, op, max_error):
    model = graph(parameter(), quantized(form, "in", "x"), node("op", op, "in"), layer("op"))
    mended(model, remedies.NEW_QUANTIZER, max_error)


def test_weights_that_would_bring_a_hazard_are_mended_too():
    weights = dequantized("chain", "w", codes((2, 2, 2, 3, 3)), [0.002, 0.003], 0, "i8", 0)
    layers = node("op", "Relu", "in"), node("conv", "GroupConvolution", "op", "w")
    model = graph(parameter(), quantized("chain", "in", "x"), weights, *layers)
    after = fixed(model).graph
    assert all_int8(after) and not diagnose(lpt.Rewriter(after)).hazards


@each_pair
def test_codes_that_come_from_outside_are_quantized_anew(form):
    model = graph(parameter(type="u8"), dequantized(form, "in", "x", SCALES, 128), layer("in"))
    outcome = fixed(model)
    inputs = {"x": np.random.default_rng(0).integers(256, size=(1, 4, 6, 6))}
    assert all_int8(outcome.graph)
    assert error(model, outcome.graph, inputs) < 0.01


def with_weights(*weights):
    convolution = node("conv", "Convolution", "in", "w")
    return graph(parameter(), quantized("chain", "in", "x"), *weights, convolution)


@each_pair
@pytest.mark.parametrize(
    ("stored", "zero", "max_error"),
    [(("i8",), [3, -4, 5, 0], EXACT), (("u8", 0, 256), 128, EXACT), (("u8", 0, 256), 90, 0.01)],
)
def test_symmetric_weights_round_nothing_where_the_old_codes_fit(form, stored, zero, max_error):
    weights = dequantized(form, "w", codes((4, 4, 3, 3), *stored), SCALES, zero, stored[0], 0)
    mended(with_weights(weights), remedies.SYMMETRIC_WEIGHTS, max_error)


@each_form
def test_weights_along_the_output_axis(form):
    values = np.random.default_rng(0).uniform(-2, 2, (4, 4, 3, 3)).tolist()
    mended(with_weights(quantized(form, "w", values, SCALES, 0, "i8")), remedies.OUTPUT_AXIS)


@pytest.mark.parametrize("is_folded", [True, False], ids=["stored", "quantized"])
def test_a_clip_on_the_weights_is_applied_to_their_codes(is_folded):
    values = np.random.default_rng(0).integers(-100, 100, (4, 4, 3, 3))
    source = {"name": "q", "op": "Constant", **constant(values, "i8")}
    if not is_folded:
        source = node("q", "QuantizeLinear", constant(values / 100), 0.01, constant(0, "i8"))
    low = node("low", "Maximum", "q", constant(-63, "i8"))
    clip = node("clip", "Minimum", "low", constant(63, "i8"))
    weights = dequantized("QuantizeLinear", "w", "clip", 0.01, type="i8")
    after = mended(with_weights(source, low, clip, weights), remedies.NO_CLIP, EXACT)
    assert "clip" not in after
    assert np.array_equal(after["w"].inputs[0].array, values.clip(-63, 63))


def test_a_transpose_behind_the_weights_is_folded():
    """As OpenVINO converts TFLite's depthwise convolution."""
    model = graph(
        parameter(),
        quantized("chain", "in", "x"),
        convert("real", codes((1, 3, 3, 4)), "f32"),
        node("scaled", "Multiply", "real", constant(SCALES, shape=(1, 1, 1, 4))),
        node("turned", "Transpose", "scaled", [1, 2, 3, 0]),
        node("wider", "Unsqueeze", "turned", [4]),
        node("w", "Transpose", "wider", [2, 3, 4, 0, 1]),
        node("conv", "GroupConvolution", "in", "w"),
    )
    assert "turned" not in mended(model, remedies.FOLDED_TRANSPOSE, EXACT)


def test_float_weights_with_a_dead_channel():
    values = np.random.default_rng(0).normal(size=(4, 4, 3, 3))
    values[2] = 0
    weights = {"name": "w", "op": "Constant", **constant(values, "f32")}
    mended(with_weights(weights), remedies.QUANTIZED_WEIGHTS, 0.015)


def test_weights_that_are_rounded_anew_saturate_on_no_cpu():
    values = np.random.default_rng(0).normal(size=(4, 4, 3, 3))
    model = with_weights({"name": "w", "op": "Constant", **constant(values, "f32")})
    stored = lpt.Rewriter(offer(model).trials[0].apply(model)).run()["conv"].inputs[1].constant
    assert 2 * 255 * int(np.abs(stored.array).max()) in range(2**14, 2**15)


@pytest.mark.parametrize("seed", range(40))
def test_a_transposed_convolution_as_an_ordinary_one(seed):
    rng = np.random.default_rng(seed)
    rank, stride, grouped = rng.integers(1, 4), int(rng.integers(1, 4)), seed % 2

    def draw(low, high):
        return rng.integers(low, high, rank).tolist()

    transposed = layer(
        "x",
        op="Group" * grouped + "ConvolutionBackpropData",
        shape=((2, 2, 3) if grouped else (4, 3)) + tuple(draw(1, 5)),
        strides=[stride] * rank,
        dilations=draw(1, 3),
        pads_begin=draw(0, 3),
        pads_end=draw(0, 3),
        output_padding=draw(0, stride),
    )
    model = graph(parameter(shape=(2, 4, *draw(5, 7))), transposed)
    after = apply_edits(model, [OrdinaryConvolution("conv")])
    assert "Backprop" not in after["conv"].op
    assert error(model, after) < EXACT


@pytest.mark.parametrize(("group", "shape"), [("", (4, 3)), ("Group", (2, 2, 3))])
def test_a_kernel_of_one_tap_needs_no_more_macs(group, shape):
    op = f"{group}ConvolutionBackpropData"
    transposed = layer("in", "conv", op, (*shape, 1, 1), strides=[3, 3], output_padding=[0, 2])
    model = graph(parameter(), quantized("chain", "in", "x", zero=0), transposed)
    after = mended(model, remedies.ORDINARY, EXACT)
    assert after["conv"].inputs[1].constant.size == np.prod(shape)


def test_a_layer_without_an_int8_kernel_becomes_one_with():
    transposed = layer(
        "in", "conv", "GroupConvolutionBackpropData", (2, 2, 2, 2, 2), strides=[2, 2]
    )
    model = graph(parameter(), quantized("chain", "in", "x"), transposed)
    mended(model, remedies.ORDINARY, EXACT)


@pytest.mark.parametrize(("shape", "axes"), [((4, 4, 3, 3), (2, 3)), ((4, 64, 1, 1), 1)])
def test_the_rounding_errors_of_new_weights_cancel(shape, axes):
    values = np.random.default_rng(0).normal(size=shape)
    source = parameter(shape=(1, shape[1], 6, 6))
    model = graph(source, node("conv", "Convolution", "x", constant(values, "f32")))
    new, scale = symmetric_codes(model, model["conv"], 1, 64)
    errors = new - values / scale
    assert np.abs(errors.sum(axes)).max() <= 0.501
    assert np.abs(errors).max() < 1 and np.abs(new).max() == 64
