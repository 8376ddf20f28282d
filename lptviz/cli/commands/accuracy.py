"""`lptviz accuracy`: the quantizers that cost the accuracy, and the model with them repaired."""

from __future__ import annotations

import json
import math
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import lpt
from lpt.analysis.accuracy import MAX_ERROR, Repaired, Study, repair
from lpt.analysis.causes import Diagnosis
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.findings import show, show_briefly
from lptviz.cli.hints import next_command
from lptviz.cli.models import check_output, naming_the_model, open_model, real_inputs
from lptviz.cli.terminal import CHECK_FAILED, DONE, progress, say, staged_progress
from lptviz.findings.accuracy import accuracy, repaired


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
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="save the model with the culprits repaired"
    )
    parser.add_argument(
        "--trade-layers",
        action="store_true",
        help="where the harm is spread out, let -o turn int8 layers to float",
    )
    options.shape(parser)


def run(arguments: Namespace) -> int:
    if arguments.input is None and (arguments.output or arguments.reference):
        needy = "-o" if arguments.output else "--reference"
        raise lpt.ModelError(f"{needy} needs real samples: give --input FILE.npz")
    rewriter = open_model(arguments, steps=0)
    if arguments.output:
        check_output(arguments, rewriter.source)
    samples = real_inputs(arguments, rewriter.source)
    reference = lpt.load(arguments.reference) if arguments.reference else None
    with staged_progress() as update, naming_the_model(arguments):
        study = Study(rewriter, samples, reference, arguments.max_error / 100, update)
    result = study.result
    if not arguments.json:
        say(str(arguments.model), "bold")
        show_briefly(accuracy(result))
        if result.passed and result.score and not arguments.output:
            _warn_of_hazards(arguments, lpt.diagnose(rewriter))
    outcome = _save_repaired(arguments, study) if arguments.output else None
    if arguments.json:
        extra = {"repaired": outcome.as_json()} if outcome else {}
        print(json.dumps(result.as_json(str(arguments.model)) | extra))
    return DONE if (outcome or result).passed else CHECK_FAILED


def _warn_of_hazards(arguments: Namespace, diagnosis: Diagnosis) -> None:
    """The error is that of the model as it is written, to which a runtime's faults may add."""
    if found := diagnosis.hazards:
        target, count = diagnosis.rewriter.target.name, counted(len(found), "hazard")
        say(f"But {target} does not run it as written: it meets {count}.", "red", " ! ", "red")
        print(next_command(arguments, "report", arguments.output or arguments.model))


def _save_repaired(arguments: Namespace, study: Study) -> Repaired:
    with staged_progress() as update, naming_the_model(arguments):
        study.progress = study.bench.progress = update
        outcome = repair(study, arguments.trade_layers)
    with progress(f"Saving {arguments.output.name}"):
        lpt.save(outcome.graph, arguments.output)
    if not arguments.json:
        say()
        if outcome.repairs:
            show(repaired(study.result, outcome))
            say()
        _warn_of_hazards(arguments, outcome.after)
        rest = "" if any(each.means for each in outcome.repairs) else ", with nothing changed"
        say(f"{arguments.saved} {arguments.output}{rest}.")
    return outcome
