"""Keeping what a user's rules print, for a program whose terminal is not theirs to use."""

from __future__ import annotations

import reprlib
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

MAX_LINES = 1000
_MAX_CALL = 20_000
"""The characters that are kept of one call."""
_ONE_AT_A_TIME = threading.RLock()
"""The standard streams belong to all threads."""


class Printout:
    """The last lines that were printed, each with what was being done."""

    def __init__(self) -> None:
        self.lines: deque[tuple[str, str]] = deque(maxlen=MAX_LINES)
        self._seen: set[int] = set()

    @contextmanager
    def capturing(self, doing: str) -> Iterator[None]:
        """Inside, there is no input, and `breakpoint()` prints the local variables and goes on."""
        output = StringIO()
        with _ONE_AT_A_TIME, redirect_stdout(output), redirect_stderr(output):
            outer = sys.stdin, sys.breakpointhook
            sys.stdin, sys.breakpointhook = StringIO(), _print_locals
            try:
                yield
            finally:
                sys.stdin, sys.breakpointhook = outer
                self._keep(doing, output.getvalue()[-_MAX_CALL:])

    def _keep(self, doing: str, text: str) -> None:
        """A match is judged again for each view of it, so a repeat says nothing new."""
        if text and (key := hash((doing, text))) not in self._seen:
            self._seen.add(key)
            self.lines.extend((doing, line) for line in text.splitlines())


def _print_locals(*arguments: object, **options: object) -> None:
    frame, brief = sys._getframe(1), reprlib.Repr()
    brief.maxother = brief.maxstring = 200
    print(f"breakpoint() in {Path(frame.f_code.co_filename).name}, line {frame.f_lineno}")
    for name, value in frame.f_locals.items():
        if not name.startswith("__"):
            print(f"  {name} = {brief.repr(value)}")
