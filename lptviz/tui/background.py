"""Work that must not hold up a key press, or quitting."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from lpt import ModelError, RuleError

Result = TypeVar("Result")
REPORTED = (ModelError, RuleError)
"""The errors that the app shows and outlives."""


def in_thread(work: Callable[[], Result]) -> asyncio.Future[Result]:
    """Unlike `asyncio.to_thread`, the process does not wait for it when the user quits."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)
