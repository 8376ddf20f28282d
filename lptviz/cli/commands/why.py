"""`lptviz why`: the chain from one node back to its cause, and the fixes, tried."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lpt import Graph, Rewriter
from lpt.analysis.causes import Link
from lpt.analysis.why import KINDS, Explanation, under_ideal, why
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.hints import next_command
from lptviz.cli.models import naming_the_model, node_name, open_model, real_inputs
from lptviz.cli.terminal import DONE, progress, say
from lptviz.draw.words import listing

_MARKS = {"applied": (" ✓ ", "green"), "rejected": (" ✗ ", "red"), "no match": (" · ", "dim")}


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.node(parser)
    options.max_error(parser)
    options.cpu(parser)
    options.inputs(parser)


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments)
    inputs = real_inputs(arguments, rewriter.timeline.start)
    with naming_the_model(arguments):
        explanation = why(rewriter, node_name(arguments, rewriter.timeline.start))
    _print_headline(explanation)
    if explanation.trace:
        _print_chain(explanation.chain)
    else:
        _print_looks(explanation)
    if explanation.root and not (explanation.held_back or explanation.rejected):
        say()
        say("Why no codes reach it:", "bold")
        _print_chain(explanation.chain)
    if explanation.kind:
        _print_judgement(rewriter, explanation)
    if held := explanation.held_back:
        say()
        names = [trace.layer.name for trace in held]
        say(f"It has a part in keeping {listing(names)} from int8:", "bold")
        _print_chain(held[0].chain)
    for hazard in explanation.hazards:
        say()
        say(f"hazard {hazard.code}: {hazard.message}", lead=" ! ", lead_style="yellow")
    if explanation.cause and explanation.cause.kind != "unknown":
        from lptviz.cli.offers import make_fixer, print_offer

        with progress("Trying fixes"):
            offer = make_fixer(arguments, rewriter, inputs).offer(explanation.cause.layers[0])
        say()
        if offer.trials:
            count = len(explanation.cause.layers)
            layers = f" on the {counted(count, 'layer')} with this cause" if count > 1 else ""
            say(f"Fixes, each tried{layers}:", "bold")
        print_offer(offer)
        if offer.best:
            say()
            output = "-o", _fixed_name(arguments.model, rewriter.graph)
            keeps = "input", "max_error", "cpu"
            print(next_command(arguments, "fix", arguments.model, options=output, keeps=keeps))
    return DONE


def _fixed_name(model: Path, graph: Graph) -> str:
    """IR, which OpenVINO runs, unless an operation that lptviz does not know may prevent it."""
    fits_ir = model.suffix.lower() == ".xml" or not any(node.opaque for node in graph)
    return f"{model.stem.lstrip('-')}-fixed.{'xml' if fits_ir else 'json'}"


def _print_headline(explanation: Explanation) -> None:
    headline = f"{explanation.node} · {explanation.op}"
    if layer := explanation.layer:
        types = f" ({' × '.join(layer.input_types)})" if layer.verdict != "unknown" else ""
        headline += f" · {layer.verdict}{types}"
    say(headline, "bold")


def _print_chain(chain: list[Link]) -> None:
    for index, link in enumerate(chain):
        say(link.text, lead=" ← " if index else "   ", lead_style="cyan")


def _print_looks(explanation: Explanation) -> None:
    for look in explanation.looks:
        mark, colour = _MARKS[look.outcome]
        when = f", step {look.step + 1}" if look.outcome == "applied" else ""
        say(f"{look.rule} ({look.outcome}{when}): {look.text}", lead=mark, lead_style=colour)
        if (root := explanation.root) and root.candidate and root.candidate is look.candidate:
            for link in root.sources:
                say(link.text, lead="   ← ", lead_style="cyan")
    if not explanation.looks:
        say(f"No rule looks at {explanation.op}.", lead="   ")


def _print_judgement(rewriter: Rewriter, explanation: Explanation) -> None:
    assert explanation.kind
    forced = None
    with progress("Trying it without the runtime's limits"):
        ideal = under_ideal(rewriter, explanation)
        if explanation.rejected and explanation.kind in ("math", "target"):
            from lpt.analysis.proof import force

            forced = force(explanation.rejected)
    say()
    say(KINDS[explanation.kind])
    if forced:
        say(forced.text, lead="If forced: ", lead_style="dim")
    if ideal:
        say(ideal.text)
