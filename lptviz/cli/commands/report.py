"""`lptviz report`: which layers run in int8, and the causes of the rest."""

from __future__ import annotations

import gc
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import NamedTuple

from lpt import ModelError, Rewriter, RuleError
from lpt.analysis.causes import Cause, Diagnosis, diagnose
from lpt.graph import Hazard
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.hints import next_command
from lptviz.cli.models import open_model
from lptviz.cli.terminal import (
    BAD_INPUT,
    CHECK_FAILED,
    DONE,
    complain,
    fits_the_screen,
    paragraph,
    say,
    styled,
)
from lptviz.draw.words import cost_of, listing, other_verdicts, share

_BAR = 24
_NAMES_WIDTH = 68


class _Room(NamedTuple):
    causes: int
    in_full: int
    hazards: int


_ROOMS = [*(_Room(6, in_full, 3) for in_full in range(6, 0, -1)), _Room(3, 1, 2), _Room(1, 1, 1)]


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
        print(_fitted(arguments, model, diagnosis))
    int8, layers, *_ = diagnosis.coverage
    if arguments.min_int8 is not None and 100 * int8 < arguments.min_int8 * layers:
        complain(f"{model}: int8 {int8}/{layers} is below {arguments.min_int8:g}%")
        return CHECK_FAILED
    return DONE


def _fitted(arguments: Namespace, model: str, diagnosis: Diagnosis) -> str:
    """The fullest report that one screen holds."""
    for room in _ROOMS:
        text = "\n".join(_paragraphs(arguments, model, diagnosis, room))
        if fits_the_screen(text):
            break
    return text


def _paragraphs(
    arguments: Namespace, model: str, diagnosis: Diagnosis, room: _Room
) -> Iterator[str]:
    rewriter, causes = diagnosis.rewriter, diagnosis.causes
    steps = counted(len(rewriter.steps), "step")
    yield paragraph(f"{model} · {rewriter.target.name} · {steps}", "bold")
    yield _coverage(diagnosis)
    ask_about = None
    if not diagnosis.layers:
        yield from _events(rewriter, room.causes)
        rejected = (each.node for each in rewriter.rejections)
        ask_about = next((name for name in rejected if name in rewriter.timeline.start), None)
    elif diagnosis.remark:
        yield paragraph(diagnosis.remark)
    elif causes:
        yield from _causes(causes, diagnosis.coverage.macs, room)
        ask_about = next((each.layers[0] for each in causes if each.kind != "unknown"), None)
    yield from _hazards(diagnosis.hazards, room.hazards)
    if ask_about:
        yield ""
        yield next_command(arguments, "why", model, ask_about)


def _coverage(diagnosis: Diagnosis) -> str:
    int8, layers, int8_macs, macs = diagnosis.coverage
    if not layers:
        return paragraph("int8 0/0 layers: the graph has no convolution or MatMul.")
    filled = _BAR * int8 // layers
    bar = styled("█" * filled, "green") + styled("░" * (_BAR - filled), "dim")
    rest = ", ".join(other_verdicts(diagnosis.layers))
    return f"int8 {int8}/{layers} layers, {share(int8_macs, macs)} of MACs  {bar}  {rest}".rstrip()


def _events(rewriter: Rewriter, most: int) -> Iterator[str]:
    """Without a layer, the steps and the rejections are all there is to tell."""
    steps = [f"{each.rule} at {each.node}" for each in rewriter.steps]
    rejections = [f"{each.rule} at {each.node}: {each.message}" for each in rewriter.rejections]
    for texts, mark, colour in (steps, " ✓ ", "green"), (rejections, " ✗ ", "red"):
        if texts:
            yield ""
        yield from (paragraph(text, lead=mark, lead_style=colour) for text in texts[:most])
        if len(texts) > most:
            yield paragraph(f"and {len(texts) - most:,} more", "dim", "   ")


def _causes(causes: list[Cause], macs: int, room: _Room) -> Iterator[str]:
    yield ""
    for number, cause in enumerate(causes[: room.causes], 1):
        cost = cost_of(cause, macs)
        if number > room.in_full:
            yield paragraph(
                f"{cause.title} at {listing(cause.nodes, 1)}: {cost}", lead=f"{number}. "
            )
            continue
        yield paragraph(f"{cause.title}: {cost}", "bold", f"{number}. ")
        yield paragraph(cause.message, lead="   ")
        layers = listing(cause.layers)
        layers = layers if len(layers) <= _NAMES_WIDTH else listing(cause.layers, 1)
        yield paragraph(layers, lead="   layers: ", lead_style="dim")
        if cause.fixes:
            yield paragraph("; or ".join(cause.fixes[:2]), lead="   try: ", lead_style="dim")
    if rest := causes[room.causes :]:
        more = counted(len(rest), "more cause")
        yield paragraph(f"and {more}; --json lists them all", "dim", "   ")


def _hazards(hazards: list[Hazard], most: int) -> Iterator[str]:
    by_code: dict[str, list[Hazard]] = {}
    for hazard in hazards:
        by_code.setdefault(hazard.code, []).append(hazard)
    if by_code:
        yield ""
    for code, (first, *others) in list(by_code.items())[:most]:
        where = first.node + (f" and {len(others)} more" if others else "")
        text = f"hazard {code} at {where}: {first.message}"
        yield paragraph(text, lead=" ! ", lead_style="yellow")
    if rest := list(by_code)[most:]:
        yield paragraph(f"more hazards, which --json lists: {', '.join(rest)}", "dim", "   ")
