"""Tried fixes, as `why` and `fix` get and print them."""

from __future__ import annotations

from argparse import Namespace

from lpt import Rewriter
from lpt.analysis.fixes import Fixer, Offer, Trial
from lpt.analysis.inputs import Samples
from lptviz.cli.terminal import say


def make_fixer(arguments: Namespace, rewriter: Rewriter, samples: Samples | None) -> Fixer:
    inputs = samples.first() if samples else None
    percent = arguments.max_error
    return Fixer(rewriter, inputs, None if percent is None else percent / 100, cpu=arguments.cpu)


def print_trial(trial: Trial) -> None:
    mark, colour = (" ✗ ", "red") if trial.objection else (" ✓ ", "green")
    say(trial.text, lead=mark, lead_style=colour)
    say(trial.result, colour, lead="   ")


def print_offer(offer: Offer) -> None:
    for trial in offer.trials:
        print_trial(trial)
    say(offer.note, "dim" if offer.best else None)
