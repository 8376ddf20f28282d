"""A unit: an operation with the DQs before it and the Q behind it."""

from __future__ import annotations

from typing import NamedTuple

from lpt.graph import Constant, Node, Tensor, Value
from lpt.rules.rule import PASSED, Condition, Finding, Match, condition
from lpt.rules.units.pairs import (
    CLIPS,
    DQ,
    Q,
    is_per_tensor,
    is_single,
    made_by,
    sole_reader,
    zero_point,
)
from lpt.rules.units.quantizers import clipping_is_redundant


class Unit(NamedTuple):
    node: Node
    dequantizers: list[Node | None]
    """One for each input that has one."""
    clip: Node | None
    """A Relu or Clip that is all that reads the result, and has one reader itself."""
    quantizer: Node | None
    """A Q that reads the result, or the clip."""

    @classmethod
    def of(cls, match: Match) -> Unit:
        return match.remember("unit", lambda: cls._around(match))

    @classmethod
    def _around(cls, match: Match) -> Unit:
        graph, node = match.graph, match.node
        clip = sole_reader(graph, node.output, *CLIPS)
        after = clip and sole_reader(graph, clip.output)
        clip = clip if after and after.op != "Result" else None
        result = (clip or node).output
        quantizers = (each for each in graph.consumers(result) if each.op == Q)
        dequantizers = [made_by(graph, each, DQ) for each in node.inputs]
        return cls(node, dequantizers, clip, next(quantizers, None))

    def dq(self, port: int) -> Node:
        found = self.dequantizers[port]
        if found is None:
            raise ValueError(f"input {port} of {self.node.name} has no DQ")
        return found

    @property
    def q(self) -> Node:
        if self.quantizer is None:
            raise ValueError(f"no Q follows {self.node.name}")
        return self.quantizer

    @property
    def output(self) -> Value:
        return (self.quantizer or self.node).output

    def operand(self, port: int) -> list[Tensor]:
        """The codes, scale and zero point of an input."""
        dq = self.dq(port)
        return [*dq.inputs[:2], zero_point(dq)]

    @property
    def operands(self) -> list[Tensor]:
        """Those of a layer's data, with the one scale that a kernel takes, and of its weights."""
        codes, *parameters = self.operand(0)
        return [codes, *map(_first, parameters), *self.operand(1)]

    @property
    def result(self) -> list[Tensor]:
        """The scale and zero point of the Q."""
        return [self.q.inputs[1], zero_point(self.q)]


def _first(tensor: Tensor) -> Tensor:
    if is_single(tensor) or tensor.constant is None:
        return tensor
    return Constant.of(tensor.constant.array.flat[0], tensor.type)


@condition("not-dequantized", "not-quantized", "a DQ gives its input", "no DQ gives its input")
def reads_dequantized(match: Match) -> bool:
    return Unit.of(match).dequantizers[0] is not None


@condition("no-output-quantizer", "not-quantized", "a Q reads the result", "no Q reads its result")
def is_quantized(match: Match) -> Finding:
    return Finding(Unit.of(match).quantizer is not None, port=None)


@condition(
    "clipping-needed",
    "math",
    "the Q makes any Relu or Clip before it redundant",
    "the Q lets pass what the Relu or Clip before it cuts off",
)
def clipping_is_covered(match: Match) -> Finding:
    _, _, clip, quantizer = Unit.of(match)
    return clipping_is_redundant(match.graph, clip, quantizer) if clip and quantizer else PASSED


def scale_of(node: Node) -> dict[str, object]:
    """The scale of a Q or DQ, as a condition shows it."""
    scale = node.inputs[1].constant
    where = {} if is_per_tensor(node) else {"along axis": node.attrs["axis"]}
    return {"scale": scale.array if scale else "computed", **where}


def _per_tensor(match: Match, port: int | None) -> Finding:
    unit = Unit.of(match)
    node = unit.quantizer if port is None else unit.dq(port)
    if node is None:
        return PASSED
    return Finding(is_per_tensor(node), scale_of(node), port, (node.name,) if port is None else ())


ONE_INPUT_SCALE = Condition(
    "scale-varies",
    "math",
    "one scale for the input",
    "the input has several scales, and the kernel takes one",
    lambda match: _per_tensor(match, 0),
)
ONE_OUTPUT_SCALE = Condition(
    "output-scale-varies",
    "no-kernel",
    "one scale for the result",
    "the result has several scales, and the kernel takes one",
    lambda match: _per_tensor(match, None),
)
