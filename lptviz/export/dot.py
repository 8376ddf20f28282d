"""A scene in Graphviz's DOT language.

Text from a model goes only into HTML-like labels, through `_escaped`; identifiers are made up.
"""

from __future__ import annotations

import html
import textwrap

from graphviz import Digraph

from lpt.analysis.diff import ADDED, CHANGED, REMOVED
from lptviz.draw.boxes import Box, Wire
from lptviz.draw.labels import tensor_text
from lptviz.draw.palette import LIGHT, is_code
from lptviz.draw.scene import FOCUS, REJECTED, Scene
from lptviz.draw.text import printable, shorten

FONT = "Helvetica,Arial,sans-serif"
INT8_FILL = "#ddeeff"
PANEL_FILL = "#f5f6f9"
_LONGEST_NAME = 44
_CAPTION_WIDTH = 90
_PNG_DPI = 144
_PNG_PIXELS = 30_000
"""The longest side; Cairo draws no more than 32,767."""
_TABLE = '<table border="0" cellborder="0" cellspacing="0" cellpadding="1">'
_MARKS = {
    REMOVED: ("removed", {"style": "rounded,filled,dashed", "penwidth": "1.8"}),
    ADDED: ("added", {"penwidth": "3"}),
    CHANGED: ("changed", {"penwidth": "1.8"}),
    REJECTED: ("rejected", {"penwidth": "3"}),
    FOCUS: ("selected", {"penwidth": "3"}),
}


def figure(scene: Scene, title: str, caption: str, kind: str) -> str:
    """A picture that explains itself, with a title above and a legend below."""
    root = _root()
    root.attr(label=_legend(scene), labelloc="b", bgcolor=LIGHT.background, pad="0.2")
    if kind == "png":
        root.attr(dpi=str(_PNG_DPI), size=f"{_PNG_PIXELS // _PNG_DPI}")
    heading = [_text(printable(title), 16, bold=True)] if title else []
    for paragraph in (caption, scene.note):
        lines = textwrap.wrap(printable(paragraph), _CAPTION_WIDTH, max_lines=4, placeholder=" …")
        heading += [_text(line, 12, LIGHT.real) for line in lines]
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in heading)
    with root.subgraph(name="cluster_all") as frame:
        frame.attr(label=f"<{_TABLE}{rows}</table>>" if rows else "", labelloc="t", peripheries="0")
        _add_scene(frame, scene)
    return str(root.source)


def bare(scene: Scene) -> str:
    """For a page that has its own title and legend."""
    root = _root()
    _add_scene(root, scene)
    return str(root.source)


def _root() -> Digraph:
    font = {"fontname": FONT, "fontcolor": LIGHT.text}
    return Digraph(
        "lptviz",
        graph_attr={**font, "ranksep": "0.16", "nodesep": "0.3", "bgcolor": "transparent"},
        node_attr={**font, "shape": "box", "style": "rounded,filled", "margin": "0.16,0.07"},
        # So heavy an edge stays straight although its cluster would be narrower if it were not.
        edge_attr={**font, "arrowsize": "0.65", "weight": "100"},
    )


def _add_scene(parent: Digraph, scene: Scene) -> None:
    if len(scene.sides) == 1:
        _add_boxes(parent, scene.sides[0], "n", None)
        return
    for name, boxes in zip(("Before", "After"), scene.sides, strict=True):
        with parent.subgraph(name=f"cluster_{name}") as side:
            side.attr(label="", style="rounded,filled", peripheries="1", margin="14")
            side.attr(color=PANEL_FILL, fillcolor=PANEL_FILL)
            side.node(name, f"<{_text(name, 13, LIGHT.real, bold=True)}>", shape="plain", style="")
            _add_boxes(side, boxes, name[0].lower(), name)
    parent.edge("Before", "After", style="invis", minlen="0", weight="0")


