"""`lptviz MODEL` and bare `lptviz`: the debugger."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lptviz.cli import options
from lptviz.cli.terminal import DONE, is_interactive, say, table


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", type=Path, metavar="MODEL", help=options.MODEL_HELP)
    add_debugger_options(parser)


def add_debugger_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--step", default=0, type=options.count, metavar="N", help="open at this step"
    )
    options.inputs(parser)
    options.shape(parser)
    options.reference(parser)
    options.cpu(parser)


def run(arguments: Namespace, in_scenes: bool = False) -> int:
    from lpt import ModelError  # Not at the top, since `lptviz --help` imports this file.
    from lpt.targets import find_target

    if arguments.target:
        find_target(arguments.target)
    if (arguments.input or arguments.shape or arguments.reference) and not arguments.model:
        raise ModelError("--input, --shape and --reference need a model")
    if arguments.model and not arguments.model.exists():
        _refuse_sample_name(arguments.model)
    if is_interactive():
        from lpt.graph.collector import pause_collector

        pause_collector()  # Until the first frame: all that is made by then is kept.
        from lptviz.tui import app
        from lptviz.tui.setup import Options

        shapes = options.named_shapes(arguments.shape)
        chosen = Options(arguments.target, arguments.rules, arguments.cpu, arguments.input, shapes)
        chosen = chosen._replace(reference=arguments.reference)
        return app.run(arguments.model, chosen, arguments.step, in_scenes)
    if arguments.model is None:
        _list_samples()
        return DONE
    from lptviz.cli.commands import report

    parser = ArgumentParser()
    report.add_options(parser)
    # The report's own options get their defaults, and those that were given stay.
    return report.run(parser.parse_args(["--", str(arguments.model)], arguments))


def _refuse_sample_name(missing: Path) -> None:
    """An installed copy has the samples, but not at the paths that the manual gives."""
    from lpt import ModelError
    from lptviz.course import samples

    if any(sample.name == missing.stem for sample in samples()):
        raise ModelError(
            f"{missing}: no such file; the sample opens as: lptviz demo {missing.stem}"
        )


def _list_samples() -> None:
    from lptviz.course import samples

    rows = [(sample.name, sample.title) for sample in samples()]
    table(rows, [None] * len(rows))
    say()
    say("Open one in a terminal with: lptviz demo NAME", "dim")
