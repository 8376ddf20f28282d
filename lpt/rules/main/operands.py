"""An input of a convolution or MatMul, as integer codes with a zero point and a scale."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from lpt.graph import Array, Constant, Node, Tensor, Value
from lpt.graph.types import INTEGERS, limits, static
from lpt.ops import fold
from lpt.rules.algebra.constants import round_half_away, scalar_if_uniform
from lpt.rules.algebra.coordinates import reshaped
from lpt.rules.algebra.dequantization import HALVES, ZERO, Dequantization, is_between_floats
from lpt.rules.algebra.quantizer import WIDENED, Quantizer, types_for_levels
from lpt.rules.conditions import fits_type
from lpt.rules.draft import Draft
from lpt.rules.main.decomposition import emit_codes, split_for
from lpt.rules.rule import Finding, Match, condition, dequantized

ROUNDS_ZERO_POINTS = "rounds-zero-points"
ROUNDS_MAT_MUL_ZERO_POINTS = "rounds-mat-mul-zero-points"
WHOLE_WITHIN = 1e-4
"""A zero point this close to an integer is that integer, worked out in f32."""


class Operand:
    """It is a dequantization, or a FakeQuantize that the layer splits itself. Constant weights
    may pass a Reshape or a Convert between floats on the way.
    """

    def __init__(self, match: Match, port: int) -> None:
        self.port = port
        self.tensor = tensor = match.node.inputs[port]
        self.rank = len(tensor.shape or ())
        self.is_constant = tensor.constant is not None
        source = match.graph.producer(tensor)
        self.is_halved = False
        """Whether the weights are rounded to half precision on the way."""
        while self.is_constant and source and _is_passed(source):
            self.is_halved |= source.output.type in HALVES and source.op == "Convert"
            tensor = source.inputs[0]
            source = match.graph.producer(tensor)
        self.dequantization = found = (
            match.input(port)
            if tensor is self.tensor
            else Dequantization.ending_in(match.graph, tensor)
        )
        self.quantizer = Quantizer.of(source) if port and tensor.type not in INTEGERS else None
        self.error = 0.0
        """By how many steps the codes may miss the values."""
        self.rounded_by = 0.0
        """How far `centred` moved the zero point."""
        self.stored = tensor
        """The tensor before any Reshape."""
        self._split: tuple[Array, Array] | None = None
        if self.quantizer:
            self.type = _type_for(match, port, self.quantizer)
            zero_point, scale, self.error = split_for(self.quantizer, self.type)
            self._split = ZERO if zero_point is None else zero_point, scale
        else:
            self.type = found.data.type
            source = match.graph.producer(found.data) if self.type in WIDENED else None
            if self.is_constant and source and source.op in ("FakeQuantize", "Convert"):
                self.type = WIDENED[self.type]

    @property
    def stored_constants(self) -> dict[str, Array]:
        """The scale and zero point as they lie over `stored`."""
        zero_point, scale = self._split or (
            self.dequantization.zero_point,
            self.dequantization.scale,
        )
        return {"scale": scale, "zero point": zero_point}

    def _reshaped(self, label: str) -> Array:
        """On demand, since a scale for each block becomes as large as the weights."""
        constant = self.stored_constants[label]
        before, after = static(self.stored.shape), static(self.tensor.shape)
        return (
            reshaped(constant, before, after) if before and after and before != after else constant
        )

    @cached_property
    def scale(self) -> Array:
        return self._reshaped("scale")

    @cached_property
    def zero_point(self) -> Array:
        return self._reshaped("zero point")

    @classmethod
    def of(cls, match: Match, port: int) -> Operand:
        return match.remember(("operand", port), lambda: cls(match, port))

    @property
    def has_codes(self) -> bool:
        return self.quantizer is not None or self.dequantization.is_low_precision

    @property
    def largest_value(self) -> float:
        ends = np.reshape(limits(self.type), (2,) + (1,) * self.rank)
        return float(np.abs((ends - self.zero_point) * self.scale).max())

    @property
    def zero_point_fits(self) -> bool:
        return fits_type(self.zero_point, self.type)

    def codes(self, draft: Draft) -> Tensor:
        """Weights become one integer constant, which is computed only when it is read."""
        quantizer = self.quantizer
        if not self.is_constant:
            return (
                emit_codes(draft, quantizer, self.type) if quantizer else self.dequantization.data
            )
        shape = static(self.tensor.shape)
        assert shape is not None
        source = self._quantized(quantizer) if quantizer else self.dequantization.data
        if isinstance(source, Constant) and source.shape == shape:
            return source
        assert source.constant
        return Constant(self.type, shape, lambda array: array.reshape(shape), (source.constant,))

    def _quantized(self, quantizer: Quantizer) -> Tensor:
        bounds = (Constant.of(bound, "f32") for bound in quantizer.codes(self.type))
        node = quantizer.node
        outputs = (Value(self.type, node.output.shape),)
        return fold(node.replace(inputs=(*node.inputs[:3], *bounds), outputs=outputs)).output

    def centred(self, draft: Draft) -> Tensor:
        """q − z, with the zero point in the codes' type where it is, or is made, whole."""
        codes = self.codes(draft)
        if not self.zero_point.any():
            return codes
        zero_point = scalar_if_uniform(self.zero_point)
        whole = np.clip(round_half_away(zero_point), *limits(self.type))
        miss = float(np.abs(whole - zero_point).max())
        rounds = (
            ROUNDS_MAT_MUL_ZERO_POINTS if draft.match.node.op == "MatMul" else ROUNDS_ZERO_POINTS
        )
        if miss < WHOLE_WITHIN or (rounds in draft.match.options and miss <= 0.5):
            self.rounded_by = miss
            if not whole.any():
                return codes
            constant = Constant.of(whole, self.type)
        else:
            constant = Constant.of(zero_point)
        name = draft.name(("zero-point", "second-zero-point")[self.port])
        like = self.dequantization.subtract
        return draft.add("Subtract", [codes, constant], name=name, type="f32", like=like)


