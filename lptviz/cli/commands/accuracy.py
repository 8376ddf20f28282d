"""`lptviz accuracy`: the quantizers that cost the accuracy, and the model with them repaired."""

from __future__ import annotations

import json
import math
from argparse import ArgumentParser, Namespace
from functools import partial

import lpt
from lpt.analysis.accuracy import MAX_ERROR, Study
from lptviz.cli import options
from lptviz.cli.findings import show_briefly
from lptviz.cli.models import naming_the_model, open_model, real_inputs
from lptviz.cli.terminal import CHECK_FAILED, DONE, say, staged_progress
from lptviz.findings.accuracy import accuracy


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.inputs(parser)
    options.reference(parser)
    parser.add_argument(
        "--max-error",
        type=partial(options.percent, most=math.inf),
        default=100 * MAX_ERROR,
        metavar="PERCENT",
        help="the error at the outputs that is still sound; by default %(default)g",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options.shape(parser)


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments, steps=0)
    samples = real_inputs(arguments, rewriter.source)
    reference = lpt.load(arguments.reference) if arguments.reference else None
    with staged_progress() as update, naming_the_model(arguments):
        study = Study(rewriter, samples, reference, arguments.max_error / 100, update)
    if arguments.json:
        print(json.dumps(study.result.as_json(str(arguments.model))))
    else:
        say(str(arguments.model), "bold")
        show_briefly(accuracy(study.result))
    return DONE if study.result.passed else CHECK_FAILED
