"""Rules that copy, merge and retype pairs: a Q with the DQs that read it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lpt.graph import Constant, Graph, Node, Patch, Tensor, Value
from lpt.graph.types import TYPES, is_code, limits
from lpt.rules.draft import Draft
from lpt.rules.rule import Finding, Match, condition, pattern
from lpt.rules.units.pairs import (
    CLIPS,
    DQ,
    Grid,
    Q,
    add_like,
    are_equal,
    bounds,
    is_read_by,
    made_by,
    readers,
    renewed,
    sole_reader,
)

MOVERS = tuple(
    f"onnx.{op}" for op in ("MaxPool", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")
)
"""The operations across which a pair is copied."""
_SIGN_BIT = 128


def _give_each_its_own(
    draft: Draft, ports: list[tuple[Node, int]], codes: Tensor, dq: Node
) -> None:
    inputs: dict[Node, dict[int, Tensor]] = {}
    for reader, port in ports:
        inputs.setdefault(reader, {})[port] = add_like(
            draft, DQ, codes, dq, base=f"{reader.name}/{port}"
        )
    for reader, changed in inputs.items():
        draft.change(reader, changed)


def _other_readers(graph: Graph, value: Value) -> list[tuple[Node, int]]:
    """All but the first, which is the model's output if there is one."""
    found = list(readers(graph, value))
    return sorted(found, key=lambda each: (each[0].op != "Result", graph.position(each[0])))[1:]


@pattern("one-reader", "has several readers")
def further_readers(match: Match) -> list[tuple[Node, int]] | None:
    if sole_reader(match.graph, match.node.output):
        return None
    found = _other_readers(match.graph, match.node.output)
    return [each for each in found if each[0].op != "Result"] or None


@further_readers.rule("clone-dequantize", at=DQ)
def clone_dequantize(match: Match, others: list[tuple[Node, int]]) -> Patch:
    """Each reader gets a DQ of its own

    A unit can then take its DQ away. The Q is not copied, so it now has several readers.
    """
    draft = Draft(match)
    draft.put(match.node.replace())
    _give_each_its_own(draft, others, match.node.inputs[0], match.node)
    return draft.patch()


@pattern("not-dequantized", "reads a DQ of activations, and has no Q behind it")
def dequantizer_before(match: Match) -> Node | None:
    graph, node = match.graph, match.node
    dq = made_by(graph, node.inputs[0], DQ)
    if not dq or isinstance(dq.inputs[0], Constant) or dq.inputs[0].type == "i32":
        return None
    is_read = any(graph.consumers(node.output))
    return dq if is_read and not is_read_by(graph, node.output, Q) else None


def _one_constant_scale(graph: Graph, node: Node) -> Finding:
    scale = node.inputs[1].constant
    return Finding(bool(Grid.of(graph, node)), {"scale": scale.array if scale else "computed"})


@condition("scale-varies", "math", "one constant scale", "the DQ has no single constant scale")
def one_scale_before(match: Match) -> Finding:
    return _one_constant_scale(match.graph, dequantizer_before.capture(match))


def pair_after(match: Match, dq: Node, axis: int | None = None) -> Patch:
    """Put a copy of a pair behind the matched node, with a DQ for each reader."""
    draft, node = Draft(match), match.node
    codes = add_like(draft, Q, renewed(draft, node), dq, axis=axis)
    copy = dq if axis is None else dq.replace(attrs={**dq.attrs, "axis": axis})
    add_like(draft, DQ, codes, copy, node.output)
    _give_each_its_own(draft, _other_readers(match.graph, node.output), codes, copy)
    return draft.patch()


@dequantizer_before.rule("pair-forward", at=MOVERS, requires=[one_scale_before])
def pair_forward(match: Match, dq: Node) -> Patch:
    """f(DQ(q)) = DQ(Q(f(DQ(q)))), where f only picks values

    The copy of the pair makes a unit of f, and brings codes to what follows. Flatten, Pad, Resize,
    Concat, Gather and Split have no such rule.
    """
    return pair_after(match, dq)


