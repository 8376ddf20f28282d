"""Inference agrees with evaluation, however little is known, and refuses what does not fit."""

from contextlib import suppress

import numpy as np
import pytest

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Constant, Value
from lpt.graph.types import TYPES, static
from lpt.ops import OPS, make_node, run
from tests.ops.cases import CASES, Dice, uses

DATA_DEPENDENT = "NonZero", "NonMaxSuppression"


def fits(shape, actual):
    if shape is None:
        return True
    return len(shape) == len(actual) and all(
        n in (m, DYNAMIC) for n, m in zip(shape, actual, strict=True)
    )


def test_every_operation_has_cases():
    assert set(OPS) - set(CASES) == {"Parameter", "Result"}


@pytest.mark.parametrize("op", CASES)
def test_static_shapes_are_exact(op):
    for node, arrays in uses(op):
        for value, array in zip(node.outputs, run(node, arrays), strict=True):
            assert array.dtype == TYPES[value.type].dtype
            assert value.shape == array.shape or (
                op in DATA_DEPENDENT and fits(value.shape, array.shape)
            )


def blurred(r, tensor):
    """The same input, with less known about it."""
    if tensor.constant:
        missing = Constant(tensor.type, tensor.shape, None)
        return r.pick(tensor, tensor, tensor, missing, Value(tensor.type, tensor.shape))
    shape = tuple(r.pick(n, DYNAMIC) for n in tensor.shape)
    return Value(tensor.type, r.pick(shape, shape, shape, None))


@pytest.mark.parametrize("op", CASES)
def test_dynamic_shapes_cover_the_real_ones(op):
    r = Dice(op)
    for node, arrays in uses(op):
        expected = run(node, arrays)
        for _ in range(4):
            inputs = [blurred(r, tensor) for tensor in node.inputs]
            vague = make_node("n", op, inputs, node.attrs, type=node.output.type)
            for value, array, again in zip(
                vague.outputs, expected, run(vague, arrays), strict=True
            ):
                assert fits(value.shape, array.shape), (node.name, inputs)
                np.testing.assert_array_equal(again, array)


@pytest.mark.parametrize("op", sorted(set(CASES) - {"VariadicSplit"}))
def test_the_output_of_an_unknown_operation_is_accepted(op):
    for node, arrays in uses(op, 3):
        for index in range(len(arrays)):
            inputs = list(node.inputs)
            inputs[index] = Value("dynamic", None)
            vague = make_node("n", op, inputs, node.attrs)
            assert fits(vague.output.shape, run(node, arrays)[0].shape)


def damaged(r, node, arrays):
    """One slip, as in a file typed by hand."""
    inputs, arrays, attrs = list(node.inputs), list(arrays), dict(node.attrs)
    numbers = [key for key, attr in OPS[node.op].attrs.items() if attr.kind in ("int", "ints")]
    if numbers and r.flag():
        key = r.choice(numbers)
        single = OPS[node.op].attrs[key].kind == "int"
        attrs[key] = r.pick(0, -1, -9, 9) if single else r.ints(r.randint(0, 3), -1, 3)
    else:
        index = r.randrange(len(inputs))
        shape = r.pick(arrays[index].shape, r.ints(r.randint(0, 4), 0, 3))
        arrays[index] = np.asarray(
            r.codes(*shape, low=-2, high=4, dtype=r.pick("f4", "i8", "u1", "?"))
        )
        constant = Constant.of(arrays[index])
        inputs[index] = constant if inputs[index].constant else Value(constant.type, shape)
    return inputs, arrays, attrs


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize("op", CASES)
def test_a_slip_gives_a_model_error_or_a_consistent_node(op):
    r = Dice(op)
    for node, valid in uses(op):
        for _ in range(8):
            inputs, arrays, attrs = damaged(r, node, valid)
            with suppress(ModelError):
                made = make_node("n", op, inputs, attrs)
                for value in made.outputs:
                    assert min(value.shape or (0,), default=0) >= DYNAMIC, (inputs, attrs)
                for value, array in zip(made.outputs, run(made, arrays), strict=True):
                    assert static(value.shape) in (None, array.shape), (inputs, attrs)


def f32(*shape):
    return Value("f32", shape)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("Add", [f32(2, 3), f32(4)], {}, r"n \(Add\): the shapes 2×3 and 4 do not broadcast"),
        ("Add", [f32(2)], {}, "takes 2 inputs, not 1"),
        ("Clamp", [f32(2)], {"min": 0}, "needs the attribute max"),
        ("Clamp", [f32(2)], {"min": 1, "max": 0}, "min 1 is above max 0"),
        ("Round", [f32(2)], {"mode": "up"}, "mode is 'up', not one of half_to_even"),
        ("MatMul", [f32(2, 3), f32(4, 5)], {}, "inner lengths of 2×3 and 4×5 differ"),
        ("Convolution", [f32(1, 3, 8, 8), f32(4, 2, 1, 1)], {}, "channels .* differ: 3 and 2"),
        ("MaxPool", [f32(1, 3, 2, 2)], {"kernel": (3, 3)}, "window of 3 does not fit axis 2"),
        ("Reshape", [f32(2, 3), Constant.of([4, -1])], {}, r"cannot reshape 2×3 to \[4, -1\]"),
        ("Concat", [f32(2, 3), f32(3, 3)], {"axis": 1}, "lengths of 2×3 and 3×3 differ"),
        ("Transpose", [f32(2, 3), Constant.of([0, 0])], {}, "no order"),
        ("DequantizeLinear", [f32(2, 3), f32(2)], {}, "scale and of the data along axis 1"),
    ],
)
def test_errors_name_the_node_and_the_cause(op, inputs, attrs, message):
    with pytest.raises(ModelError, match=message):
        make_node("n", op, inputs, attrs)


def test_window_attributes_are_completed():
    attrs = make_node("n", "Convolution", [f32(1, 3, 8, 8), f32(4, 3, 3, 3)]).attrs
    assert (attrs["strides"], attrs["dilations"], attrs["pads_end"]) == ((1, 1), (1, 1), (0, 0))
    same = {"kernel": (2,), "auto_pad": "same_upper", "exclude_pad": False}
    attrs = make_node("n", "AvgPool", [f32(1, 3, 8)], same).attrs
    assert (attrs["pads_begin"], attrs["pads_end"], attrs["exclude-pad"]) == ((0,), (1,), False)


def out(op, *inputs, **attrs):
    tensors = [x if isinstance(x, Value | Constant) else Constant.of(x) for x in inputs]
    return make_node("n", op, tensors, attrs).output


def test_shape_arithmetic_keeps_what_is_known():
    x = f32(DYNAMIC, DYNAMIC, 384)
    shape = out("ShapeOf", x)
    batch, tokens, width = (out("Unsqueeze", out("Gather", shape, i, 0), 0) for i in range(3))
    target = out("Concat", batch, tokens, [12], out("Divide", width, 12), axis=0)
    assert width.constant.array.tolist() == [384]
    assert target.constant is None
    assert out("Reshape", x, target).shape == (DYNAMIC, DYNAMIC, 12, 32)
    assert out("Slice", target, [1], [3], [1]).partial == (None, 12)
    assert out("Select", out("Equal", target, 12), 1, target).partial == (None, None, 1, 32)
    assert out("ReduceProd", target, 0).constant is None


def test_copied_axes_cancel_in_a_reshape():
    x = f32(DYNAMIC, DYNAMIC, 12, 32)
    assert out("Reshape", x, [0, 0, -1], special_zero=True).shape == (DYNAMIC, DYNAMIC, 384)
