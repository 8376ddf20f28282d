"""A Concat of many branches is rewritten a few times, not once for each branch."""

import pytest

from lpt import Rewriter
from tests.rules.checks import check_step
from tests.rules.notation import SHAPE, Model, data, op

WIDTH = 100


def quantized(source):
    return op.FakeQuantize(source, 0, 2.55, 0, 2.55, levels=256)


@pytest.mark.parametrize(
    "branch",
    [quantized, op.Relu, op.Identity, lambda x: op.Identity(op.Reshape(x, list(SHAPE)))],
)
def test_a_wide_consumer_is_seldom_copied(branch):
    source = quantized(data())
    branches = [source, op.Abs(source), *(branch(source) for _ in range(WIDTH))]
    model = Model(op.Exp(quantized(op.Concat(*branches, axis=2, name="wide"))))
    rewriter = Rewriter(model.graph)
    assert len(rewriter.run().versions("wide")) < 8
    for step in rewriter.steps:
        if any(node.name == "wide" for node in step.patch.added):
            check_step(step, model.inputs())
