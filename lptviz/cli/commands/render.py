"""`lptviz render`: a picture of the graph or of a step, or the whole walk-through."""

from __future__ import annotations

from argparse import Namespace

from lpt import ModelError
from lpt.analysis.why import find_node
from lptviz import export
from lptviz.cli.models import check_output, open_model
from lptviz.cli.terminal import DONE, progress, say
from lptviz.draw.words import counted


def run(arguments: Namespace) -> int:
    output, step = arguments.output, arguments.step
    is_walk = output.suffix.lower() == ".html"
    if is_walk and arguments.around:
        raise ModelError("--around is for pictures; the walk-through shows every step")
    rewriter = open_model(arguments, steps=step if is_walk else step or 0)
    check_output(arguments, rewriter.graph)
    if step and rewriter.cursor < step:
        steps = counted(rewriter.cursor, "step")
        raise ModelError(f"{arguments.model}: there is no step {step}; it has {steps}")
    with progress(f"Drawing {output.name}") as update:
        if is_walk:
            export.save_walk(output, rewriter, arguments.model.name, until=step, progress=update)
        elif step and not arguments.around:
            export.save_step_picture(output, rewriter.steps[step - 1])
        else:
            around = arguments.around and find_node(rewriter.graph, arguments.around).name
            export.save_picture(output, rewriter.graph, around)
    say(f"Saved {output}.")
    return DONE
