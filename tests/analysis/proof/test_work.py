"""How much a check evaluates, and that the savings hide nothing."""

import pytest

from lpt.analysis.proof import Region, check, check_patch, check_step
from lpt.analysis.proof.checking import draws as draws_of
from lpt.analysis.proof.sizes import definite_shapes
from lpt.graph import Constant, Patch
from lpt.rules import Draft, sink
from tests.analysis.proof.graphs import after_codes, first_step, max_pool, planted
from tests.graphs import constant, graph, node, parameter


def draws(model):
    step = first_step(model)
    region = Region.of(step.before, step.patch)
    return [draw.batch for draw in draws_of(region, definite_shapes(region))]


def test_tiny_draws_go_in_as_one_batch():
    assert draws(after_codes(max_pool())) == [1, 1, 1, 7]
    assert check_step(first_step(after_codes(max_pool()))).values == 10 * 3 * 2 * 2


@pytest.mark.parametrize(
    "model",
    [
        after_codes(node("turn", "Transpose", "dq", [1, 0, 2, 3])),
        after_codes(max_pool(), shape=(2, 3, 4, 4), scale=constant([[[[0.5]]], [[[0.25]]]])),
    ],
)
def test_no_batch_where_the_first_axis_matters(model):
    assert draws(model) == [1] * 10


def test_a_fault_that_only_the_batch_meets_is_told_in_the_true_shape():
    def wrong_at(code):
        def pool(match):
            draft, data = Draft(match), match.dequantization.data
            hit = draft.add("Equal", [data, Constant.of(code, "u8")])
            spoilt = draft.add("Select", [hit, Constant.of(0, "u8"), data])
            return sink(match, keeps_integers=True, inputs={0: spoilt}, draft=draft)

        return check_step(first_step(after_codes(max_pool()), planted("MaxPool", pool)))

    late = [proof for proof in map(wrong_at, range(220, 240)) if proof.worst and proof.values > 36]
    assert late and {proof.worst.index[0] for proof in late} == {0}


def rewired_concat(width, high):
    """The patch makes a Concat read `q0` in place of `q1`."""
    names = [f"q{at}" for at in range(width)]
    bounds = {name: high if name == "q1" else 2.55 for name in names}
    quantizers = [node(n, "FakeQuantize", "x", 0, b, 0, b, levels=256) for n, b in bounds.items()]
    model = graph(parameter(), quantizers, node("concat", "Concat", *names, axis=1))
    first, concat = model["q0"], model["concat"]
    moved = concat.replace(inputs=(first.output, first.output, *concat.inputs[2:]))
    return model, Patch((first, model["q1"], concat), (first.replace(), moved))


def test_a_wide_concat_that_is_only_rewired_stays_out_of_the_region():
    region = Region.of(*rewired_concat(200, 2.55))
    assert [each.name for each in region.inputs] == ["x"]
    assert [each.name for each in region.before.nodes] == ["q0", "q1"]
    assert check(region).outcome == "exact"


def test_a_wide_concat_that_is_wrongly_rewired_is_caught():
    assert check_patch(*rewired_concat(200, 2.56)).outcome == "wrong"
