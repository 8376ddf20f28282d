"""A lesson's scene, on the whole screen: a heading, one figure and one paragraph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.text import Text

from lptviz.course.dials import Dial
from lptviz.course.pictures import Picture
from lptviz.course.slides import Line, Slide, Worked, at_setting
from lptviz.course.staircase import Stage, short
from lptviz.draw.cells import draw
from lptviz.draw.palette import Palette
from lptviz.draw.scene import SIDES
from lptviz.findings import Span
from lptviz.tui.panes.lines import padded, plain, spread, wrap
from lptviz.tui.panes.rows import styled
from lptviz.tui.panes.stairs import stairs_lines
from lptviz.tui.talk import Talk

_WIDEST, _TALLEST = 108, 36
_TEXT_LINES = 3
"""Kept free for the paragraph, so that a figure stays put while the words change."""
_TITLE_WIDTH = 60
_LONG_WORD = 12


def slide_lines(talk: Talk, width: int, height: int, palette: Palette) -> list[Text]:
    slide, inner = talk.slide, max(min(width - 4, _WIDEST), 8)
    room = min(height - 2, _TALLEST)
    if slide.figure is None:
        body = _title_page(slide, inner, room, palette)
    else:
        text = wrap(plain(slide.text), inner - 2) if slide.text else []
        text = [Text.assemble(("┃ ", palette.focus), line) for line in text]
        below = [*_remarks(slide.remarks, inner, palette), Text(), *text]
        below += [Text()] * (_TEXT_LINES - len(text))
        body = _figure(talk, inner, room - len(below), palette)
        body += [Text()] * (room - len(below) - len(body)) + below
    margin = " " * ((width - inner) // 2)
    gap = [Text()] * ((height - 2 - room) // 2)
    lines = [_heading(talk, inner, palette), _progress(talk, inner, palette), *gap, *body]
    return [Text.assemble(margin, line) for line in lines]


def _heading(talk: Talk, width: int, palette: Palette) -> Text:
    run, slide = talk.session.run, talk.slide
    right = Text(f"{talk.index + 1}/{len(talk.slides)}", palette.muted)
    coverage = run.runtime.coverage[slide.cursor]
    if coverage.layers and (slide.event or slide.cursor):
        right = (
            Text(f"layers in int8 {coverage.int8}/{coverage.layers}   ", f"bold {palette.integer}")
            + right
        )
    if slide.figure is None:
        return spread(Text(), right, width)
    title = plain(talk.slides[0].heading, palette.muted)
    left = Text.assemble(plain(slide.heading, f"bold {palette.focus}"), "  ", title)
    return spread(padded(left, width - right.cell_len - 1), right, width)


def _progress(talk: Talk, width: int, palette: Palette) -> Text:
    done = round(width * (talk.index + 1) / len(talk.slides))
    faint = palette.tint(palette.text, 0.15)
    return Text.assemble(
        ("━" * done, palette.tint(palette.focus, 0.7)), ("─" * (width - done), faint)
    )


def _title_page(slide: Slide, width: int, height: int, palette: Palette) -> list[Text]:
    narrow = min(width, _TITLE_WIDTH)
    lines = [*wrap(plain(slide.heading, f"bold {palette.focus}"), narrow), Text()]
    lines += wrap(plain(slide.text), narrow)
    indent = " " * ((width - narrow) // 2)
    return [Text()] * ((height - len(lines)) * 2 // 5) + [Text(indent) + line for line in lines]


def _remarks(remarks: Iterable[Span], width: int, palette: Palette) -> list[Text]:
    lines = []
    for text in (styled(each, palette) for each in remarks):
        even = text.cell_len // (text.cell_len // (width + 1) + 1) + _LONG_WORD
        lines += wrap(text, min(even, width))
    return [_centred(line, width) for line in lines]


def _centred(line: Text, width: int) -> Text:
    return Text.assemble(" " * ((width - line.cell_len) // 2), line)


def _figure(talk: Talk, width: int, height: int, palette: Palette) -> list[Text]:
    match figure := talk.slide.figure:
        case Picture():
            return _picture(figure, width, height, palette)
        case Worked():
            return _worked(figure, width, height, palette)
        case Stage():
            return _stage(figure, width, height, palette)
        case Dial():
            labels = [each.label for each in figure.settings]
            dial = _choices(labels, figure.position, width, palette, figure.name)
            picture, remarks = at_setting(figure, figure.position, talk.session.run.start)
            below = _remarks(remarks, width, palette)
            room = height - len(dial) - len(below)
            lines = _picture(picture, width, room, palette)
            return [*dial, *lines, *[Text()] * (room - len(lines)), *below]
    return []


def _choices(
    labels: Sequence[str], chosen: int, width: int, palette: Palette, name: str = ""
) -> list[Text]:
    """A row of which one is lit. It wraps between them."""
    lines = [plain(f"{name} " if name else "", "bold")]
    for index, label in enumerate(labels):
        chip = plain(f" {label} ", f"bold reverse {palette.focus}" if index == chosen else "")
        if lines[-1].cell_len + chip.cell_len + 1 > width:
            lines.append(Text())
        lines[-1] = Text.assemble(lines[-1], " ", chip)
    return [_centred(line, width) for line in lines]


def _stage(stage: Stage, width: int, height: int, palette: Palette) -> list[Text]:
    labels = [f"{knob} {short(getattr(stage.stairs, knob))}" for knob in stage.knobs]
    knobs = _choices(labels, stage.knobs.index(stage.knob), width, palette)
    colours = {"clipping": palette.changed, "code": palette.integer, "zero point": palette.added}
    outcome, *facts = (
        Text(text, f"{'bold ' if idea == stage.idea else ''}{colours.get(idea, palette.text)}")
        for idea, text in stage.facts
    )
    below = [_centred(line, width) for line in (outcome, *wrap(Text("    ").join(facts), width))]
    stairs = stairs_lines(stage, width, height - len(knobs) - len(below), palette)
    gap = [Text()] * ((height - len(knobs + stairs + below)) // 2)
    return [*knobs, *gap, *(_centred(line, width) for line in stairs), *gap[:1], *below]


def _picture(picture: Picture, width: int, height: int, palette: Palette) -> list[Text]:
    scene, titles = picture.scene, picture.titles
    each = width // len(scene.sides)
    sides = [side.lines for side in draw(scene, each, height - bool(titles), palette)]
    if picture.is_open:
        sides[-1] = [Text()] * (len(sides[0]) // 2) + [_centred(Text("?", "bold"), each)]
    return _side_by_side(sides, titles, each, height, palette)


def _worked(worked: Worked, width: int, height: int, palette: Palette) -> list[Text]:
    half = width // 2
    label = min(max(len(line.label) for side in worked.sides for line in side), half // 2)

    def row(line: Line) -> list[Text]:
        colour = palette.integer if line.is_codes else palette.text
        head = Text.assemble(padded(plain(line.label, palette.muted), label), "  ")
        head.append(line.type.ljust(4), palette.of_type(line.type))
        return wrap(plain(line.values, colour), half - 2, head)

    rows = [[row(line) for line in side] for side in worked.sides]
    tallest = max(sum(map(len, side)) for side in rows)
    widest = max(line.cell_len for side in rows for each in side for line in each)
    sides = []
    for *steps, result in rows:
        lines = [line for each in steps for line in each]
        lines += [Text()] * (tallest - len(lines) - len(result))
        lines += [
            Text("─" * widest, palette.muted),
            *(Text.assemble(e, style="bold") for e in result),
        ]
        sides.append([_centred(padded(line, widest), half) for line in lines])
    equation = [Text(), _centred(plain(worked.equation, palette.focus), width)]
    equation = equation if worked.equation else []
    return _side_by_side(sides, SIDES, half, height - len(equation), palette) + equation


def _side_by_side(
    sides: list[list[Text]], titles: Sequence[str], width: int, height: int, palette: Palette
) -> list[Text]:
    """In the middle of `height` lines, as far as they fit."""
    spare = height - max(map(len, sides)) - bool(titles)
    if titles:
        gap = [Text()] if spare > 0 else []
        headings = (_centred(Text(each, f"bold {palette.muted}"), width) for each in titles)
        sides = [[title, *gap, *side] for title, side in zip(headings, sides, strict=True)]
    rows = zip_longest(*sides, fillvalue=Text())
    lines = [Text.assemble(*(padded(line, width) for line in row)) for row in rows]
    return [Text()] * ((height - len(lines)) // 2) + lines
