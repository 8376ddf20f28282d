"""Breaking a formula, a note or a caption into lines where it reads best."""

from __future__ import annotations

import re

from rich.cells import cell_len, chop_cells

MAX_LINES = 5
_JOINTS = (
    r"(\d+ levels), (.+)",
    r"([^→]+) (→ [^→]+)",
    r"([^=]+) (= [^=]+)",
    r"(\([^·]+\)) (· [^·]+)",
    r"([^:]{16,}:) (.+)",
    r"(.{16,}) (\([^()]+\))",
)
_WORD = re.compile(r"\S+(?: … \S+)?")
"""A range counts as one word."""


def broken(text: str, width: int) -> list[str]:
    """At a joint if it has one, else between words."""
    if cell_len(text) <= width:
        return [text] if text else []
    for joint in _JOINTS:
        if found := re.fullmatch(joint, text):
            return [line for part in found.groups() for line in broken(part, width)]
    lines: list[str] = []
    for word in _WORD.findall(text):
        for part in [word] if cell_len(word) <= width else word.split():
            if lines and cell_len(f"{lines[-1]} {part}") <= width:
                lines[-1] += f" {part}"
            else:
                lines += chop_cells(part, width)
    return lines if len(lines) <= MAX_LINES else [*lines[: MAX_LINES - 1], "…"]
