"""`lptviz verify`: check the numbers before and after every step."""

from __future__ import annotations

from argparse import Namespace

from lpt.analysis.proof import verify

from lptviz.cli.models import open_model, real_inputs
from lptviz.cli.terminal import CHECK_FAILED, DONE, progress, say

_MOST_LISTED = 5
_MARKS = {"wrong": (" ✗ ", "red"), "unchecked": (" ? ", "yellow"), "rounds": (" ≈ ", "cyan")}


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments)
    inputs = real_inputs(arguments, rewriter.timeline.start)
    with progress("Checking the steps") as update:
        result = verify(rewriter, inputs, update)
    checked = list(zip(rewriter.steps, result.proofs, strict=True))
    for outcome, (mark, colour) in _MARKS.items():
        found = [(step, proof) for step, proof in checked if proof.outcome == outcome]
        for step, proof in found[:_MOST_LISTED]:
            text = f"step {step.number}, {step.rule} at {step.node}: {proof.text}"
            say(text, lead=mark, lead_style=colour)
        if len(found) > _MOST_LISTED:
            say(f"and {len(found) - _MOST_LISTED} more", "dim", "   ")
    say(result.text, "green" if result.passed else "red")
    return DONE if result.passed else CHECK_FAILED
