import numpy as np
import pytest

from lpt.formats.lowering import lower
from lpt.ops import evaluate_nodes
from tests.formats.graphs import node, parameter
from tests.graphs import constant, graph

BLOCKED = {"axis": 1, "block_size": 2}


def quantizer(op, kind, scale, zero, attrs):
    source = parameter(type="f32" if op == "QuantizeLinear" else kind, shape=[2, 4])
    parameters = constant(scale, "f32"), constant(zero, kind)
    return graph(source, node("n", op, "x", *parameters, attrs=attrs, meta={"a": 1}))["n"]


@pytest.mark.parametrize(
    ("op", "form", "expected"),
    [
        ("QuantizeLinear", ("u8", 0.1, 3, {}), "FakeQuantize Convert"),
        ("QuantizeLinear", ("i8", [0.1, -0.2], [3, 0], {"axis": 0}), "FakeQuantize Convert"),
        ("QuantizeLinear", ("i4", [[1, 2]] * 2, [[0, 1]] * 2, BLOCKED), "FakeQuantize Convert"),
        ("QuantizeLinear", ("f8e4m3", 0.01, 0, {}), "Divide Convert Add Clamp Convert"),
        ("DequantizeLinear", ("u8", -0.1, 3, {}), "Convert Convert Subtract Multiply"),
        (
            "DequantizeLinear",
            ("u4", [[1, 10]] * 2, [[0, 1]] * 2, BLOCKED),
            "Reshape Convert Convert Subtract Multiply Reshape",
        ),
    ],
)
def test_a_lowered_node_gives_the_same_value(op, form, expected):
    original = quantizer(op, *form)
    nodes = lower(original)
    assert " ".join(item.op for item in nodes) == expected
    assert nodes[-1].output is original.output
    assert [item.meta for item in nodes if item.name == "n"] == [{"a": 1}]
    x = np.random.default_rng(0).normal(0, 20, (2, 4)).astype("f4")
    given = {original.inputs[0]: x if op == "QuantizeLinear" else x.astype(int).astype("u1") % 16}
    before, after = (evaluate_nodes(n, given, original.outputs) for n in ([original], nodes))
    np.testing.assert_equal(after, before)
