"""A lesson as 16:9 slides in one PDF. Graphviz draws the pages, and pypdf binds them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from io import BytesIO

from pypdf import PdfWriter

from lpt import Rewriter
from lpt.formats import write_atomically
from lpt.formats.files import PathLike
from lptviz.course.dials import Dial
from lptviz.course.pictures import Picture
from lptviz.course.slides import Slide, Worked, slides
from lptviz.course.staircase import Stage
from lptviz.draw.palette import LIGHT
from lptviz.draw.text import printable, shorten
from lptviz.export import run_dot
from lptviz.export import slide_figures as figures
from lptviz.export.canvas import HEIGHT, WIDTH, Canvas, wrapped
from lptviz.export.layouts import Layout, layouts
from lptviz.export.looks import Line
from lptviz.export.pictures import kind_of
from lptviz.export.slide_figures import MARGIN, TONES, Band

_INNER = WIDTH - 2 * MARGIN
_TOP, _BOTTOM = 70, HEIGHT - 24
_SIZES = 20, 17, 14, 11, 8
"""Of a paragraph. A long one takes the first at which it fits."""
_TEXT_HEIGHT = 56
_LEADING = 1.35


def save_slides(path: PathLike, rewriter: Rewriter, name: str) -> None:
    """`name` stands in for a missing title."""
    kind_of(path, rewriter.timeline.start, ["pdf"])
    found = slides(rewriter.in_runtime_order(), name)
    pictures = [each.figure for each in found if isinstance(each.figure, Picture)]
    sized = [
        (e.scene, partial(figures.box_size, is_narrow=figures.is_crowded(e))) for e in pictures
    ]
    placed = iter(layouts(sized, figures.label_width))
    source = "".join(_page(found, index, placed).source for index in range(len(found)))
    book = PdfWriter()
    for page in re.split(rb"(?<=%%EOF\n)(?=%PDF-)", run_dot.render(source, "pdf")):
        book.append(BytesIO(page))
    book.add_metadata({"/Title": printable(found[0].heading)})
    book.write(data := BytesIO())
    write_atomically(path, data.getvalue())


def _page(found: list[Slide], index: int, placed: Iterator[list[Layout]]) -> Canvas:
    page, slide = Canvas(), found[index]
    done = WIDTH * (index + 1) / len(found)
    page.box((done / 2, HEIGHT - 2), (done, 4), LIGHT.focus)
    if slide.figure is None:
        _title_page(page, slide)
        return page
    page.text_from((MARGIN, 40), Line(slide.heading, 28, LIGHT.focus, bold=True))
    place = f"{shorten(found[0].heading, 44)} · {index + 1}/{len(found)}"
    page.text_to((WIDTH - MARGIN, 44), Line(place, 14, LIGHT.muted))
    band = Band(_TOP, _remarks(page, slide, _paragraph(page, slide)))
    match slide.figure:
        case Picture():
            figures.draw_picture(page, band, slide.figure, next(placed))
        case Worked():
            figures.draw_worked(page, band, slide.figure)
        case Stage():
            figures.draw_stage(page, band, slide.figure)
        case Dial():
            figures.draw_dial(page, band, slide.figure)
    return page


def _fitted(
    text: str, sizes: tuple[int, ...], width: float, height: float
) -> tuple[int, list[str]]:
    for size in sizes:
        lines = wrapped(text, size, width)
        if len(lines) * size * _LEADING <= height:
            break
    return size, lines


def _title_page(page: Canvas, slide: Slide) -> None:
    left, width = 120, WIDTH - 240
    title = wrapped(slide.heading, 40, width, bold=True)
    size, text = _fitted(slide.text, (26, *_SIZES), width, HEIGHT / 2)
    y = (HEIGHT - len(title) * 50 - len(text) * size * _LEADING) / 2 - 10
    for line in title:
        page.text_from((left, y), Line(line, 40, LIGHT.focus, bold=True))
        y += 50
    page.box((left + 36, y - 8), (72, 4), LIGHT.integer)
    for row, line in enumerate(text):
        page.text_from((left, y + 32 + row * size * _LEADING), Line(line, size))


def _paragraph(page: Canvas, slide: Slide) -> float:
    """Write it at the foot of the page, and return where the room above it ends."""
    size, lines = _fitted(slide.text, _SIZES, _INNER - 18, 2 * _TEXT_HEIGHT)
    height = len(lines) * size * _LEADING
    top = _BOTTOM - max(height, _TEXT_HEIGHT)
    if lines:
        page.box((MARGIN + 2, top + height / 2), (4, height), LIGHT.focus)
    for row, line in enumerate(lines):
        page.text_from((MARGIN + 18, top + (row + 0.5) * size * _LEADING), Line(line, size))
    return top - 14


def _remarks(page: Canvas, slide: Slide, bottom: float) -> float:
    lines = [
        Line(line, 18, TONES[tone])
        for text, tone in slide.remarks
        for line in wrapped(text, 18, _INNER)
    ]
    for line in reversed(lines):
        page.text((WIDTH / 2, bottom - 10), line)
        bottom -= 24
    return bottom - 6 * bool(lines)
