"""A scene in Graphviz's DOT language. Identifiers are made up, never taken from a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

from graphviz import Digraph

from lptviz.draw.boxes import Box, Wire
from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import SIDES, Scene, left_to_right
from lptviz.export import looks

FONT = "Helvetica,Arial,sans-serif"
_PNG_DPI = 192
_PNG_PIXELS = 30_000
"""The longest side; Cairo draws no more than 32,767."""
POINTS_PER_INCH = 72
_FEW_BOXES = 12
"""Among more, keeping operands from left to right would cost crossings."""


class _Style(NamedTuple):
    box: Callable[[Box], dict[str, str]] = looks.box_look
    wire: Callable[[Wire], dict[str, str]] = looks.edge_look
    height: Callable[[Box], float] = looks.max_height
    blank_label: str = looks.blank_edge_label()


_WITH_TEXT = _Style()


def page(heading: str, kind: str) -> Digraph:
    """An empty picture with a heading, for a file of this kind."""
    root = _root()
    root.attr(label=heading, labelloc="t", bgcolor=LIGHT.background, pad="0.25")
    if kind == "png":
        root.attr(dpi=str(_PNG_DPI), size=f"{_PNG_PIXELS // _PNG_DPI}")
    return root


def figure(
    scene: Scene,
    title: str,
    captions: Iterable[looks.Caption],
    region: str,
    kind: str,
    names: Sequence[str] = SIDES,
) -> str:
    """A picture that explains itself."""
    root = page(looks.heading(title, [*captions, looks.Caption(scene.note)], scene, region), kind)
    if len(scene.sides) == 1:
        _add_side(root, scene, 0)
        return str(root.source)
    # Laid out together, the sides may swap places. Packed, each is laid out by itself.
    root.attr(pack="14", packmode="array_ti2", ranksep="0.08")
    # In packed graphs, Graphviz makes no ranks for the edges' labels, and would drop them.
    root.attr("edge", minlen="2")
    # A curve's control points count towards a side's size, and would push it out of line.
    root.attr(splines="polyline")
    for index, name in enumerate(names):
        # Older versions take named subgraphs in any order, but nameless ones as they come.
        with root.subgraph() as nameless, nameless.subgraph(name=f"cluster_{SIDES[index]}") as side:
            side.attr(label=looks.side_label(name), style="rounded,filled", margin="18")
            side.attr(color=looks.PANEL_FILL)
            _add_side(side, scene, index)
    return str(root.source)


def empty_boxes(
    scene: Scene, size: Callable[[Box], tuple[int, int]], label_width: Callable[[Wire], int]
) -> str:
    """A graph for each side, with sizes in points and no text, for a page that draws it itself."""

    def box(each: Box) -> dict[str, str]:
        width, height = (f"{points / POINTS_PER_INCH:.3f}" for points in size(each))
        return {"label": "", "width": width, "height": height, "fixedsize": "true"}

    def wire(each: Wire) -> dict[str, str]:
        return {"label": looks.blank_edge_label(label_width(each), 10), "arrowhead": "none"}

    style = _Style(box, wire, lambda each: size(each)[1], looks.blank_edge_label(1, 10))
    roots = [_root() for _ in scene.sides]
    for index, root in enumerate(roots):
        root.attr(ranksep="0.14", nodesep="0.16")
        _add_side(root, scene, index, style)
    return "".join(root.source for root in roots)


def _root() -> Digraph:
    spacing = {"ranksep": "0.2", "nodesep": "0.3"}
    return Digraph(
        "lptviz",
        graph_attr={"fontname": FONT, "bgcolor": "transparent", **spacing},
        node_attr={
            "fontname": FONT,
            "shape": "box",
            "style": "rounded,filled",
            "margin": "0.14,0.08",
        },
        # So heavy an edge stays straight although its cluster would be narrower if it were not.
        edge_attr={"fontname": FONT, "arrowsize": "0.65", "weight": "100"},
    )


def _add_side(graph: Digraph, scene: Scene, side: int, style: _Style = _WITH_TEXT) -> None:
    boxes, prefix = scene.sides[side], ascii_lowercase[side]
    ids = {box.name: f"{prefix}{index}" for index, box in enumerate(boxes)}
    for box in boxes:
        graph.node(ids[box.name], **style.box(box))
        for wire in box.inputs:
            graph.edge(ids[wire.source], ids[box.name], **style.wire(wire))
    if len(scene.sides) == 1:
        if len(boxes) <= _FEW_BOXES:
            graph.attr(ordering="in")
        return
    # An unseen ruler, the same in both sides, keeps their rows in line.
    heights, order = _row_heights(scene, style), left_to_right(scene.sides)[side]
    for row, height in heights.items():
        names = sorted((box.name for box in boxes if box.row == row), key=order.__getitem__)
        with graph.subgraph(graph_attr={"rank": "same"}) as rank:
            rank.node(f"{prefix}_{row}", "", style="invis", width="0.01", height=height, margin="0")
            for name in names:
                rank.node(ids[name])
            for left, right in pairwise(names):
                rank.edge(ids[left], ids[right], style="invis", weight="1", minlen="1")
    for above, below in pairwise(sorted(heights)):
        graph.edge(f"{prefix}_{above}", f"{prefix}_{below}", style.blank_label, style="invis")


def _row_heights(scene: Scene, style: _Style) -> dict[int, str]:
    points: dict[int, float] = {}
    for box in (box for side in scene.sides for box in side):
        points[box.row] = max(points.get(box.row, 0), style.height(box))
    return {row: f"{height / POINTS_PER_INCH:.3f}" for row, height in points.items()}
