"""`lptviz demo`: the built-in samples."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from lptviz.cli.commands import debug
from lptviz.course import find_sample


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a sample, such as clamp")
    debug.add_debugger_options(parser)


def run(arguments: Namespace) -> int:
    arguments.model = find_sample(arguments.name).path if arguments.name else None
    return debug.run(arguments)
