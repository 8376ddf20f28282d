"""Comparing the two sides of a region on the same inputs, and judging what differs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lpt.analysis.proof.noise import distance, evaluate_side, finite, noise_bounds, relative_noise
from lpt.analysis.proof.proofs import Proof, Worst
from lpt.analysis.proof.provenance import format_symbols, symbols, trace
from lpt.analysis.proof.region import Region
from lpt.analysis.proof.sampler import Arrays
from lpt.errors import ModelError
from lpt.graph import Array, Tensor, Value
from lpt.graph.text import counted, format_number
from lpt.graph.types import format_shape, size

_SUBNORMAL = np.finfo(np.float32).tiny
"""Below it floats lose their digits, and a CPU may take them for 0."""
_MAX_NOISE_GAIN = 1024
"""A rewrite that is this much noisier than the original has lost the numbers, and is wrong."""
_MAX_NOISE_SHARE = 0.05
"""And so has one whose noise is this much of all that an operand contributes."""


class Draw(NamedTuple):
    """The side before, evaluated on one draw of inputs."""

    given: Arrays
    arrays: dict[Tensor, Array]
    one_is_muted: bool = False
    """One of two inputs stands for 0, so that its noise cannot hide what becomes of the other."""
    batch: int = 1
    """How many draws lie one behind another along the first axis."""

    @classmethod
    def of(cls, region: Region, given: Arrays) -> Draw:
        return cls(given, evaluate_side(region.before, given))

    def zero_point(self, region: Region, value: Value) -> Array:
        """What the side before subtracts from an input."""
        data: Tensor = value
        for node in region.before.nodes:
            if node.op == "Convert" and node.inputs[0] is data:
                data = node.output
            elif node.op == "Subtract" and node.inputs[0] is data:
                return self.arrays[node.inputs[1]]
        return np.zeros(())


def judge(region: Region, draws: Iterable[Draw], earliest: bool = False) -> Proof:
    """With `earliest`, a failure names the first wrong element in place of the worst."""
    try:
        with np.errstate(all="ignore"):
            tally = _Tally(region, earliest)
            for draw in draws:
                if failure := tally.add(draw):
                    return failure._replace(values=tally.values)
    except ModelError as error:
        return Proof.unchecked(error)
    except MemoryError:
        return Proof.unchecked("there is not enough memory")
    return tally.summary()


def _largest(arrays: list[Array]) -> float:
    sizes = (np.abs(finite(each.astype(np.float32))).max(initial=0) for each in arrays)
    return float(max(sizes, default=0))


class _Tally:
    def __init__(self, region: Region, earliest: bool) -> None:
        self.region = region
        self.earliest = earliest
        self.allowed: float = sum(each.steps * each.unit.array.item() for each in region.admissions)
        self.values = self.ties = self.undefined = 0
        self.rounded_by = 0.0
        self.outputs: list[list[Array]] = [[] for _ in region.names]
        """Each output of the side before, in all draws so far."""

    def add(self, draw: Draw) -> Proof | None:
        """Only a draw that goes wrong gives a result at once."""
        before, after = self.region.before, self.region.after
        old = draw.arrays
        try:
            new = evaluate_side(after, draw.given)
        except Exception as error:  # A rule may build anything, and these inputs worked before.
            if isinstance(error, MemoryError) or isinstance(error.__context__, MemoryError):
                raise MemoryError from error
            return Proof.wrong(f"the new nodes cannot be evaluated: {error}")
        gaps = {}
        for output, (was, now) in enumerate(zip(before.outputs, after.outputs, strict=True)):
            if (was.type, old[was].shape) != (now.type, new[now].shape):
                return Proof.wrong(
                    f"{self.region.names[output]} is {was.type} {format_shape(old[was].shape)}, "
                    f"but would become {now.type} {format_shape(new[now].shape)}"
                )
            if (gap := self._gap(output, old[was], new[now])) is not None:
                gaps[output] = gap
        return self._explain(gaps, draw, new) if gaps else None

    def _gap(self, output: int, before: Array, after: Array) -> Array | None:
        """How far apart the elements are; `None` if by no more than their last places."""
        undefined = np.isnan(before)
        self.undefined += int(np.count_nonzero(undefined))
        self.values += before.size - int(np.count_nonzero(undefined))
        if self.region.inputs:
            self.outputs[output].append(before)
        if (before == after).all():
            return None
        gap = distance(before, after)
        gap[np.isnan(gap)] = np.inf
        gap[undefined | (gap < _SUBNORMAL)] = 0
        relative = relative_noise(self.region.before.outputs[output].type)
        last_places = finite(relative * np.abs(before, dtype=gap.dtype))
        return None if (gap <= last_places).all() else gap

    def _explain(
        self, gaps: dict[int, Array], draw: Draw, new: dict[Tensor, Array]
    ) -> Proof | None:
        """Put each difference down to noise, else to a tie, else to the stated rounding."""
        before, after, old = self.region.before, self.region.after, draw.arrays
        if all(gap.max() <= self.rounded_by for gap in gaps.values()):
            return None  # An earlier draw was further off, and within the stated rounding.
        was = noise_bounds(before, old, ties=False)
        if all((gap <= was[output]).all() for output, gap in gaps.items()):
            return None
        now = noise_bounds(after, new, ties=False)
        for output, gap in gaps.items():
            floor = relative_noise(before.outputs[output].type) * _largest(self.outputs[output])
            most = _MAX_NOISE_GAIN * was[output].max(initial=floor)
            if draw.one_is_muted and (rest := np.abs(old[before.outputs[output]]).max()):
                most = min(most, _MAX_NOISE_SHARE * rest)
            gaps[output] = gap - was[output] - np.minimum(now[output], most)
        if all((gap <= 0).all() for gap in gaps.values()):
            return None
        jumps = noise_bounds(before, old, ties=True), noise_bounds(after, new, ties=True)
        for output, gap in gaps.items():
            jump = np.maximum(jumps[0][output] - was[output], jumps[1][output] - now[output])
            excess = np.asarray(gap - np.maximum(jump, 0) * (1 + 2.0**-10))
            if excess.max() > self.allowed:
                element = np.argmax(excess > self.allowed if self.earliest else excess)
                return self._wrong(draw, new[after.outputs[output]], output, int(element))
            self.ties += int(np.count_nonzero((gap > 0) & (excess <= 0)))
            self.rounded_by = max(self.rounded_by, float(excess.max()))
        return None

    def _wrong(self, draw: Draw, after: Array, output: int, element: int) -> Proof:
        region, old = self.region, draw.arrays
        tensor = region.before.outputs[output]
        index = tuple(map(int, np.unravel_index(element, after.shape)))
        inputs = symbols(region, trace(region.before, old, tensor, element))
        numbers = old[tensor][index].item(), after[index].item()
        if draw.batch > 1:
            index = index[0] % (len(after) // draw.batch), *index[1:]
        worst = Worst(region.names[output], index, *numbers, inputs)
        text = "{} is {}, but would become {}".format(worst.place, *worst.pair)
        if self.allowed:
            text += f", further than the stated rounding of {format_number(self.allowed)}"
        if inputs:
            text += f" ({format_symbols(inputs)})"
        return Proof.wrong(text)._replace(worst=worst)

    def summary(self) -> Proof:
        if not self.values and self.undefined:
            return Proof.unchecked("the graph gives NaN here even before this step")
        if not self.values and any(size(t.shape) != 0 for t in self.region.before.outputs):
            return Proof.unchecked("no inputs were found that give any output")
        extent = f"on {counted(self.values, 'value')}"
        if self.undefined:
            extent += f"; {self.undefined:,} more are NaN even before this step"
        if self.rounded_by:
            stated = sum(each.steps for each in self.region.admissions)
            steps = self.rounded_by / self.allowed * stated
            reasons = "; ".join(dict.fromkeys(each.reason for each in self.region.admissions))
            text = f"rounds by {steps:.2g} steps, of {stated:.2g} allowed, {extent}: {reasons}"
            return Proof("rounds", text, self.values, steps)
        if self.ties:
            ties = "1 tie, which lands" if self.ties == 1 else f"{self.ties:,} ties, which land"
            return Proof("ties", f"exact but for {ties} one step away, {extent}", self.values, 1)
        return Proof("exact", f"exact {extent}", self.values)
