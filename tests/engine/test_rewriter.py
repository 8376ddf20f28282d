import random
from collections import Counter

import networkx
import numpy as np
import pytest

import lpt
from lpt.analysis.verdicts import Coverage, coverage_by_step, verdicts
from lpt.engine.counts import MatchCounter
from lpt.engine.validation import find_error
from lpt.formats import from_dict
from lpt.rules import rule
from tests import corpus
from tests.corpus import OPENVINO_TARGETS
from tests.graphs import graph, node, parameter, pool, quantizer, two_branches


def moves(rewriter):
    return [(step.rule, step.node) for step in rewriter.steps]


def exact_chain():
    return graph(
        parameter(),
        quantizer("a", "x"),
        pool("a.pool", "a"),
        node("a.relu", "Relu", "a.pool"),
        quantizer("b", "x", 0, 5.1),
        node("b.clamp", "Clamp", "b", min=0.1, max=1),
        pool("b.pool", "b.clamp"),
        node("sum", "Add", "a.relu", "b.pool"),
        node("half", "Multiply", "sum", 0.5),
        node("shifted", "Add", "half", 1),
        outputs={"y": "shifted", "pooled": "a.pool"},
    )


def test_the_given_graph_never_changes_and_undo_restores_it():
    start = from_dict(two_branches())
    nodes = list(start)
    rewriter = lpt.Rewriter(start)
    assert rewriter.run() != start
    while rewriter.undo():
        pass
    assert list(start) == list(rewriter.graph) == nodes


def test_a_view_of_an_earlier_step_stays_as_it_was():
    rewriter = lpt.Rewriter(from_dict(two_branches()))
    early = rewriter.seek(2)
    nodes = list(early)
    rewriter.step([each for each in rewriter.candidates() if each.accepted][-1])
    rewriter.run()
    assert list(early) == nodes
    assert len(early) == len(nodes)


def test_runs_are_deterministic_and_seek_stops_at_the_ends():
    first, second = (lpt.Rewriter(from_dict(two_branches())) for _ in range(2))
    first.run()
    second.seek(10**6)
    assert moves(first) == moves(second)
    assert second.cursor == len(first.steps)
    assert second.step() is None
    second.seek(-3)
    assert second.cursor == 0
    assert second.undo() is None


def test_a_step_out_of_order_forks_and_undo_forgets_it():
    rewriter = lpt.Rewriter(from_dict(two_branches()))
    rewriter.run()
    in_order = moves(rewriter)
    rewriter.seek(0)
    late = next(each for each in rewriter.candidates() if each.node == "last")
    assert rewriter.step(late).chosen
    rewriter.run()
    assert moves(rewriter)[0] == ("decompose", "last")
    assert [layer.verdict for layer in verdicts(rewriter)] == ["int8", "int8"]
    rewriter.seek(1)
    rewriter.undo()
    rewriter.run()
    assert moves(rewriter) == in_order


def test_a_rejected_or_stale_candidate_is_refused():
    nodes = parameter(type="u8"), node("dq", "Multiply", "x", -1), pool("pool", "dq")
    rewriter = lpt.Rewriter(graph(*nodes))
    (rejected,) = (each for each in rewriter.candidates() if each.rule == "max-pool")
    with pytest.raises(ValueError, match="negative scale"):
        rewriter.step(rejected)
    rewriter = lpt.Rewriter(exact_chain())
    first = rewriter.step().candidate
    with pytest.raises(ValueError, match="does not match"):
        rewriter.step(first)
    assert rewriter.cursor == 1


