"""The command to run next, spelt so that it can be pasted into a shell."""

from __future__ import annotations

import os
import shlex
from argparse import Namespace

from lptviz.cli.terminal import styled
from lptviz.draw.text import printable


def next_command(
    arguments: Namespace,
    command: str | None,
    *operands: object,
    options: tuple[object, ...] = (),
    keeps: tuple[str, ...] = (),
    label: str = "Next",
) -> str:
    """On one line, with the target, CPU, rules and the options in `keeps` as they were given."""
    flags = list(map(str, options))
    for name in ("target", "cpu", "rules", *keeps):
        given = getattr(arguments, name, None)
        for value in given if isinstance(given, list) else [] if given is None else [given]:
            flags += [f"--{name.replace('_', '-')}", str(value)]
    names = [printable(str(each)) for each in operands]
    is_ambiguous = any(name.startswith("-") for name in names)
    words = [*flags, "--", *names] if is_ambiguous else [*names, *flags]
    line = _joined(["lptviz", *([command] if command else []), *words])
    return styled(f"{label}: {printable(line)}", "dim")


def _joined(words: list[str]) -> str:
    if os.name == "nt":
        from subprocess import list2cmdline

        return list2cmdline(words)
    return shlex.join(words)
