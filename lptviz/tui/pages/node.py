"""The selected node in full, with links to its neighbours and its values."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import islice

from rich.text import Text

from lpt.analysis.diff import small_values
from lpt.graph import Constant, Node, Tensor
from lpt.graph.text import format_number, format_value
from lptviz.draw.labels import detail, fold_of
from lptviz.draw.rail.window import shown_name
from lptviz.tui.messages import ShowTensor
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.inspector import facts, input_text, meta, port_label, typed
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.rows import MAX_LISTED
from lptviz.tui.state import State

_MAX_VALUES = 8


class NodePage(Page):
    def __init__(self, state: State) -> None:
        super().__init__(state, state.session.selected.name)
        self._graph, self._node = state.session.graph, state.session.selected
        self.node = self._node.origin[0]

    def entries(self) -> list[Entry]:
        palette = self.palette
        entries = [Entry(text, self._label(label)) for label, text in facts(self.session, palette)]
        for node in fold_of(self._graph, self._node) if self.state.folds else [self._node]:
            entries += [Entry(), *self._about(node)] if entries else self._about(node)
        return entries

    def _label(self, label: str) -> Text:
        return plain(f"{label:<12} ", self.palette.muted)

    def _go(self, node: Node | None) -> Callable[[], None] | None:
        return self.in_rows(partial(self.session.select, node)) if node else None

    def _about(self, node: Node) -> list[Entry]:
        graph, palette = self._graph, self.palette
        title = Text.assemble(
            plain(node.plain_op, "bold"),
            "  ",
            plain(node.name),
            "  ",
            (detail(node), palette.muted),
        )
        entries = [Entry(title)]
        for port, tensor in enumerate(node.inputs[:MAX_LISTED]):
            text = input_text(graph, tensor, palette)
            if isinstance(tensor, Constant):
                text = Text.assemble(typed(tensor, palette), plain(f"  {tensor.name or ''}"))
            entries.append(
                Entry(text, self._label(port_label(node, port)), self._go(graph.producer(tensor)))
            )
            entries += self._values(tensor)
        for port, value in enumerate(node.outputs[:MAX_LISTED]):
            names = plain(f"  {', '.join(value.names)}", palette.muted)
            entries.append(
                Entry(Text.assemble(typed(value, palette), names), self._label(f"output {port}"))
            )
            entries += self._values(value)
            for consumer in islice(graph.consumers(value), MAX_LISTED):
                text = Text.assemble(
                    "→ ",
                    plain(shown_name(consumer)),
                    plain(f"  {consumer.plain_op}", palette.muted),
                )
                entries.append(Entry(text, self._label(""), self._go(consumer)))
        attributes = {key: format_value(value) for key, value in node.attrs.items()} | meta(node)
        return entries + [Entry(plain(text), self._label(key)) for key, text in attributes.items()]

    def _values(self, tensor: Tensor) -> list[Entry]:
        """The first few values, as a link to them all."""
        constant, indent, muted = tensor.constant, self._label(""), self.palette.muted
        if constant and not constant.known:
            return [Entry(Text("The file lacks its values.", muted), indent)]
        if constant is None:
            if not self.state.setup.samples:
                return []
            text = Text("its values on --input", muted)
        elif (array := small_values(constant)) is None:
            text = Text(f"its {constant.size:,} values", muted)
        else:
            text = Text(", ".join(map(format_number, array.flat[:_MAX_VALUES].tolist())))
            if array.size <= 1:
                return [Entry(text, indent)]
            if array.size > _MAX_VALUES:
                text.append(f", … all {array.size:,}", muted)
        return [
            Entry(text, indent, partial(self.state.post, ShowTensor(tensor)), "show the values")
        ]
