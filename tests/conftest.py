import gc
from typing import NamedTuple

import pytest

from lptviz.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def lptviz(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        try:
            status = main([str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
        finally:
            gc.unfreeze()
        return Outcome(status, *capsys.readouterr())

    return run
