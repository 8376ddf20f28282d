"""The fixer that the options of `why` and `fix` ask for, and the options that an offer asks for."""

from __future__ import annotations

from argparse import Namespace

from lpt import Rewriter
from lpt.analysis.fixes import Fixer, Limits, Offer
from lpt.analysis.inputs import Samples
from lptviz.cli.hints import next_command
from lptviz.cli.models import chosen_shapes
from lptviz.cli.terminal import say

_KEPT = ("input", "shape", *Limits._fields)


def _limits(arguments: Namespace) -> Limits:
    given = {name: getattr(arguments, name) for name in Limits._fields}
    return Limits(**{name: each / 100 for name, each in given.items() if each is not None})


def make_fixer(arguments: Namespace, rewriter: Rewriter, samples: Samples | None) -> Fixer:
    shapes = chosen_shapes(arguments, rewriter.source, samples) if arguments.shape else None
    return Fixer(rewriter, samples, shapes=shapes, **_limits(arguments)._asdict())


def print_next_steps(arguments: Namespace, offer: Offer, output: object) -> None:
    """The command that applies the best fix, or that accepts one which is past a limit."""
    if offer.wants_inputs:
        say("Real inputs may help: give them with --input FILE.npz.", "dim")
    limits = _limits(arguments) if offer.best else offer.to_accept
    if limits is None:
        return
    pairs = zip(Limits._fields, limits, _limits(arguments), strict=True)
    raised = {name: f"{100 * new:g}" for name, new, old in pairs if new != old}
    arguments = Namespace(**vars(arguments) | raised)
    label = "Next" if offer.best else "To accept it"
    options = "-o", output
    print(
        next_command(arguments, "fix", arguments.model, options=options, keeps=_KEPT, label=label)
    )
