"""Paths as people type or paste them."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from textual.suggester import Suggester

from lpt.formats import SUFFIXES


def typed_path(text: str) -> Path:
    """A file that is dragged into a terminal comes in quotes."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return Path(os.path.expanduser(text[1:-1] if is_quoted else text))  # noqa: PTH111


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        start = os.path.expanduser(value)  # noqa: PTH111
        if not start.isprintable():
            return None
        for found in sorted(glob.glob(f"{glob.escape(start)}*")):  # noqa: PTH207
            path = Path(found)
            if found.isprintable() and (path.is_dir() or path.suffix.lower() in SUFFIXES):
                return value + found[len(start) :] + os.sep * path.is_dir()
        return None
