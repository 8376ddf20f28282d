import gc
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from lptviz.cli import main

# The tests hold OpenVINO to the prediction, which is for a CPU without AMX.
if (_CPU := Path("/proc/cpuinfo")).exists() and b"amx_int8" in _CPU.read_bytes():
    os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX512_CORE_VNNI")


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
