"""A lesson's notes, as they apply to a graph, a node or a match."""

from __future__ import annotations

from lpt.engine import Candidate
from lpt.graph import Graph, Node


def intro(graph: Graph) -> str:
    text: str = graph.info.get("notes", {}).get("intro", "")
    return text


def note_on(graph: Graph, node: Node) -> str:
    """A node keeps its name through every rewrite, and so its note."""
    return _note(graph, "nodes", node.name)


def notes_for(candidate: Candidate) -> list[str]:
    """The note on its rule, then that on its node, whether it is accepted or not."""
    graph = candidate.match.graph
    found = _note(graph, "rules", candidate.rule), note_on(graph, candidate.match.node)
    return [text for text in found if text]


def _note(graph: Graph, section: str, name: str) -> str:
    text: str = graph.info.get("notes", {}).get(section, {}).get(name, "")
    return text