def _add_boxes(graph: Digraph, boxes: list[Box], prefix: str, anchor: str | None) -> None:
    """Under an anchor, edges are as long as the rows say, which keeps two sides in line."""
    ids = {box.name: f"{prefix}{index}" for index, box in enumerate(boxes)}
    rows = {box.name: box.row for box in boxes}
    for box in boxes:
        graph.node(ids[box.name], _label(box), **_outline(box))
        for wire in box.inputs:
            length = {"minlen": str(box.row - rows[wire.source])} if anchor else {}
            graph.edge(ids[wire.source], ids[box.name], **_edge(wire), **length)
        if anchor and not box.inputs:
            pull = "0" if box.row else "1"
            graph.edge(anchor, ids[box.name], style="invis", minlen=str(box.row + 1), weight=pull)


def _outline(box: Box) -> dict[str, str]:
    look = {
        "fillcolor": INT8_FILL if box.on_codes else LIGHT.background,
        "color": LIGHT.integer if box.on_codes else LIGHT.real,
    }
    if box.mark:
        return look | {"color": LIGHT.of_mark(box.mark)} | _MARKS[box.mark][1]
    if box.is_context:
        return look | {"color": LIGHT.muted, "penwidth": "0.6"}
    return look


def _label(box: Box) -> str:
    ink = LIGHT.muted if box.is_context else LIGHT.text
    lines = [_text(box.op, 12, ink, bold=True)]
    lines += [_text(line, 11, ink) for line in _broken(box.detail)]
    lines += [_text(note, 10, LIGHT.real) for note in box.notes]
    if box.op != "Result":
        lines.append(_text(shorten(printable(box.name), _LONGEST_NAME), 9, LIGHT.muted))
    cells = [f"<td>{line}</td>" for line in lines]
    if box.mark:
        mark = _text(f"{box.mark} ", 18, LIGHT.of_mark(box.mark), bold=True)
        cells[0] = f'<td rowspan="{len(lines)}">{mark}</td>{cells[0]}'
    return f"<{_TABLE}{''.join(f'<tr>{cell}</tr>' for cell in cells)}</table>>"


def _broken(detail: str) -> list[str]:
    """A quantizer's levels and ranges are too long for one line."""
    if len(detail) > _LONGEST_NAME and " → " in detail:
        return detail.replace(" → ", "\n→ ").splitlines()
    return [detail] if detail else []


def _edge(wire: Wire) -> dict[str, str]:
    tensor = wire.tensor
    colour, on_codes = LIGHT.of_type(tensor.type), is_code(tensor.type)
    words = f"  {'' if wire.port is None else f'#{wire.port}  '}{tensor_text(tensor)}"
    words += f" (output {wire.output})" if wire.output else ""
    return {
        "label": f"<{_text(words, 10, colour, bold=on_codes)}>",
        "color": colour,
        "penwidth": "2.2" if on_codes else "1",
    }


def _legend(scene: Scene) -> str:
    boxes = [box for side in scene.sides for box in side]
    marks = {box.mark for box in boxes}
    swatch = '<td border="1" width="20" bgcolor="{}" color="{}"></td>'.format
    entries = [
        (swatch(INT8_FILL, LIGHT.integer), "on integer codes (thick edges)"),
        (swatch(LIGHT.background, LIGHT.real), "in float"),
    ]
    entries += [
        (f"<td>{_text(mark, 13, LIGHT.of_mark(mark), bold=True)}</td>", word)
        for mark, (word, _) in _MARKS.items()
        if mark in marks
    ]
    if any(wire.port is not None for box in boxes for wire in box.inputs):
        entries.append((f"<td>{_text('#0, #1', 10, LIGHT.real)}</td>", "operand order"))
    cells = "".join(f"{key}<td>{_text(f' {words}    ', 10)}</td>" for key, words in entries)
    return f"<{_TABLE}<tr>{cells}</tr></table>>"


def _text(text: str, size: int, colour: str = LIGHT.text, bold: bool = False) -> str:
    body = f"<b>{_escaped(text)}</b>" if bold else _escaped(text)
    return f'<font point-size="{size}" color="{colour}">{body}</font>'


def _escaped(text: str) -> str:
    """Graphviz expands `\\N` even here, and refuses a tag without text."""
    return html.escape(text).replace("\\", "\\\\").replace("]", "&#93;") or " "
