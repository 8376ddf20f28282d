"""The light and the dark theme, made from the palettes that every picture uses."""

from __future__ import annotations

import os
from functools import cache

from textual.color import Color
from textual.theme import Theme

from lptviz.draw.palette import DARK, LIGHT, Palette


@cache
def tint(palette: Palette, colour: str, strength: float) -> str:
    return Color.parse(palette.background).blend(Color.parse(colour), strength).hex


def _theme(name: str, palette: Palette) -> Theme:
    return Theme(
        name,
        primary=palette.focus,
        secondary=palette.integer,
        accent=palette.focus,
        warning=palette.changed,
        error=palette.removed,
        success=palette.added,
        foreground=palette.text,
        background=palette.background,
        surface=tint(palette, palette.text, 0.05),
        panel=tint(palette, palette.text, 0.1),
        dark=palette is DARK,
    )


THEMES = {DARK: _theme("lptviz-dark", DARK), LIGHT: _theme("lptviz-light", LIGHT)}


def terminal_is_light() -> bool:
    """Whether COLORFGBG, as in "0;15", tells of a light background."""
    return os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
