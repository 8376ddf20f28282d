"""Starting and ending a second Python that answers through pipes.

Not `multiprocessing`: it runs the caller's main script again, and needs the real stderr.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeAlias

Child: TypeAlias = "subprocess.Popen[bytes]"

CHILD_IS_GONE = (EOFError, OSError, pickle.UnpicklingError)
"""What asking a child that has died may raise."""


def start_child(module: str, environment: Mapping[str, str], **options: Any) -> Child:
    """It runs the function `serve` of `module`, and imports from where this process does."""
    program = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import serve; serve()"
    return subprocess.Popen(
        [sys.executable, "-c", program, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **environment},
        **options,
    )


def end_child(child: Child) -> None:
    with suppress(OSError), child:
        child.kill()
    child.wait()
