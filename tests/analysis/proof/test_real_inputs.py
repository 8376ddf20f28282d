import numpy as np
import pytest

import lpt
from lpt.analysis.proof import Activations, activations, verify
from lpt.graph import Constant
from lpt.rules import Draft, rule
from tests.analysis.proof.graphs import after_codes, convolution, dequantized, max_pool
from tests.graphs import graph, node, parameter

CODES = np.arange(48, dtype=np.uint8).reshape(1, 3, 4, 4)


def test_real_inputs_find_what_seeded_ones_miss():
    @rule("capped", at="Abs", pattern=[])
    def capped(match):
        draft = Draft(match)
        draft.change(match.node, {0: draft.add("Minimum", [*match.node.inputs, Constant.of(1e6)])})
        return draft.patch()

    model = graph(parameter("x", [2]), node("exp", "Exp", "x"), node("abs", "Abs", "exp"))
    rewriter = lpt.Rewriter(model, rules=[capped])
    assert verify(rewriter).passed
    result = verify(rewriter, {"x": [0, 20]})
    assert result.proof_of(result.first_wrong).worst.before == pytest.approx(np.exp(20))


def test_progress_is_told_and_the_cursor_stays():
    rewriter, told = lpt.Rewriter(after_codes(max_pool(), convolution("pool", 3))), []
    rewriter.step()
    result = verify(rewriter, {"q": CODES}, lambda *counts: told.append(counts))
    total = len(rewriter.steps)
    assert result.passed and rewriter.cursor == 1
    assert total > 1 and told == [(done + 1, total) for done in range(total)]


@pytest.mark.parametrize(("kept", "runs"), [(1 << 20, 1), (0, 2)])
def test_activations_are_computed_once_while_memory_lasts(monkeypatch, kept, runs):
    model, ran, run = after_codes(max_pool()), [], activations.run
    monkeypatch.setattr(activations, "KEPT_BYTES", kept)
    monkeypatch.setattr(activations, "run", lambda n, arrays: ran.append(n.name) or run(n, arrays))
    real = Activations(model, {"q": CODES})
    assert (real.of(model, model["dq"].output) == CODES / 2).all()
    assert (real.of(model, model["pool"].output) == CODES[..., 1::2, 1::2] / 2).all()
    assert ran.count("dq") == runs


def test_a_step_that_real_inputs_do_not_reach_is_not_passed():
    unknown = node("odd", "Mystery", "x", type="u8") | {"shape": [1, 1, 2, 2]}
    model = graph(parameter("x", [1]), unknown, dequantized("odd", None, 2), max_pool())
    result = verify(lpt.Rewriter(model, only=["max-pool"]), {"x": [1]})
    assert not result.passed and "Mystery" in result.text and "seeded: exact" in result.text
