"""The numbers behind a match, worked out in another process."""

from __future__ import annotations

from typing import NamedTuple

from lpt.analysis.proof import (
    Example,
    Forced,
    Forcing,
    Proof,
    Region,
    check,
    example,
    try_forced,
)
from lpt.engine import Candidate, Step
from lpt.graph import Patch
from lpt.worker import Worker
from lptviz.tui.background import explained, in_worker
from lptviz.tui.run import Run


class CheckResults(NamedTuple):
    proof: Proof | None = None
    """For an accepted match, and wherever the work failed."""
    example: Example | None = None
    forced: Forced | None = None
    """For a rejected one."""


async def gather(worker: Worker, candidate: Candidate, patch: Patch | None) -> CheckResults:
    try:
        if patch is None:
            return CheckResults(forced=await in_worker(worker, try_forced, Forcing.of(candidate)))
        return await in_worker(worker, _examine, Region.of(candidate.match.graph, patch))
    except Exception as error:
        return CheckResults(Proof.unchecked(explained(error)))


def _examine(region: Region) -> CheckResults:
    return CheckResults(check(region), example(region))


async def prove(worker: Worker, run: Run, step: Step) -> Proof:
    if step.candidate not in run.proofs:
        try:
            proof = await in_worker(worker, check, Region.of(step.before, step.patch))
        except Exception as error:
            proof = Proof.unchecked(explained(error))
        run.proofs[step.candidate] = proof
    return run.proofs[step.candidate]
