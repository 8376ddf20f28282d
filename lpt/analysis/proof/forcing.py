"""Forcing a rejected rewrite, to show what would go wrong, or that nothing would."""

from __future__ import annotations

from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from lpt.analysis.proof.checking import check, trials
from lpt.analysis.proof.judging import judge
from lpt.analysis.proof.proofs import Proof, Worst
from lpt.analysis.proof.region import Region
from lpt.analysis.proof.sizes import definite_shapes
from lpt.analysis.proof.tracing import FIRST_OF_MANY, Numbers, format_symbols
from lpt.engine import Candidate
from lpt.errors import MissingDataError
from lpt.graph.text import format_value
from lpt.rules import Finding
from lpt.targets.kernels import LAYERS

_NOUNS = {
    **dict.fromkeys(("MaxPool", "ReduceMax", "Maximum"), "the maximum"),
    **dict.fromkeys(("ReduceMin", "Minimum"), "the minimum"),
    **dict.fromkeys(("AvgPool", "ReduceMean"), "the mean"),
    **dict.fromkeys((*LAYERS, "Add", "ReduceSum"), "the sum"),
    "Multiply": "the product",
}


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
        region: Region | None
        try:
            with np.errstate(all="ignore"):
                region = Region.of(match.graph, candidate.patch())
        except MissingDataError as error:
            region = Region(obstacle=str(error))
        except Exception:  # A rewrite may assume its conditions, and fail in any way without.
            region = None
        differing = _differing(failure.finding) if failure and failure.finding else ""
        is_math = failure is not None and failure.condition.kind == "math"
        return cls(region, _NOUNS.get(match.node.op, "the result"), differing, is_math)


def force(candidate: Candidate) -> Forced:
    return try_forced(Forcing.of(candidate))


def try_forced(forcing: Forcing) -> Forced:
    region = forcing.region
    proof = check(region) if region else None
    if region and proof and proof.worst:
        return Forced("wrong", _counterexample(forcing, _simplest(region, proof.worst)), proof)
    if proof is None or proof.outcome == "wrong":
        values = f": {forcing.differing}" if forcing.differing else ""
        return Forced("unbuildable", f"the rewrite cannot even be built{values}", proof)
    if not proof.passed:
        return Forced("unchecked", proof.text, proof)
    verdict = "no counterexample was found" if forcing.is_math else "it would have been right"
    return Forced("right", f"{verdict}: {proof.text}", proof)


def _simplest(region: Region, worst: Worst) -> Worst:
    """Inputs that count 1, 2, 3… are easier to follow, if they go wrong too."""
    counting = islice(trials(region, definite_shapes(region), "counting"), 1)
    return judge(region, counting, earliest=True).worst or worst


def _counterexample(forcing: Forcing, worst: Worst) -> str:
    text = "{} is {}, but would become {}".format(forcing.noun, *worst.pair)
    if worst.inputs:
        text = f"{format_symbols(worst.inputs)}: {text}"
    shows_all = not any(numbers.more for numbers in worst.inputs.values())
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
