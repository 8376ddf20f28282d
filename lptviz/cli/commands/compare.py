"""`lptviz compare`: the prediction beside what the installed OpenVINO does."""

from __future__ import annotations

from argparse import Namespace

import lpt
from lpt.analysis.compare import OpenVINOError, compare
from lptviz.cli.models import own_rules, real_inputs
from lptviz.cli.terminal import BAD_INPUT, CHECK_FAILED, DONE, complain, progress, say, table

_MARKS = {True: ("✓", None), False: ("✗", "red"), None: ("?", "dim")}


def run(arguments: Namespace) -> int:
    inputs = real_inputs(arguments, lpt.load(arguments.model)) if arguments.input else None
    try:
        with progress("Asking OpenVINO"):
            result = compare(
                arguments.model, arguments.target, rules=own_rules(arguments), inputs=inputs
            )
    except OpenVINOError as error:
        complain(f"{arguments.model}: {error}")
        return BAD_INPUT if error.kind == "missing" else CHECK_FAILED
    say(f"{arguments.model} · OpenVINO {result.runtime.version} · {result.runtime.cpu}", "bold")
    rows = [(" ", "layer", "predicted", "OpenVINO", "kernel")]
    rows += [
        (
            _MARKS[each.agrees][0],
            each.predicted.name,
            each.predicted.verdict,
            each.actual.verdict,
            each.note or each.actual.kernel,
        )
        for each in result.layers
    ]
    table(rows, ["dim", *(_MARKS[each.agrees][1] for each in result.layers)])
    judged = [each.agrees for each in result.layers if each.agrees is not None]
    say()
    say(
        f"{sum(judged)} of {len(judged)} verdicts agree.",
        "red" if result.disagreements else "green",
    )
    if result.outputs_error:
        say(f"The outputs could not be compared: {result.outputs_error}", "yellow")
    for name, relative, largest in result.outputs:
        say(f"{name}: LPT on is {relative:.2%} off LPT off (relative L2), at most by {largest:.3g}")
    if result.outputs and result.runtime.saturates:
        say(
            "This CPU has no VNNI: its int8 sums can saturate, which adds to the difference.", "dim"
        )
    return CHECK_FAILED if result.disagreements else DONE
