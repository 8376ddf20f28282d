"""The one owner of Python's garbage collector.

A graph and its history are kept whole, so the collector would search them again and again in vain.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

pause_collector, resume_collector = gc.disable, gc.enable


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    pause_collector()
    try:
        yield
    finally:
        if was_enabled:
            resume_collector()


def keep_all() -> None:
    """Exempt all that exists now from the collector's searches."""
    gc.freeze()


def free_kept() -> None:
    """Collect what `keep_all` exempted, once a model has been closed."""
    if gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()
