"""`lptviz report`: which layers run in int8, and the causes of the rest."""

from __future__ import annotations

import gc
import json
from argparse import Namespace
from collections import Counter

from lpt import ModelError, RuleError
from lpt.analysis.causes import Cause, Diagnosis, diagnose
from lpt.graph import Hazard
from lptviz.cli.models import open_model
from lptviz.cli.terminal import BAD_INPUT, CHECK_FAILED, DONE, complain, say, styled
from lptviz.draw.words import counted, listing, share

_CAUSES_IN_FULL = 3
_MOST_CAUSES = 6
_MOST_HAZARDS = 3
_BAR = 24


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
        diagnosis = diagnose(open_model(arguments, model))
    except (ModelError, RuleError) as error:
        if arguments.json:
            print(json.dumps({"model": model, "error": str(error)}))
        complain(str(error))
        return BAD_INPUT
    if arguments.json:
        print(json.dumps(diagnosis.as_json(model)))
    else:
        print_report(model, diagnosis)
    int8, layers, *_ = diagnosis.coverage
    if arguments.min_int8 is not None and 100 * int8 < arguments.min_int8 * layers:
        complain(f"{model}: int8 {int8}/{layers} is below {arguments.min_int8:g}%")
        return CHECK_FAILED
    return DONE


def print_report(model: str, diagnosis: Diagnosis) -> None:
    int8, layers, int8_macs, macs = diagnosis.coverage
    rewriter = diagnosis.rewriter
    say(f"{model} · {rewriter.target.name} · {counted(len(rewriter.steps), 'step')}", "bold")
    if not layers:
        say("int8 0/0 layers: the graph has no convolution or MatMul.")
    else:
        filled = _BAR * int8 // layers
        others = Counter(each.verdict for each in diagnosis.layers if each.verdict != "int8")
        rest = ", ".join(f"{count} {verdict}" for verdict, count in others.items())
        print(
            f"int8 {int8}/{layers} layers, {share(int8_macs, macs)} of MACs ",
            styled("█" * filled, "green") + styled("░" * (_BAR - filled), "dim"),
            *([f" {rest}"] if rest else []),
        )
    if diagnosis.remark:
        say(diagnosis.remark)
    elif diagnosis.causes:
        _print_causes(diagnosis.causes, macs)
    if not layers and rewriter.rejections:
        say()
        for each in rewriter.rejections[:_MOST_CAUSES]:
            say(f"{each.rule} at {each.node}: {each.message}", lead=" ✗ ", lead_style="red")
    _print_hazards(diagnosis.hazards)
    if diagnosis.causes and not diagnosis.remark and diagnosis.causes[0].kind != "unknown":
        say()
        say(f"Next: lptviz why {model} {diagnosis.causes[0].layers[0]}", "dim")


def _print_causes(causes: list[Cause], macs: int) -> None:
    say()
    for number, cause in enumerate(causes[:_MOST_CAUSES], 1):
        cost = f"{counted(len(cause.layers), 'layer')}, {share(cause.macs, macs)} of MACs"
        heading = f"{cost}: {cause.code} ({cause.kind})"
        if number > _CAUSES_IN_FULL:
            say(f"{heading} at {listing(cause.nodes, 1)}", lead=f"{number:>2} ")
            continue
        say(heading, "bold", f"{number:>2} ")
        say(cause.message, lead="   ")
        say(listing(cause.layers), lead="   layers: ", lead_style="dim")
        if cause.fixes:
            say("; or ".join(cause.fixes[:2]), lead="   try: ", lead_style="dim")
    if rest := causes[_MOST_CAUSES:]:
        say(f"and {counted(len(rest), 'more cause')}; --json lists them all", "dim", "   ")


def _print_hazards(hazards: list[Hazard]) -> None:
    by_code: dict[str, list[Hazard]] = {}
    for hazard in hazards:
        by_code.setdefault(hazard.code, []).append(hazard)
    if by_code:
        say()
    for code, (first, *others) in list(by_code.items())[:_MOST_HAZARDS]:
        where = first.node + (f" and {len(others)} more" if others else "")
        say(f"hazard {code} at {where}: {first.message}", lead=" ! ", lead_style="yellow")
    if len(by_code) > _MOST_HAZARDS:
        say(f"and {counted(len(by_code) - _MOST_HAZARDS, 'more kind')} of hazard", "dim", "   ")
