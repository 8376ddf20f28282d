"""Numeric checks of steps, counterexamples for rejections, and worked examples."""

from lpt.analysis.proof.activations import Activations
from lpt.analysis.proof.checking import check, check_patch, check_step
from lpt.analysis.proof.examples import Example, ExampleRow, example, worked_example
from lpt.analysis.proof.forcing import Forced, Forcing, force, try_forced
from lpt.analysis.proof.proofs import Outcome, Proof
from lpt.analysis.proof.region import Region
from lpt.analysis.proof.verification import Verification, verify

__all__ = [
    "Activations",
    "Example",
    "ExampleRow",
    "Forced",
    "Forcing",
    "Outcome",
    "Proof",
    "Region",
    "Verification",
    "check",
    "check_patch",
    "check_step",
    "example",
    "force",
    "try_forced",
    "verify",
    "worked_example",
]
