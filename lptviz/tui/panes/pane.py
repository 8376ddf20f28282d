"""What all panes share: lines of text through the Line API, so that no key press lays out anew."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from lptviz.draw.palette import Palette
from lptviz.tui.background import explained
from lptviz.tui.panes.lines import padded, plain, wrap
from lptviz.tui.panes.strips import StyledLine, row, strip
from lptviz.tui.session import Session
from lptviz.tui.state import ScreenState, State
from lptviz.tui.theme import tint

WHEEL_ROWS = 3


class Pane(Widget):
    """A rectangle of text, given by `draw`. Only the changed rows are sent to the terminal."""

    ALLOW_SELECT = False

    def __init__(self, state: ScreenState) -> None:
        super().__init__()
        self.state = state
        self._rows: list[StyledLine] = []
        self._painted_for: tuple[Size, Palette] | None = None
        self._keys: list[tuple[range, str]] = []
        """The keys that the last row mentions, by their columns. A click presses them."""

    @property
    def palette(self) -> Palette:
        return self.state.palette

    @property
    def area(self) -> Size:
        return self.size

    def draw(self, width: int, height: int) -> Sequence[Text]:
        raise NotImplementedError

    def clicked(self, x: int, line: int, times: int) -> None:
        pass

    def paint(self, width: int, height: int) -> list[StyledLine]:
        return [row(line, width) for line in self._drawn(width, height)]

    def _drawn(self, width: int, height: int) -> Sequence[Text]:
        try:
            return self.draw(width, height)
        except Exception as error:
            return wrap(plain(explained(error), self.palette.removed), width, "✗ ")

    def key_line(self, start: int, keys: Iterable[tuple[str, str]], key_style: str) -> Text:
        """Keys with their words, for column `start` of the last row."""
        line, self._keys = Text(), []
        for key, words in keys:
            left = start + line.cell_len
            line.append(key, key_style).append(f" {words}".rstrip() + "  ", self.palette.muted)
            self._keys.append((range(left, start + line.cell_len - 2), key.split()[-1]))
        return line[:-2]

    def update(self) -> None:
        (width, height), old = self.area, self._rows
        if not (width and height and self.display):
            self._painted_for = None
            return
        self._rows = self.paint(width, height)[:height]
        self._rows += [row(Text(), width)] * (height - len(self._rows))
        if self._painted_for != (self.area, self.palette):
            self._painted_for = self.area, self.palette
            self.refresh()
            return
        for y, (was, now) in enumerate(zip(old, self._rows, strict=True)):
            if was != now:
                self.refresh(Region(0, y, width, 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._painted_for != (self.area, self.palette):
            self.update()
        palette, blank = self.palette, row(Text(), self.size.width)
        base = None if self.app.no_color else f"{palette.text} on {palette.background}"
        rows = (self._rows[y] if y < len(self._rows) else blank for y in crop.line_range)
        return [strip(each, base).crop_extend(crop.x, crop.right, None) for each in rows]

    def key_at(self, x: int, y: int) -> str | None:
        """The key that is mentioned at this cell."""
        keys = (key for columns, key in self._keys if x in columns and y == self.area.height - 1)
        return next(keys, None)

    def click_at(self, x: int, y: int, times: int) -> None:
        self.clicked(x, y, times)


class Framed(Pane):
    """A pane that scrolls, with a heading and its keys in its frame."""

    PADDING: ClassVar[int] = 1

    def __init__(self, state: ScreenState) -> None:
        super().__init__(state)
        self.lines: Sequence[Text] = []
        self.first_line = 0
        self.heading = Text()
        self.hints: list[tuple[str, str]] = []
        """Keys and their words. Where they do not all fit, the last ones go."""
        self._shown: object = None

    @property
    def inside(self) -> Size:
        width, height = self.area
        return Size(max(width - 2 - 2 * self.PADDING, 1), max(height - 2, 1))

    @property
    def is_active(self) -> bool:
        """Whether ↑ and ↓ go to it."""
        return self.state.active is self

    @property
    def frame_colour(self) -> str:
        return self.palette.focus if self.is_active else tint(self.palette, self.palette.text, 0.25)

    def shows(self) -> object:
        """What it is about now. When that changes, it scrolls back to its top."""

    def move(self, by: int) -> None:
        """What the arrow keys do here."""
        self.scroll_lines(by)

    def scroll_lines(self, by: int) -> None:
        self.first_line += by

    def keep_in_sight(self, first: int, last: int) -> None:
        self.first_line = min(max(self.first_line, last + 1 - self.inside.height), first)

    def highlighted(self, line: Text, width: int) -> Text:
        """`line` as the selected row of a list."""
        line = padded(line, width)
        line.stylize(f"on {tint(self.palette, self.palette.focus, 0.2 if self.is_active else 0.1)}")
        return line

    def window(self, width: int, height: int) -> list[Text]:
        if (shown := self.shows()) != self._shown:
            self._shown, self.first_line = shown, 0
        self.lines = self._drawn(width, height)
        self.first_line = max(min(self.first_line, len(self.lines) - height), 0)
        lines = list(self.lines[self.first_line : self.first_line + height])
        return lines + [Text()] * (height - len(lines))

    def paint(self, width: int, height: int) -> list[StyledLine]:
        inner, lines = self.inside.width, self.window(*self.inside)
        # Without colour, it is the weight of its frame that tells the active pane.
        glyphs = "┏┓┗┛━┃" if self.is_active and self.app.no_color else "╭╮╰╯─│"
        across, upright, colour, gap = glyphs[4], glyphs[5], self.frame_colour, " " * self.PADDING
        heading = Text.assemble(" ", self.heading, " ", style="bold") if self.heading else Text()
        heading.truncate(max(width - 3, 1), overflow="ellipsis")
        top = across * (width - 3 - heading.cell_len) + glyphs[1]
        keys = self._hint_line(width)
        bottom = glyphs[2] + across * (width - 3 - keys.cell_len)
        left, right = (upright + gap, (colour,)), (gap + upright, (colour,))
        thumb = (
            gap + ("█" if upright == "┃" else "┃"),
            (colour if self.is_active else self.palette.muted,),
        )
        slider = self._slider(len(lines))
        return [
            row(Text.assemble((glyphs[0] + across, colour), heading, (top, colour)), width),
            *(
                (left, *row(line, inner), thumb if y in slider else right)
                for y, line in enumerate(lines)
            ),
            row(Text.assemble((bottom, colour), keys, (across + glyphs[3], colour)), width),
        ]

    @property
    def in_sight(self) -> tuple[float, float]:
        """The part that is in sight, from and to a share of the whole."""
        total = max(len(self.lines), self.inside.height)
        return self.first_line / total, (self.first_line + self.inside.height) / total

    def _slider(self, height: int) -> range:
        """The rows of the frame that stand for the part in sight, unless that is all."""
        start, stop = self.in_sight
        length = min(max(round((stop - start) * height), 1), height - 1)
        hidden = 1 - (stop - start)
        first = round(start / hidden * (height - length)) if hidden > 0 else height
        return range(first, first + length)

    @property
    def more(self) -> list[tuple[str, str]]:
        """The hint for the lines that are out of sight."""
        below = len(self.lines) - self.inside.height - self.first_line
        if below > 0:
            return [("↓", f"{below} more") if self.is_active else ("tab", f"↓{below}")]
        if self.first_line:
            return [("↑", "more") if self.is_active else ("tab", "↑")]
        return []

    def _hint_line(self, width: int) -> Text:
        kept, room = [], width - 4
        for key, words in self.more + self.hints:
            if (needed := len(f"{key} {words}".rstrip()) + 2) <= room:
                kept.append((key, words))
                room -= needed
        line = self.key_line(room + 3, kept, self.palette.text)
        return Text.assemble(" ", line, " ") if kept else line

    def click_at(self, x: int, y: int, times: int) -> None:
        if 0 < y <= self.inside.height:
            self.clicked(x - 1 - self.PADDING, self.first_line + y - 1, times)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL_ROWS)
        self.update()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL_ROWS)
        self.update()


class RunPane(Framed):
    """A pane of the debugger. To add one, name its class in a row of `screens/debugger.py`."""

    NAME: ClassVar[str]
    state: State

    def __init__(self, state: State) -> None:
        super().__init__(state)

    @property
    def session(self) -> Session:
        return self.state.session

    def is_offered(self, width: int) -> bool:
        """Whether it has a place now, on a screen of this width."""
        return not self.state.is_presenting

    def suits_map(self, width: int) -> bool:
        """Whether it stays while the map is shown, on a screen of this width."""
        return False

    def wanted_width(self, width: int) -> int | None:
        """The columns that it needs on a screen this wide; `None` for what the others leave."""
        return None

    def wanted_lines(self) -> int | None:
        """The most lines that it could fill; `None` for any number."""
        return 0

    def follow(self) -> bool:
        """Do what ⏎ does here. False if it has no meaning of its own in this pane."""
        return False
