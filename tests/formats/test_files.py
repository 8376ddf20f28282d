import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lpt.errors import ModelError
from lpt.formats import check_savable, limits, load, refuse_overwrite, save, write_atomically
from tests import corpus
from tests.formats.graphs import SAVED, described, node, parameter
from tests.graphs import graph

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="a symlink needs privileges there")
both_formats = pytest.mark.parametrize("suffix", [".json", ".xml"])


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(SAVED / "v1", tmp_path / "mes modèles"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@both_formats
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(folder, suffix, encoding):
    path = folder / f"network{suffix}"
    expected = described(load(path))
    text = (
        path.read_text(encoding="utf-8")
        .replace("\n", "\r\n")
        .replace('"?>', '" encoding="UTF-8"?>')
    )
    path = path.rename(path.with_suffix(suffix.upper()))
    path.write_bytes(text.encode(encoding))
    (folder / "network.bin").rename(folder / "network.BIN")
    assert described(load(path)) == expected


@both_formats
@pytest.mark.parametrize(
    "name",
    ["[b]<i>&amp;\"'", "a,b: é\\", "\x1b[31m\0_x0041_", "_x001B_", " two\r\n\tlines ", "\ud800"],
)
def test_hostile_names_survive(tmp_path, suffix, name):
    constant = {"name": f"c{name}", "op": "Constant", "type": "f32", "values": [1] * 4100}
    nodes = [parameter(f"x{name}", shape=[1]), constant]
    nodes.append(node(name, "Add", f"x{name}", f"c{name}", meta={"note": name}))
    save(graph(*nodes, description=name), tmp_path / f"a{suffix}")
    model = load(tmp_path / f"a{suffix}")
    assert list(model.outputs) == [name] and model.info["description"] == name
    assert (model[name].inputs[1].name, model[name].meta) == (f"c{name}", {"note": name})


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", b"", "empty"),
        ("a.json", b'{"nodes": [\n{"name"', "line 2, column 8: the file is cut off"),
        ("a.json", b'{"nodes": [1,]}', "line 1, column 1.: not valid JSON.*comma"),
        ("a.json", b'{"nodes": [], "nodes": []}', "'nodes' is repeated"),
        ("a.json", b'{"name": "left-pad"}', "not an lptviz graph"),
        ("a.json", b'{"ndoes": []}', "did you mean 'nodes'"),
        ("a.json", b'{"version": 2, "nodes": []}', "needs a newer lptviz"),
        ("a.json", b'{"nodes": "\xe9"}', "byte 11: not text in UTF-8"),
        ("a.json", b"[" * 100_000, "nesting"),
        ("a.json", b'{"nodes":' + b"[" * 100 + b"]" * 100 + b"}", "nesting"),
        ("a.xml", b"<net version='11'>\n<layers><lay", "line 2.*cut off"),
        ("a.xml", b"<svg/>", "not an OpenVINO IR.*<svg>"),
        ("a.onnx", b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("a.bin", b"1234", "open a.xml instead"),
        ("a.pt", b"1234", "a model is .json"),
        ("a.xml", None, "no such file"),
    ],
    ids=lambda item: str(item)[:16],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, data, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(ModelError, match=f"{name}: .*{message}"):
        load(tmp_path / name)


@both_formats
@pytest.mark.parametrize(
    ("data", "message"), [(b"version https://git-lfs", "Git LFS"), (b"12", "too short|cut off")]
)
def test_bad_weights(folder, suffix, data, message):
    for name in "network.bin", "network.json.safetensors":
        (folder / name).write_bytes(data)
    with pytest.raises(ModelError, match=message):
        load(folder / f"network{suffix}")


@both_formats
def test_too_many_nodes(folder, suffix, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 5)
    with pytest.raises(ModelError, match="nodes are over the limit of 5"):
        load(folder / f"network{suffix}")


@needs_links
def test_weights_cannot_lie_outside_the_folder(folder):
    outside = (folder / "network.json.safetensors").rename(folder.parent / "w")
    (folder / "link").symlink_to(outside)
    text = (folder / "network.json").read_text(encoding="utf-8")
    for location in "../w", outside.as_posix(), "link":
        (folder / "a.json").write_text(text.replace("network.json.safetensors", location), "utf-8")
        with pytest.raises(ModelError, match="outside the model's folder"):
            load(folder / "a.json")


def test_nothing_is_written_over_the_input_or_its_weights(folder):
    model = load(folder / "network.xml")
    (folder / "other.bin").hardlink_to(folder / "network.bin")
    before = contents(folder)
    for name in "network.xml", "other.xml", f"../{folder.name}/network.xml":
        for attempt in save, check_savable:
            with pytest.raises(ModelError, match="was read from this file"):
                attempt(model, folder / name)
    with pytest.raises(ModelError):
        refuse_overwrite(model, folder / "network.bin")
    assert check_savable(model, folder / "new.xml") == [folder / "new.xml", folder / "new.bin"]
    assert contents(folder) == before


@both_formats
@pytest.mark.parametrize("failing", range(6))
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_at_any_point_leaves_both_files(folder, monkeypatch, suffix, failing, error):
    calls = []

    def faulty(real):
        def call(*arguments):
            calls.append(real)
            if len(calls) == failing + 1:
                raise error
            return real(*arguments)

        return call

    before = contents(folder)
    monkeypatch.setattr(os, "fsync", faulty(os.fsync))
    monkeypatch.setattr(Path, "replace", faulty(Path.replace))
    model = graph(parameter(), outputs={"y": list(range(5000))})
    with pytest.raises(ModelError if isinstance(error, OSError) else KeyboardInterrupt):
        save(model, folder / f"network{suffix}")
    assert contents(folder) == before


def test_places_that_cannot_be_written(tmp_path, monkeypatch):
    for path, message in (tmp_path / "no" / "a.svg", "does not exist"), (tmp_path, "a folder"):
        with pytest.raises(ModelError, match=message):
            write_atomically(path, b"")
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(ModelError, match="folder is read-only"):
        write_atomically(tmp_path / "a.svg", b"")


def large_ir(folder, megabytes):
    save(graph(parameter(), outputs={"y": {"type": "u4", "values": [1] * 22}}), folder / "a.xml")
    text = (folder / "a.xml").read_text(encoding="utf-8")
    text = text.replace('shape="22"', f'shape="{megabytes << 21}"')
    (folder / "a.xml").write_text(
        text.replace('size="11"', f'size="{megabytes << 20}"'), encoding="utf-8"
    )
    os.truncate(folder / "a.bin", megabytes << 20)
    return folder / "a.xml"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_weights_are_streamed(tmp_path):
    script = (
        "import sys; from lpt.formats import load, save; source, *copies = sys.argv[1:]\n"
        "for copy in copies: save(load(source), source := copy)\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    paths = [large_ir(tmp_path, 150), tmp_path / "b.json", tmp_path / "c.xml"]
    peak = subprocess.check_output([sys.executable, "-c", script, *paths], cwd=corpus.ROOT)
    assert int(peak) < 100 << 10 and (tmp_path / "c.bin").stat().st_size == 150 << 20
    shutil.rmtree(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="a mapped file cannot be cut there")
def test_weights_that_were_cut_meanwhile_give_an_error(tmp_path):
    weights = load(large_ir(tmp_path, 2)).outputs["y"]
    assert np.count_nonzero(weights.array) == 22
    os.truncate(tmp_path / "a.bin", 10)
    with pytest.raises(ModelError, match="has changed since it was opened"):
        np.asarray(weights.array)


@both_formats
def test_a_long_chain_in_reverse_order(tmp_path, suffix):
    chain = [node(f"n{index + 1}", "Relu", f"n{index}") for index in range(3000)]
    save(graph(*reversed(chain), parameter("n0")), tmp_path / f"a{suffix}")
    assert [item.name for item in load(tmp_path / f"a{suffix}")][1:-1] == [n["name"] for n in chain]
