"""The numbers behind a match, worked out in another process."""

from __future__ import annotations

import asyncio
from typing import NamedTuple

from lpt.analysis.proof import (
    Example,
    Forced,
    Forcing,
    Proof,
    Region,
    Worker,
    WorkerError,
    check,
    example,
    try_forced,
)
from lpt.engine import Candidate
from lpt.graph import Patch
from lptviz.tui.background import REPORTED


class Evidence(NamedTuple):
    candidate: Candidate
    proof: Proof | None = None
    forced: Forced | None = None
    example: Example | None = None
    failure: str | None = None
    """Why there is none."""


async def gather(worker: Worker, candidate: Candidate, patch: Patch | None) -> Evidence:
    try:
        if patch is None:
            forced = await asyncio.wrap_future(worker.submit(try_forced, Forcing.of(candidate)))
            return Evidence(candidate, forced=forced)
        region = Region.of(candidate.match.graph, patch)
        proof = await asyncio.wrap_future(worker.submit(check, region))
        worked = await asyncio.wrap_future(worker.submit(example, region))
        return Evidence(candidate, proof, example=worked)
    except (WorkerError, *REPORTED) as error:
        return Evidence(candidate, failure=str(error))
