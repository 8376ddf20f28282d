import shutil

import pytest


@pytest.fixture(params=["dot", "bundled"])
def graphviz(request, monkeypatch, tmp_path):
    """Each of the two ways to run Graphviz."""
    if request.param == "bundled":
        monkeypatch.setenv("PATH", str(tmp_path))
    elif not shutil.which("dot"):
        pytest.skip("needs Graphviz on the PATH")
