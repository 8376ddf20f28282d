"""`lptviz compare`: the prediction beside what the target's installed runtime does."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

import lpt
from lpt.targets.runtime import RuntimeFailure
from lptviz.cli import options
from lptviz.cli.findings import show
from lptviz.cli.models import naming_the_model, open_model, real_inputs
from lptviz.cli.terminal import BAD_INPUT, CHECK_FAILED, DONE, complain, progress, say
from lptviz.findings.comparison import comparison


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.inputs(parser)
    options.shape(parser)
    options.reference(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments, steps=0)
    samples = real_inputs(arguments, rewriter.source)
    reference = lpt.load(arguments.reference) if arguments.reference else None
    try:
        with progress("Asking the runtime"), naming_the_model(arguments):
            result = lpt.compare(rewriter, samples, reference=reference)
    except RuntimeFailure as error:
        complain(f"{arguments.model}: {error}")
        if arguments.json:
            print(json.dumps({"version": 1, "model": str(arguments.model), "error": str(error)}))
        return BAD_INPUT if error.kind in ("missing", "read") else CHECK_FAILED
    if arguments.json:
        print(json.dumps(result.as_json(str(arguments.model))))
    else:
        machine = result.machine
        say(f"{arguments.model} · {result.runtime} {machine.version} · {machine.cpu}", "bold")
        say()
        show(comparison(result))
    return DONE if result.passed else CHECK_FAILED
