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
    refused = [each for each in offer.trials[:1] if not each.cpu]
    refused += [each for each in offer.trials if each.cpu][:1]
    for trial in [offer.best] if offer.best else [each for each in refused if each.to_accept]:
        given = _limits(arguments)
        pairs = zip(Limits._fields, trial.to_accept or given, given, strict=True)
        changed = {name: f"{100 * new:g}" for name, new, old in pairs if new != old}
        label = "To accept it" if trial.objection else "Next"
        if trial.cpu:
            changed["cpu"], label = trial.cpu, "If it runs only with VNNI"
        asked, options = Namespace(**vars(arguments) | changed), ("-o", output)
        print(next_command(asked, "fix", asked.model, options=options, keeps=_KEPT, label=label))
