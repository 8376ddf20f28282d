"""Paths as people type or paste them."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from lpt.formats import SUFFIXES


def typed_path(text: str) -> Path:
    """The path in `text`, without the quotes that a file dragged into a terminal comes in."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return Path(os.path.expanduser(text[1:-1] if is_quoted else text))  # noqa: PTH111


def completions(text: str) -> list[str]:
    """The folders and models that `text` is the start of."""
    start = os.path.expanduser(text)  # noqa: PTH111
    return [
        text + found[len(start) :] + os.sep * os.path.isdir(found)  # noqa: PTH112
        for found in sorted(glob.glob(f"{glob.escape(start)}*"))  # noqa: PTH207
        if found.isprintable() and (os.path.isdir(found) or found.lower().endswith(SUFFIXES))  # noqa: PTH112
    ]
