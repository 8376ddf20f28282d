"""The `lptviz` command."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence

from lptviz.cli.arguments import parse
from lptviz.cli.terminal import BAD_INPUT, complain, tolerate_any_stream
from lptviz.signals import on_termination

INTERRUPTED = 130
CLOSED_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    tolerate_any_stream()
    try:
        with on_termination(_leave):
            status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        _abandon_output()
        if isinstance(error, BrokenPipeError):
            return CLOSED_PIPE
        complain(f"{error.filename or 'cannot write'}: {error.strerror}")
        return BAD_INPUT
    return status


def _leave(signal: int) -> None:
    """Python would end at once, and leave temporary files and child processes behind."""
    raise SystemExit(128 + signal)


def _run(argv: Sequence[str]) -> int:
    gc.disable()  # Imports make many objects and no garbage.
    try:
        arguments = parse(argv)
        if output := getattr(arguments, "output", None):
            arguments.saved = "Replaced" if os.path.lexists(output) else "Saved"
        from lpt import ModelError, RuleError  # Only now, so that --help does not wait for numpy.

        gc.freeze()
    finally:
        gc.enable()
    try:
        status: int = arguments.run(arguments)
    except (ModelError, RuleError) as error:
        complain(str(error))
        return BAD_INPUT
    except MemoryError:
        complain("out of memory")
        return BAD_INPUT
    return status


def _abandon_output() -> None:
    """Python would try to flush it again on the way out, and print a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
