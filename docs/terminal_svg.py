"""A terminal's cells as an SVG that fetches nothing and looks the same in any font.

Each character is placed in its cell, and lines and blocks are drawn as shapes, so that wires join.
"""

import html
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

WIDTH, HEIGHT, BASELINE, MARGIN = 9, 19, 14, 10
_FONT = "15px ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace"
_ARMS = {"UP": "u", "DOWN": "d", "LEFT": "l", "RIGHT": "r", "VERTICAL": "ud", "HORIZONTAL": "lr"}
_ENDS = {"u": (0, -HEIGHT / 2), "d": (0, HEIGHT / 2), "l": (-WIDTH / 2, 0), "r": (WIDTH / 2, 0)}
_EIGHTHS = "▁▂▃▄▅▆▇█"


def to_svg(lines: list[Iterable[Segment]], title: str, background: str) -> str:
    fills: dict[str, list[str]] = defaultdict(list)
    strokes: dict[str, list[str]] = defaultdict(list)
    texts, columns = [], 0
    for row, line in enumerate(lines):
        x, y = 0, row * HEIGHT
        for text, style, _ in line:
            style = style or Style()
            ink, paper = _hex(style.color), _hex(style.bgcolor)
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            if paper != background:
                fills[paper].append(_block(x, y, cell_len(text), HEIGHT))
            letters = {}
            for char in text:
                if char in _EIGHTHS:
                    height = HEIGHT * (_EIGHTHS.index(char) + 1) // 8
                    fills[ink].append(_block(x, y + HEIGHT - height, 1, height))
                elif "─" <= char <= "╰":
                    for look, path in _strokes(char, x + WIDTH / 2, y + HEIGHT / 2):
                        strokes[f'stroke="{ink}"{look}'].append(path)
                elif char != " ":
                    letters[x] = char
                x += WIDTH * cell_len(char)
            if letters:
                texts.append(_text(letters, y, ink, style))
        columns = max(columns, x)
    width, height = columns + 2 * MARGIN, len(lines) * HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" role="img">',
        f"<title>{html.escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{background}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" style="font: {_FONT}">',
        *(
            f'<path fill="{colour}" shape-rendering="crispEdges" d="{"".join(paths)}"/>'
            for colour, paths in fills.items()
        ),
        *(f'<path fill="none" {look} d="{"".join(paths)}"/>' for look, paths in strokes.items()),
        *texts,
        "</g></svg>\n",
    ]
    return "\n".join(parts)


def _hex(colour: Color | None) -> str:
    return (colour or Color.default()).get_truecolor().hex


def _block(x: int, y: int, cells: int, height: int) -> str:
    return f"M{x} {y}h{cells * WIDTH}v{height}h{-cells * WIDTH}z"


def _text(letters: dict[int, str], y: int, ink: str, style: Style) -> str:
    """Word by word, each held to its cells, so that a viewer who searches or selects finds it."""
    words: dict[int, str] = {}
    start = 0
    for x, char in letters.items():
        if not (char.isascii() and letters.get(x - WIDTH, "…").isascii()):
            start = x
        words[start] = words.get(start, "") + char
    look = ' font-weight="bold"' * bool(style.bold) + ' font-style="italic"' * bool(style.italic)
    spans = " ".join(f'<tspan x="{x}">{html.escape(word)}</tspan>' for x, word in words.items())
    return f'<text y="{y + BASELINE}" fill="{ink}"{look}>{spans}</text>'


def _strokes(char: str, x: float, y: float) -> Iterator[tuple[str, str]]:
    """Unicode names the arms of each, as in BOX DRAWINGS DOWN LIGHT AND RIGHT HEAVY."""
    name = unicodedata.name(char)
    arms, is_heavy = {}, False
    for clause in name.split(" AND "):
        is_heavy = "HEAVY" in clause or (is_heavy and "LIGHT" not in clause)
        arms |= {arm: is_heavy for word in clause.split() for arm in _ARMS.get(word, "")}
    if "ARC" in name:
        (_, down), (across, _) = (_ENDS[arm] for arm in arms)
        bend = y + abs(across) * (1 if down > 0 else -1)
        yield "", f"M{x:g} {y + down:g}V{bend:g}Q{x:g} {y:g} {x + across:g} {y:g}"
        return
    for arm, is_heavy in arms.items():
        look = ' stroke-width="3"' * is_heavy + ' stroke-dasharray="0 2 9"' * ("DASH" in name)
        yield look, f"M{x:g} {y:g}l{_ENDS[arm][0]:g} {_ENDS[arm][1]:g}"
