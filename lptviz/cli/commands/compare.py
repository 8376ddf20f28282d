"""`lptviz compare`: the prediction beside what the installed OpenVINO does."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from lpt.analysis.compare import Comparison, compare
from lpt.targets.runtime import RuntimeFailure
from lptviz.cli import options
from lptviz.cli.models import naming_the_model, open_model, real_inputs
from lptviz.cli.terminal import BAD_INPUT, CHECK_FAILED, DONE, complain, progress, say, table

_NOTABLE = 0.05
_MARKS = {True: ("✓", None), False: ("✗", "red"), None: ("?", "dim")}


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.inputs(parser)


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments, steps=0)
    samples = real_inputs(arguments, rewriter.source)
    try:
        with progress("Asking OpenVINO"), naming_the_model(arguments):
            result = compare(rewriter, samples)
    except RuntimeFailure as error:
        complain(f"{arguments.model}: {error}")
        return BAD_INPUT if error.kind in ("missing", "read") else CHECK_FAILED
    say(f"{arguments.model} · OpenVINO {result.machine.version} · {result.machine.cpu}", "bold")
    if result.layers:
        _print_verdicts(result)
    _print_outputs(result)
    return CHECK_FAILED if result.disagreements else DONE


def _print_verdicts(result: Comparison) -> None:
    # The disagreements come last, where a long table does not scroll them away.
    layers = sorted(result.layers, key=lambda each: each.agrees is False)
    rows = [(" ", "layer", "predicted", "OpenVINO", "kernel")]
    rows += [
        (
            _MARKS[each.agrees][0],
            each.predicted.name,
            each.predicted.verdict,
            each.actual.verdict,
            each.note or each.actual.kernel,
        )
        for each in layers
    ]
    table(rows, ["dim", *(_MARKS[each.agrees][1] for each in layers)])
    judged = [each.agrees for each in result.layers if each.agrees is not None]
    say()
    say(
        f"{sum(judged)} of {len(judged)} verdicts agree.",
        "red" if result.disagreements else "green",
    )


def _print_outputs(result: Comparison) -> None:
    if result.outputs_error:
        say(f"The outputs could not be compared: {result.outputs_error}", "yellow")
    for name, relative, largest in result.outputs:
        gap = f"differs by {relative:.2%} (relative L2), at most by {largest:.3g}"
        say(
            f"{name}: with LPT on and off, OpenVINO's result {gap if largest else 'is the same'}.",
            "yellow" if relative > _NOTABLE else None,
        )
    runs_int8 = any(each.actual.verdict == "int8" for each in result.layers)
    if result.outputs and runs_int8 and result.machine.saturates:
        say(
            "This CPU has no VNNI: its int8 sums can saturate, which adds to the difference.", "dim"
        )
