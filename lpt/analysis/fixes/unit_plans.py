"""Turning the remedies that complete a unit into edits. Most change no value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from lpt.analysis.fixes.edits import GraphEdit
from lpt.analysis.fixes.places import Place
from lpt.analysis.fixes.qparams import QParams
from lpt.analysis.fixes.quantizers import MAX_NODES_BETWEEN, InsertQuantizer
from lpt.analysis.fixes.units import (
    DQ,
    FoldIntoScales,
    Q,
    QuantizeResult,
    StateZeroPoint,
    Unsign,
)
from lpt.analysis.fixes.weights import BiasInSteps
from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.types import INT8, limits, size
from lpt.ops import having, primary
from lpt.rules.algebra.quantizer import input_interval
from lpt.targets import remedies
from lpt.targets.remedies import Remedy

if TYPE_CHECKING:
    from lpt.analysis.fixes.planning import Planner

Plan: TypeAlias = Mapping[Place, Sequence[GraphEdit]]
_PICKS = having("selects")
_MONOTONE = _PICKS | {"Relu", "Clamp"}
_AFFINE = ("Add", "Multiply", "BatchNormInference")


def _dequantizer(graph: Graph, tensor: Tensor) -> Node | None:
    """The DQ whose values reach `tensor`, through nodes that only pick values."""
    for _ in range(MAX_NODES_BETWEEN):
        node = graph.producer(tensor)
        if node is None or node.op == DQ:
            return node
        if primary(node).op not in _PICKS | {"Relu"} or node.opaque:
            break
        tensor = node.inputs[0]
    return None


def _can_unsign(graph: Graph, node: Node) -> bool:
    if node.op == Q:
        return node.output.type == "i8" and all(n.op == DQ for n in graph.consumers(node.output))
    is_own = node.op == DQ and node.inputs[0].type == "i8"
    maker = graph.producer(node.inputs[0]) if is_own else None
    return is_own and not (maker and maker.op == Q and _can_unsign(graph, maker))


def _unsigned_activations(planner: Planner, places: list[Place]) -> Plan:
    """All of them: one pair that stays i8 would cost the layers on both of its sides."""
    graph = planner.graph
    signed = (node for node in graph if _can_unsign(graph, node) and not node.output.constant)
    return dict.fromkeys(places, tuple(Unsign(node.name) for node in signed))


def _unsigned_weights(planner: Planner, places: list[Place]) -> Plan:
    graph, plan = planner.graph, {}
    for place in places:
        dq = _dequantizer(graph, graph[place.node].inputs[place.port]) if place.port else None
        if dq and dq.inputs[0].type == "i8":
            maker = graph.producer(dq.inputs[0])
            plan[place] = [Unsign((maker if maker and not _can_unsign(graph, dq) else dq).name)]
    return plan


def _zero_points(planner: Planner, places: list[Place]) -> Plan:
    def lacking(node: Node) -> Iterator[GraphEdit]:
        for dq in (_dequantizer(planner.graph, each) for each in node.inputs[:2]):
            if dq and len(dq.inputs) < 3:
                yield StateZeroPoint(dq.name)

    return {place: list(lacking(planner.graph[place.node])) for place in places}


def _as_unsigned(node: Node) -> QParams | None:
    """The parameters of an 8-bit Q or DQ with one scale, for u8 codes."""
    kind = (node.output if node.op == Q else node.inputs[0]).type
    numbers = [each.constant.array for each in node.inputs[1:] if each.constant]
    if kind not in INT8 or len(numbers) < len(node.inputs) - 1 or numbers[0].size > 1:
        return None
    zero = (numbers[1].item() if numbers[1:] else 0) - limits(kind)[0]
    return QParams("u8", numbers[0].reshape(()), np.asarray(zero))


def _spanning(planner: Planner, tensors: dict[Place, Tensor]) -> dict[Place, QParams]:
    """u8 parameters for the tensors whose range is proven or observed."""
    found = planner.ranges(tensors).items()
    return {place: QParams.around(*each[:2], "u8").with_step_of(each) for place, each in found}


def _unsigned_quantizers(planner: Planner, places: list[Place]) -> Plan:
    """A copy of the pair above rounds nothing, if only values are picked on the way."""
    graph, copies = planner.graph, {}
    tensors = {p: t for p in places if not (t := graph[p.node].inputs[p.port]).constant}
    for place, tensor in tensors.items():
        above = planner.above(place)
        if len(above) == 1 and (dq := _dequantizer(graph, tensor)) and (own := _as_unsigned(dq)):
            copies[place] = own
    found = copies | _spanning(planner, {p: t for p, t in tensors.items() if p not in copies})
    return planner.inserted({place: InsertQuantizer(*place, own) for place, own in found.items()})


def _end_of_clipping(graph: Graph, node: Node) -> Tensor:
    """A node's result behind the nodes that alone read it, and only clip or pick its values."""
    for _ in range(MAX_NODES_BETWEEN):
        after = graph.sole_consumer(node.output)
        if not after or after.opaque or primary(after).op not in _MONOTONE:
            break
        node = after
    return node.output


