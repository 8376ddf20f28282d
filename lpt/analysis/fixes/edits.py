"""A fix is a list of edits to the file's own graph, each in the file's own form.

An edit is plain data that finds its nodes by name, so it can go to another process, and be
applied to the same file read again.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from lpt.analysis.fixes.editor import GraphEditor
from lpt.analysis.fixes.weights import with_matching_biases
from lpt.graph import Graph


class GraphEdit(Protocol):
    @property
    def node(self) -> str:
        """The node of the file that it changes."""

    def write(self, editor: GraphEditor) -> None:
        """Tell the editor what to change. Raises `ModelError` if the graph does not allow it."""


def apply_edits(graph: Graph, edits: Iterable[GraphEdit]) -> Graph:
    """The graph with the edits made in order. Like edits of different nodes share one pass."""
    editor = GraphEditor(graph)
    pending: dict[str, type] = {}
    for edit in edits:
        is_alike = type(edit) is next(iter(pending.values()), type(edit))
        if not is_alike or edit.node in pending or edit.node not in editor.graph:
            editor, pending = GraphEditor(editor.finish()), {}
        edit.write(editor)
        pending[edit.node] = type(edit)
    return with_matching_biases(graph, editor.finish())
