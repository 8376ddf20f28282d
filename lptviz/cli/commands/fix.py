"""`lptviz fix`: save the model with the best fix for each hazard and each cause applied."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import lpt
from lpt.analysis.fixes import Offer, Outcome
from lpt.analysis.inputs import Samples
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.findings import show
from lptviz.cli.models import check_output, open_model, real_inputs
from lptviz.cli.offers import make_fixer, print_next_steps
from lptviz.cli.terminal import DONE, progress, say
from lptviz.draw.words import setting
from lptviz.findings import Section
from lptviz.findings.outcome import applied, remaining_hazard, unfixed

_MAX_LEFT = 3


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.output(parser)
    options.max_error(parser)
    options.min_gain(parser)
    options.cpu(parser)
    options.inputs(parser)
    options.shape(parser)
    parser.add_argument(
        "--time", action="store_true", help="measure before and after in the installed runtime"
    )


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments)
    check_output(arguments, rewriter.source)
    inputs = real_inputs(arguments, rewriter.source)
    with progress("Trying fixes") as update:
        outcome = make_fixer(arguments, rewriter, inputs).fix_all(update)
    with progress(f"Saving {arguments.output.name}"):
        lpt.save(outcome.graph, arguments.output)

    def show_left(section: Section, offer: Offer) -> None:
        say()
        show([section])
        print_next_steps(arguments, offer, arguments.output)

    say(f"{arguments.model} · {setting(rewriter)}", "bold")
    show(applied(outcome))
    if arguments.time:
        _show_time(rewriter, outcome, inputs)
    for cause, offer in outcome.left[:_MAX_LEFT]:
        show_left(unfixed(outcome.after, cause, offer), offer)
    if rest := outcome.left[_MAX_LEFT:]:
        say(f"And {counted(len(rest), 'more cause')}, which `lptviz report` lists.", "dim")
    say()
    say(
        f"{arguments.saved} {arguments.output}"
        f"{'' if outcome.applied else ', with nothing changed'}."
    )
    for hazards, offer in outcome.hazards:
        show_left(remaining_hazard(outcome.after, hazards, offer), offer)
    return DONE


def _show_time(rewriter: lpt.Rewriter, outcome: Outcome, inputs: Samples | None) -> None:
    from lpt.analysis.compare import latencies
    from lpt.targets.runtime import RuntimeFailure
    from lptviz.findings.comparison import time_change

    try:
        with progress("Measuring the time"):
            times = latencies(rewriter, [outcome.graph] if outcome.applied else [], inputs)
    except (RuntimeFailure, lpt.ModelError) as error:
        say(f"The time could not be measured: {error}", "yellow")
    else:
        show([time_change(*times)])
