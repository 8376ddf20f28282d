"""`lptviz verify`: check the numbers before and after every step."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import get_args

from lpt.analysis.causes import diagnose
from lpt.analysis.proof import Outcome, Proof, Verification, verify
from lpt.engine import Step
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.hints import next_command
from lptviz.cli.models import open_model, real_inputs
from lptviz.cli.terminal import CHECK_FAILED, DONE, progress, say, table
from lptviz.draw.words import setting

_MAX_LISTED = 5
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_COLOURS = {"wrong": "red", "unchecked": "yellow"}


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.cpu(parser)
    options.inputs(parser)


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments)
    inputs = real_inputs(arguments, rewriter.timeline.start)
    with progress("Checking the steps") as update:
        result = verify(rewriter, inputs, update)
    tried = "seeded inputs"
    if inputs:
        tried += f" and {'the first sample of ' if len(inputs) > 1 else ''}{arguments.input}"
    say(f"{arguments.model} · {setting(rewriter)} · {tried}", "bold")
    if result.steps:
        say()
        _print_rules(result)
    _print_steps(result, "rounds", " ≈ ", "cyan")
    _print_steps(result, "unchecked", " ? ", "yellow")
    _print_steps(result, "wrong", " ✗ ", "red")
    say()
    if wrong := result.first_wrong:
        say(f"{result.tally}. The first wrong one is step {wrong.number}.", "red")
        say(f"Its rule, {wrong.rule}, is in {wrong.candidate.definition.place}", "dim")
        print(next_command(arguments, None, arguments.model, options=("--step", wrong.number - 1)))
    else:
        say(result.tally, "green" if result.passed else "yellow")
    if hazards := diagnose(rewriter).hazards:
        listed = f"lptviz report lists {counted(len(hazards), 'hazard')}"
        say(f"These are lptviz's steps. The runtime's own go wrong: {listed}.", lead=" ! ")
    return DONE if result.passed else CHECK_FAILED


def _print_rules(result: Verification) -> None:
    """One row for each rule, and a column for each outcome that occurs."""
    counts: dict[str, Counter[str]] = {}
    for step in result.steps:
        counts.setdefault(step.rule, Counter())[result.proof_of(step).outcome] += 1
    shown = [each for each in _OUTCOMES if any(row[each] for row in counts.values())]
    rows = [["rule", *(each.rjust(6) for each in shown)]]
    styles: list[str | None] = ["dim"]
    for rule, row in counts.items():
        cells = (f"{row[each]:,}" if row[each] else "·" for each in shown)
        rows.append([rule, *map(str.rjust, cells, map(len, rows[0][1:]))])
        styles.append(next((colour for each, colour in _COLOURS.items() if row[each]), None))
    table(rows, styles)


def _print_steps(result: Verification, outcome: Outcome, mark: str, colour: str) -> None:
    """The first few, or of those that round, the few that round the most."""
    found: list[tuple[Step, Proof]] = [
        each for each in zip(result.steps, result.proofs, strict=True) if each[1].outcome == outcome
    ]
    found.sort(key=lambda each: -each[1].steps)
    if found:
        say()
    for step, proof in found[:_MAX_LISTED]:
        text = f"step {step.number}, {step.rule} at {step.node}: {proof.text}"
        say(text, lead=mark, lead_style=colour)
    if len(found) > _MAX_LISTED:
        say(f"and {len(found) - _MAX_LISTED:,} more", "dim", "   ")
