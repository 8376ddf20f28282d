import numpy as np
import pytest

import lpt
from tests import graphs


def outputs(path):
    x = np.random.default_rng(1).uniform(-2, 2, (1, 4, 6, 6)).astype("f4")
    return lpt.evaluate(lpt.load(path), {"x": x})


@pytest.mark.parametrize("suffix", [".json", ".xml"])
def test_the_saved_graph_computes_the_same(lptviz, troubled, tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    assert lptviz("run", troubled, "-o", out).status == 0
    before, after = outputs(troubled), outputs(out)
    assert list(after) == list(before)
    for name, values in before.items():
        np.testing.assert_allclose(after[name], values, atol=1e-4)


def test_no_steps_only_converts(lptviz, healthy, tmp_path):
    lptviz("run", healthy, "-o", tmp_path / "out.json", "--steps", 0)
    before, after = (
        [(node.name, node.op) for node in lpt.load(path)]
        for path in (healthy, tmp_path / "out.json")
    )
    assert after == before


def test_only_the_named_rules_apply(lptviz, saved, tmp_path):
    model = saved(
        graphs.document(graphs.parameter(), graphs.quantizer("fq", "x"), graphs.pool("pool", "fq"))
    )
    types = []
    for rules in (["decompose"], ["decompose", "max-pool"]):
        lptviz("run", model, "-o", tmp_path / "out.json", *(f"--only={each}" for each in rules))
        graph = lpt.load(tmp_path / "out.json")
        types.append((graph["fq"].output.type, graph["pool"].output.type))
    assert types == [("u8", "f32"), ("u8", "u8")]


@pytest.mark.parametrize("command", [["run"], ["fix"], ["extract", "conv"]])
def test_no_command_writes_over_its_input(lptviz, troubled, command):
    before = troubled.read_bytes()
    status, _, err = lptviz(command[0], troubled, *command[1:], "-o", troubled)
    assert (status, troubled.read_bytes()) == (2, before)
    assert "choose another name" in err


@pytest.mark.parametrize("command", [("run",), ("fix",), ("extract", "conv")])
def test_a_strangers_bin_is_not_replaced(lptviz, troubled, tmp_path, command):
    def save(name):
        return lptviz(command[0], troubled, *command[1:], "-o", tmp_path / name)

    (tmp_path / "other.bin").write_text("precious", encoding="utf-8")
    assert save("other.xml").status == 2
    assert (tmp_path / "other.bin").read_text(encoding="utf-8") == "precious"
    assert save("own.xml").status == save("own.xml").status == 0
