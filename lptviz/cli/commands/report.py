"""`lptviz report`: which layers run in int8, and the causes of the rest."""

from __future__ import annotations

import gc
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from lpt import ModelError, RuleError
from lpt.analysis.causes import Diagnosis, diagnose
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.findings import show_on_one_screen
from lptviz.cli.hints import next_command
from lptviz.cli.models import open_model
from lptviz.cli.terminal import (
    BAD_INPUT,
    CHECK_FAILED,
    DONE,
    complain,
    paragraph,
    say,
)
from lptviz.findings.report import report


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("--json", action="store_true", help="one line of JSON for each model")
    parser.add_argument(
        "--min-int8",
        type=options.percent,
        metavar="PERCENT",
        help="fail if fewer of a model's layers than this run in int8",
    )


def run(arguments: Namespace) -> int:
    status = DONE
    for index, model in enumerate(arguments.models):
        if index:
            gc.unfreeze()
            gc.collect()
            if not arguments.json:
                say()
        status = max(status, _report(arguments, model))
    return status


def _report(arguments: Namespace, model: str) -> int:
    try:
        # What a user's rule prints must not spoil the JSON.
        with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
            diagnosis = diagnose(open_model(arguments, model))
    except (ModelError, RuleError) as error:
        if arguments.json:
            print(json.dumps({"model": model, "error": str(error)}))
        complain(str(error))
        return BAD_INPUT
    if arguments.json:
        print(json.dumps(diagnosis.as_json(model)))
    else:
        _show(arguments, model, diagnosis)
    int8, layers, *_ = diagnosis.coverage
    if arguments.min_int8 is not None and 100 * int8 < arguments.min_int8 * layers:
        complain(f"{model}: int8 {int8}/{layers} is below {arguments.min_int8:g}%")
        return CHECK_FAILED
    return DONE


def _show(arguments: Namespace, model: str, diagnosis: Diagnosis) -> None:
    rewriter = diagnosis.rewriter
    title = f"{model} · {rewriter.target.name} · {counted(len(rewriter.steps), 'step')}"
    node = _worth_asking_about(diagnosis)
    hint = next_command(arguments, "why", model, node) if node else None
    show_on_one_screen(paragraph(title, "bold"), report(diagnosis), hint)


def _worth_asking_about(diagnosis: Diagnosis) -> str | None:
    rewriter = diagnosis.rewriter
    if not diagnosis.layers:
        names = [each.node for each in rewriter.rejections if each.node in rewriter.timeline.start]
    else:
        causes = [] if diagnosis.remark else diagnosis.causes
        names = [each.layers[0] for each in causes if each.kind != "unknown"]
    return next(iter(names), None)
