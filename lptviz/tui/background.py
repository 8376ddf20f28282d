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
from lpt.targets.runtime import RuntimeFailure

if TYPE_CHECKING:
    from lpt.worker import Worker

Result = TypeVar("Result")
REPORTED = (ModelError, RuleError, RuntimeFailure, OSError, MemoryError)
"""The errors that are about the user's files or machine."""


def explained(error: Exception) -> str:
    """The message for any error. The app outlives its own bugs too, to keep the user's edits."""
    return (str(error) or "out of memory") if isinstance(error, REPORTED) else _fault(error)


def _fault(error: Exception) -> str:
    places = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" ({Path(each.filename).name}, line {each.lineno})" for each in places)
    return f"a fault in lptviz itself: {type(error).__name__}: {error}{where}"


class Workers(dict[str, "Worker"]):
    """Child processes by purpose, each started on first use. Slow fixes then hold up no check."""

    def __missing__(self, purpose: str) -> Worker:
        from lpt.worker import Worker

        return self.setdefault(purpose, Worker(environment={"PYTHONBREAKPOINT": "0"}))


class Abandoned(Exception):
    """Ends a task whose result is no longer wanted."""


class Task(threading.Thread, Generic[Result]):
    """Work on a thread. Quitting waits for one that `writes`, to leave no half-made file."""

    def __init__(self, work: Callable[[], Result], writes: bool = False) -> None:
        super().__init__(daemon=not writes)
        self.future: Future[Result] = Future()
        self.progress: tuple[int, int] | None = None
        self.stage: str | None = None
        """What it is doing just now, if it works in stages."""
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


def note_progress(done: int = 0, total: int = 0, stage: str | None = None) -> None:
    """Record how far the current task has got, or stop it here if it was abandoned."""
    task = threading.current_thread()
    if isinstance(task, Task):
        task.progress = (done, total) if total else None
        task.stage = stage
        if task.is_abandoned:
            raise Abandoned


async def in_worker(
    worker: Worker, function: Callable[..., Result], *arguments: Any, is_long: bool = False
) -> Result:
    """The result of a call in another process. A long one is broken off if nobody waits."""
    from lpt.worker import WorkerError

    job = worker.submit(function, *arguments)
    try:
        return await asyncio.wrap_future(job)
    except WorkerError as error:
        raise ModelError(str(error)) from error
    finally:
        if is_long and job.running():
            worker.interrupt()
