"""`lptviz run`: apply the rewrites and save the graph."""

from __future__ import annotations

from argparse import Namespace

import lpt
from lpt.formats import check_savable
from lpt.formats.spelling import unknown
from lptviz.cli.models import open_model
from lptviz.cli.terminal import DONE, progress, say
from lptviz.draw.words import counted


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments, only=arguments.only, steps=arguments.steps)
    known = [rule.name for rule in rewriter.target.rules(rewriter.own_rules)]
    for name in arguments.only or ():
        if name not in known:
            raise unknown(f"{rewriter.target.name} rule", name, known)
    check_savable(rewriter.graph, arguments.output)
    with progress(f"Saving {arguments.output.name}"):
        lpt.save(rewriter.graph, arguments.output)
    say(f"Saved {arguments.output} after {counted(rewriter.cursor, 'step')}.")
    return DONE