@pattern("no-mover", "is all that reads a mover, whose input has no DQ and no other reader")
def mover_before(match: Match) -> Node | None:
    graph = match.graph
    mover = made_by(graph, match.node.inputs[0], *MOVERS)
    if not mover or not sole_reader(graph, mover.output) or made_by(graph, mover.inputs[0], DQ):
        return None
    data = mover.inputs[0]
    return mover if sole_reader(graph, data) or made_by(graph, data, "Parameter") else None


@condition("scale-varies", "math", "one constant scale", "the Q has no single constant scale")
def one_scale(match: Match) -> Finding:
    return _one_constant_scale(match.graph, match.node)._replace(port=None)


def pair_before(match: Match, mover: Node, axis: int | None = None) -> Patch:
    """Put a copy of the matched Q, and a DQ, before the node that it reads."""
    draft, quantizer = Draft(match), match.node
    codes = add_like(draft, Q, mover.inputs[0], quantizer, axis=axis, requeue=True)
    real = add_like(draft, DQ, codes, quantizer, axis=axis)
    draft.change(quantizer, {0: renewed(draft, mover, {0: real})})
    return draft.patch()


@mover_before.rule("pair-backward", at=Q, requires=[one_scale])
def pair_backward(match: Match, mover: Node) -> Patch:
    """Q(f(x)) = Q(f(DQ(Q(x)))), where f only picks values

    The copy of the pair gives a Q to the layer before f.
    """
    return pair_before(match, mover)


class DoublePair(NamedTuple):
    quantizer: Node
    dequantizers: list[Node]
    """Those of the second pair."""
    first: Grid
    second: Grid


@pattern("no-second-pair", "begins two pairs in a row, each per tensor, of one type")
def double_pair(match: Match) -> DoublePair | None:
    graph, node = match.graph, match.node
    dq = sole_reader(graph, node.output, DQ)
    q = dq and sole_reader(graph, dq.output, Q)
    if not (dq and q and q.output.type == node.output.type and is_code(q.output.type)):
        return None
    last, first, second = list(graph.consumers(q.output)), Grid.of(graph, node), Grid.of(graph, q)
    is_pair = last and all(each.op == DQ and are_equal(graph, q, each) for each in last)
    if first and second and is_pair and are_equal(graph, node, dq) and TYPES[first.type].bits >= 8:
        return DoublePair(node, sorted(last, key=graph.position), first, second)
    return None


def _shared_range(pairs: DoublePair) -> tuple[float, float]:
    (a, b), (c, d) = pairs.first.ends, pairs.second.ends
    return max(a, c), min(b, d)


@condition("no-shared-range", "math", "the ranges overlap", "the two ranges share no interval")
def ranges_overlap(match: Match) -> Finding:
    pairs = double_pair.capture(match)
    low, high = _shared_range(pairs)
    ranges = {"first": pairs.first.ends, "second": pairs.second.ends}
    return Finding(low < high or pairs.first == pairs.second, ranges, None)


@double_pair.rule("merge-pairs", at=Q, requires=[ranges_overlap])
def merge_pairs(match: Match, pairs: DoublePair) -> Patch:
    """Two pairs in a row ≈ one pair over the range that they share

    The new steps may be finer than either pair's, so the coarser rounding is forgotten.
    """
    draft, node, grid = Draft(match), match.node, pairs.first
    if grid != pairs.second:
        (low, high), (first, last) = _shared_range(pairs), limits(grid.type)
        scale = float(np.float32((high - low) / (last - first)))
        grid = Grid(grid.type, scale, np.floor(first - low / scale + 0.5))
        steps = (pairs.first.scale + pairs.second.scale) / 2 / scale + 1
        draft.rounds("two pairs become one", steps, np.asarray(scale))

    def parameters(old: Node) -> dict[int, Tensor]:
        return {
            port: Constant.of(np.full(old.inputs[port].shape or (), new), old.inputs[port].type)
            for port, new in ((1, grid.scale), (2, grid.zero_point))
            if grid != pairs.first or grid != pairs.second
        }

    codes = draft.change(node, parameters(node), type=grid.type, requeue=True).output
    for dq in pairs.dequantizers:
        draft.change(dq, {0: codes, **parameters(dq)})
    return draft.patch()


