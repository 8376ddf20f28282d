"""`lptviz run`: apply the rewrites and save the graph."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import lpt
from lpt.graph.text import counted
from lpt.graph.types import INT8
from lpt.ops.layers import LAYERS
from lptviz.cli import options
from lptviz.cli.models import check_output, open_model
from lptviz.cli.terminal import DONE, progress, say


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.output(parser)
    parser.add_argument(
        "--steps", type=options.count, metavar="N", help="stop after this many; 0 only converts"
    )
    parser.add_argument(
        "--only", action="append", metavar="RULE", help="apply only this rule; repeatable"
    )


def run(arguments: Namespace) -> int:
    rewriter = open_model(arguments, only=arguments.only, steps=arguments.steps)
    check_output(arguments, rewriter.graph)
    with progress(f"Saving {arguments.output.name}"):
        lpt.save(rewriter.graph, arguments.output)
    say(f"{arguments.saved} {arguments.output} after {counted(rewriter.cursor, 'step')}.")
    if arguments.only and arguments.steps is None:
        _print_idle(rewriter, arguments.only)
    if arguments.output.suffix.lower() == ".xml" and _has_rewritten_layer(rewriter):
        say(
            "IR cannot mix types, so OpenVINO runs the rewritten layers of this file in float. "
            "Deploy the original, or what lptviz fix saves.",
            "dim",
        )
    return DONE


def _print_idle(rewriter: lpt.Rewriter, names: list[str]) -> None:
    """Why each rule that was asked for made no step."""
    reasons = {each.rule: f"it rejects {each.node}: {each.message}" for each in rewriter.rejections}
    unmatched = "nothing matches it. A FakeQuantize is split only with --only decompose"
    if "decompose" in names or not any(node.op == "FakeQuantize" for node in rewriter.graph):
        unmatched = "nothing matches it"
    applied = {step.rule for step in rewriter.steps}
    for name in dict.fromkeys(names):
        if name not in applied:
            say(f"{name} made no step: {reasons.get(name, unmatched)}.", "yellow")


def _has_rewritten_layer(rewriter: lpt.Rewriter) -> bool:
    return any(
        node.op in LAYERS
        and node not in rewriter.timeline.start
        and any(tensor.type in INT8 for tensor in node.inputs[:2])
        for node in rewriter.graph
    )
