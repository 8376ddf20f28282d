"""A 16:9 page on which Graphviz draws text, boxes and lines at given places."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from graphviz import Digraph

from lptviz.draw.palette import LIGHT
from lptviz.draw.text import printable
from lptviz.export.dot import FONT, POINTS_PER_INCH
from lptviz.export.layouts import ems
from lptviz.export.looks import Line

WIDTH, HEIGHT = 960, 540

Place: TypeAlias = tuple[float, float]
"""In points from the top left."""


def text_width(text: str, size: float, bold: bool = False) -> float:
    return ems(text) * size * (1.14 if bold else 1)


def wrapped(text: str, size: float, width: float, bold: bool = False) -> list[str]:
    lines: list[str] = []
    for word in printable(text).split():
        if lines and text_width(f"{lines[-1]} {word}", size, bold) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


class Canvas:
    def __init__(self) -> None:
        # The layout `nop2` leaves every node and edge where its `pos` puts it.
        page = {
            "layout": "nop2",
            "notranslate": "true",
            "viewport": f"{WIDTH},{HEIGHT},1,{WIDTH // 2},{HEIGHT // 2}",
            "pad": "0",
            "margin": "0",
            "bgcolor": LIGHT.background,
            "outputorder": "nodesfirst",
        }
        self._graph = Digraph("slide", graph_attr=page, node_attr={"fontname": FONT})
        self._graph.node("origin", "", pos="0,0", shape="plain")

    @property
    def source(self) -> str:
        return str(self._graph.source)

    def text(self, at: Place, *pieces: Line, gap: float = 4) -> None:
        """One line, centred on `at`."""
        cells = f'<td width="{gap:.0f}"></td>'.join(map(_cell, pieces))
        self._node(at, label=_table(cells), shape="plain")

    def text_from(self, at: Place, piece: Line) -> None:
        """One line that begins at `at`. Graphviz centres a node, so it gets a known width."""
        cell = _cell(piece, f'align="left" width="{WIDTH}"')
        self._node((at[0] + WIDTH / 2, at[1]), label=_table(cell), shape="plain")

    def text_to(self, at: Place, piece: Line) -> None:
        cell = _cell(piece, f'align="right" width="{2 * WIDTH // 3}"')
        self._node((at[0] - WIDTH / 3, at[1]), label=_table(cell), shape="plain")

    def box(self, centre: Place, size: Place, fill: str, colour: str = "", **look: str) -> None:
        width, height = (f"{each / POINTS_PER_INCH:.4f}" for each in size)
        look = {"shape": "box", "style": "filled", "penwidth": "1" if colour else "0"} | look
        look |= {"width": width, "height": height, "fixedsize": "true", "label": ""}
        self._node(centre, fillcolor=fill, color=colour or fill, **look)

    def line(self, start: Place, end: Place, colour: str, weight: float = 1) -> None:
        self.curve([start, start, end, end], colour, weight)

    def curve(self, points: Sequence[Place], colour: str, weight: float) -> None:
        """A Bézier spline."""
        pos = " ".join(map(_position, points))
        self._graph.edge(
            "origin", "origin", pos=pos, color=colour, penwidth=f"{weight:.2f}", dir="none"
        )

    def _node(self, at: Place, **look: str) -> None:
        self._graph.node(f"n{len(self._graph.body)}", pos=_position(at), **look)


def _cell(piece: Line, attributes: str = "") -> str:
    return piece._replace(text=printable(piece.text)).cell(attributes)


def _table(cells: str) -> str:
    return f'<<table border="0" cellpadding="0" cellspacing="0"><tr>{cells}</tr></table>>'


def _position(at: Place) -> str:
    return f"{at[0]:.1f},{HEIGHT - at[1]:.1f}"
