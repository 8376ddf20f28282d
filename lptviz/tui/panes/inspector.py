"""Everything about the selected node: its tensors, attributes, constants and history."""

from __future__ import annotations

import sys
from itertools import islice

from rich.text import Text

from lpt.graph import Graph, Node, Tensor
from lpt.graph.text import format_value
from lpt.ops import role
from lptviz.draw.labels import attributes, detail, in_place_text, tensor_text
from lptviz.draw.palette import Palette
from lptviz.draw.rail.window import shown_name
from lptviz.draw.text import printable, shorten
from lptviz.draw.words import abridged, hazard_effect, listing
from lptviz.tui.panes.lines import plain, wrap
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.session import Session
from lptviz.tui.state import State

_WIDE = 150
_USUAL_LINES = 7
MAX_PORTS = 12
_MAX_CONSUMERS = 4


def typed(tensor: Tensor, palette: Palette) -> Text:
    return Text(tensor_text(tensor), palette.of_type(tensor.type))


def port_label(node: Node, port: int) -> str:
    """An input's label: a constant's role, where it has one, or else the port's number."""
    return role(node, port) if node.inputs[port].constant else f"input {port}"


def input_text(graph: Graph, tensor: Tensor, palette: Palette, most: int = sys.maxsize) -> Text:
    source = graph.producer(tensor)
    if source and tensor.constant is None:
        return Text.assemble(typed(tensor, palette), " ← ", plain(abridged(source.name, most)))
    return Text(in_place_text(graph, tensor))


def facts(session: Session, palette: Palette, most: int = sys.maxsize) -> list[tuple[str, Text]]:
    """The verdict and the history of the selected node, labelled."""
    graph, node = session.graph, session.selected
    found = []
    if layer := session.run.layer(graph, node):
        colour = palette.integer if layer.verdict == "int8" else palette.changed
        text = Text.assemble((layer.verdict, f"bold {colour}"), " at this step")
        if (final := session.run.verdict(node.name)) and final != layer.verdict:
            text.append(
                f", {final} in the runtime" if session.run.is_own_order else f", {final} at the end"
            )
        found.append(("layer", text.append(f", {layer.macs:,} MACs", palette.muted)))
    for hazard in session.run.hazards_at(node.name):
        words = f"{hazard.code}: {hazard_effect(hazard)}"
        found.append(("hazard", plain(words, f"bold {palette.removed}")))
    if made := graph.made_at(node):
        found.append(("made", plain(f"by {session.rewriter.steps[made - 1].rule}, step {made}")))
    if node.origin != (node.name,):
        found.append(("from", plain(listing([abridged(each, most) for each in node.origin]))))
    if node.opaque:
        found.append(("opaque", Text("lptviz does not know this operation")))
    return found


def describe(session: Session, width: int, palette: Palette) -> list[Text]:
    """The selected node in brief. Its page has the names in full."""
    graph, node = session.graph, session.selected
    labels = [port_label(node, port) for port in range(min(len(node.inputs), MAX_PORTS))]
    indent = 1 + max(map(len, ["output", *labels]))
    most = width - indent - 1
    rows = [
        (label, input_text(graph, tensor, palette, most))
        for label, tensor in zip(labels, node.inputs, strict=False)
    ]
    if len(node.inputs) > MAX_PORTS:
        rows.append(("", Text(f"and {len(node.inputs) - MAX_PORTS:,} more", palette.muted)))
    for value in node.outputs[:MAX_PORTS]:
        consumers = [
            abridged(shown_name(each), most)
            for each in islice(graph.consumers(value), _MAX_CONSUMERS + 1)
        ]
        names = ", ".join([*consumers[:-1], "…"] if len(consumers) > _MAX_CONSUMERS else consumers)
        rows.append(
            ("output", Text.assemble(typed(value, palette), plain(names and f" → {names}")))
        )
    rows += facts(session, palette, most)
    lines = wrap(
        Text.assemble(plain(node.plain_op, "bold"), "  ", (detail(node), palette.muted)), width
    )
    for label, text in rows:
        lines += wrap(text, width, Text(label.ljust(indent), palette.muted))
    for key, told in (attributes(node) | meta(node)).items():
        lines += wrap(Text.assemble((f"{key} ", palette.muted), shorten(told, 200)), width)
    return lines


def meta(node: Node) -> dict[str, str]:
    entries = (node.meta or {}).items()
    return {
        printable(f"meta.{key}"): printable(format_value(value))
        for key, value in entries
        if key != "ir"
    }


class Inspector(RunPane):
    NAME = "inspector"
    IS_UPPER = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.hints = [("I", "values"), ("h", "history"), ("=", "edit")]

    def is_offered(self, width: int) -> bool:
        is_free = self.state.main == "graph" and self.session.group is None
        is_here = self.session.run.is_small == self.IS_UPPER
        return super().is_offered(width) and width >= _WIDE and is_free and is_here

    def wanted_width(self, width: int) -> int:
        return min(width * 23 // 100, 56)

    def shows(self) -> object:
        return self.session.selected

    def draw(self, width: int, height: int) -> list[Text]:
        session = self.session
        self.heading = Text(abridged(session.selected.name, width - 2))
        return describe(session, width, self.palette)


class UpperInspector(Inspector):
    """The inspector of a small graph, whose rows leave room beside them."""

    IS_UPPER = True

    def wanted_width(self, width: int) -> int:
        return width // 3

    def wanted_lines(self) -> int:
        return _USUAL_LINES
