"""The figures of a lesson's slides: pictures, worked examples, staircases and dials."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from lpt.graph.types import is_code
from lptviz.course.dials import Dial
from lptviz.course.pictures import Picture
from lptviz.course.slides import Worked, outcome_in_brief
from lptviz.course.staircase import Stage, short
from lptviz.draw.boxes import Box, Wire
from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import SIDES
from lptviz.draw.words import abridged
from lptviz.draw.wrapping import broken
from lptviz.export.canvas import WIDTH, Canvas, Place, text_width, wrapped
from lptviz.export.layouts import Layout, Point
from lptviz.export.looks import INT8_FILL, PANEL_FILL, Line

MARGIN = 44
TONES = {"good": LIGHT.added, "bad": LIGHT.removed, "warn": LIGHT.changed}
_INNER = WIDTH - 2 * MARGIN
_TITLE = 34
_ENLARGED = 1.55
_NARROW, _WIDE = 22, 40
"""The characters in a line of a box."""
_LABELLED = 16
"""Up to this many levels, each has its number."""


class Band(NamedTuple):
    """The part of the page's height that a figure has."""

    top: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


def is_crowded(picture: Picture) -> bool:
    """Whether boxes stand side by side, and so should be narrow rather than flat."""
    sides = picture.scene.sides
    return bool(picture.titles) and any(len({b.row for b in side}) < len(side) for side in sides)


def box_size(box: Box, is_narrow: bool) -> Point:
    lines = _box_lines(box, is_narrow)
    widths = (sum(text_width(each.text, each.size, each.bold) for each in line) for line in lines)
    return round(max(widths)) + 24, round(sum(line[0].size * 1.25 for line in lines)) + 9


def label_width(wire: Wire) -> int:
    return 32


def _box_lines(box: Box, is_narrow: bool) -> list[list[Line]]:
    ink = LIGHT.real if box.is_context else LIGHT.text
    ink, columns = LIGHT.removed if box.mark else ink, _NARROW if is_narrow else _WIDE
    head = [Line(f"{box.mark} {box.op}".strip(), 13, ink, bold=not box.is_context)]
    details = [Line(each, 13, ink) for each in broken(box.detail, columns)]
    if len(details) == 1 and len(box.op) + len(box.detail) <= columns:
        head.append(details.pop())
    if box.is_named:
        is_beside = not is_narrow and len(box.name) <= _NARROW // 2
        (head if is_beside else details).append(Line(abridged(box.name, columns), 13, LIGHT.muted))
    notes = [Line(part, 12, LIGHT.real) for each in box.notes for part in broken(each, columns)]
    return [head, *([each] for each in details + notes)]


def draw_picture(page: Canvas, band: Band, picture: Picture, layouts: Sequence[Layout]) -> None:
    sides = picture.scene.sides
    inside = _panels(page, band, picture.titles)
    each = _INNER / len(sides)
    width, height = (max(layout.size[axis] for layout in layouts) for axis in (0, 1))
    zoom = min((each - 10) / width, inside.height / height, _ENLARGED)
    top = inside.top + (inside.height - height * zoom) / 2
    for index, (boxes, layout) in enumerate(zip(sides, layouts, strict=True)):
        middle = MARGIN + each * (index + 0.5)
        if picture.is_open and index:
            page.text((middle, sum(inside) / 2), Line("?", 72, LIGHT.focus, bold=True))
        else:
            corner = middle - layout.size[0] * zoom / 2, top
            _side(page, boxes, layout, corner, zoom, is_crowded(picture))


def _panels(page: Canvas, band: Band, titles: Sequence[str]) -> Band:
    """Draw one for each title, and return what is left inside them."""
    for index, title in enumerate(titles):
        middle = MARGIN + _INNER / 2 * (index + 0.5)
        size = _INNER / 2 - 12, band.height
        page.box((middle, sum(band) / 2), size, PANEL_FILL, style="rounded,filled")
        page.text((middle, band.top + 20), Line(title, 16, LIGHT.real, bold=True))
    return Band(band.top + _TITLE, band.bottom - 2) if titles else band


