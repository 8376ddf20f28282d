"""Rules that take nodes away, and so change who reads a tensor."""

from __future__ import annotations

from itertools import islice

from lpt.formats.onnx import opset_of
from lpt.formats.onnx.translation import TRANSLATORS
from lpt.graph import OMITTED, Constant, Graph, Node, Patch, Tensor
from lpt.graph.types import static
from lpt.rules.draft import WIDE, Draft
from lpt.rules.rule import Match, pattern
from lpt.rules.units.pairs import Q, add_onnx, bounds, is_read_by, made_by, sole_reader, stored

_ALL_BUT_DQ = (
    Q,
    "DynamicQuantizeLinear",
    *(kind if "." in kind else f"onnx.{kind}" for kind in TRANSLATORS if "zeLinear" not in kind),
)
_NEUTRAL = {"onnx.Add": 0, "onnx.Sub": 0, "onnx.Mul": 1, "onnx.Div": 1}
_RESHAPES = ("onnx.Reshape", "onnx.Squeeze", "onnx.Unsqueeze")
_POOLED_TYPES = ("f32", "f16", "i32", "i64")
_POOLED_SIZE = 8


def _unchanged_input(graph: Graph, node: Node) -> Tensor | None:
    data = node.inputs[0]
    if node.op in _NEUTRAL:
        for port in (1, 0) if node.op in ("onnx.Add", "onnx.Mul") else (1,):
            constant, data = stored(graph, node.inputs[port]), node.inputs[1 - port]
            if constant and constant.size == 1 and constant.array.item() == _NEUTRAL[node.op]:
                return data if len(constant.shape) <= len(data.shape or ()) else None
        return None
    if node.op == "onnx.Expand":
        shape = stored(graph, node.inputs[1])
        return (
            data if shape and data.shape is not None and data.shape == node.output.shape else None
        )
    is_mask_read = any(any(graph.consumers(mask)) for mask in node.outputs[1:])
    return data if data.type == node.output.type and not is_mask_read else None


@pattern("changes-values", "gives back its input")
def unchanged(match: Match) -> Tensor | None:
    graph, node = match.graph, match.node
    data = _unchanged_input(graph, node)
    if data and is_read_by(graph, node.output, "Result"):
        is_renamed = node.op == "onnx.Identity" and sole_reader(graph, data)
        return data if is_renamed and not made_by(graph, data, "Parameter") else None
    return data if any(graph.consumers(node.output)) else None


@unchanged.rule(
    "drop-identity", at=("onnx.Identity", "onnx.Dropout", "onnx.Cast", "onnx.Expand", *_NEUTRAL)
)
def drop_identity(match: Match, data: Tensor) -> Patch:
    """x·1 = x + 0 = Identity(x) = x"""
    draft = Draft(match)
    draft.redirect(match.node.output, data)
    return draft.patch()


@pattern("no-relu", "has constant bounds, and is all that reads a Relu")
def relu_before(match: Match) -> Node | None:
    graph = match.graph
    relu = made_by(graph, match.node.inputs[0], "onnx.Relu")
    return relu if relu and sole_reader(graph, relu.output) and bounds(graph, match.node) else None


@relu_before.rule("relu-into-clip", at="onnx.Clip")
def relu_into_clip(match: Match, relu: Node) -> Patch:
    """clip(relu(x), a, b) = clip(x, max(a, 0), b)"""
    draft, node, data = Draft(match), match.node, relu.inputs[0]
    low = max((bounds(match.graph, node) or (0,))[0], 0)
    if opset_of(match.graph) < 11:
        draft.change(node, {0: data}, {"min": float(low)})
    else:
        inputs = data, Constant.of(low, data.type), *node.inputs[2:]
        add_onnx(draft, "Clip", inputs, like=node, output=node.output)
    return draft.patch()


def identity(constant: Constant) -> object:
    """What tells it from other constants. Small ones of some types are pooled by their values."""
    is_pooled = constant.type in _POOLED_TYPES and constant.size <= _POOLED_SIZE and constant.known
    return (constant.type, constant.shape, constant.array.tobytes()) if is_pooled else constant


def _are_one(graph: Graph, first: Tensor, second: Tensor) -> bool:
    if first is second:
        return True
    a, b = stored(graph, first), stored(graph, second)
    return bool(a and b and a.shape == b.shape and identity(a) == identity(b))


@pattern("no-duplicate", "repeats an earlier node, and gives no output of the model")
def original_of(match: Match) -> Node | None:
    graph, node = match.graph, match.node
    data = next((each for each in node.inputs if not isinstance(each, Constant)), None)
    if data is None or graph.sole_consumer(data):
        return None
    found = [
        other
        for other in islice(graph.consumers(data), WIDE)
        if other is not node
        and (other.op, len(other.inputs), other.attrs) == (node.op, len(node.inputs), node.attrs)
        and [each.type for each in other.outputs] == [each.type for each in node.outputs]
        and graph.position(other) < graph.position(node)
        and all(_are_one(graph, a, b) for a, b in zip(node.inputs, other.inputs, strict=True))
    ]
    if not found or any(is_read_by(graph, each, "Result") for each in node.outputs):
        return None
    is_read = any(any(graph.consumers(each)) for each in node.outputs)
    return min(found, key=graph.position) if is_read else None


@original_of.rule("merge-duplicates", at=_ALL_BUT_DQ)
def merge_duplicates(match: Match, original: Node) -> Patch:
    """f(x) and f(x) are one value

    Two Qs merge only if they name the same zero point, or have none. DQs never merge. So giving
    each reader of a tensor a pair of its own leaves one Q with many readers again.
    """
    draft, node = Draft(match), match.node
    draft.put(original.replace(origin=tuple(dict.fromkeys(original.origin + node.origin))))
    for old, new in zip(node.outputs, original.outputs, strict=True):
        draft.redirect(old, new)
    return draft.patch()


@pattern("variable", "depends only on constants and static shapes")
def folded(match: Match) -> list[Constant] | None:
    graph, node = match.graph, match.node
    if node.output.constant is None:
        return None
    is_shape = node.op == "onnx.Shape" and static(node.inputs[0].shape) is not None
    if not (is_shape or all(each is OMITTED or stored(graph, each) for each in node.inputs)):
        return None
    constants = [each.constant for each in node.outputs if each.constant]
    is_read = any(any(graph.consumers(each)) for each in node.outputs)
    return constants if is_read and len(constants) == len(node.outputs) else None


@folded.rule("fold-constant", at=_ALL_BUT_DQ)
def fold_constant(match: Match, constants: list[Constant]) -> Patch:
    """f(c) is a constant

    A DQ never folds, and so nothing behind one does. Float weights with a Q become codes.
    """
    draft = Draft(match)
    for value, constant in zip(match.node.outputs, constants, strict=True):
        draft.redirect(value, constant)
    return draft.patch()


@pattern("no-reshape", "has a static shape, and is all that reads another reshaping")
def reshape_before(match: Match) -> Node | None:
    graph, node = match.graph, match.node
    before = made_by(graph, node.inputs[0], *_RESHAPES)
    is_static = all(static(node.output.shape) or (0,))
    return before if before and is_static and sole_reader(graph, before.output) else None


@reshape_before.rule("join-reshapes", at=_RESHAPES)
def join_reshapes(match: Match, before: Node) -> Patch:
    """reshape(reshape(x, a), b) = reshape(x, b)"""
    draft, node = Draft(match), match.node
    shape = Constant.of(node.output.shape, "i64")
    add_onnx(draft, "Reshape", [before.inputs[0], shape], like=node, output=node.output)
    return draft.patch()
