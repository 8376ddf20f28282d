"""The options that several commands share. Each function adds one to a command's parser."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from pathlib import Path

MODEL_HELP = "a .json, .xml or .onnx file"


def model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help=MODEL_HELP)


def node(parser: ArgumentParser) -> None:
    parser.add_argument("node", metavar="NODE", help="a node's name in the model's file")


def output(
    parser: ArgumentParser, help: str = "a .json or .xml file, or .onnx for an ONNX model"
) -> None:
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="OUT", help=help)


def target(parser: ArgumentParser) -> None:
    """Adds `--target` and `--rules`, which every command has."""
    parser.add_argument(
        "--target",
        metavar="TARGET",
        help="openvino, onnxruntime, openvino-2020 or ideal; by default the file's own, "
        "else openvino",
    )
    parser.add_argument(
        "--rules", type=Path, metavar="FILE.py", help="add your own rules, or replace built-in ones"
    )


def inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        type=Path,
        metavar="FILE.npz",
        help="real inputs by name: each in its shape, or with an axis of samples in front",
    )


def shape(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        action="append",
        type=_named_shape,
        metavar="NAME=1x512",
        help="the lengths of an input's dynamic axes; by default those of --input; repeatable",
    )


def named_shapes(given: list[str] | None) -> dict[str, list[int]]:
    """The values of `--shape`, by input."""
    pairs = (each.rsplit("=", 1) for each in given or ())
    return {name: [int(n) for n in lengths.split("x")] for name, lengths in pairs}


def reference(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--reference", type=Path, metavar="MODEL", help="the float model, to measure against"
    )


def max_error(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-error",
        type=partial(percent, most=math.inf),
        metavar="PERCENT",
        help="refuse a fix that takes the outputs further off than this; by default 5",
    )


def min_gain(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--min-gain",
        type=percent,
        metavar="PERCENT",
        help="refuse a fix that costs accuracy for a smaller share of the MACs; by default 1",
    )


def cpu(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cpu",
        metavar="CPU",
        help="the processor to predict for: avx512-vnni (the default) or avx2, which has no VNNI; "
        "without it a fix is safe on both",
    )


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def percent(text: str, most: float = 100) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= most:
        span = f"to {most}" if math.isfinite(most) else "up"
        raise ArgumentTypeError(f"{text!r} is not a percentage from 0 {span}")
    return number


def _named_shape(text: str) -> str:
    """The text as `NAME=1x512`. Commas, brackets and × are taken too."""
    name, _, shape = text.rpartition("=")
    lengths = shape.strip("[]() ").lower().replace("×", "x").replace(",", "x").split("x")
    lengths = [each.strip() for each in lengths]
    if not name or not all(each.isdecimal() and int(each) for each in lengths):
        raise ArgumentTypeError(f"{text!r} is not a name and lengths from 1 up, as in ids=1x512")
    return f"{name}={'x'.join(lengths)}"
