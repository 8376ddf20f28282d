"""A rule's tests as a table.

    test_relu = cases(
        "relu",
        accepts(op.Relu(dq(0.1)), "Relu Convert Multiply", type="u8", scale=0.1),
        rejects(op.Relu(dq(0.1, 128)), "zero-point", says="zero point 128"),
        draws(lambda d: op.Relu(d.dq())),
    )

The node under test is `op`. `test_coverage.py` wants, of every rule, a case that it accepts,
one that fails each of its conditions, and random graphs.
"""

import importlib
import inspect
import os
import random
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from lpt import Rewriter
from lpt.rules import Dequantization
from lpt.targets import TARGETS
from tests.rules.chance import Chance
from tests.rules.checks import check_step
from tests.rules.notation import Model

TODAY, OLD, IDEAL = "openvino", "openvino-2020", "ideal"
BUILT_IN = {r.name: r for t in TARGETS.values() for stage in t.stages for r in stage.rules}
DRAWS = int(os.environ.get("LPT_DRAWS", "12"))
"""Random graphs for each rule. Raise it to hunt."""


def rewriter_for(model, rule, target, after):
    """At the step where `rule` is to be tried: the start, or the end of the rules `after`."""
    rewriter = Rewriter(model.graph, target or _home(rule))
    for earlier in after.split():
        while ready := [c for c in rewriter.candidates() if c.rule == earlier and c.accepted]:
            rewriter.step(ready[0])
    return rewriter


def _targets_with(rule):
    return [name for name, each in TARGETS.items() if rule in {r.name for r in each.rules()}]


def _home(rule):
    having = _targets_with(rule)
    return IDEAL if IDEAL in having else having[0]


def candidate_of(rewriter, rule):
    return next((c for c in rewriter.candidates() if (c.rule, c.node) == (rule, "op")), None)


class accepts:
    """The rule rewrites `op`, and the numbers stay.

    `becomes` lists the operations that are left. `type` and `attrs` are those of `op` afterwards.
    `scale` and `zero_point` (`None` for none) are those that end in the output `y`, with their
    shapes. `rounds` is whether the step admits rounding, and `check` gets the new graph.
    """

    label = "accepts"

    def __init__(self, graph, becomes=None, *, target=None, after="", check=None, **expected):
        self.graph, self.becomes, self.target, self.after = graph, becomes, target, after
        self.check, self.expected = check, {"rounds": False, **expected}

    def run(self, rule):
        model = Model(self.graph)
        rewriter = rewriter_for(model, rule, self.target, self.after)
        candidate = candidate_of(rewriter, rule)
        assert candidate, rewriter.pipeline.near_misses(rewriter.graph, rewriter.graph["op"])
        assert candidate.accepted, candidate.failure.message
        assert all(check.finding.ok and check.message for check in candidate.checklist())
        step = rewriter.step(candidate)
        check_step(step, model.inputs())
        if self.becomes is not None:
            assert operations(step.after) == self.becomes
        for key, expected in self.expected.items():
            _EXPECTATIONS[key](step, expected)
        assert self.check is None or self.check(step.after)


def operations(graph):
    return " ".join(node.op for node in graph if node.op not in ("Parameter", "Result"))


def _expect_constant(label):
    def expect(step, expected):
        found = Dequantization.ending_in(step.after, step.after.outputs["y"]).constants.get(label)
        if expected is None:
            assert found is None
        else:
            assert found.shape == np.shape(expected)
            np.testing.assert_allclose(found, expected, 1e-5)

    return expect


def _expect_type(step, expected):
    assert step.after["op"].output.type == expected


def _expect_inputs(step, expected):
    assert " ".join(tensor.type for tensor in step.after["op"].inputs) == expected


def _expect_attrs(step, expected):
    assert {key: step.after["op"].attrs[key] for key in expected} == pytest.approx(expected)


def _expect_rounding(step, expected):
    assert bool(step.patch.rounding) == expected


_EXPECTATIONS = {
    "type": _expect_type,
    "reads": _expect_inputs,
    "attrs": _expect_attrs,
    "scale": _expect_constant("scale"),
    "zero_point": _expect_constant("zero point"),
    "rounds": _expect_rounding,
}


class rejects:
    """`code` is the first condition that `op` fails, and the message contains `says`."""

    def __init__(self, graph, code, target=None, *, says="", after=""):
        self.graph, self.label, self.target, self.says, self.after = (
            graph,
            code,
            target,
            says,
            after,
        )

    def failure(self, rule):
        return self._failure(rewriter_for(Model(self.graph), rule, self.target, self.after), rule)

    def _failure(self, rewriter, rule):
        candidate = candidate_of(rewriter, rule)
        assert candidate, "the rule's pattern does not match"
        assert not candidate.accepted
        assert candidate.failure.condition in [c.condition for c in candidate.checklist()]
        return candidate.failure

    def run(self, rule):
        failure = self.failure(rule)
        assert failure.condition.code == self.label
        assert self.says in failure.message


class ignores(rejects):
    """`op` is no match, since it fails the condition `code` of the rule's pattern."""

    def _failure(self, rewriter, rule):
        assert candidate_of(rewriter, rule) is None
        misses = rewriter.pipeline.near_misses(rewriter.graph, rewriter.graph["op"])
        return next(lack for each, lack in misses if each.name == rule)


class draws(NamedTuple):
    """Seeded random graphs, from a function of a `Chance`. Every step must keep the numbers:
    those of the whole pipeline, and the rule's own when it is applied first.
    """

    make: object
    target: object = None
    label = "random"

    def run(self, rule):
        targets, applied = [self.target] if self.target else _targets_with(rule), []
        Chance.check(lambda c: applied.append(self.run_one(rule, c, targets)), DRAWS, rule)
        # Hypothesis favours plain graphs, of which a demanding rule may accept none.
        seeded = (Chance(random.Random(seed).randrange) for seed in range(600))
        is_applied = any(applied) or any(self.run_one(rule, each, targets) for each in seeded)
        assert is_applied, "the rule accepted none of its random graphs"

    def run_one(self, rule, chance, targets):
        model, target = Model(chance.with_consumers(self.make(chance))), chance.choice(targets)
        inputs, rewriter = model.inputs(chance.randrange(100)), Rewriter(model.graph, target)
        try:
            rewriter.run()
            steps = list(rewriter.steps)
            rewriter.seek(0)
            candidate = candidate_of(rewriter, rule)
            if candidate and all(c.finding and c.finding.ok for c in candidate.checklist()):
                steps.append(rewriter.step(candidate))
            for step in steps:
                check_step(step, inputs)
        except Exception as error:
            error.add_note(f"{target}: {model.document}")
            raise
        return sum(step.rule == rule for step in steps)


def cases(rule, *table):
    @pytest.mark.parametrize("case", table, ids=lambda case: case.label)
    def test(case):
        case.run(rule)

    test.rule, test.table = rule, table
    return test


@cache
def tables():
    """The cases of all test files, by rule."""
    found = defaultdict(list)
    for path in sorted(Path(__file__).parent.glob("test_*.py")):
        for member in vars(importlib.import_module(f"tests.rules.{path.stem}")).values():
            if inspect.isfunction(member) and hasattr(member, "table"):
                found[member.rule] += member.table
    return found
