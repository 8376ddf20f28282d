"""Wrong rules, each of which `verify` must name, and nothing else."""

import numpy as np
import pytest

import lpt
from lpt.analysis.proof import verify
from lpt.graph import Constant
from lpt.rules import Draft, rule, sink
from tests.analysis.proof.graphs import channels, convolution, dequantized, max_pool
from tests.graphs import graph, node, parameter
from tests.rules.harness import BUILT_IN


def network(middle, zero_point=None, scale=0.5, shape=(1, 3, 3, 3)):
    """`middle` between steps that are right."""
    return graph(
        parameter("q", shape, "u8"),
        dequantized("q", zero_point, scale),
        node("same", "Transpose", "dq", [0, 1, 2, 3]),
        middle,
        node("bent", "Tanh", "op"),
        node("fq", "FakeQuantize", "bent", -12.8, 12.7, -12.8, 12.7, levels=256),
        convolution("fq", shape[1]),
    )


def assert_caught(model, name, rewrite, at_node="op"):
    assert verify(lpt.Rewriter(model, "ideal")).passed
    result = verify(lpt.Rewriter(model, "ideal", rules=[BUILT_IN[name]._replace(rewrite=rewrite)]))
    failed = [step for step in result.steps if not result.proof_of(step).passed]
    assert [(step.rule, step.node) for step in failed] == [(name, at_node)]
    assert result.first_wrong is failed[0] and not result.passed
    assert f"step {failed[0].number} ({name} at {at_node}) is WRONG" in result.text
    return result.proof_of(failed[0])


def altered(name, op, port, change):
    """The built-in rewrite, but for one constant of its last node with this operation."""

    def rewrite(match):
        patch = BUILT_IN[name].rewrite(match)
        victim = [each for each in patch.added if each.op == op][-1]
        inputs = list(victim.inputs)
        inputs[port] = Constant.of(change(inputs[port].constant.array.astype(np.float32)))
        changed = victim.replace(inputs=tuple(inputs))
        return patch._replace(added=tuple(changed if n is victim else n for n in patch.added))

    return rewrite


def test_unswapped_clamp_bounds():
    def clamp(match):
        scale = float(match.dequantization.scale)
        bounds = {end: match.node.attrs[end] / scale for end in ("min", "max")}
        return sink(match, keeps_integers=False, attrs=bounds)

    model = network(node("op", "Clamp", "same", min=-10, max=-1), scale=-0.1)
    assert_caught(model, "clamp", clamp)


def test_stale_axis():
    def transpose(match):
        return sink(match, keeps_integers=True)

    model = network(node("op", "Transpose", "same", [0, 2, 1, 3]), scale=channels(0.1, 0.2, 0.3))
    assert_caught(model, "transpose", transpose)


def test_lost_zero_point():
    def pool(match):
        draft, old = Draft(match), match.dequantization
        pooled = draft.change(match.node, {0: old.data}, type="u8").output
        draft.dequantize(pooled, None, old.scale, match.node.output)
        return draft.patch()

    model = network(max_pool("same") | {"name": "op"}, zero_point=128, shape=(1, 3, 4, 4))
    worst = assert_caught(model, "max-pool", pool).worst
    assert worst.after - worst.before == 64


def test_pad_of_code_zero():
    model = network(node("op", "Pad", "same", [0, 0, 0, 1], [0, 0, 0, 1], pad_mode="constant"), 128)
    worst = assert_caught(model, "pad", lambda match: sink(match, keeps_integers=True)).worst
    assert (worst.before, worst.after) == (0, -64) and worst.index[3] in (0, 4)


def test_zero_point_off_by_one_before_a_long_sum():
    model = graph(
        parameter("q", [1, 256, 28, 28], "u8"), dequantized("q", 128, 0.1), convolution("dq", 256)
    )
    rewrite = altered("convolution", "Subtract", 1, lambda zero_point: zero_point + 1)
    assert_caught(model, "convolution", rewrite, "conv")


def test_scale_slightly_off_in_one_channel_of_a_large_tensor():
    def nudge(scale):
        scale[0, 77] *= 1.001
        return scale

    model = graph(
        parameter("q", [1, 128, 56, 56], "u8"),
        dequantized("q", None, channels(*np.linspace(0.001, 1, 128))),
        max_pool(),
    )
    proof = assert_caught(model, "max-pool", altered("max-pool", "Multiply", 1, nudge), "pool")
    assert proof.worst.index[1] == 77 and proof.values == 128 * 28 * 28


