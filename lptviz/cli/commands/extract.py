"""`lptviz extract`: save a small model in which one node fares as it does in the whole."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import lpt
from lpt.analysis.extraction import extract
from lpt.graph.text import counted
from lptviz.cli import options
from lptviz.cli.models import check_output, naming_the_model, node_name, open_model
from lptviz.cli.terminal import DONE, progress, say


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.node(parser)
    options.output(parser)
    options.cpu(parser)


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments)
    with progress(f"Cutting out {arguments.node}"):
        with naming_the_model(arguments):
            part = extract(rewriter, node_name(arguments, rewriter.original))
        check_output(arguments, part)
        lpt.save(part, arguments.output)
    say(part.info["description"])
    size = f"{counted(len(part), 'node')} of {len(rewriter.source):,}"
    say(f"{arguments.saved} {arguments.output}: {size}.")
    say("It holds a corner of the real weights and ranges. Mind that before you share it.", "dim")
    return DONE
