"""What all panes share: lines of text through the Line API, so that no key press lays out anew."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeAlias

from rich.console import Console
from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from lptviz.draw.palette import DARK, LIGHT, Palette
from lptviz.draw.text import printable
from lptviz.tui.theme import tint

Do: TypeAlias = Callable[[Callable[[], object]], None]
"""Has the screen make a change, and then redraw every pane."""
WHEEL_ROWS = 3
_BAR = 20
_CONSOLE = Console()


def plain(text: str, style: str = "") -> Text:
    """Text that may come from a file. No markup or escape code in it has any effect."""
    return Text(printable(text), style)


def wrap(text: Text, width: int, bullet: Text | str = "") -> list[Text]:
    """Lines of at most `width` cells, hanging from `bullet`."""
    bullet = Text(bullet) if isinstance(bullet, str) else bullet
    room = max(width - bullet.cell_len, 1)
    lines = [text] if text.cell_len <= room else text.wrap(_CONSOLE, room)
    indent = " " * bullet.cell_len
    return [Text.assemble(indent if index else bullet, line) for index, line in enumerate(lines)]


def equation(text: str, width: int, style: str = "italic") -> list[Text]:
    """Broken, where it must be, before an equals sign or a "where" rather than inside a term."""
    lines = [""]
    for part in re.split(r"(?<=,) (?=where|when)| (?=[=≈] )", printable(text)):
        if lines[-1] and len(lines[-1]) + len(part) >= width >= len(part):
            lines.append(part)
        else:
            lines[-1] = f"{lines[-1]} {part}".lstrip()
    return [each for line in lines for each in wrap(Text(line, style), width)]


def spread(left: Text, right: Text, width: int) -> Text:
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


def bar(part: int, whole: int, palette: Palette) -> Text:
    filled = _BAR * part // (whole or 1)
    return Text.assemble(("━" * filled, palette.integer), ("─" * (_BAR - filled), palette.muted))


class Pane(Widget):
    """Subclasses give `draw`. Lines beyond the pane's height are scrolled to."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Text] = []
        self.first_line = 0
        self.heading = Text()
        self.hint = ""
        """The keys that work on this pane, shown in its lower border."""
        self._labels = (Text(), Text())
        self._shown: object = None

    @property
    def palette(self) -> Palette:
        return DARK if self.app.current_theme.dark else LIGHT

    @property
    def border_colour(self) -> str:
        return self.palette.focus if self.has_focus else tint(self.palette, self.palette.text, 0.25)

    def draw(self, width: int, height: int) -> list[Text]:
        raise NotImplementedError

    def shows(self) -> object:
        """When this changes, the pane scrolls back to its top."""

    def clicked(self, x: int, line: int, times: int) -> None:
        pass

    def move(self, by: int) -> None:
        """What the arrow keys do here."""
        self.scroll_lines(by)

    def scroll_lines(self, by: int) -> None:
        self.first_line += by
        self._show()

    def keep_in_sight(self, first: int, last: int) -> None:
        self.first_line = min(max(self.first_line, last + 1 - self.size.height), first)

    def highlighted(self, line: Text, width: int) -> Text:
        """`line` as the selected row of a list."""
        strength = 0.2 if self.has_focus else 0.1
        line = Text.assemble(line, " " * (width - line.cell_len))
        line.stylize(f"on {tint(self.palette, self.palette.focus, strength)}")
        return line

    def update(self) -> None:
        width, height = self.size
        if width and height:
            if (shown := self.shows()) != self._shown:
                self._shown, self.first_line = shown, 0
            self.lines = self.draw(width, height)
            self._show()

    def _show(self) -> None:
        width, height = self.size
        self.first_line = max(min(self.first_line, len(self.lines) - height), 0)
        below = len(self.lines) - height - self.first_line
        more = f"↓ {below} more" if below > 0 else "↑" if self.first_line else ""
        if more and self.can_focus and not self.has_focus:
            more = f"tab {more.removesuffix(' more')}"
        hints = [*filter(None, [*self.hint.split(" · "), more])]
        while len(" · ".join(hints)) > width - 2 and hints:
            del hints[max(len(hints) - 1 - bool(more), 0)]
        labels = (self.heading, Text(" · ".join(hints)))
        if labels != self._labels:
            self._labels = labels
            self.border_title, self.border_subtitle = (label or None for label in labels)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        base, index = self.rich_style, self.first_line + y
        line = self.lines[index] if index < len(self.lines) else Text()
        segments = (
            segment._replace(style=base + _own_style(line) + segment.style)
            for segment in line.render(_CONSOLE)
        )
        return Strip(segments).adjust_cell_length(self.size.width, base)

    def on_resize(self) -> None:
        self.update()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.update()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self.clicked(offset.x, self.first_line + offset.y, event.chain)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL_ROWS)


def _own_style(line: Text) -> Style:
    return _CONSOLE.get_style(line.style) if line.style else Style.null()
