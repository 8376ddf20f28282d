"""What the commands leave on disk."""

import signal
import subprocess
import sys

import pytest

from tests.corpus import ROOT, SAMPLES

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs links and signals")


@posix
@pytest.mark.parametrize(
    ("command", "names"),
    [("run", ["out.xml", "out.bin"]), ("fix", ["out.json"]), ("render", ["out.dot"])],
)
def test_a_link_is_replaced_and_not_the_file_behind_it(lptviz, tmp_path, command, names):
    (blob := tmp_path / "blob").write_bytes(b"cached")
    blob.chmod(0o444)
    for name in names:
        (tmp_path / name).symlink_to(blob)
    done = lptviz(command, SAMPLES / "find-the-float-layer.json", "-o", tmp_path / names[0])
    assert "Replaced" in done.out
    assert blob.read_bytes() == b"cached"
    assert not any(path.is_symlink() for path in tmp_path.iterdir())


def test_a_new_file_is_saved_and_an_extract_says_what_it_holds(lptviz, tmp_path):
    model = SAMPLES / "find-the-float-layer.json"
    done = lptviz("extract", model, "conv2", "-o", tmp_path / "out.json")
    assert "Saved" in done.out
    assert "real weights" in done.out


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_while_saving_leaves_nothing(tmp_path, name):
    program = (
        "import os, signal, sys; from lptviz.cli import main\n"
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"os.fsync = lambda file: signal.raise_signal(signal.{name}); sys.exit(main())"
    )
    arguments = ["run", SAMPLES / "clamp.json", "-o", tmp_path / "out.xml"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], cwd=ROOT)
    assert done.returncode == 128 + signal.Signals[name]
    assert list(tmp_path.iterdir()) == []
