"""The commands and their options."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from lptviz import __version__
from lptviz.draw.text import printable

_USAGE = """\
lptviz MODEL [--step N]  open the debugger, or report without a terminal
       lptviz                   open the gallery of lessons
       lptviz COMMAND ...       see below, and lptviz COMMAND --help"""
_ABOUT = """\
A debugger for OpenVINO's low-precision transformations: which layers run in
int8, and why not. A model is OpenVINO IR (.xml and .bin), .onnx or .json."""
_EXIT = "exit status: 0 done, 1 a check failed, 2 bad input or usage"
_SUMMARIES = {
    "demo": "open the gallery of lessons, or one of them",
    "report": "say which layers run in int8, and the causes of the rest",
    "why": "trace one node back to its cause, and try the fixes",
    "run": "apply the rewrites and save the graph",
    "verify": "check the numbers before and after every step",
    "fix": "save the model with the suggested fixes applied",
    "extract": "save a small model that reproduces a node's verdict",
    "compare": "set the prediction beside the installed OpenVINO",
    "render": "draw the graph, a step, or the whole walk-through",
    "rules": "list the rules and their conditions",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lptviz: {printable(message)} (see {self.prog} --help)\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Only the parser of the command at hand is built."""
    if argv and argv[0] in _SUMMARIES:
        command = argv[0]
        summary = _SUMMARIES[command]
        parser = _Parser(f"lptviz {command}", description=f"{summary[0].upper()}{summary[1:]}.")
        parser.epilog = _EXIT
        _add_options(parser, command)
        parser.set_defaults(command=command)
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
    _add_options(parser, "debug")
    parser.set_defaults(command="debug")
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


def _add_options(parser: argparse.ArgumentParser, command: str) -> None:
    def add(commands: str, *names: str, **options: Any) -> None:
        if command in commands.split():
            parser.add_argument(*names, **options)

    model = {"metavar": "MODEL", "help": "a .json, .xml or .onnx file"}
    add("debug", "model", nargs="?", type=Path, **model)
    add("report", "models", nargs="+", **model)
    add("why run verify fix extract compare render", "model", type=Path, **model)
    add("demo", "name", nargs="?", metavar="NAME", help="a sample, such as clamp")
    add("why extract", "node", metavar="NODE", help="a node's name in the model's file")
    add("rules", "rule", nargs="?", metavar="RULE", help="show this rule in full")

    out = {"required": True, "type": Path, "metavar": "OUT"}
    add("run fix extract", "-o", "--output", help="a .json or .xml file", **out)
    add("render", "-o", "--output", help="a .svg, .png, .pdf, .dot or .html file", **out)

    step = {"type": _count, "metavar": "N"}
    add("debug demo", "--step", default=0, help="open at this step", **step)
    add("render", "--step", help="draw this step, before and after", **step)
    add("run", "--steps", help="stop after this many; 0 only converts", **step)
    add("render", "--around", metavar="NODE", help="draw only this node's neighbourhood")
    add(
        "render", "--rewritten", action="store_true", help="draw the graph after --step, or at last"
    )
    add("run", "--only", action="append", metavar="RULE", help="apply only this rule; repeatable")
    add("report", "--json", action="store_true", help="one line of JSON for each model")
    add(
        "report",
        "--min-int8",
        type=_percent,
        metavar="PERCENT",
        help="fail if fewer of a model's layers than this run in int8",
    )
    add(
        "why fix",
        "--max-error",
        type=_percent,
        metavar="PERCENT",
        help="refuse a fix that takes the outputs further off than this; by default 5",
    )
    add(
        "why fix",
        "--cpu",
        metavar="CPU",
        help="avx512-vnni or avx2: the CPU that a fix must be right on; by default both",
    )
    add("rules", "--markdown", action="store_true", help="write the whole reference as Markdown")
    add(
        "why verify fix compare",
        "--input",
        type=Path,
        metavar="FILE.npz",
        help="real inputs, by the names of the model's inputs",
    )
    parser.add_argument(
        "--target",
        metavar="TARGET",
        help="openvino, openvino-2020 or ideal; by default the file's own, else openvino",
    )
    parser.add_argument(
        "--rules", type=Path, metavar="FILE.py", help="add your own rules, or replace built-in ones"
    )


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = -1
    if not 0 <= percent <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 0 to 100")
    return percent