def _side(
    page: Canvas, boxes: list[Box], layout: Layout, corner: Place, zoom: float, is_narrow: bool
) -> None:
    def at(point: Place) -> Place:
        return corner[0] + point[0] * zoom, corner[1] + point[1] * zoom

    numbers = {box.name: index for index, box in enumerate(boxes)}
    routes = {ends: iter(found) for ends, found in layout.wires.items()}
    for index, (box, (x, y)) in enumerate(zip(boxes, layout.centres, strict=True)):
        width, height = box_size(box, is_narrow)
        colour = LIGHT.integer if box.on_codes else LIGHT.real
        look = {"style": "rounded,filled" + (",dashed" if box.is_context else "")}
        look["penwidth"] = "2.6" if box.mark else "0.8" if box.is_context else "1.5"
        fill = INT8_FILL if box.on_codes else LIGHT.background
        outline = LIGHT.removed if box.mark else colour
        page.box(at((x, y)), (width * zoom, height * zoom), fill, outline, **look)
        middle = y - height / 2 + 4
        for line in _box_lines(box, is_narrow):
            pieces = (piece._replace(size=piece.size * zoom) for piece in line)
            page.text(at((x, middle + line[0].size * 0.62)), *pieces)
            middle += line[0].size * 1.25
        for wire in box.inputs:
            points, label = next(routes[numbers[wire.source], index])
            kind, ink = wire.tensor.type, LIGHT.of_type(wire.tensor.type)
            _arrow(page, list(map(at, points)), ink, 2.4 if is_code(kind) else 1.3)
            page.text(at(label), Line(kind, 11 * zoom, ink, bold=is_code(kind)))


def _arrow(page: Canvas, points: list[Place], colour: str, weight: float) -> None:
    page.curve(points, colour, weight)
    x, y = tip = points[-1]
    before = next((each for each in points[::-1] if math.dist(each, tip) > 3), (x, y - 1))
    back = math.atan2(before[1] - y, before[0] - x)
    for angle in back - 0.55, back + 0.55:
        page.line((x + 8 * math.cos(angle), y + 8 * math.sin(angle)), tip, colour, weight)


def draw_worked(page: Canvas, band: Band, worked: Worked) -> None:
    if worked.equation:
        size = min(21, _INNER / text_width(worked.equation, 1))
        page.text((WIDTH / 2, band.bottom - 14), Line(worked.equation, size, LIGHT.focus))
        band = Band(band.top, band.bottom - 40)
    inside = _panels(page, band, SIDES)
    lines = [line for side in worked.sides for line in side]
    label = max(text_width(line.label, 1) for line in lines) + 0.8
    width = label + 2.6 + max(text_width(line.values, 1, bold=True) for line in lines)
    rows = max(map(len, worked.sides)) + 0.5
    size = min(22, (_INNER / 2 - 44) / width, (inside.height - 12) / rows / 1.45)
    pitch = size * 1.45
    top = inside.top + (inside.height - rows * pitch) / 2
    for index, side in enumerate(worked.sides):
        left = MARGIN + _INNER / 2 * (index + 0.5) - width * size / 2
        rule = top + (rows - 1.25) * pitch
        page.line((left, rule), (left + width * size, rule), LIGHT.muted)
        for row, line in enumerate(side):
            is_last = row == len(side) - 1
            y = top + ((rows - 1 if is_last else row) + 0.5) * pitch
            ink = LIGHT.integer if line.is_codes else LIGHT.text
            for x, piece in (
                (0, Line(line.label, size, LIGHT.real)),
                (label, Line(line.type, size, LIGHT.integer if line.is_codes else LIGHT.muted)),
                (label + 2.6, Line(line.values, size, ink, bold=is_last)),
            ):
                page.text_from((left + x * size, y), piece)


