"""The debugger, as a Textual app."""

from __future__ import annotations

from pathlib import Path

from lptviz.tui.app import Lptviz
from lptviz.tui.state import Source


def run(model: Path | None, *, target: str | None, rules: Path | None, step: int) -> int:
    """Open `model`, or the gallery. If it cannot be opened, raise once the terminal is restored."""
    app = Lptviz(model, Source(target, rules), step)
    if error := app.run():
        raise error
    return app.return_code or 0
