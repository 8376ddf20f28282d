"""Longer random graphs, rewritten in order and then in a random one."""

import numpy as np
import pytest

from lpt import Rewriter
from lpt.rules import rule, sink
from lpt.targets import TARGETS
from tests.corpus import OPENVINO_TARGETS
from tests.rules.chance import Chance
from tests.rules.checks import check_step
from tests.rules.harness import DRAWS, draws, tables
from tests.rules.notation import Expression, Model, const, dq, op

MAX_CHOICES = 200
ON_ONNX = {each.name for each in TARGETS["onnxruntime"].rules()}


class Winding(Chance):
    """Puts operations that keep the shape between a dequantization and its consumer."""

    def quantized(self, shape=None, **options):
        shape = self.shape() if shape is None else tuple(shape)
        source = self.fq(shape) if self.maybe(0.4) else self.dq(shape, **options)
        return self.detour(source, shape)

    def detour(self, source, shape):
        def constant():
            return const(self.array(self.layout(shape), lambda: self.uniform(-1, 3)))

        order = self.sample(range(len(shape)), len(shape))
        steps = (
            op.Relu,
            op.Negative,
            op.Identity,
            lambda x: op.Clamp(x, min=self.uniform(-3, 0), max=self.uniform(0, 6)),
            lambda x: op.Multiply(x, constant()),
            lambda x: op.Add(constant(), x),
            lambda x: op.Subtract(*[x, constant()][:: self.choice((1, -1))]),
            lambda x: op.Divide(x, self.uniform(0.5, 2)),
            lambda x: op.Add(x, self.choice((x, self.dq(shape, static=True)))),
            lambda x: self.fq(shape, of=x),
        )
        if shape:
            steps += (
                lambda x: op.Reshape(op.Reshape(x, [shape[0], -1]), shape),
                lambda x: op.Transpose(op.Transpose(x, order), np.argsort(order)),
            )
        for _ in range(self.randint(0, 3)):
            source = self.sharable(self.choice(steps)(source))
        return source


def random_model(chance):
    own = (table for name, table in sorted(tables().items()) if name not in ON_ONNX)
    makers = [case.make for table in own for case in table if type(case) is draws]
    made = chance.choice(makers)(chance)
    if isinstance(made, Expression) and Model(made).graph.outputs["y"].type == "f32":
        made = chance.detour(made, ())
    return Model(chance.with_consumers(made))


def run_in_any_order(chance, target):
    model = random_model(chance)
    inputs, rewriter = model.inputs(), Rewriter(model.graph, target)
    try:
        rewriter.run()
        for step in rewriter.steps:
            check_step(step, inputs)
        rewriter.seek(0)
        for _ in range(MAX_CHOICES):
            if not (ready := [each for each in rewriter.candidates() if each.accepted]):
                break
            check_step(rewriter.step(chance.choice(ready)), inputs)
        assert not ready, f"rules undo each other: {[step.rule for step in rewriter.steps[-8:]]}"
    except Exception as error:
        error.add_note(f"{target}: {model.document}")
        raise
    return rewriter.cursor


@pytest.mark.parametrize("target", OPENVINO_TARGETS)
def test_steps_in_any_order_keep_the_numbers_and_come_to_an_end(target):
    steps = []
    Winding.check(lambda chance: steps.append(run_in_any_order(chance, target)), 5 * DRAWS, target)
    assert sum(steps)


def test_a_failure_shrinks_to_a_plain_graph():
    failing = []

    def has_no_long_axis(chance):
        if max(shape := chance.shape()) > 2:
            failing.append(shape)
            raise ValueError(shape)

    with pytest.raises(ValueError, match=r"\(3,\)"):
        Chance.check(has_no_long_axis, 50, "salt")
    assert failing[0] != (3,)


def test_the_check_catches_a_rule_without_its_condition():
    @rule("max-pool", at="MaxPool")
    def careless(match):
        return sink(match, keeps_integers=True)

    model = Model(op.MaxPool(dq(-0.1), kernel=[2, 2]))
    with pytest.raises(AssertionError, match="max-pool at op"):
        check_step(Rewriter(model.graph, rules=[careless]).step(), model.inputs())
