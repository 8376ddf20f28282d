"""The sentences that all hazards share."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpt.graph import Hazard, Node, Patch
from lpt.graph.text import format_number
from lpt.rules import Match
from lpt.targets.openvino.faults.advice import ADVICE

NOTICEABLE = 0.02
"""The share of a tensor's range from which an error stands out from the rounding of its codes."""


def hazard(match: Match, code: str, text: str, runtime_patch: Patch | None = None) -> Hazard:
    return hazard_at(match.node, code, text)._replace(runtime_patch=runtime_patch)


def hazard_at(node: Node, code: str, text: str, stops_loading: bool = False) -> Hazard:
    """`text` goes on from the word OpenVINO."""
    return Hazard(node.origin[0], code, f"OpenVINO {text}", None, ADVICE[code], stops_loading)


def fails_to_compile(match: Match, code: str, reason: str) -> Hazard:
    return hazard(match, code, f"fails to compile the model: {reason}")._replace(stops_loading=True)


def instead_of(wrong: Any, right: Any) -> str:
    """The worst pair of two arrays: "−64 instead of 0, off by 64"."""
    wrong, right = np.broadcast_arrays(np.asarray(wrong, np.float64), right)
    worst = np.argmax(np.abs(wrong - right))
    got, due = wrong.flat[worst], right.flat[worst]
    return f"{format_number(got)} instead of {format_number(due)}, {off_by(got - due)}"


def off_by(error: Any, up_to: bool = False) -> str:
    largest = float(f"{np.abs(error).max():.4g}")
    return f"off by {'up to ' * up_to}{format_number(largest)}"


def interval(low: Any, high: Any) -> str:
    return f"[{format_number(low)}, {format_number(high)}]"
