"""`lptviz demo`: the built-in samples."""

from __future__ import annotations

from argparse import Namespace

from lptviz.cli.commands import debug
from lptviz.course import find_sample


def run(arguments: Namespace) -> int:
    arguments.model = find_sample(arguments.name).path if arguments.name else None
    return debug.run(arguments)