def draw_dial(page: Canvas, band: Band, dial: Dial) -> None:
    """Paper cannot be turned, so every setting has its row."""
    pitch = min(band.height / (len(dial.settings) + 0.6), 62)
    labels = [dial.name, *(each.label for each in dial.settings)]
    left = MARGIN + 48 + max(text_width(each, 19, bold=True) for each in labels)
    top = band.top + (band.height - pitch * (len(dial.settings) + 0.6)) / 2
    page.text_from((MARGIN + 16, top + pitch * 0.25), Line(dial.name, 17, LIGHT.real))
    for index, setting in enumerate(dial.settings):
        y = top + pitch * (index + 1.1)
        fill = LIGHT.tint(LIGHT.focus, 0.12) if index == dial.position else PANEL_FILL
        page.box((WIDTH / 2, y), (_INNER, pitch - 6), fill, style="rounded,filled")
        page.text_from((MARGIN + 16, y), Line(setting.label, 19, bold=True))
        text, tone = outcome_in_brief(setting.event)
        size = 17 if len(wrapped(text, 17, WIDTH - MARGIN - left)) < 3 else 14
        lines = wrapped(text, size, WIDTH - MARGIN - left)
        for row, line in enumerate(lines):
            place = left, y + (row - (len(lines) - 1) / 2) * size * 1.2
            page.text_from(place, Line(line, size, TONES[tone]))


def draw_stage(page: Canvas, band: Band, stage: Stage) -> None:
    stairs = stage.stairs
    (left, right), floor = stairs.window, band.bottom - 116
    chosen, is_few = stairs.code(stairs.x), stairs.levels <= _LABELLED

    def across(x: float) -> float:
        return MARGIN + _INNER * (x - left) / (right - left)

    def up(code: int) -> float:
        return floor - 12 - (floor - 12 - band.top - 26) * code / (stairs.levels - 1)

    def tread(start: float, end: float, code: int, colour: str, strength: float) -> None:
        size = across(end) - across(start), floor - up(code)
        page.box(
            (across((start + end) / 2), floor - size[1] / 2), size, LIGHT.tint(colour, strength)
        )
        page.line((across(start), up(code)), (across(end), up(code)), colour, 2.5)

    outside = LIGHT.changed if stage.has("clipping") else LIGHT.integer
    tread(left, stairs.low, 0, outside, 0.14)
    tread(stairs.high, right, stairs.levels - 1, outside, 0.4 if stairs.x > stairs.high else 0.14)
    for code in range(0, stairs.levels, max(stairs.levels // 256, 1)):
        level, half = stairs.level(code), stairs.scale * max(stairs.levels // 256, 1) / 2
        is_lit = code == chosen and not stairs.clips(stairs.x)
        ends = max(level - half, stairs.low), min(level + half, stairs.high)
        tread(*ends, code, LIGHT.integer, 0.5 if is_lit else 0.14)
    page.line((MARGIN, floor), (WIDTH - MARGIN, floor), LIGHT.real, 1.5)
    zero = [round(stairs.zero_point)] if stairs.zero_point.is_integer() else []
    marked = range(stairs.levels) if is_few else {0, chosen, stairs.levels - 1, *zero}
    for code in (each for each in marked if 0 <= each < stairs.levels):
        x, is_chosen = across(stairs.level(code)), code == chosen
        page.box((x, floor), (11, 11), LIGHT.integer, shape="circle")
        number = Line(
            short(stairs.level(code)), 17, LIGHT.text if is_chosen else LIGHT.real, is_chosen
        )
        page.text((x, floor + 20), number)
        if stage.has("code"):
            is_zero = code in zero and stage.has("zero point")
            text = f"z = {code}" if is_zero else f"q = {code}" if is_chosen else str(code)
            label = Line(text, 17, LIGHT.added if is_zero else LIGHT.integer, bold=True)
            page.text((x - (0 if is_few else 30), up(code) - 16), label)
    page.box((across(stairs.x), floor + 42), (16, 14), LIGHT.focus, shape="triangle")
    page.text((across(stairs.x) + 18, floor + 42), Line("x", 18, LIGHT.focus, bold=True))
    if stage.has("clipping"):
        for name, end in ("low", stairs.low), ("high", stairs.high):
            page.text((across(end), floor + 42), Line(name, 16, LIGHT.changed))
    colours = {"clipping": LIGHT.changed, "code": LIGHT.integer, "zero point": LIGHT.added}
    outcome, *facts = (
        Line(text, 20, colours.get(idea, LIGHT.text), idea == stage.idea)
        for idea, text in stage.facts
    )
    page.text((WIDTH / 2, band.bottom - 42), outcome)
    if facts:
        page.text(
            (WIDTH / 2, band.bottom - 12), *(each._replace(size=18) for each in facts), gap=40
        )
