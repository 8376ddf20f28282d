"""The map in Graphviz's DOT language: the same blocks as in the app, as many open as fit a page."""

from __future__ import annotations

from collections.abc import Iterable

from graphviz import Digraph

from lpt.analysis.overview import Edge, Overview
from lpt.graph import Graph
from lptviz.draw.map import captions
from lptviz.draw.map.layout import Box
from lptviz.draw.map.view import MapView
from lptviz.draw.palette import LIGHT
from lptviz.draw.words import abridged
from lptviz.export import dot, looks
from lptviz.export.looks import Line

_PAGE = 130, 46
"""Columns and lines of a terminal whose map has about the proportions of a page."""
_MAX_TITLE = 40
_LEGEND = "■ int8 layer · ✗ float layer · ! hazard · thick wire: integer · %: share of MACs"


def map_figure(
    overview: Overview,
    graph: Graph | None = None,
    title: str = "",
    notes: Iterable[looks.Caption] = (),
    kind: str = "svg",
) -> str:
    """The map at the step of `graph`, or at the end."""
    view = MapView(overview)
    boxes = view.lay_out(overview.root, *_PAGE).boxes
    root = dot.page(looks.heading(title, [*notes, looks.Caption(_LEGEND, LIGHT.muted)]), kind)
    root.attr(ranksep="0.16", nodesep="0.28", newrank="true")
    root.attr("edge", weight="1")
    _add_boxes(root, view, list(enumerate(boxes)), graph)
    closed = [(number, box) for number, box in enumerate(boxes) if box.height == 1]
    shown_in = {
        leaf + shift: number
        for number, box in closed
        for shift in box.shifts
        for leaf in range(box.block.start, box.block.stop)
    }
    last = ""
    for number, box in closed:
        sources: dict[int, list[Edge]] = {}
        for edges in overview.skeleton.edges[box.block.start : box.block.stop]:
            for edge in (edge for edge in edges if edge.source < box.block.start):
                sources.setdefault(shown_in[edge.source], []).append(edge)
        for source, edges in sources.items():
            codes = overview.codes_on(edges, overview.end if graph is None else graph)
            colour, text = LIGHT.of_type(codes or "f32"), captions.wire_text(edges, codes)
            label = Line(f"  {text}" if len(sources) == 1 and text != last else "", 9, LIGHT.muted)
            last = text
            look = {"color": colour, "penwidth": "2.2" if codes else "1"}
            weight = "8" if len(sources) == 1 else "1"
            root.edge(f"n{source}", f"n{number}", looks.label([label]), weight=weight, **look)
    return str(root.source)


def _add_boxes(
    parent: Digraph, view: MapView, boxes: list[tuple[int, Box]], graph: Graph | None
) -> None:
    """A frame's boxes follow it in the list."""
    while boxes:
        (number, box), *boxes = boxes
        title, detail, times = view.caption(box.block)
        title = abridged(title, _MAX_TITLE) + (f"  ×{times}" if times > 1 else "")
        share = captions.share_text(view.share(box)) if view.share(box) else ""
        if box.height == 1:
            parent.node(f"n{number}", **_box_look(view, box, title, [detail, share], graph))
            continue
        inside = [each for each in boxes if each[1].block.start in box.block]
        boxes = boxes[len(inside) :]
        with parent.subgraph(name=f"cluster_{number}") as frame:
            heading = looks.label([Line(title, 12, bold=True)])
            frame.attr(label=heading, labeljust="l", style="rounded,filled", margin="10")
            frame.attr(color=LIGHT.tint(LIGHT.muted, 0.5), fillcolor=f"{LIGHT.muted}0a")
            _add_boxes(frame, view, inside, graph)


def _box_look(
    view: MapView, box: Box, title: str, facts: list[str], graph: Graph | None
) -> dict[str, str]:
    block, overview = box.block, view.overview
    if block.kind in ("input", "output"):
        look = {"fillcolor": LIGHT.background, "color": LIGHT.muted, "height": "0.3"}
        return look | {"label": looks.label([Line(title, 11)]), "style": "rounded,dashed"}
    signs = captions.signs(overview, box.last, None if graph is None else graph.step)
    cells = [Line("! ", 13, LIGHT.removed, True)] if overview.hazards.of(block) else []
    cells.append(Line(title, 12, bold=bool(block.children)))
    cells += [Line(f" {abridged(facts[0], _MAX_TITLE)}", 10, LIGHT.muted)] if facts[0] else []
    cells += [Line(" ", 10), *(Line(sign, 11, captions.colour_of(sign, LIGHT)) for sign in signs)]
    cells += [Line(f" {facts[1]}", 10, LIGHT.muted)] if facts[1] else []
    fill = view.fill(box, LIGHT)
    outline = LIGHT.removed if overview.hazards.of(block) else LIGHT.tint(LIGHT.muted, 0.45)
    return {"label": looks.label(cells), "fillcolor": fill, "color": outline, "height": "0.3"}
