"""`lptviz render`: a picture of the graph, a step or a rejection; slides; a walk-through."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from lpt import ModelError, Rewriter
from lpt.analysis.causes import diagnose
from lpt.analysis.verdicts import verdicts
from lpt.analysis.why import find_node
from lpt.graph.text import counted
from lpt.ops.layers import LAYERS
from lptviz.cli import options
from lptviz.cli.models import naming_the_model, open_model
from lptviz.cli.terminal import DONE, progress, say
from lptviz.draw.outcome import in_vain
from lptviz.export import save_match, save_picture, save_walk
from lptviz.export.pictures import KINDS, kind_of


def add_options(parser: ArgumentParser) -> None:
    options.model(parser)
    options.output(parser, "a .svg, .png, .pdf, .dot or .html file")
    parser.add_argument(
        "--step", type=options.count, metavar="N", help="draw this step, before and after"
    )
    parser.add_argument(
        "--rejection",
        type=options.count,
        metavar="N",
        help="draw this rejection, with its counterexample",
    )
    parser.add_argument("--slides", action="store_true", help="save the lesson as a 16:9 .pdf")
    options.shape(parser)
    parser.add_argument("--around", metavar="NODE", help="draw only this node's neighbourhood")
    parser.add_argument(
        "--rewritten", action="store_true", help="draw the graph after --step, or at last"
    )


def run(arguments: Namespace) -> int:
    output, step = arguments.output, arguments.step
    wants_more = step is not None or arguments.around is not None or arguments.rewritten
    if arguments.slides + (arguments.rejection is not None) + wants_more > 1:
        raise ModelError("--slides and --rejection go with no other choice of what to draw")
    rewriter = open_model(arguments, steps=step)
    is_walk = kind_of(output, rewriter.graph, [*KINDS, "html"]) == "html"
    if is_walk and (
        arguments.around is not None or arguments.rewritten or arguments.rejection is not None
    ):
        raise ModelError(
            "--around, --rejection and --rewritten are for pictures, not for the walk-through"
        )
    if step and rewriter.cursor < step:
        steps = counted(rewriter.cursor, "step")
        raise ModelError(f"{arguments.model}: there is no step {step}; it has {steps}")
    with progress(f"Drawing {output.name}") as update:
        if arguments.slides:
            from lptviz.export.slides import save_slides

            save_slides(output, rewriter, arguments.model.name)
        elif arguments.rejection is not None:
            _draw_rejection(arguments, rewriter)
        elif is_walk:
            save_walk(output, rewriter, arguments.model.name, until=step, progress=update)
        else:
            _draw(arguments, rewriter)
    say(f"{arguments.saved} {output}.")
    return DONE


def _draw_rejection(arguments: Namespace, rewriter: Rewriter) -> None:
    number, rejections = arguments.rejection, rewriter.rejections
    if not 0 < number <= len(rejections):
        count = counted(len(rejections), "rejection")
        raise ModelError(f"{arguments.model}: there is no rejection {number}; it has {count}")
    save_match(arguments.output, rejections[number - 1].candidate, heading=f"Rejection {number}")


def _draw(arguments: Namespace, rewriter: Rewriter) -> None:
    graph, around, outcome = rewriter.graph, arguments.around, None
    if arguments.step and around is None and not arguments.rewritten:
        step = rewriter.steps[arguments.step - 1]
        is_layer = step.candidate.match.node.op in LAYERS
        caveat = in_vain(step.before, step.patch, verdicts(rewriter)) if is_layer else None
        heading = f"Step {step.number}"
        save_match(arguments.output, step.candidate, step.patch, heading=heading, caveat=caveat)
        return
    if arguments.step is None and not arguments.rewritten:
        graph = rewriter.original
    if arguments.step != 0:
        outcome = diagnose(rewriter)
    with naming_the_model(arguments):
        name = None if around is None else find_node(graph, around).name
    save_picture(arguments.output, graph, name, outcome)
