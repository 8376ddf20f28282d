"""`lptviz report`: which layers run in int8, and the causes of the rest."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout

from lpt import ModelError, Rewriter, RuleError
from lpt.analysis.causes import Diagnosis
from lpt.formats.spelling import refuse_typo, unknown
from lpt.graph.collector import free_kept
from lpt.graph.text import counted
from lpt.targets import RUNTIMES, TARGETS
from lptviz.cli import options
from lptviz.cli.findings import show_on_one_screen
from lptviz.cli.hints import next_command
from lptviz.cli.models import diagnosed, naming_the_model, open_model
from lptviz.cli.terminal import (
    BAD_INPUT,
    CHECK_FAILED,
    DONE,
    complain,
    paragraph,
    say,
)
from lptviz.draw.words import listing, setting
from lptviz.findings.report import by_code, report
from lptviz.findings.rows import note


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("--json", action="store_true", help="one line of JSON for each model")
    parser.add_argument(
        "--min-int8",
        type=options.percent,
        metavar="PERCENT",
        help="fail if fewer of a model's layers than this run in int8, or it has a hazard",
    )
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="CODE",
        help="let --min-int8 pass the hazards with this code; repeatable",
    )
    options.cpu(parser)
    options.shape(parser)
    options.inputs(parser)


def run(arguments: Namespace) -> int:
    _check_allowed(arguments)
    status = DONE
    for index, model in enumerate(arguments.models):
        if index:
            free_kept()
            if not arguments.json:
                say()
        status = max(status, _report(arguments, model))
    return status


def _check_allowed(arguments: Namespace) -> None:
    if not arguments.allow:
        return
    known = sorted({code for target in TARGETS.values() for code in target.hazard_codes})
    for code in (each for each in arguments.allow if each not in known):
        if not arguments.rules:
            raise unknown("hazard", code, known)
        refuse_typo("hazard", code, known)  # A user's rule may have codes of its own.


def _report(arguments: Namespace, model: str) -> int:
    try:
        # What a user's rule prints must not spoil the JSON.
        with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
            rewriter = open_model(arguments, model)
            with naming_the_model(Namespace(model=model)):
                diagnosis = diagnosed(arguments, rewriter)
    except (ModelError, RuleError) as error:
        if arguments.json:
            print(json.dumps({"model": model, "error": str(error)}))
        complain(str(error))
        return BAD_INPUT
    if arguments.json:
        print(json.dumps(diagnosis.as_json(model)))
    else:
        _show(arguments, model, diagnosis)
    failures = [] if arguments.min_int8 is None else list(_failures(arguments, diagnosis))
    for failure in failures:
        complain(f"{model}: {failure}")
    return CHECK_FAILED if failures else DONE


def _failures(arguments: Namespace, diagnosis: Diagnosis) -> Iterator[str]:
    int8, layers, *_ = diagnosis.coverage
    if 100 * int8 < arguments.min_int8 * (layers or 1):
        yield f"int8 {int8}/{layers} is below {arguments.min_int8:g}%"
    for code, alike in by_code(diagnosis.hazards).items():
        if code not in arguments.allow:
            where = listing([each.node for each in alike], 1)
            yield f"hazard {code} at {where}; --allow {code} accepts it"


def _show(arguments: Namespace, model: str, diagnosis: Diagnosis) -> None:
    rewriter = diagnosis.rewriter
    title = f"{model} · {setting(rewriter)} · {counted(len(rewriter.steps), 'step')}"
    node = _worth_asking_about(diagnosis)
    hint = next_command(arguments, "why", model, node, keeps=("shape", "input")) if node else None
    if not hint and diagnosis.flaws:
        samples = "--input", arguments.input or "FILE.npz"
        hint = next_command(arguments, "accuracy", model, options=samples)
    first, *others = report(diagnosis)
    first = first._replace(rows=[*first.rows, *map(note, _other_runtimes(rewriter))])
    show_on_one_screen(paragraph(title, "bold"), [first, *others], hint)


def _other_runtimes(rewriter: Rewriter) -> Iterator[str]:
    """An ONNX file may be meant for either, and they decide differently."""
    own = rewriter.target.name
    for name, runtime in RUNTIMES.items() if "onnx" in rewriter.source.info else ():
        if own in RUNTIMES and name != own:
            yield f"This is about {RUNTIMES[own]}; for {runtime}, use --target {name}."


def _worth_asking_about(diagnosis: Diagnosis) -> str | None:
    rewriter = diagnosis.rewriter
    if diagnosis.hazards and not diagnosis.causes:
        names = [each.node for each in diagnosis.hazards]
    elif not diagnosis.layers:
        names = [each.node for each in rewriter.rejections if each.node in rewriter.timeline.start]
    else:
        causes = [] if diagnosis.remark else diagnosis.causes
        names = [each.layers[0] for each in causes if each.kind != "unknown"]
    return next(iter(names), None)
