"""Naming an exported file, and showing it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from lpt.formats.files import PathLike

_MAX_PART = 60
"""In bytes, so that three parts stay within what any file system takes."""
_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)$")


def file_name(*parts: object, suffix: str) -> str:
    """A name in the current folder that every system accepts, whatever the parts hold."""
    words = (re.sub(r"\W+", "-", str(part)).encode()[-_MAX_PART:] for part in parts)
    stem = "-".join(filter(None, (word.decode(errors="ignore").strip("-") for word in words)))
    return f"{f'lptviz-{stem}' if _DEVICES.match(stem) else stem or 'lptviz'}{suffix}"


def show(path: PathLike) -> bool:
    """Open a file in the desktop's viewer. False where there is no display, as over SSH."""
    file = Path(path).absolute()
    has_x = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    has_own_desktop = sys.platform in ("win32", "darwin")
    if os.environ.get("SSH_CONNECTION") if has_own_desktop else not has_x:
        return False
    try:
        if sys.platform == "win32":
            os.startfile(file)
            return True
        opener = shutil.which("open" if sys.platform == "darwin" else "xdg-open")
        if opener:
            # The viewer must neither write over the app's screen nor end with it.
            quiet = subprocess.DEVNULL
            subprocess.Popen(
                [opener, file], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
            )
    except OSError:
        return False
    return opener is not None