@pattern("no-equal-dequantize", "is all that reads a DQ of the same scale and zero point")
def equal_dequantizer(match: Match) -> Node | None:
    graph, node = match.graph, match.node
    dq = made_by(graph, node.inputs[0], DQ)
    if not (dq and sole_reader(graph, dq.output) and are_equal(graph, dq, node)):
        return None
    return dq if any(graph.consumers(node.output)) else None


@equal_dequantizer.rule("drop-empty-unit", at=Q)
def drop_empty_unit(match: Match, dq: Node) -> Patch:
    """Q(DQ(q)) = q"""
    draft = Draft(match)
    draft.redirect(match.node.output, dq.inputs[0])
    return draft.patch()


@pattern("no-quantizer", "has constant bounds, and only a per-tensor Q behind it")
def quantizer_after(match: Match) -> Node | None:
    q = sole_reader(match.graph, match.node.output, Q)
    return q if q and Grid.of(match.graph, q) and bounds(match.graph, match.node) else None


def clipping_is_redundant(graph: Graph, clip: Node, q: Node) -> Finding:
    """Whether the bounds of a Relu or Clip quantize to the Q's first and last code, or beyond."""
    grid, ends = Grid.of(graph, q), bounds(graph, clip)
    if not (grid and ends and is_code(grid.type) and grid.scale):
        return Finding(False, {}, None, (clip.name, q.name))
    with np.errstate(over="ignore"):
        codes = np.rint(np.array(ends, np.float32) / np.float32(grid.scale)) + (
            grid.zero_point or 0
        )
    first, last = limits(grid.type)
    values = {"clips to": ends, "the Q's range": tuple(sorted(grid.ends))}
    return Finding(codes.min() <= first and last <= codes.max(), values, None, (clip.name, q.name))


@condition("clipping-needed", "math", "the Q clips as much", "the Q lets pass what is clipped")
def quantizer_clips(match: Match) -> Finding:
    return clipping_is_redundant(match.graph, match.node, quantizer_after.capture(match))


@quantizer_after.rule("drop-clipping", at=CLIPS, requires=[quantizer_clips])
def drop_clipping(match: Match, q: Node) -> Patch:
    """Q(clip(x, a, b)) = Q(x), if the Q's range lies within a … b

    For a Relu, the zero point must be the first code.
    """
    draft = Draft(match)
    draft.change(q, {0: match.node.inputs[0]})
    return draft.patch()


@pattern("not-signed", "gives i8 codes to a DQ")
def signed_dequantizer(match: Match) -> Node | None:
    codes = match.node.output
    found = (each for each in match.graph.consumers(codes) if each.op == DQ)
    return next(found, None) if codes.type == "i8" else None


@signed_dequantizer.rule("signed-to-unsigned", at=Q)
def signed_to_unsigned(match: Match, dq: Node) -> Patch:
    """(q − z)·s = ((q + 128) − (z + 128))·s

    The int8 kernels want u8 activations. A tensor that is read twice stays i8, as on a residual
    branch, and that costs both the layer before it and those behind it.
    """
    draft, node = Draft(match), match.node
    codes = Value("u8", node.output.shape)
    draft.put(node.replace(inputs=_unsigned(node, node.inputs[0]), outputs=(codes,)))
    for each in sorted(match.graph.consumers(node.output), key=match.graph.position):
        if each.op != DQ:
            raise ValueError(f"{each.name} needs the codes as i8")
        draft.put(each.replace(inputs=_unsigned(each, codes)))
    return draft.patch()


def _unsigned(node: Node, data: Tensor) -> tuple[Tensor, ...]:
    zero = node.inputs[2].constant if node.inputs[2:] else Constant.of(0, "i8")
    assert zero
    return data, node.inputs[1], Constant.of(zero.array.astype(np.int16) + _SIGN_BIT, "u8")
