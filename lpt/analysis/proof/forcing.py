"""Forcing a rejected rewrite, to show what would go wrong, or that nothing would."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from lpt.analysis.proof.checking import check, draws
from lpt.analysis.proof.judging import Draw, judge
from lpt.analysis.proof.proofs import Proof, Worst
from lpt.analysis.proof.provenance import FIRST_OF_MANY, Numbers, format_symbols, trace
from lpt.analysis.proof.region import Region
from lpt.analysis.proof.sizes import definite_shapes
from lpt.engine import Candidate
from lpt.errors import MissingDataError, ModelError
from lpt.graph.text import format_value
from lpt.graph.types import cast, type_of
from lpt.ops import primary
from lpt.ops.layers import LAYERS
from lpt.rules import Finding, Match
from lpt.rules.main.operands import ROUNDS_ZERO_POINTS

_NOUNS = {
    **dict.fromkeys(("MaxPool", "ReduceMax", "Maximum"), "the maximum"),
    **dict.fromkeys(("ReduceMin", "Minimum"), "the minimum"),
    **dict.fromkeys(("AvgPool", "ReduceMean"), "the mean"),
    **dict.fromkeys((*LAYERS, "Add", "ReduceSum"), "the sum"),
    "Multiply": "the product",
}
_THINNINGS = (4096, 256, 32, 4, 2)


class Forced(NamedTuple):
    outcome: Literal["wrong", "right", "unbuildable", "unchecked"]
    text: str
    proof: Proof | None = None


class Forcing(NamedTuple):
    """A rewrite made in spite of its conditions. It can go to another process."""

    region: Region | None
    """`None` if the rule could not build it."""
    noun: str
    differing: str
    """The values that the failed condition objects to."""
    is_math: bool

    @classmethod
    def of(cls, candidate: Candidate) -> Forcing:
        match, failure = candidate.match, candidate.failure
        is_math = failure is not None and failure.condition.kind == "math"
        if is_math and ROUNDS_ZERO_POINTS in match.options:
            # The allowance for a rounded zero point is wide enough to hide the real error.
            exact = match.options - {ROUNDS_ZERO_POINTS}
            match = Match(match.graph, match.node, exact, lambda: candidate.match.markup)
        region: Region | None
        try:
            with np.errstate(all="ignore"):
                region = Region.of(match.graph, candidate.definition.rewrite(match))
        except MissingDataError as error:
            region = Region(why_unchecked=str(error))
        except Exception:  # A rewrite may assume its conditions, and fail in any way without.
            region = None
        differing = _differing(failure.finding) if failure and failure.finding else ""
        return cls(region, _NOUNS.get(primary(match.node).op, "the result"), differing, is_math)


def force(candidate: Candidate) -> Forced:
    return try_forced(Forcing.of(candidate))


def try_forced(forcing: Forcing) -> Forced:
    region = forcing.region
    proof = check(region) if region else None
    if region and proof and proof.outcome == "rounds" and forcing.is_math:
        # What the maths forbids is not excused by the rounding that the forced rewrite admits.
        region = region._replace(admissions=())
        proof = check(region)
    if region and proof and proof.worst:
        text = _counterexample(forcing, *_simplest(region, proof.worst))
        return Forced("wrong", text if forcing.is_math else f"it would be wrong too: {text}", proof)
    if proof is None or proof.outcome == "wrong":
        values = f": {forcing.differing}" if forcing.differing else ""
        return Forced("unbuildable", f"the rewrite cannot even be built{values}", proof)
    if not proof.passed:
        return Forced("unchecked", proof.text, proof)
    verdict = "no counterexample was found" if forcing.is_math else "it would have been right"
    return Forced("right", f"{verdict}: {proof.text}", proof)


def _simplest(region: Region, worst: Worst) -> tuple[Worst, bool]:
    """Inputs that count 1, 2, 3… are easier to follow, and so is a long sum of which all but a
    few terms are zero. Says too whether terms were left out in this way.
    """
    try:
        with np.errstate(all="ignore"):
            counting = next(draws(region, definite_shapes(region), "counting"))
    except ModelError:
        return worst, False
    if any(node.op in LAYERS for node in region.before.nodes) and region.inputs:
        for one_in in _THINNINGS:
            found = judge(region, _thinned(region, counting, one_in), earliest=True).worst
            if found and not any(numbers.more for numbers in found.inputs.values()):
                return found, True
    found = judge(region, [counting], earliest=True).worst
    if found and not any(numbers.more for numbers in found.inputs.values()):
        found = judge(region, _renumbered(region, counting, found), earliest=True).worst or found
    return found or worst, False


def _renumbered(region: Region, draw: Draw, worst: Worst) -> Iterator[Draw]:
    """The draw with the count begun anew in the elements that make up the wrong one."""
    output = region.before.outputs[region.names.index(worst.node)]
    if draw.arrays[output].ndim != len(worst.index):
        return
    element = int(np.ravel_multi_index(worst.index, draw.arrays[output].shape, "clip"))
    traced = trace(region.before, draw.arrays, output, element)
    given = dict(draw.given)
    for _, value, domain in region.inputs:
        if value in traced:
            places = list(traced[value].places)
            array = given[value].astype(np.float64)
            array.flat[places] = np.arange(len(places)) + 1
            given[value] = cast(domain.nearest(array), type_of(given[value]))
    yield Draw.of(region, given)


def _thinned(region: Region, draw: Draw, one_in: int) -> Iterator[Draw]:
    """The draw with most of its first input at the zero point."""
    first = region.inputs[0].value
    array, zero_point = draw.given[first], draw.zero_point(region, first)
    kept = np.random.default_rng(0).integers(one_in, size=array.shape) == 0
    thinned = cast(np.where(kept, array, zero_point), type_of(array))
    if thinned.shape == array.shape:
        yield Draw.of(region, {**draw.given, first: thinned})


def _counterexample(forcing: Forcing, worst: Worst, thinned: bool) -> str:
    text = "{} is {}, but would become {}".format(forcing.noun, *worst.pair)
    if worst.inputs:
        others = ", all other terms being 0" if thinned else ""
        text = f"{format_symbols(worst.inputs)}{others}: {text}"
    shows_all = not thinned and not any(numbers.more for numbers in worst.inputs.values())
    return text if shows_all or not forcing.differing else f"{text} ({forcing.differing})"


def _differing(finding: Finding) -> str:
    """An array is shown by its first distinct values."""
    parts = []
    for label, value in finding.values.items():
        if isinstance(value, np.ndarray):
            firsts = np.sort(np.unique(value, return_index=True)[1])
            distinct = value.flat[firsts[:FIRST_OF_MANY]].tolist()
            parts.append(f"{label} {Numbers(tuple(distinct), len(firsts) > FIRST_OF_MANY)}")
        else:
            parts.append(f"{label} {format_value(value)}")
    return "; ".join(part.strip() for part in parts)
