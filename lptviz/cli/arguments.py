"""The list of commands. Each has a module in `commands`, with `add_options` and `run`."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from lptviz import __version__
from lptviz.cli import options
from lptviz.draw.text import printable

_USAGE = """\
lptviz MODEL [--step N]  open the debugger, or report without a terminal
       lptviz                   open the gallery of lessons
       lptviz COMMAND ...       see below, and lptviz COMMAND --help"""
_ABOUT = """\
A debugger for quantized networks in OpenVINO and ONNX Runtime: does it run in
int8, is it still right, and is it faster?
A model is OpenVINO IR (.xml and .bin), .onnx or .json."""
_EXIT = "exit status: 0 done, 1 a check failed, 2 bad input or usage"
_SUMMARIES = {
    "demo": "open the gallery of lessons, or one of them",
    "report": "say which layers run in int8, and the causes of the rest",
    "why": "trace one node back to its cause, and try the fixes",
    "accuracy": "name the quantizers that cost the accuracy, and repair them",
    "diff": "list what differs between two models, or two targets",
    "run": "apply the rewrites and save the graph",
    "verify": "check the numbers before and after every step",
    "fix": "save the model with the suggested fixes applied",
    "extract": "save a small model that reproduces a node's verdict",
    "compare": "ask the installed runtime: its kernels, its result and its time",
    "render": "draw the graph, a step, or the whole walk-through",
    "rules": "list the rules and their conditions",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lptviz: {printable(message)} (see {self.prog} --help)\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The options, with the command as `run`. Only that command is imported."""
    if argv and argv[0] in _SUMMARIES:
        command = argv[0]
        summary = _SUMMARIES[command]
        parser = _Parser(f"lptviz {command}", description=f"{summary[0].upper()}{summary[1:]}.")
        parser.epilog = _EXIT
        _add_command(parser, command)
        # Intermixed, options may stand between the models, but a -- before a name is lost.
        return (parser.parse_args if "--" in argv else parser.parse_intermixed_args)(argv[1:])
    listing = "\n".join(f"  {name:<9}{summary}" for name, summary in _SUMMARIES.items())
    parser = _Parser(
        "lptviz",
        _USAGE,
        _ABOUT,
        f"commands:\n{listing}\n\n{_EXIT}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"lptviz {__version__}")
    _add_command(parser, "debug")
    if argv and argv[0] == "help":
        return parse([*argv[1:2], "--help"])
    for word in argv:
        if word in _SUMMARIES and not Path(word).is_file():
            parser.error(f"the command comes first: lptviz {word} ...")
    if argv and argv[0].isalpha() and not Path(argv[0]).exists():
        from difflib import get_close_matches

        if nearest := get_close_matches(argv[0], _SUMMARIES, n=1):
            parser.error(f"unknown command {argv[0]!r}; did you mean {nearest[0]!r}?")
    return parser.parse_args(argv)


def _add_command(parser: argparse.ArgumentParser, name: str) -> None:
    command = importlib.import_module(f"lptviz.cli.commands.{name}")
    command.add_options(parser)
    options.target(parser)
    parser.set_defaults(run=command.run)
