"""Stopping a user's code that never ends.

A trace function can do that in any thread and on any system, which a signal cannot.
"""

from __future__ import annotations

import os
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")

_WAITING = 5
"""A loop that sleeps uses no processor time, and gets this many times as long by the clock."""
_DEBUGGING = frozenset(("breakpoint", "set_trace"))
_LIBRARIES = (
    "<",
    f"{Path(__file__).parents[1]}{os.sep}",
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
)
"""How the files begin whose code runs untraced, at full speed."""


class NeverEnds(BaseException):
    """Not an Exception, so that `except Exception` lets it through."""

    def __init__(self, when_swallowed: Callable[[], None]) -> None:
        self._when_swallowed = when_swallowed

    def __del__(self) -> None:
        self._when_swallowed()


def call_watched(call: Callable[[], Result], file: str, seconds: float) -> Result:
    """Raise `NeverEnds` in `file`, or in a module of the user's, once it has had its time."""
    spent, waited = time.thread_time() + seconds, time.monotonic() + seconds * _WAITING
    caller = sys._getframe()

    def watch(frame: FrameType, event: str, argument: Any) -> Any:
        if not is_users(frame):
            return None
        if time.thread_time() > spent or time.monotonic() > waited:
            raise NeverEnds(watch_again)
        # A loop on one line has no line events. But pdb complains of the finer ones.
        frame.f_trace_opcodes = _DEBUGGING.isdisjoint(frame.f_code.co_names)
        return watch

    def is_users(frame: FrameType) -> bool:
        name = frame.f_code.co_filename
        return name == file or not name.startswith(_LIBRARIES)

    def watch_again() -> None:
        """Python drops a trace function that raises, and a bare `except` would then loop on."""
        frames, frame = [], sys._getframe().f_back
        while frame and frame is not caller:
            frames.append(frame)
            frame = frame.f_back
        if frame:
            for each in filter(is_users, frames):
                each.f_trace = watch
            sys.settrace(watch)

    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        return call()
    finally:
        sys.settrace(previous)
