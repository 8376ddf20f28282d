"""`lptviz why`: the chain from one node back to its cause, and the fixes, tried."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from lpt import Graph
from lpt.analysis.why import Outlook, under_ideal, why
from lpt.engine import Candidate
from lptviz.cli import options
from lptviz.cli.findings import show
from lptviz.cli.models import diagnosed, naming_the_model, node_name, open_model, real_inputs
from lptviz.cli.terminal import DONE, progress, say
from lptviz.findings.why import explained

if TYPE_CHECKING:
    from lpt.analysis.fixes import Offer
    from lpt.analysis.proof import Forced


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.node(parser)
    options.max_error(parser)
    options.min_gain(parser)
    options.cpu(parser)
    options.inputs(parser)
    options.shape(parser)


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments)
    inputs = real_inputs(arguments, rewriter.timeline.start)
    with naming_the_model(arguments):
        name = node_name(arguments, rewriter.timeline.start)
        explanation = why(rewriter, name, diagnosed(arguments, rewriter))
    offers: list[Offer] = []

    def ask_ideal() -> Outlook | None:
        with progress("Trying it without the runtime's limits"):
            return under_ideal(rewriter, explanation)

    def try_fixes(layer: str) -> Offer:
        from lptviz.cli.offers import make_fixer

        with progress("Trying fixes"):
            offers.append(make_fixer(arguments, rewriter, inputs).offer(layer))
        return offers[-1]

    show(explained(explanation, _force, ask_ideal, try_fixes))
    for offer in offers:
        from lptviz.cli.offers import print_next_steps

        if offer.best or offer.to_accept:
            say()
        print_next_steps(arguments, offer, _fixed_name(arguments.model, rewriter.source))
    return DONE


def _force(rejected: Candidate) -> Forced:
    from lpt.analysis.proof import force

    return force(rejected)


def _fixed_name(model: Path, graph: Graph) -> str:
    """In the model's own format. A graph file becomes IR, unless it has an unknown operation."""
    suffix = model.suffix.lower()
    if suffix == ".json" and not any(node.opaque for node in graph):
        suffix = ".xml"
    return f"{model.stem.lstrip('-')}-fixed{suffix}"
