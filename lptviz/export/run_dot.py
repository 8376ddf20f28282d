"""Running Graphviz: the `dot` on the PATH, or else the one inside pygraphviz.

Either runs in a child process, since some graphs keep it busy for minutes.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from lpt import ModelError
from lptviz.export.bundled_dot import CANNOT_LOAD

SECONDS = 30.0
_INSTALL = (
    "install Graphviz (apt install graphviz, brew install graphviz or winget install graphviz), "
    "or save as .dot"
)


class TooSlowError(ModelError):
    """Graphviz was stopped at the time limit."""


def render(source: str, kind: str, seconds: float = SECONDS) -> bytes:
    """`source` as `svg`, `png` or `pdf`. Several graphs give their pictures one after another."""
    if dot := shutil.which("dot"):
        command = [dot, f"-T{kind}"]
    else:
        command = [sys.executable, "-P", str(Path(__file__).with_name("bundled_dot.py")), kind]
    try:
        done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise TooSlowError(f"Graphviz did not finish in {seconds:g} s") from None
    except OSError as error:
        raise ModelError(f"cannot run {command[0]}: {error.strerror}; {_INSTALL}") from None
    complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if done.returncode == CANNOT_LOAD and not dot:
        raise ModelError(f"pygraphviz cannot be loaded ({complaint}); {_INSTALL}")
    if done.returncode or not done.stdout:
        raise ModelError(f"Graphviz failed: {complaint or f'exit status {done.returncode}'}")
    return done.stdout