@pytest.mark.parametrize("target", OPENVINO_TARGETS)
@pytest.mark.parametrize("seed", range(5))
def test_random_steps_undos_and_seeks_keep_a_valid_graph_with_the_same_numbers(seed, target):
    choose, start = random.Random(seed), exact_chain()
    inputs = {"x": np.random.default_rng(seed).uniform(-1, 6, (1, 4, 6, 6)).astype(np.float32)}
    expected = lpt.evaluate(start, inputs)
    rewriter = lpt.Rewriter(start, target)
    for _ in range(60):
        accepted = [each for each in rewriter.candidates() if each.accepted]
        action = choose.choice(["step", "choose", "choose", "undo", "seek"])
        if action == "undo":
            rewriter.undo()
        elif action == "seek":
            rewriter.seek(choose.randrange(15))
        elif step := rewriter.step(
            choose.choice(accepted) if action == "choose" and accepted else None
        ):
            assert find_error(step.before, step.patch) is None
        assert networkx.is_directed_acyclic_graph(rewriter.graph.to_networkx())
        found = lpt.evaluate(rewriter.graph, inputs)
        assert found.keys() == expected.keys()
        for name, array in expected.items():
            np.testing.assert_allclose(found[name], array, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", [None, "landmarks-regression-retail-0009.xml", "qdq_convs.onnx"])
def test_counts_and_coverage_kept_by_step_equal_those_counted_afresh(name):
    rewriter = lpt.Rewriter(lpt.load(corpus.model(name)) if name else from_dict(two_branches()))
    rewriter.run()
    counter, last = MatchCounter(rewriter.timeline), len(rewriter.steps)
    for step in [*range(last + 1), 0, last // 2, last, last - 1, 1]:
        for _ in range(3):
            counter.work_towards(last - step)
        while (kept := counter.work_towards(step)) is None:
            pass
        rewriter.seek(step)
        assert kept == Counter((each.rule, each.accepted) for each in rewriter.candidates())
    coverage = list(coverage_by_step(rewriter))
    assert coverage[0].int8 == 0
    assert coverage[-1] == Coverage.of(verdicts(rewriter))


def test_only_leaves_just_the_named_rules():
    rewriter = lpt.Rewriter(exact_chain(), only={"decompose", "max-pool"})
    rewriter.run()
    assert moves(rewriter) == [("decompose", "a"), ("max-pool", "a.pool"), ("decompose", "b")]


def test_the_target_is_the_argument_else_the_files_else_openvino():
    plain, stated = graph(parameter()), graph(parameter(), target="ideal")
    assert lpt.Rewriter(plain).target.name == "openvino"
    assert lpt.Rewriter(stated).target.name == "ideal"
    assert lpt.Rewriter(stated, "openvino-2020").target.name == "openvino-2020"
    with pytest.raises(lpt.ModelError, match="unknown target"):
        lpt.Rewriter(plain, "tensorrt")


def test_networkx_has_named_constants_and_operand_order():
    scale = {"name": "scale", "op": "Constant", "type": "f32", "shape": [], "values": [2]}
    view = graph(parameter(), scale, node("y", "Subtract", "scale", "x")).to_networkx()
    assert dict(view.nodes(data="op")) == {"x": "Parameter", "y": "Subtract", "scale": "Constant"}
    assert sorted(view.edges) == [("scale", "y", 0), ("x", "y", 1)]


def test_nothing_recurses_over_a_deep_graph():
    relus = [node(f"r{at + 1}", "Relu", f"r{at}") for at in range(1500)]
    negated = [node(f"c{at + 1}", "Abs", f"c{at}") for at in range(1500)]
    weights = {"name": "c0", "op": "Constant", "type": "f32", "shape": [], "values": [-0.5]}
    deep = graph(
        parameter(type="u8"), weights, negated, node("r0", "Multiply", "x", "c1500"), relus
    )
    final = lpt.Rewriter(deep, "ideal").run()
    assert final["r1500"].output.type == "u8"
    assert lpt.evaluate(final, {"x": np.full((1, 4, 6, 6), 6, np.uint8)})["r1500"].max() == 3


def test_no_rule_can_write_into_a_constant():
    high = graph(parameter(), quantizer("fq", "x"))["fq"].inputs[2]
    with pytest.raises(ValueError, match="read-only"):
        high.array[...] = 0


def test_a_rule_before_the_main_stage_has_no_markup():
    @rule("early", at="FakeQuantize", pattern=[], stage="simplify")
    def early(match):
        return match.markup

    with pytest.raises(lpt.RuleError, match=r"early at fq .* no markup before"):
        lpt.Rewriter(graph(parameter(), quantizer("fq", "x")), rules=[early]).run()
