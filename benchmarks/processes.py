"""Time and peak memory of whole processes, as a user would start them."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

Command: TypeAlias = Sequence[object]

LPTVIZ = (sys.executable, "-m", "lptviz")
ENVIRONMENT = {**os.environ, "CI": "true"}
"""CI turns OpenVINO's telemetry off."""
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)

# A child's peak memory starts at its parent's, so the parent has to be a small process.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""
RSS_PER_MIB = 1 << (20 if sys.platform == "darwin" else 10)


class Cost(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def python(program: str, *arguments: object) -> Command:
    return (sys.executable, "-c", program, *arguments)


def once(command: Command) -> Cost:
    words = [str(word) for word in command]
    stopwatch = [sys.executable, "-S", "-c", _STOPWATCH, *words]
    done = subprocess.run(stopwatch, capture_output=True, env=ENVIRONMENT, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed: {done.stderr}")
    seconds, peak = done.stdout.split()
    return Cost(float(seconds), int(peak) / RSS_PER_MIB)


def medians(cases: Sequence[Any], runs: int, cost: Callable[[Any], Cost] = once) -> list[Cost]:
    """The cases take turns, after one round that warms the caches and compiles byte-code."""
    rounds = [[cost(case) for case in cases] for _ in range(runs + 1)][1:]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]
