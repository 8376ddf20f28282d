"""A progress bar that appears, and costs its imports, only once the work has lasted."""

from __future__ import annotations

import threading

from lptviz.draw.text import printable

QUIET_SECONDS = 0.7
_FRAME_SECONDS = 0.1


class LateProgress:
    def __init__(self, doing: str) -> None:
        self._doing = printable(doing)
        self._done = 0
        self._total: int | None = None
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> LateProgress:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def update(self, done: int, total: int | None) -> None:
        self._done, self._total = done, total

    def stage(self, doing: str, share: float) -> None:
        self._doing, self._done, self._total = doing, round(1000 * share), 1000

    def _show(self) -> None:
        if self._ended.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        with Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(self._doing, total=None)
            while not self._ended.wait(_FRAME_SECONDS):
                doing = printable(self._doing)
                bar.update(task, completed=self._done, total=self._total, description=doing)
                bar.refresh()