def _like(q: Node) -> QParams | None:
    if own := _as_unsigned(q):
        return own
    interval = input_interval(q)
    return QParams.around(np.min(interval), np.max(interval), "u8") if interval else None


def _result_quantizers(planner: Planner, places: list[Place]) -> Plan:
    """With the parameters of a Q that alone reads the result, the new pair changes nothing."""
    graph, nodes, ends, below = planner.graph, {}, {}, {}
    for place in places:
        add = _bias_add(graph, graph[place.node])
        nodes[place] = add if add and _has_i32_input(graph, add) else graph[place.node]
        ends[place] = end = _end_of_clipping(graph, nodes[place])
        quantizers = (_like(each) for each in graph.consumers(end) if each.op == Q)
        if own := next(quantizers, None):
            below[place] = own
    open_ends = {p: t for p, t in ends.items() if not (p in below and graph.sole_consumer(t))}
    found = below | _spanning(planner, open_ends)
    return {place: [QuantizeResult(nodes[place].name, own)] for place, own in found.items()}


def _bias_add(graph: Graph, layer: Node) -> Node | None:
    """The Add of a constant that is all that reads a MatMul."""
    add = graph.sole_consumer(layer.output) if layer.plain_op == "MatMul" else None
    return add if add and add.plain_op == "Add" and any(t.constant for t in add.inputs) else None


def _has_i32_input(graph: Graph, node: Node) -> bool:
    makers = map(graph.producer, node.inputs)
    return any(each and each.op == DQ and each.inputs[0].type == "i32" for each in makers)


def _step(graph: Graph, layer: Node) -> Array | None:
    """s_a·s_w, if the input has one scale."""
    makers = [_dequantizer(graph, each) for each in layer.inputs[:2]]
    scales = [c.array.ravel() for dq in makers if dq and (c := dq.inputs[1].constant)]
    return scales[0] * scales[1] if len(scales) == 2 and scales[0].size == 1 else None


def _biases(planner: Planner, places: list[Place]) -> Plan:
    graph, plan = planner.graph, {}
    for place in places:
        layer = graph[place.node]
        node = _bias_add(graph, layer) or layer
        port = 2 if node is layer else int(node.inputs[0] is layer.output)
        step = _step(graph, layer)
        if step is not None and port < len(node.inputs) and node.inputs[port].constant:
            plan[place] = [BiasInSteps(node.name, port, step)]
    return plan


def _folds(planner: Planner, places: list[Place]) -> Plan:
    graph, plan = planner.graph, {}
    for place in places:
        layer = graph[place.node]
        after = graph.sole_consumer(layer.output)
        if layer.plain_op == "Gemm":
            plan[place] = [FoldIntoScales(layer.name)]
        elif layer.plain_op == "Conv" and after and primary(after).op in _AFFINE:
            constants = [size(each.shape) for each in after.inputs if each.constant]
            if len(constants) == len(after.inputs) - 1:
                plan[place] = [FoldIntoScales(layer.name, after.name)]
    return plan


UNIT_PLANS: dict[Remedy, Callable[[Planner, list[Place]], Plan]] = {
    remedies.UNSIGNED_ACTIVATIONS: _unsigned_activations,
    remedies.UNSIGNED_WEIGHTS: _unsigned_weights,
    remedies.UNSIGNED_QUANTIZER: _unsigned_quantizers,
    remedies.RESULT_QUANTIZER: _result_quantizers,
    remedies.ZERO_POINTS: _zero_points,
    remedies.BIAS_IN_STEPS: _biases,
    remedies.FOLDED_FACTORS: _folds,
}