def test_wrong_only_at_the_top_code_of_a_large_tensor():
    def pool(match):
        draft, old = Draft(match), match.dequantization
        capped = draft.add("Clamp", [old.data], {"min": 0, "max": 254})
        return sink(match, keeps_integers=True, inputs={0: capped}, draft=draft)

    model = graph(parameter("q", [1, 64, 112, 112], "u8"), dequantized("q", 7, 0.5), max_pool())
    worst = assert_caught(model, "max-pool", pool, "pool").worst
    assert (worst.before, worst.after) == (124, 123.5)


def test_wrong_only_in_the_padding_of_a_large_convolution():
    def zero_point_after(match):
        draft, codes, weights = Draft(match), match.input(0), match.input(1)
        sums = draft.change(match.node, {0: codes.data, 1: weights.data}, type="f32").output
        moved = codes.zero_point * weights.data.array.sum((1, 2, 3)).reshape(1, -1, 1, 1)
        draft.dequantize(sums, moved, codes.scale * weights.scale, match.node.output)
        return draft.patch()

    model = graph(
        parameter("q", [1, 16, 224, 224], "u8"), dequantized("q", 1, 0.1), convolution("dq", 16)
    )
    worst = assert_caught(model, "convolution", zero_point_after, "conv").worst
    assert {0, 223} & set(worst.index[2:])


def test_scores_that_vanish_beside_an_attention_mask():
    def add(match):
        draft, mask = Draft(match), match.input(1)
        scaled = draft.dequantize(mask.data, None, mask.scale)
        total = draft.add("Add", [match.node.inputs[0], scaled])
        draft.dequantize(total, mask.zero_point * mask.scale, None, match.node.output)
        return draft.patch()

    def masked(scale):
        mask = [parameter("q", [1, 8], "i64"), *dequantized("q", 1, scale)]
        model = graph(parameter("x", [4, 8]), mask, node("op", "Add", "x", "dq"))
        planted = rule("planted", at="Add", pattern=[])(add)
        return verify(lpt.Rewriter(model, rules=[planted], only=["planted"])).proofs[0]

    assert masked(0.5).outcome == "exact"
    assert masked(1e12).outcome == "wrong" and masked(1e12).worst.after == 0


def test_quantizer_off_by_a_tenth_of_a_step_is_no_tie():
    model = graph(
        parameter("x", [1, 8]),
        node("scaled", "Multiply", "x", 1e-4),
        node("op", "FakeQuantize", "scaled", 0, 2.55, 0, 2.55, levels=256),
    )
    wrong = BUILT_IN["fuse-input"]._replace(
        rewrite=altered("fuse-input", "FakeQuantize", 1, lambda low: low + 10)
    )
    result = verify(lpt.Rewriter(model, "ideal", rules=[wrong], only=["fuse-input"]))
    worst = result.proof_of(result.first_wrong).worst
    assert worst.before - worst.after == pytest.approx(0.01, rel=1e-3)


def test_the_step_that_loses_a_clamp_is_blamed_and_not_the_one_that_absorbed_it():
    @rule("absorb", at="FakeQuantize", pattern=[])
    def absorb(match):
        draft = Draft(match)
        draft.change(match.node, {0: match.graph.source(match.node.inputs[0]).inputs[0]})
        return draft.patch()

    @rule("strip", at="FakeQuantize", pattern=[], stage="clean-up")
    def strip(match):
        draft = Draft(match)
        draft.redirect(match.node.output, match.node.inputs[0])
        draft.rounds("no longer quantized", 0.5, np.asarray(6 / 255))
        return draft.patch()

    model = graph(
        parameter("x", [3]),
        node("clip", "Clamp", "x", min=0, max=6),
        node("fq", "FakeQuantize", "clip", 0, 6, 0, 6, levels=256),
    )
    result = verify(lpt.Rewriter(model, rules=[absorb, strip], only=["absorb", "strip"]))
    assert [proof.outcome for proof in result.proofs] == ["exact", "wrong"]
    # With the Clamp still there, nothing is lost but the rounding.
    result = verify(lpt.Rewriter(model, rules=[strip], only=["strip"]))
    assert [proof.outcome for proof in result.proofs] == ["rounds"]
