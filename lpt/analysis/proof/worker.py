"""A second process for heavy work, so that a key press never waits for the interpreter's lock."""

from __future__ import annotations

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, NamedTuple, Self, TypeVar

from lpt.analysis.child_process import CHILD_IS_GONE, Child, end_child, start_child

Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_NICENESS = 10


class WorkerError(Exception):
    """The process ended before it answered."""


class _Job(NamedTuple):
    future: Future[Any]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Worker:
    """Runs one job at a time, the newest first, in a child process of low priority.

    The child starts with the first job, is replaced if it dies, and ends with its parent.
    """

    def __init__(self) -> None:
        self._jobs: queue.LifoQueue[_Job | None] = queue.LifoQueue()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._child: Child | None = None
        self._closed = False

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """`function` is defined at the top of a module, and the arguments can be pickled.

        They are pickled on another thread, and the future's callbacks run on that one too.
        """
        future: Future[Result] = Future()
        with self._lock:
            if self._closed:
                future.cancel()
                return future
            self._jobs.put(_Job(future, function, arguments))
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="worker", daemon=True)
                self._thread.start()
        return future

    def interrupt(self) -> None:
        """Give up the job that is running, which fails with `WorkerError`. The others go on."""
        with self._lock:
            if self._child:
                self._child.kill()

    def close(self) -> None:
        """Cancel the jobs that wait, and end the child."""
        with self._lock:
            self._closed = True
        with suppress(queue.Empty):
            while True:
                if job := self._jobs.get_nowait():
                    job.future.cancel()
        self._jobs.put(None)
        self.interrupt()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(self) -> None:
        while job := self._jobs.get():
            if job.future.set_running_or_notify_cancel():
                try:
                    result = self._ask(job)
                except Exception as error:
                    job.future.set_exception(error)
                else:
                    job.future.set_result(result)
        self._end_child()

    def _ask(self, job: _Job) -> Any:
        question = pickle.dumps((job.function, job.arguments), pickle.HIGHEST_PROTOCOL)
        if self._child and self._child.poll() is not None:
            self._end_child()
        with self._lock:
            if self._closed:
                raise WorkerError("the worker is closed")
            child = self._child = self._child or _start()
        assert child.stdin and child.stdout
        try:
            _send(question, child.stdin)
            answer = pickle.load(child.stdout)
        except CHILD_IS_GONE:
            self._end_child()
            raise WorkerError(f"the worker ended with status {child.returncode}") from None
        succeeded, result = pickle.loads(answer)
        if not succeeded:
            raise result
        return result

    def _end_child(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child:
            end_child(child)


def _start() -> Child:
    # In a group of its own, it does not get the Ctrl-C that is meant for its parent.
    flags = ("BELOW_NORMAL_PRIORITY_CLASS", "CREATE_NEW_PROCESS_GROUP")
    windows = sum(getattr(subprocess, flag, 0) for flag in flags)
    return start_child(__name__, _ONE_THREAD, start_new_session=True, creationflags=windows)


def _send(message: bytes, pipe: IO[bytes]) -> None:
    """Pickled twice, so that one message that cannot be read does not spoil the next."""
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    """The child's main loop."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in 0, 1:
        os.dup2(nowhere, standard)
    questions: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipes[0], questions), daemon=True).start()
    while True:
        try:
            function, arguments = pickle.loads(questions.get())
            answer = pickle.dumps((True, function(*arguments)), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            answer = pickle.dumps((False, error))
        _send(answer, pipes[1])


def _listen(pipe: IO[bytes], questions: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes however the parent ends, and the child then stops even in mid-job."""
    try:
        while True:
            questions.put(pickle.load(pipe))
    finally:
        os._exit(0)
