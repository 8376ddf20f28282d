"""`lptviz accuracy`, and the flaws in `report`."""

import json

import numpy as np
import pytest

from tests.analysis.accuracy import graphs
from tests.analysis.accuracy.graphs import layer, quantizer


@pytest.fixture
def files(tmp_path):
    np.savez(tmp_path / "x.npz", **graphs.samples())
    nodes = [quantizer("q", "x", -0.512, 0.508), *layer("y", "q")]
    return graphs.written(tmp_path / "model.json", nodes), "--input", tmp_path / "x.npz"


def test_the_json_names_the_culprit_and_the_limit_sets_the_status(lptviz, files):
    status, out, _ = lptviz("accuracy", *files, "--json")
    found = json.loads(out)
    (culprit,) = found["culprits"]
    assert (status, found["version"], culprit["nodes"], culprit["kind"]) == (
        1,
        1,
        ["q"],
        "clipping",
    )
    assert found["error"] > 0.5 > 1e-6 > culprit["error_without"]
    status, out, _ = lptviz("accuracy", *files, "--json", "--max-error", "90")
    assert (status, json.loads(out)["culprits"]) == (0, [])


def test_the_saved_model_is_sound(lptviz, files, tmp_path):
    status, out, _ = lptviz("accuracy", *files, "-o", tmp_path / "out.xml")
    assert status == 0
    assert "q: a new range" in out
    assert "int8 1/1 layers, as before" in out
    status, out, _ = lptviz("accuracy", tmp_path / "out.xml", *files[1:])
    assert (status, "✓ error" in out) == (0, True)


def test_spread_harm_gets_its_curve_and_its_setting(lptviz, files, tmp_path):
    model = graphs.written(tmp_path / "blocks.json", graphs.blocks())
    out = lptviz("accuracy", model, *files[1:], "-o", tmp_path / "out.xml").out
    assert "outlier in 4 quantizers" in out
    assert "The error as quantizers are left in float" in out
    assert 'IgnoredScope(names=["block' in out


def test_without_samples_it_says_so_and_gives_no_tick(lptviz, files, tmp_path):
    status, out, _ = lptviz("accuracy", files[0])
    assert (status, "only the constants were checked" in out, "✓" in out) == (0, True, False)
    status, _, err = lptviz("accuracy", files[0], "-o", tmp_path / "out.xml")
    assert (status, "--input" in err, (tmp_path / "out.xml").exists()) == (2, True, False)


def test_samples_of_the_wrong_shape_get_the_right_one(lptviz, files):
    np.savez(files[2], x=np.zeros((3, 5)))
    status, _, err = lptviz("accuracy", *files)
    assert (status, "needs the shape 4×16" in err) == (2, True)


def test_a_flaw_is_in_the_report(lptviz, tmp_path):
    nodes = [*graphs.pair("q", "x", 0.1, 100, 128), *layer("y", "q/real")]
    model = graphs.written(tmp_path / "model.json", nodes)
    assert "its accuracy is at risk" in lptviz("report", model).out
    (flaw,) = json.loads(lptviz("report", model, "--json").out)["flaws"]
    assert (flaw["kind"], flaw["nodes"]) == ("zero-point", ["q"])
