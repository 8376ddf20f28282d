import numpy as np
import pytest

import lpt
from lpt.rules.algebra.ranges import Ranges, interval_of
from tests.analysis.fixes.graphs import along, layer, noise
from tests.graphs import constant, graph, node, parameter, quantizer

CHANNELS = constant(along([0.5, -1, 2, -0.25], 1), "f32")
STATISTICS = [[1, -2, 0.5, 1], [0, 1, -1, 2], [0.5, 0, 0, 1], [1, 2, 0.5, 4]]


def range_after(*nodes):
    model = graph(parameter(), quantizer("in", "x", -1, 1.55), *nodes, outputs={"y": "op"})
    return model, Ranges(model).of(model["op"].output)


@pytest.mark.parametrize(
    "nodes",
    [
        *(node("op", op, "in") for op in ("Relu", "Abs", "Gelu", "HSwish", "Exp", "Sigmoid")),
        *(node("op", op, "in", CHANNELS) for op in ("Add", "Subtract", "Multiply", "Divide")),
        node("op", "PRelu", "in", [0.5, -3, 0.1, 0]),
        node("op", "Clamp", "in", min=-0.5, max=6),
        node("op", "Multiply", "in", "in"),
        node("op", "MatMul", "in", "in", transpose_a=True),
        node("op", "Softmax", "x"),
        node("op", "Tanh", "x"),
        node("op", "MVN", "x", [1]),
        node("op", "ReduceSum", "in", [0, 1]),
        node("op", "AvgPool", "in", kernel=[2, 2]),
        node("op", "BatchNormInference", "in", *STATISTICS),
        node("op", "Pad", "in", [0, 0, 1, 1], [0, 0, 0, 0], 7, pad_mode="constant"),
        [node("twice", "Multiply", "in", 2), node("op", "Concat", "in", "twice", axis=1)],
        [node("norm", "ReduceL2", "x", [1], keep_dims=True), node("op", "Divide", "x", "norm")],
        layer("in", "op", shape=(4, 4, 1, 1)),
        layer("in", "op", "MatMul", (2, 6), transpose_b=True),
    ],
)
def test_the_range_holds_every_value_and_is_not_much_wider(nodes):
    model, found = range_after(nodes)
    values = np.array([lpt.evaluate(model, noise(model, reach))["y"] for reach in (2, 50)])
    assert found.low - 1e-4 <= values.min() <= values.max() <= found.high + 1e-4
    assert found.high - found.low < 2 * np.ptp(values)


@pytest.mark.parametrize(
    "nodes",
    [
        node("op", "Relu", "x"),
        node("op", "Add", "in", "x"),
        node("op", "MatMul", "in", "x"),
        node("op", "Divide", 1, "in"),
        node("op", "Log", "in"),
        node("op", "Tan", "in"),
        {"name": "op", "op": "Mystery", "inputs": ["in"], "type": "f32", "shape": [1]},
    ],
)
def test_no_range_is_invented(nodes):
    assert not range_after(nodes)[1].is_bounded


def test_a_step_survives_only_where_values_are_picked():
    assert range_after(node("op", "Relu", "in"))[1].step == pytest.approx(0.01)
    assert range_after(node("op", "AvgPool", "in", kernel=[2, 2]))[1].step is None


def test_a_long_chain_needs_no_recursion():
    chain = [node(f"n{at + 1}", "Identity", f"n{at}") for at in range(1500)]
    _, found = range_after(node("n0", "Relu", "in"), chain, node("op", "Negative", "n1500"))
    assert found[:2] == pytest.approx((-1.55, 0))


def test_a_shared_step_survives_a_concat_and_another_does_not():
    for high, step in (2.55, pytest.approx(0.01)), (5.1, None):
        joined = quantizer("other", "x", 0, high), node("op", "Concat", "in", "other", axis=1)
        assert range_after(*joined)[1].step == step


def test_a_rule_sees_through_picking_but_not_through_arithmetic():
    for op, is_seen in ("Identity", True), ("Negative", False):
        model, whole = range_after(node("op", op, "in"))
        assert whole.is_bounded
        assert interval_of(model, model["op"].output).is_bounded == is_seen
