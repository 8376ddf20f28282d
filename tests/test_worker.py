import os
import subprocess
import sys
import time

import pytest

from lpt.analysis.proof import Region, check, check_step
from lpt.worker import Worker, WorkerError
from tests.analysis.proof.graphs import after_codes, first_step, max_pool


@pytest.fixture(scope="module")
def worker():
    with Worker() as worker:
        yield worker


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_check_gives_the_same_in_the_other_process(worker):
    step = first_step(after_codes(max_pool()))
    assert worker.submit(check, Region.of(step.before, step.patch)).result() == check_step(step)
    assert worker.submit(os.getpid).result() != os.getpid()


def test_a_job_that_fails_or_prints_does_not_disturb_the_next(worker):
    with pytest.raises(ValueError, match="invalid literal"):
        worker.submit(int, "x").result()
    assert "local object" in str(worker.submit(lambda: 0).exception())
    assert worker.submit(os.write, 1, b"noise").result() == 5


def test_a_crashed_child_is_replaced(worker):
    with pytest.raises(WorkerError, match="status 3"):
        worker.submit(os._exit, 3).result()
    assert worker.submit(abs, -2).result() == 2


def test_the_newest_job_runs_first_and_a_long_one_can_be_given_up(worker):
    worker.submit(abs, 0).result()
    long, order = worker.submit(time.sleep, 600), []
    wait_until(long.running)
    jobs = [worker.submit(abs, number) for number in range(3)]
    for number, job in enumerate(jobs):
        job.add_done_callback(lambda _, number=number: order.append(number))
    jobs[1].cancel()
    worker.interrupt()
    wait_until(lambda: len(order) == 3)
    assert order == [1, 2, 0] and isinstance(long.exception(), WorkerError)


def test_closing_leaves_no_job_waiting():
    with Worker() as worker:
        jobs = [worker.submit(time.sleep, 600) for _ in range(3)]
    wait_until(lambda: all(job.done() for job in jobs))
    assert worker.submit(abs, 1).cancelled()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_busy_child_ends_with_its_parent(tmp_path):
    script = """
import os, sys, time
from lpt.worker import Worker
sys.stderr = None
worker = Worker()
worker.submit(os.open, sys.argv[1], os.O_WRONLY).result()
worker.submit(time.sleep, 90)
time.sleep(0.2)
os._exit(0)
"""
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    subprocess.run([sys.executable, "-c", script, pipe], check=True)

    def has_no_writer():
        try:
            return os.read(reader, 1) == b""
        except BlockingIOError:
            return False

    wait_until(has_no_writer)
    os.close(reader)
