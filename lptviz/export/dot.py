"""A scene in Graphviz's DOT language. Identifiers are made up, never taken from a model."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from graphviz import Digraph

from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import SIDES, Scene, left_to_right
from lptviz.export import looks

_FONT = "Helvetica,Arial,sans-serif"
_PNG_DPI = 192
_PNG_PIXELS = 30_000
"""The longest side; Cairo draws no more than 32,767."""
_POINTS_PER_INCH = 72
_FEW_BOXES = 12
"""Among more, keeping operands from left to right would cost crossings."""


def figure(
    scene: Scene, title: str, captions: Iterable[looks.Caption], region: str, kind: str
) -> str:
    """A picture that explains itself."""
    root = _root()
    label = looks.heading(scene, title, captions, region)
    root.attr(label=label, labelloc="t", bgcolor=LIGHT.background, pad="0.25")
    if kind == "png":
        root.attr(dpi=str(_PNG_DPI), size=f"{_PNG_PIXELS // _PNG_DPI}")
    if len(scene.sides) == 1:
        _add_side(root, scene, 0)
        return str(root.source)
    # Laid out together, the sides may swap places. Packed, each is laid out by itself.
    root.attr(pack="14", packmode="array_ti2", ranksep="0.08")
    # In packed graphs, Graphviz makes no ranks for the edges' labels, and would drop them.
    root.attr("edge", minlen="2")
    # A curve's control points count towards a side's size, and would push it out of line.
    root.attr(splines="polyline")
    for index, name in enumerate(SIDES):
        # Older versions take named subgraphs in any order, but nameless ones as they come.
        with root.subgraph() as nameless, nameless.subgraph(name=f"cluster_{name}") as side:
            side.attr(label=looks.side_label(name), style="rounded,filled", margin="18")
            side.attr(color=looks.PANEL_FILL)
            _add_side(side, scene, index)
    return str(root.source)


def bare(scene: Scene) -> list[str]:
    """A graph for each side, for a page that has its own headings and legend."""
    roots = [_root() for _ in scene.sides]
    for index, root in enumerate(roots):
        root.attr(pad="0.15")
        _add_side(root, scene, index)
    return [str(root.source) for root in roots]


def _root() -> Digraph:
    spacing = {"ranksep": "0.2", "nodesep": "0.3"}
    return Digraph(
        "lptviz",
        graph_attr={"fontname": _FONT, "bgcolor": "transparent", **spacing},
        node_attr={
            "fontname": _FONT,
            "shape": "box",
            "style": "rounded,filled",
            "margin": "0.14,0.08",
        },
        # So heavy an edge stays straight although its cluster would be narrower if it were not.
        edge_attr={"fontname": _FONT, "arrowsize": "0.65", "weight": "100"},
    )


def _add_side(graph: Digraph, scene: Scene, side: int) -> None:
    boxes, prefix = scene.sides[side], "ab"[side]
    ids = {box.name: f"{prefix}{index}" for index, box in enumerate(boxes)}
    for box in boxes:
        graph.node(ids[box.name], **looks.box_look(box))
        for wire in box.inputs:
            graph.edge(ids[wire.source], ids[box.name], **looks.edge_look(wire))
    if len(scene.sides) == 1:
        if len(boxes) <= _FEW_BOXES:
            graph.attr(ordering="in")
        return
    # An unseen ruler, the same in both sides, keeps their rows in line.
    heights, order = _row_heights(scene), left_to_right(scene.sides)[side]
    for row, height in heights.items():
        names = sorted((box.name for box in boxes if box.row == row), key=order.__getitem__)
        with graph.subgraph(graph_attr={"rank": "same"}) as rank:
            rank.node(f"{prefix}_{row}", "", style="invis", width="0.01", height=height, margin="0")
            for name in names:
                rank.node(ids[name])
            for left, right in pairwise(names):
                rank.edge(ids[left], ids[right], style="invis", weight="1", minlen="1")
    for above, below in pairwise(sorted(heights)):
        label = looks.blank_edge_label()
        graph.edge(f"{prefix}_{above}", f"{prefix}_{below}", label, style="invis")


def _row_heights(scene: Scene) -> dict[int, str]:
    points: dict[int, float] = {}
    for box in (box for side in scene.sides for box in side):
        points[box.row] = max(points.get(box.row, 0), looks.max_height(box))
    return {row: f"{height / _POINTS_PER_INCH:.3f}" for row, height in points.items()}
