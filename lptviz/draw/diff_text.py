"""A patch as a text diff: the nodes that go, come and change, and what changes in them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from rich.text import Text

from lpt.analysis.diff import Change, Difference, Preview, changes
from lpt.graph import Constant, Graph, Patch, Tensor, Value
from lpt.graph.text import format_value
from lpt.graph.types import format_shape
from lptviz.draw import labels
from lptviz.draw.palette import Palette
from lptviz.draw.text import printable

MAX_CHANGES = 60
MAX_INPUTS = 8


def diff_lines(graph: Graph, patch: Patch, palette: Palette) -> list[Text]:
    """`graph` is the one before the patch."""
    after, found = Preview(graph, patch), changes(patch)
    # A changed node is the point of most patches, so it is the last to be left out.
    kept = sorted(found, key=lambda change: not all(change))[:MAX_CHANGES]
    lines = [
        line
        for change in (found if len(found) == len(kept) else kept)
        for line in _change(graph, after, change, palette)
    ]
    if len(found) > len(kept):
        lines.append(Text(f"  and {len(found) - len(kept):,} more nodes", palette.muted))
    return lines


def _change(before: Graph, after: Graph, change: Change, palette: Palette) -> Iterator[Text]:
    node, graph = (change.new, after) if change.new else (change.old, before)
    assert node
    colour = palette.of_mark(change.mark)
    operands = [_operand(graph, tensor) for tensor in node.inputs[:MAX_INPUTS]]
    if len(node.inputs) > MAX_INPUTS:
        operands.append("…")
    operands += [f"{key}={text}" for key, text in labels.attributes(node).items()]
    line = Text.assemble((f"{change.mark} {printable(node.name)}", f"bold {colour}"))
    line.append(f" = {printable(node.plain_op)}({', '.join(operands)})", palette.text)
    for value in node.outputs[:1]:
        line.append(f"  {labels.tensor_text(value)}", palette.of_type(value.type))
    yield line
    for difference in islice(change.differences(), MAX_INPUTS):
        yield Text.assemble(
            (f"    {printable(difference.what)}: ", palette.muted),
            (_side(before, difference, difference.before), palette.removed),
            (" → ", palette.muted),
            (_side(after, difference, difference.after), palette.added),
        )


def _side(graph: Graph, difference: Difference, value: Any) -> str:
    if isinstance(value, Value):
        return f"{_operand(graph, value)} ({printable(value.type)})"
    if isinstance(value, Constant):
        return labels.constant_text(value)
    return format_shape(value) if difference.what == "shape" else printable(format_value(value))


def _operand(graph: Graph, tensor: Tensor) -> str:
    source = graph.producer(tensor)
    if source is None:
        return labels.constant_text(tensor)
    port = source.outputs.index(tensor)
    return printable(f"{source.name}:{port}" if port else source.name)
