"""`lptviz verify`."""

import numpy as np

import lpt
from tests import corpus
from tests.analysis.proof.graphs import after_codes, max_pool
from tests.graphs import graph, node, parameter

WRONG_AT_ONE_VALUE = """
from lpt.graph import Constant
from lpt.rules import Draft, rule

@rule("planted", at="Abs", pattern=[])
def planted(match):
    draft, (x,) = Draft(match), match.node.inputs
    is_it = draft.add("Equal", [x, Constant.of(0.123)])
    draft.add("Select", [is_it, Constant.of(9.0), draft.add("Abs", [x])], output=match.node.output)
    return draft.patch()
"""


def test_a_right_run_is_counted_by_rule(lptviz, tmp_path):
    lpt.save(after_codes(max_pool()), tmp_path / "pool.json")
    status, out, _ = lptviz("verify", tmp_path / "pool.json")
    assert status == 0 and ["max-pool", "1"] in [line.split() for line in out.splitlines()]


def test_real_inputs_find_what_seeded_ones_miss(lptviz, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lpt.save(graph(parameter("x", [2]), node("op", "Abs", "x")), "abs.json")
    (tmp_path / "mine.py").write_text(WRONG_AT_ONE_VALUE, "utf-8")
    np.savez("real.npz", x=[1, 0.123])
    assert lptviz("verify", "abs.json", "--rules", "mine.py").status == 0
    status, out, _ = lptviz("verify", "abs.json", "--rules", "mine.py", "--input", "real.npz")
    assert status == 1
    assert "step 1, planted at op: WRONG: op[1] is 0.123, but would become 9" in out
    assert "mine.py, line 5" in out


def test_a_model_without_weights_does_not_pass(lptviz, tmp_path):
    model = tmp_path / "small-network.xml"
    model.write_bytes((corpus.SAMPLES / model.name).read_bytes())
    status, out, _ = lptviz("verify", model)
    assert status == 1 and "not checked: the model's weights are missing" in out


def test_a_hazard_is_no_wrong_step_but_is_mentioned(lptviz):
    status, out, _ = lptviz("verify", corpus.SAMPLES / "pad.json")
    assert status == 0 and "1 hazard" in out
