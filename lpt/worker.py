"""A second Python process, for work that is slow or that can crash or hang.

Not `multiprocessing`, which runs the caller's main script again and needs the real stderr.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, NamedTuple, Self, TypeVar

Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_NICENESS = 10


class WorkerError(Exception):
    """The process ended before it answered. The message says how."""


class WorkerTimeout(WorkerError):
    """The process was ended because it took too long."""


class _Job(NamedTuple):
    future: Future[Any]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Worker:
    """Runs one job at a time, the newest first, in a child process.

    The child starts with the first job, is replaced if it dies, and ends with its parent. A job
    fails after `timeout` seconds. Work `in_background` gets one thread and a low priority.
    """

    def __init__(
        self,
        timeout: float | None = None,
        environment: Mapping[str, str] = {},
        in_background: bool = True,
    ) -> None:
        self._timeout, self._environment, self._in_background = timeout, environment, in_background
        self._jobs: queue.LifoQueue[_Job | None] = queue.LifoQueue()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._child: subprocess.Popen[bytes] | None = None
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

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """The result of a job, which is given up if the wait for it is interrupted."""
        job = self.submit(function, *arguments)
        try:
            return job.result()
        finally:
            if not job.done():
                self.interrupt()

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
            child = self._child = self._child or self._start()
        assert child.stdin and child.stdout
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            child.kill()

        timer = threading.Timer(self._timeout or 0, give_up)
        if self._timeout:
            timer.start()
        try:
            _send(question, child.stdin)
            answer = pickle.load(child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._end_child()
            if is_late.is_set():
                raise WorkerTimeout(f"no answer in {self._timeout:g} s") from None
            raise WorkerError(f"the process ended ({_ending(child.returncode)})") from None
        finally:
            timer.cancel()
        succeeded, result = pickle.loads(answer)
        if not succeeded:
            raise result
        return result

    def _end_child(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()
            child.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        """In a group of its own, the child does not get the Ctrl-C that is meant for its parent."""
        flags, niceness, threads = ["CREATE_NEW_PROCESS_GROUP"], 0, {}
        if self._in_background:
            flags.append("BELOW_NORMAL_PRIORITY_CLASS")
            niceness, threads = _NICENESS, _ONE_THREAD
        program = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as worker"
        return subprocess.Popen(
            [sys.executable, "-c", f"{program}; worker.serve({niceness})", *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **threads, **self._environment},
            start_new_session=True,
            creationflags=sum(getattr(subprocess, flag, 0) for flag in flags),
        )


def _ending(status: int) -> str:
    if status < 0:
        return signal.strsignal(-status) or f"signal {-status}"
    return f"exit status {status:#x}" if status > 255 else f"exit status {status}"


def _send(message: bytes, pipe: IO[bytes]) -> None:
    """Pickled twice, so that one message that cannot be read does not spoil the next."""
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve(niceness: int) -> None:
    """The child's main loop."""
    if sys.platform != "win32":
        os.nice(niceness)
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
