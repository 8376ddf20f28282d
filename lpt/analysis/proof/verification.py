"""Checking every step of a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from lpt.analysis.inputs import Inputs, Samples
from lpt.analysis.proof.activations import Activations
from lpt.analysis.proof.checking import check, check_step
from lpt.analysis.proof.proofs import Proof
from lpt.analysis.proof.region import cut_out
from lpt.engine import Rewriter, Step
from lpt.errors import ModelError
from lpt.graph.text import counted

_COUNTED_AS = {
    "exact": "exact",
    "ties": "exact but for ties",
    "rounds": "rounded as stated",
    "wrong": "wrong",
    "unchecked": "not checked",
}


class Verification(NamedTuple):
    steps: list[Step]
    proofs: list[Proof]
    """One for each step."""
    lacks_values: bool = False
    """Without the weights no rule is tried, and having no steps then proves nothing."""

    @property
    def first_wrong(self) -> Step | None:
        return next((s for s in self.steps if self.proof_of(s).outcome == "wrong"), None)

    @property
    def unchecked(self) -> list[Step]:
        return [step for step in self.steps if self.proof_of(step).outcome == "unchecked"]

    @property
    def first_not_passed(self) -> Step | None:
        """The first step that is wrong, or else the first that was not checked."""
        return self.first_wrong or next(iter(self.unchecked), None)

    @property
    def passed(self) -> bool:
        return not self.lacks_values and all(proof.passed for proof in self.proofs)

    def proof_of(self, step: Step) -> Proof:
        return self.proofs[step.number - 1]

    @property
    def tally(self) -> str:
        """Such as "12 steps: 10 exact, 2 rounded as stated"."""
        if self.lacks_values:
            return "not checked: the model's weights are missing"
        counts = Counter[str](proof.outcome for proof in self.proofs)
        parts = [f"{counts[key]:,} {words}" for key, words in _COUNTED_AS.items() if counts[key]]
        total = counted(len(self.steps), "step")
        return f"{total}: {', '.join(parts)}" if parts else "no steps to check"

    @property
    def text(self) -> str:
        step = self.first_not_passed
        if step is None:
            return self.tally
        which = f"step {step.number} ({step.rule} at {step.node})"
        return f"{self.tally}; {which} is {self.proof_of(step).text}"


def verify(
    rewriter: Rewriter,
    inputs: Inputs | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Verification:
    """Check all the steps, on seeded inputs and on the activations of the first real one.

    `progress` is told how many steps are done, and of how many. The cursor stays where it is.
    """
    samples = Samples.of(rewriter.expanded, inputs)
    activations = Activations(rewriter.timeline.start, samples.first()) if samples else None
    rewriter.work_out()
    steps, proofs = list(rewriter.steps), []
    for step in steps:
        proofs.append(_check_on_real(step, activations) if activations else check_step(step))
        if progress:
            progress(step.number, len(steps))
    return Verification(steps, proofs, rewriter.pipeline.lacks_values)


def _check_on_real(step: Step, activations: Activations) -> Proof:
    region, values = cut_out(step.before, step.patch)
    try:
        arrays = [activations.of(step.before, value) for value in values]
    except ModelError as error:
        proof = check(region)
        if not proof.passed:
            return proof
        return Proof.unchecked(f"the real inputs do not get here ({error}); seeded: {proof.text}")
    return check(region, {each.value: a for each, a in zip(region.inputs, arrays, strict=True)})
