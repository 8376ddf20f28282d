"""What OpenVINO cannot confirm: mixed types, overrides, and the operations that it lacks."""

import numpy as np
import pytest

from lpt.graph import Constant, Value
from lpt.ops import fake_quantize, make_node, opset, run
from tests.ops.cases import uses


def u8(*values):
    return np.array(values, "u1")


def i8(*values):
    return np.array(values, "i1")


def fold(op, *inputs, type=None, **attrs):
    tensors = [x if isinstance(x, Constant) else Constant.of(x) for x in inputs]
    output = make_node("n", op, tensors, attrs, type=type).output
    return output.type, output.constant.array.tolist()


def test_arithmetic_mixes_types_without_wrapping():
    assert fold("Multiply", u8(200), 1.5) == ("f32", [300])
    assert fold("Subtract", u8(1, 255), u8(128), type="f32") == ("f32", [-127, 127])
    assert fold("Add", u8(255), i8(127)) == ("i16", [382])
    assert fold("Divide", u8(7), u8(2), type="f32") == ("f32", [3.5])
    assert fold("Subtract", np.int32(2**24 + 1), np.int32(2**24), type="f32") == ("f32", 1)


def test_integer_products_are_exact():
    a, b = np.full((1, 3001), 255, "u1"), np.full((3001, 1), 127, "i1")
    assert fold("MatMul", a, b) == ("i32", [[3001 * 255 * 127]])
    assert fold("Convolution", a[..., None], b[None]) == ("i32", [[[3001 * 255 * 127]]])
    assert fold("MatMul", [2**31 + 1], [2**31 + 1]) == ("i64", (2**31 + 1) ** 2)


def test_an_override_rounds_to_even_and_saturates_but_convert_truncates_and_wraps():
    assert fold("Add", [0.5, 1.5, -3.0, 300.0], 0.0, type="u8") == ("u8", [0, 2, 0, 255])
    assert fold("Convert", [0.9, 1.5, -3.7, 300.0], type="u8") == ("u8", [0, 1, 253, 44])
    assert fold("Convert", [7, 8, -9], type="i4") == ("i4", [7, -8, 7])
    assert fold("Convert", 1.001, type="bf16") == ("bf16", 1)
    pooled = fold("AvgPool", u8(0, 1, 2, 255, 255)[None, None], kernel=(2,))
    assert pooled == ("u8", [[[0, 2, 128, 255]]])


def test_clamp_keeps_fractional_bounds_only_for_a_float_output():
    assert fold("Clamp", u8(0, 5, 9), min=1.5, max=7.5, type="f32") == ("f32", [1.5, 5, 7.5])
    assert fold("Clamp", u8(0, 5, 9), min=1.5, max=7.5) == ("u8", [2, 5, 7])
    assert fold("Clamp", i8(-128, 127), min=-np.inf, max=1e9) == ("i8", [-128, 127])


def test_padding_never_wins_a_max_pool():
    x = i8(-128, -5, -128)[None, None]
    assert fold("MaxPool", x, kernel=(2,), pads_begin=(1,), pads_end=(1,))[1] == [
        [[-128, -5, -5, -128]]
    ]


@pytest.mark.filterwarnings("error")
def test_fake_quantize_at_ties_and_on_odd_intervals():
    x = [-1.0, 0.5, 1.5, 2.5, 4.0, 9.0]
    assert fold("FakeQuantize", x, 0.0, 4.0, 0.0, 4.0, levels=5)[1] == [0, 0, 2, 2, 4, 4]
    assert fold("FakeQuantize", x, 1.5, 1.5, -1.0, 1.0, levels=256)[1] == [-1, -1, -1, 1, 1, 1]
    assert fold("FakeQuantize", x, 4.0, 0.0, 0.0, 4.0, levels=5)[1] == [0, 4, 2, 2, 0, 4]
    assert fold("FakeQuantize", u8(0, 3), 0.0, 3.0, -128.0, 127.0, levels=256, type="i8")[1] == [
        -128,
        127,
    ]


def test_the_operations_of_2020():
    assert fold("ScaleShiftIE", u8(1, 200)[None], [[2.0, 3.0]], [[0.5, -1]]) == (
        "f32",
        [[2.5, 599]],
    )
    assert fold("PowerIE", u8(1, 200), power=2.0, scale=2.0, shift=1.0) == ("f32", [9, 401**2])


def test_quantize_rounds_before_the_zero_point_and_saturates_to_its_type():
    assert fold("QuantizeLinear", [0.5, 1.5, 999], 1.0, u8(1)) == ("u8", [1, 3, 255])
    assert fold("QuantizeLinear", [-9.0, 9], 1.0, Constant.of(0, "i4")) == ("i4", [-8, 7])
    assert fold("QuantizeLinear", [-999.0, 1.1], 1.0, type="f8e4m3") == ("f8e4m3", [-448, 1.125])
    assert fold("DequantizeLinear", u8(0, 255), [0.5], u8(128), axis=5) == ("f32", [-64, 63.5])


@pytest.mark.parametrize("op", ["QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"])
def test_onnx_operations_match_the_reference_runtime(op):
    reference = pytest.importorskip("onnx.reference")
    from onnx import helper

    for node, arrays in uses(op, 20):
        feeds = {f"x{index}": array for index, array in enumerate(arrays)}
        names = [f"y{index}" for index in range(len(node.outputs))]
        theirs = reference.ReferenceEvaluator(
            helper.make_node(op, list(feeds), names, **node.attrs)
        )
        for array, expected in zip(run(node, arrays), theirs.run(None, feeds), strict=True):
            np.testing.assert_array_equal(array, expected, node.name, strict=True)


def test_a_large_convolution_is_the_same_in_bands():
    x = np.random.default_rng(0).integers(0, 9, (1, 8, 300, 200))
    expected = np.lib.stride_tricks.sliding_window_view(x.sum(1), (3, 3), (1, 2)).sum((3, 4))
    assert fold("Convolution", x, np.ones((1, 8, 3, 3), "f4"))[1] == [expected.tolist()]


def test_the_opset_is_the_file_s_unless_the_node_needs_a_later_one():
    x = [Value("f32", (1, 1, 9))]
    assert opset(make_node("n", "MaxPool", x, {"kernel": (2,)})) == "opset1"
    assert opset(make_node("n", "MaxPool", x, {"kernel": (2,)}, version="opset14")) == "opset14"
    dilated = {"kernel": (2,), "dilations": (2,)}
    assert opset(make_node("n", "MaxPool", x, dilated, version="opset1")) == "opset8"
    assert opset(make_node("n", "PowerIE", x)) is None


def test_fake_quantize_onto_whole_numbers_gives_them_exactly():
    codes = np.arange(200, dtype="f4")
    ends = np.float32([0, 199, 0, 199])
    assert fake_quantize(codes, *ends, 200).tolist() == codes.tolist()
