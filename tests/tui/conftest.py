import gc

import pytest

from lpt.worker import Worker
from lptviz.tui import background, state
from lptviz.tui.screens import prefetcher
from tests.graphs import two_branches
from tests.tui.driver import written


@pytest.fixture(scope="session")
def worker():
    with Worker() as worker:
        yield worker


@pytest.fixture(autouse=True)
def quick_and_contained(monkeypatch, tmp_path, worker):
    """One worker process serves all the apps, and whatever they save lands in a spare folder."""
    faults = []
    monkeypatch.setattr(background.Workers, "__missing__", lambda self, purpose: worker)
    monkeypatch.setattr(background, "_fault", lambda error: faults.append(error) or "a fault")
    monkeypatch.setattr(prefetcher, "QUIET", 0.001)
    # Under pytest a full collection takes longer than most of these tests do.
    monkeypatch.setattr(state, "free_kept", lambda: None)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("lptviz.export.show", lambda path: False)
    monkeypatch.chdir(tmp_path)
    for name in "NO_COLOR", "COLORFGBG":
        monkeypatch.delenv(name, raising=False)
    yield
    gc.unfreeze()
    if faults:
        raise faults[0]


@pytest.fixture
def net(tmp_path):
    return written(tmp_path / "net.json", two_branches())
