"""The debugger in a pseudo-terminal: the time to its first frame, and from a key to its frame."""

from __future__ import annotations

import os
import pty
import re
import select
import signal
import statistics
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from benchmarks import graphs, heavy_models
from benchmarks.processes import ENVIRONMENT, RSS_PER_MIB, Cost, medians
from benchmarks.setting import Setting, table, times

LINES, COLUMNS = 40, 120
PRESSES = 40
_FRAME_END = b"\x1b[1;1H"
"""Textual parks the cursor after each frame."""
_PATIENCE = 120
_TELLING_MEMORY = """
import atexit, resource
atexit.register(lambda: print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
"""
_LPTVIZ = "from lptviz.cli import main; main()"
_EMPTY_APP = "from textual.app import App; App().run()"
_RIGHT, _LEFT, _HOME, _END = "\x1b[C", "\x1b[D", "\x1b[H", "\x1b[F"
_DOWN, _UP, _PAGE_DOWN, _PAGE_UP = "\x1b[B", "\x1b[A", "\x1b[6~", "\x1b[5~"
KEYS = {
    "step": (_HOME, [_RIGHT] * 10),
    "back": (_END, [_LEFT] * 10),
    "select": (_HOME + "{", [_DOWN] * 10 + [_UP] * 10),
    "scroll": (_HOME + "{", [_PAGE_DOWN, _PAGE_UP] * 10),
    "Home and End": (_HOME, [_END, _HOME] * 10),
    "search": (_HOME + "{", ["/", "c", "o", "n", "v", "\r", "n", "n", "N", "n"]),
    "step, on the map": (_HOME + "V", [_RIGHT] * 10),
    "select, on the map": (_HOME + "{V", [_DOWN, _DOWN, _UP, _UP] * 5),
}
"""What is typed to get ready, and then the keys that are timed."""


class Terminal:
    """One Python program, started in a terminal of its own."""

    def __init__(self, program: str, *arguments: object) -> None:
        self._terminal, inside = pty.openpty()
        termios.tcsetwinsize(inside, (LINES, COLUMNS))
        command = [sys.executable, "-c", _TELLING_MEMORY + program, *map(str, arguments)]
        self.began = time.perf_counter()
        # A child's peak memory starts at its parent's, so a shell stands between.
        self._process = subprocess.Popen(
            ["sh", "-c", '"$@"; true', "sh", *command],
            stdin=inside,
            stdout=inside,
            stderr=inside,
            env=ENVIRONMENT | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
            start_new_session=True,
        )
        os.close(inside)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._terminal)

    def read_until(self, pattern: bytes) -> re.Match[bytes]:
        seen = b""
        while not (found := re.search(pattern, seen, re.DOTALL)):
            if not select.select([self._terminal], [], [], _PATIENCE)[0]:
                raise TimeoutError(f"the app never showed {pattern!r}")
            seen += os.read(self._terminal, 1 << 16)
        return found

    def wait_for_quiet(self, seconds: float) -> None:
        while select.select([self._terminal], [], [], seconds)[0]:
            os.read(self._terminal, 1 << 16)

    def press(self, key: str) -> float:
        """Seconds until the next frame is complete."""
        began = time.perf_counter()
        os.write(self._terminal, key.encode())
        self.read_until(re.escape(_FRAME_END))
        return time.perf_counter() - began

    def quit(self) -> float:
        """Its peak memory in MiB."""
        os.write(self._terminal, b"\x11")
        return int(self.read_until(rb"peak (\d+)\s")[1]) / RSS_PER_MIB


def first_frame(model: Path | None) -> Cost:
    """With the graph in it; of an empty Textual app for `None`."""
    with Terminal(_LPTVIZ, model) if model else Terminal(_EMPTY_APP) as terminal:
        terminal.read_until((b"(Map| nodes).*" if model else b"") + re.escape(_FRAME_END))
        return Cost(time.perf_counter() - terminal.began, terminal.quit())


def key_presses(model: Path) -> dict[str, list[float]]:
    """Seconds for each press, once the run has been worked out."""
    found: dict[str, list[float]] = {name: [] for name in KEYS}
    with Terminal(_LPTVIZ, model) as terminal:
        terminal.read_until(rb"step 0/\d")
        terminal.wait_for_quiet(1)
        for name, (preparation, keys) in KEYS.items():
            while len(found[name]) < PRESSES:
                terminal.press("{}" + preparation)
                terminal.wait_for_quiet(0.4)
                for key in keys:
                    found[name].append(terminal.press(key))
                    terminal.wait_for_quiet(0.03)
        terminal.quit()
    return found


def _starting(setting: Setting) -> str:
    pairs: list[tuple[str, Path, str, Path | None]] = []
    if resnet := setting.models.get("resnet50-nncf.xml"):
        pairs.append((resnet.name, resnet, "an empty Textual app", None))
    for name, make in ("IR", heavy_models.as_ir), ("ONNX", heavy_models.as_onnx):
        heavy, tiny = (
            make(size, setting.scratch) for size in (heavy_models.HEAVY, heavy_models.TINY)
        )
        pairs.append((f"4 GiB of weights, {name}", heavy, "tiny weights", tiny))
    rows = []
    for name, model, against, baseline in pairs:
        ours, theirs = medians([model, baseline], setting.runs, first_frame)
        rows.append((name, ours, against, theirs, times(ours.seconds / theirs.seconds)))
    return table(("First frame", "Cost", "Against", "Its cost", "Time"), rows)


def _pressing(setting: Setting) -> str:
    models = {
        f"{size:,} nodes": graphs.write(graphs.network, size, setting.scratch)
        for size in (60, 30_000)
    }
    if real := setting.models.get("horizontal-text-detection-0002.xml"):
        models[real.stem] = real
    measured = [key_presses(model) for model in models.values()]
    rows = []
    for key in KEYS:
        typical = [statistics.median(each[key]) for each in measured]
        slowest = [statistics.quantiles(each[key], n=20)[-1] for each in measured]
        cells = (f"{1e3 * a:.0f} / {1e3 * b:.0f}" for a, b in zip(typical, slowest, strict=True))
        rows.append((key, *cells, times(typical[1] / typical[0])))
    return table(("Key, ms: median / 95th percentile", *models, "30,000 against 60"), rows)


def measure(setting: Setting) -> str:
    return f"{_starting(setting)}\n\n{_pressing(setting)}"
