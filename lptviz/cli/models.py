"""From the options that all commands share to a rewriter."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import lpt
from lpt.analysis.causes import Diagnosis, diagnose
from lpt.analysis.lengths import at_shapes
from lpt.analysis.notes import check_notes
from lpt.graph.collector import (
    collector_paused,
    keep_all,
)
from lpt.rules import Rule
from lpt.targets.cpu import SATURATION
from lptviz.cli.options import named_shapes
from lptviz.cli.terminal import progress
from lptviz.draw.text import printable

if TYPE_CHECKING:
    from lpt.analysis.inputs import Samples


def own_rules(arguments: Namespace) -> list[Rule]:
    if arguments.rules is None:
        return []
    from lpt.engine.own_rules import load_rules

    return load_rules(arguments.rules)


def open_model(
    arguments: Namespace,
    path: Path | str | None = None,
    only: Collection[str] | None = None,
    steps: int | None = None,
) -> lpt.Rewriter:
    """With the steps worked out, all or as many as asked for, and the cursor after them."""
    path = path or arguments.model
    with collector_paused(), progress(f"Rewriting {Path(path).name}"):
        rules, cpu = own_rules(arguments), getattr(arguments, "cpu", None)
        graph = lpt.load(path)
        if "shape" in arguments:
            samples = real_inputs(arguments, graph) if "input" in arguments else None
            graph = at_shapes(graph, chosen_shapes(arguments, graph, samples))
        rewriter = lpt.Rewriter(graph, arguments.target, rules=rules, only=only, cpu=cpu)
        check_notes(rewriter)
        if steps is None:
            rewriter.run()
        else:
            rewriter.seek(steps)
        keep_all()
    return rewriter


@contextmanager
def naming_the_model(arguments: Namespace) -> Iterator[None]:
    """For work on a graph, whose errors know nothing of its file."""
    try:
        yield
    except lpt.ModelError as error:
        place = f"{arguments.model}: "
        raise lpt.ModelError(place + str(error).removeprefix(place)) from None


def node_name(arguments: Namespace, graph: lpt.Graph) -> str:
    """A name that cannot be printed may be given as it was shown."""
    name: str = arguments.node
    if name in graph:
        return name
    return next((node.name for node in graph if printable(node.name) == name), name)


def real_inputs(arguments: Namespace, graph: lpt.Graph) -> Samples | None:
    """The samples of `--input`."""
    if arguments.input is None:
        return None
    from lpt.analysis.inputs import Samples

    return Samples(graph, arguments.input)


def chosen_shapes(
    arguments: Namespace, graph: lpt.Graph, samples: Samples | None = None
) -> dict[str, tuple[int, ...]]:
    """The inputs' shapes according to `--shape`, or else to the samples."""
    if not arguments.shape and samples is None:
        return {}
    from lpt.analysis.inputs import input_shapes

    try:
        return input_shapes(graph, named_shapes(arguments.shape), samples)
    except lpt.ModelError as error:
        raise lpt.ModelError(f"--shape: {error}") from None


def check_output(arguments: Namespace, graph: lpt.Graph) -> None:
    """Refuse before the work, not after it. Only OUT was named, so it alone may be replaced,
    with the weights that belong to it.
    """
    from lpt.formats import check_savable

    output, *beside = check_savable(graph, arguments.output)
    for weights in beside:
        if weights.suffix in (".bin", ".data") and weights.exists() and not output.exists():
            raise lpt.ModelError(
                f"{weights}: is another file's, and the weights of {output.name} would replace it; "
                "choose another name"
            )


def diagnosed(arguments: Namespace, rewriter: lpt.Rewriter) -> Diagnosis:
    """The diagnosis, with the size of any saturation on the samples of `--input`."""
    diagnosis = diagnose(rewriter)
    if not any(each.code == SATURATION for each in diagnosis.hazards):
        return diagnosis
    from lpt.analysis.saturation.sizes import sized

    samples = real_inputs(arguments, rewriter.source)
    with progress("Measuring the saturation"):
        return sized(diagnosis, samples) if samples else diagnosis
