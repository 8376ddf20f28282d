"""Work that must not hold up a key press: on a thread, or in another process."""

from __future__ import annotations

import asyncio
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from lpt import ModelError, RuleError

if TYPE_CHECKING:
    from lpt.analysis.proof import Worker

Result = TypeVar("Result")
REPORTED = (ModelError, RuleError, OSError, MemoryError)
"""The errors that are about the user's files or machine."""


def explained(error: Exception) -> str:
    """The app outlives its own faults too, since quitting would lose the user's edits."""
    return (str(error) or "out of memory") if isinstance(error, REPORTED) else _fault(error)


def _fault(error: Exception) -> str:
    places = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" ({Path(each.filename).name}, line {each.lineno})" for each in places)
    return f"a fault in lptviz itself: {type(error).__name__}: {error}{where}"


class Abandoned(Exception):
    """Ends a task whose result is no longer wanted."""


class Task(threading.Thread, Generic[Result]):
    """Quitting waits only for a task that `writes`, so that it leaves no half-made file."""

    def __init__(self, work: Callable[[], Result], writes: bool = False) -> None:
        super().__init__(daemon=not writes)
        self.future: Future[Result] = Future()
        self.progress: tuple[int, int] | None = None
        self.is_abandoned = False
        self._work = work
        self.future.set_running_or_notify_cancel()
        self.start()

    def run(self) -> None:
        try:
            self.future.set_result(self._work())
        except Exception as error:
            self.future.set_exception(error)

    async def result(self) -> Result:
        try:
            return await asyncio.wrap_future(self.future)
        finally:
            self.is_abandoned = True


def finish_writing() -> None:
    for task in threading.enumerate():
        if isinstance(task, Task) and not task.daemon:
            task.is_abandoned = True
            task.join()


def note_progress(done: int = 0, total: int = 0) -> None:
    """For a task's work to call now and then. This is where an abandoned task stops."""
    task = threading.current_thread()
    if isinstance(task, Task):
        task.progress = (done, total) if total else None
        if task.is_abandoned:
            raise Abandoned


async def in_worker(
    worker: Worker, function: Callable[..., Result], *arguments: Any, is_long: bool = False
) -> Result:
    """A long job is broken off when nobody waits for it. A short one is cheaper left to end."""
    from lpt.analysis.proof import WorkerError

    job = worker.submit(function, *arguments)
    try:
        return await asyncio.wrap_future(job)
    except WorkerError as error:
        raise ModelError(str(error)) from error
    finally:
        if is_long and job.running():
            worker.interrupt()
