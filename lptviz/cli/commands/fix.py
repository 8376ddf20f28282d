"""`lptviz fix`: save the model with the best fix for each cause applied."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import lpt
from lpt.analysis.fixes import Outcome
from lpt.analysis.fixes.trials import error_text
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.findings import show_rows
from lptviz.cli.models import check_output, open_model, real_inputs
from lptviz.cli.offers import make_fixer
from lptviz.cli.terminal import DONE, progress, say
from lptviz.draw.words import listing, share
from lptviz.findings.fixes import offer_rows, trial_row

_MAX_LEFT = 3


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.output(parser)
    options.max_error(parser)
    options.cpu(parser)
    options.inputs(parser)


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments)
    check_output(arguments, rewriter.timeline.start)
    inputs = real_inputs(arguments, rewriter.timeline.start)
    with progress("Trying fixes") as update:
        outcome = make_fixer(arguments, rewriter, inputs).fix_all(update)
    with progress(f"Saving {arguments.output.name}"):
        lpt.save(outcome.graph, arguments.output)
    say(f"{arguments.model} · {rewriter.target.name}", "bold")
    show_rows([trial_row(trial) for trial in outcome.applied])
    _print_summary(outcome)
    _print_what_is_left(outcome)
    say()
    say(f"Saved {arguments.output}{'' if outcome.applied else ', with nothing changed'}.")
    return DONE


def _print_summary(outcome: Outcome) -> None:
    before, after = (
        f"int8 {int8}/{layers} layers, {share(int8_macs, macs)} of MACs"
        for int8, layers, int8_macs, macs in (outcome.before.coverage, outcome.after.coverage)
    )
    if outcome.error is None:
        say(f"{before}: {'no fix was applied' if outcome.left else 'there is nothing to fix'}.")
        return
    say()
    say(f"{before} → {after}, with {error_text(outcome.error)}.", "bold")
    say(outcome.method, "dim")


def _print_what_is_left(outcome: Outcome) -> None:
    for cause, offer in outcome.left[:_MAX_LEFT]:
        say()
        if not outcome.after.remark:
            say(f"Not fixed: {listing(cause.layers)}", "yellow")
            say(cause.message, lead="   ")
        show_rows(offer_rows(offer))
    if rest := outcome.left[_MAX_LEFT:]:
        say(f"And {counted(len(rest), 'more cause')}, which `lptviz report` lists.", "dim")