def _is_passed(node: Node) -> bool:
    return node.op == "Reshape" or is_between_floats(node)


def _type_for(match: Match, port: int, quantizer: Quantizer) -> str:
    fitting = types_for_levels(quantizer.levels)
    wanted = [
        each
        for each in match.markup.restrictions.types(match.node, port) or fitting
        if each in fitting
    ]
    preferred = quantizer.preferred_type
    return preferred if preferred in wanted else (wanted or fitting)[0]


def admit_rounding(draft: Draft, summed: int, first: Operand, second: Operand) -> None:
    """An error in one operand's codes is multiplied by the other, in each of `summed` terms."""
    for one, other in ((first, second), (second, first)):
        reason = "the zero point is made whole" if one.rounded_by else "the codes are made whole"
        steps = one.error + one.rounded_by
        if one.is_halved:
            reason = reason if steps else "the weights are no longer rounded to half precision"
            steps += HALVES[one.tensor.type if one.tensor.type in HALVES else "bf16"] * (
                np.ptp(limits(one.type))
            )
        if steps:
            unit = (
                summed * np.abs(one.scale).max() * (other.largest_value + np.abs(other.scale).max())
            )
            draft.rounds(reason, steps, np.asarray(unit))


@condition("rewritten", "no-rule", "is not rewritten yet", "it reads codes already")
def reads_real_values(match: Match) -> bool:
    found, second = match.dequantization, match.node.inputs[1]
    if found.multiply or not found.is_low_precision:
        return True
    source = match.graph.producer(second)
    return (source.inputs[0] if source and source.op == "Subtract" else second).type not in INTEGERS


LAYER_PATTERN = (dequantized, reads_real_values)


@condition(
    "float-activations",
    "not-quantized",
    "activations are integer codes",
    "its input is scaled, but the codes have become float",
)
def activations_have_codes(match: Match) -> Finding:
    found = match.dequantization
    return Finding(found.is_low_precision, {"type": found.data.type})


@condition(
    "float-weights",
    "not-quantized",
    "second input is quantized",
    "its second input is not quantized",
)
def second_input_has_codes(match: Match) -> Finding:
    operand = Operand.of(match, 1)
    return Finding(operand.has_codes, {"type": operand.type}, 1)


@condition("dynamic-rank", "unknown", "ranks are known", "the rank of an input is not known")
def known_ranks(match: Match) -> Finding:
    return Finding(all(tensor.shape is not None for tensor in match.node.inputs[:2]), port=None)
