"""Leaving in order when the process is told to end."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_termination(leave: Callable[[int], object], *others: signal.Signals) -> Iterator[None]:
    """Call `leave` with the number of SIGTERM, SIGHUP or one of `others`, unless it is ignored."""
    endings = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    before = {
        each: signal.signal(each, lambda number, frame: leave(number))
        for each in (*endings, *others)
        if signal.getsignal(each) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
