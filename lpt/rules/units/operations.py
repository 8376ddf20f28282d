"""Rules that run the operations between the layers on codes. They change no layer's verdict."""

from __future__ import annotations

import numpy as np

from lpt.formats.onnx import opset_of
from lpt.graph import Constant, Node, Patch, Tensor
from lpt.rules.draft import Draft
from lpt.rules.rule import PASSED, Finding, Match, condition, pattern, rule
from lpt.rules.units.pairs import Grid, Q, add_onnx, codes_type, is_per_tensor, sole_reader
from lpt.rules.units.unit import (
    ONE_INPUT_SCALE,
    ONE_OUTPUT_SCALE,
    Unit,
    clipping_is_covered,
    reads_dequantized,
    scale_of,
)

ORDERING = ("onnx.MaxPool", "onnx.ReduceMax", "onnx.ReduceMin")
MOVING = tuple(
    f"onnx.{op}"
    for op in (
        *("DepthToSpace", "Expand", "Flatten", "Gather", "GatherElements", "Reshape", "Resize"),
        *("Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
    )
)
UNARY = ("onnx.AveragePool", "onnx.GlobalAveragePool", "onnx.LeakyRelu", "onnx.Sigmoid")
_SLACK = 1e-3
"""In steps. It keeps a whole number from being rounded down once more."""


@pattern("no-unit", "only picks values, and has a Q as the one reader of each result")
def quantizers_after(match: Match) -> list[Node] | None:
    node, attrs = match.node, match.node.attrs
    blends = node.op == "onnx.Resize" and attrs.get("mode", "nearest") != "nearest"
    if blends or attrs.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        return None
    found = [q for each in node.outputs if (q := sole_reader(match.graph, each, Q))]
    return found if len(found) == len(node.outputs) else None


@condition(
    "requantizes",
    "math",
    "the DQ and the Q have one and the same scale and zero point",
    "the Q gives other codes than the DQ reads",
)
def keeps_codes(match: Match) -> Finding:
    grid = Grid.of(match.graph, dq := Unit.of(match).dq(0))
    for q in quantizers_after.capture(match):
        after = Grid.of(match.graph, q)
        if codes_type(dq) != codes_type(q):
            return Finding(False, {"from": codes_type(dq), "to": codes_type(q)}, 0, (q.name,))
        if not (grid and after) or grid.ends != after.ends:
            ranges = {"from": grid.ends, "to": after.ends} if grid and after else scale_of(dq)
            return Finding(False, ranges, 0, (q.name,))
    return PASSED


@condition(
    "negative-scale",
    "math",
    "scale is positive",
    "a negative scale reverses the order of the codes",
)
def keeps_order(match: Match) -> Finding:
    dq = Unit.of(match).dq(0)
    grid = Grid.of(match.graph, dq)
    return Finding(match.node.op in MOVING or bool(grid and grid.scale > 0), scale_of(dq))


@quantizers_after.rule(
    "move-codes",
    at=(*MOVING, *ORDERING),
    first=[reads_dequantized],
    requires=[keeps_codes, keeps_order],
)
def move_codes(match: Match, quantizers: list[Node]) -> Patch:
    """Q(f(DQ(q))) = f(q), where f only picks values"""
    draft, node = Draft(match), match.node
    inputs = Unit.of(match).dq(0).inputs[0], *node.inputs[1:]
    draft.put(node.replace(inputs=inputs, outputs=tuple(each.output for each in quantizers)))
    return draft.patch()


@rule(
    "arg-max",
    at="onnx.ArgMax",
    pattern=[reads_dequantized],
    requires=[ONE_INPUT_SCALE, keeps_order],
)
def arg_max(match: Match) -> Patch:
    """argmax((q − z)·s) = argmax(q), as long as s > 0"""
    draft = Draft(match)
    draft.change(match.node, {0: Unit.of(match).dq(0).inputs[0]})
    return draft.patch()


@pattern("no-unit", "has a DQ on each input, and a Q behind it")
def operands(match: Match) -> range | None:
    """The ports of its data."""
    unit = Unit.of(match)
    ports = range(match.node.op == "onnx.Where", len(match.node.inputs))
    return ports if unit.quantizer and all(unit.dequantizers[port] for port in ports) else None


@condition("mixed-types", "no-kernel", "all its codes have one type", "its codes differ in type")
def has_one_type(match: Match) -> Finding:
    unit = Unit.of(match)
    types = [codes_type(each) for each in (*map(unit.dq, operands.capture(match)), unit.q)]
    return Finding(len(set(types)) == 1, {"types": types})


@condition(
    "scale-varies",
    "no-kernel",
    "one scale for each input",
    "an input has several scales, and the kernel takes one",
)
def has_one_scale_each(match: Match) -> Finding:
    for port in operands.capture(match):
        if not is_per_tensor(dq := Unit.of(match).dq(port)):
            return Finding(False, scale_of(dq), port)
    return PASSED


def _in_whole_steps(draft: Draft, unit: Unit) -> list[Tensor]:
    """QLinearSoftmax gives the probability 1 a whole number of steps, rounded down."""
    scale, zero = unit.result
    grid = Grid.of(draft.graph, unit.q)
    steps = float(1 / np.float32(grid.scale)) if grid and grid.scale > 0 else 0
    if steps < 1 or steps % 1 < _SLACK:
        return [scale, zero]
    draft.rounds("the Softmax's results sum to a whole number of steps", 1, np.ones(()))
    return [Constant.of(1 / (steps // 1 + _SLACK), scale.type), zero]


@operands.rule(
    "operation-unit",
    at=("onnx.Add", "onnx.Concat", "onnx.Mul", "onnx.Softmax", "onnx.Where", *UNARY),
    requires=[has_one_type, clipping_is_covered, has_one_scale_each, ONE_OUTPUT_SCALE],
)
def operation_unit(match: Match, ports: range) -> Patch:
    """Q(f(DQ(a), DQ(b))) = QLinear f(a, b)"""
    draft, node, unit = Draft(match), match.node, Unit.of(match)
    op, attrs = node.op.removeprefix("onnx."), dict(node.attrs)
    data = [*node.inputs[: ports[0]], *(each for port in ports for each in unit.operand(port))]
    result = unit.result
    if op == "Softmax":
        opset, result = opset_of(match.graph), _in_whole_steps(draft, unit)
        attrs = {"axis": -1 if opset >= 13 else 1, **attrs, "opset": opset}
    inputs = [*result, *data] if op == "Concat" else [*data, *result]
    add_onnx(draft, f"com.microsoft.QLinear{op}", inputs, attrs, like=node, output=unit.output)
    return draft.patch()
