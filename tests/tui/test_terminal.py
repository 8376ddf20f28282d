"""The real command in a real terminal: it leaves that as it found it, and no process behind."""

import os
import re
import select
import signal
import subprocess
import sys
import time

import pytest

from tests.corpus import ROOT

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")
ALTERNATE_SCREEN, MAIN_SCREEN, CURSOR = b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[?25h"
# The worker process inherits the pipe, so it stays open for as long as that lives.
TELLING = """
import subprocess, sys
from lptviz.cli import main
pipe, start = int(sys.argv[1]), subprocess.Popen.__init__
subprocess.Popen.__init__ = lambda *a, **k: start(*a, **k, pass_fds=[pipe])
sys.exit(main(sys.argv[2:]))
"""


def read_until(terminal, pattern):
    seen, deadline = b"", time.monotonic() + 120
    while not re.search(pattern, seen, re.DOTALL):
        assert select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0], seen
        seen += os.read(terminal, 1 << 16)
    return seen


@pytest.fixture
def start():
    terminal, inside = pty.openpty()
    termios.tcsetwinsize(inside, (40, 120))
    modes, processes = termios.tcgetattr(inside), []

    def start(*arguments):
        lifeline, held = os.pipe()
        command = [sys.executable, "-c", TELLING, str(held), *arguments]
        streams = {"stdin": inside, "stdout": inside, "stderr": inside}
        processes.append(subprocess.Popen(command, cwd=ROOT, pass_fds=[held], **streams))
        os.close(held)
        return processes[-1], terminal, lifeline

    yield start
    is_restored = termios.tcgetattr(inside) == modes
    for process in processes:
        process.kill()
        process.wait()
    os.close(terminal)
    os.close(inside)
    assert is_restored


@pytest.mark.parametrize(
    ("ending", "status"), [(b"q", 0), (b"/conv\x03", 0), (signal.SIGTERM, 128 + signal.SIGTERM)]
)
def test_it_ends_cleanly(start, ending, status):
    process, terminal, lifeline = start("samples/clamp.json")
    assert ALTERNATE_SCREEN in read_until(terminal, b"checked: exact")
    os.write(terminal, ending) if isinstance(ending, bytes) else process.send_signal(ending)
    last = read_until(terminal, re.escape(MAIN_SCREEN) + b".*" + re.escape(CURSOR))
    assert process.wait(120) == status
    assert b"Traceback" not in last
    assert select.select([lifeline], [], [], 120)[0]
    os.close(lifeline)


def test_a_demo_opens_on_its_first_scene(start):
    process, terminal, lifeline = start("demo", "clamp")
    os.close(lifeline)
    assert b"Rules" not in read_until(terminal, b"debugger")
    os.write(terminal, b"q")
    read_until(terminal, re.escape(MAIN_SCREEN))
    assert process.wait(120) == 0


def test_a_bad_file_gets_one_line_and_status_2(start):
    process, terminal, lifeline = start("absent.xml")
    os.close(lifeline)
    assert b"Traceback" not in read_until(terminal, b"lptviz: absent.xml: no such file\r\n")
    assert process.wait(120) == 2
