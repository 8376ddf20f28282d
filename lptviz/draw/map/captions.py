"""What the map says of a block or a wire, in the terminal and in Graphviz alike."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lpt.analysis.overview import Block, Edge, Overview
from lpt.analysis.overview.skeleton import plain_op
from lpt.graph.text import counted, percent
from lpt.graph.types import format_shape
from lptviz.draw.palette import Palette
from lptviz.draw.text import printable
from lptviz.draw.words import short_op

INT8, PENDING, FLOAT, COMPRESSED, UNKNOWN = "■", "▪", "✗", "w", "?"
"""The signs of a layer: int8 by now, int8 later on, float, weights-only and unknown."""
_SIGNS = {"float": FLOAT, "weights-only": COMPRESSED, "unknown": UNKNOWN}
MAX_SIGNS = 12
_ROUTINE = re.compile("Add|Sub|Mul(tiply)?$|Div|Reshape|[Ss]queeze|Transpose|Flatten|Broadcast")
_JOINS = {"Add": "residual", "Sum": "residual", "Concat": "branches", "Multiply": "gate"}


class Caption(NamedTuple):
    title: str
    detail: str = ""
    times: int = 1
    """How many blocks of one form it stands for."""


def example(block: Block) -> Block:
    """The block whose insides stand for this one's: of a repeat, the first member."""
    return block.children[0] if block.kind == "repeat" else block


def caption(overview: Overview, block: Block) -> Caption:
    name, times = printable(block.name), len(block.children)
    if block.kind == "repeat":
        first, last = block.children[0], block.children[-1]
        if first.kind == "scope":
            return Caption(_span(printable(first.name), printable(last.name)), "", times)
        title = _nature(overview, first, block) if first.children else _ops(overview, first)
        return Caption(title, _from(overview, block), times)
    if block.kind == "node":
        op, dot, rest = _ops(overview, block).partition("·")
        return Caption(name, dot + rest if op.lower()[:4] in name.lower() else op + dot + rest)
    if name or not block.children:
        return Caption(name)
    return Caption(_nature(overview, block, block), _from(overview, block))


def _from(overview: Overview, block: Block) -> str:
    return f"{printable(overview.leaves[block.start].name)}…"


def _span(first: str, last: str) -> str:
    """`layer.0` and `layer.5` give `layer.0–5`."""
    shared = re.match(r"(.*)(?<!\d)(?=\d).*\n\1(?=\d)", f"{first}\n{last}")
    return first if first == last else f"{first}–{last.removeprefix(shared[1] if shared else '')}"


def _ops(overview: Overview, leaf: Block) -> str:
    first, *others = map(plain_op, overview.nodes_in(leaf))
    telling = [op for op in dict.fromkeys(others) if not _ROUTINE.match(op) and op != first]
    return "·".join(short_op(op, 9 if "Conv" in op else 18) for op in (first, *telling[:1]))


def _nature(overview: Overview, block: Block, whole: Block) -> str:
    """A name for a block that the file does not name. `whole` is the block, or its repeat."""
    ops = Counter(map(plain_op, overview.nodes_in(block)))
    layers = overview.layers_in(block)
    is_attention = "ScaledDotProductAttention" in ops or (ops["Softmax"] and ops["MatMul"] > 1)
    if block.kind == "region":
        join = plain_op(overview.skeleton.leaves[block.stop - 1][0])
        if is_attention:
            return "attention"
        if layers and join in _JOINS:
            return _JOINS[join]
    if is_attention and len(layers) <= MAX_SIGNS:
        return "transformer block"
    if not layers:
        return "·".join(printable(op) for op, _ in ops.most_common(3))
    layers = overview.layers_in(whole)
    sizes = [(overview.graph[layers[end].node].output.shape or ())[2:] for end in (0, -1)]
    if not all(len(size) > 1 and min(size) > 0 for size in sizes):
        return "block"
    return " → ".join(dict.fromkeys(map(format_shape, sizes)))


def signs(overview: Overview, block: Block, step: int | None = None) -> str:
    """A sign for each layer at a step, or at the end. Among many, each kind gets its share."""
    layers = overview.layers_in(block)
    if overview.diagnosis is None:
        return "·" * min(len(layers), MAX_SIGNS)
    if len(layers) <= MAX_SIGNS:
        return "".join(
            _SIGNS.get(layer.verdict)
            or (INT8 if step is None or overview.int8_since(layer) <= step else PENDING)
            for layer in layers
        )
    verdicts = overview.verdicts_in(block)
    now = verdicts["int8"] if step is None else overview.int8_at(block, step)
    counts = {INT8: now, PENDING: verdicts["int8"] - now}
    counts |= {sign: verdicts[verdict] for verdict, sign in _SIGNS.items()}
    cells = {sign: max(1, MAX_SIGNS * n // len(layers)) for sign, n in counts.items() if n}
    cells[max(cells, key=cells.__getitem__)] += MAX_SIGNS - sum(cells.values())
    return "".join(sign * n for sign, n in cells.items())


def colour_of(sign: str, palette: Palette) -> str:
    colours = {INT8: palette.integer, PENDING: palette.integer, FLOAT: palette.removed}
    return colours.get(sign, palette.muted if sign == "·" else palette.changed)


def summary(overview: Overview, block: Block) -> list[str]:
    """The facts about a block, as phrases."""
    layers, verdicts = len(overview.layers_in(block)), overview.verdicts_in(block)
    facts = [_ops(overview, block)] if block.kind == "node" else []
    if layers and overview.diagnosis:
        facts.append(next(iter(verdicts)) if layers == 1 else f"int8 {verdicts['int8']}/{layers}")
    if macs := overview.macs.of(block):
        facts.append(f"{percent(macs / overview.macs.whole)} of MACs")
    if hazards := int(overview.hazards.of(block)):
        facts.append(counted(hazards, "hazard"))
    return facts


def share_text(share: float) -> str:
    """In at most four characters."""
    return "<1%" if share < 0.01 else percent(share) if share > 0.99 else f"{share:.0%}"


def wire_text(edges: Sequence[Edge], codes: str | None) -> str:
    value = edges[0].value
    if any(edge.value.shape != value.shape for edge in edges):
        return ""
    return f"{codes or value.type} {format_shape(value.shape)}"
