"""`lptviz demo`: a lesson, scene by scene."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lptviz.cli.commands import debug
from lptviz.course import find_sample


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="a sample, such as clamp, or a lesson's file"
    )
    debug.add_debugger_options(parser)


def run(arguments: Namespace) -> int:
    name = arguments.name
    arguments.model = name and (Path(name) if Path(name).is_file() else find_sample(name).path)
    return debug.run(arguments, in_scenes=not arguments.step)
