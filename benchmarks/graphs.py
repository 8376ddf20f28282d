"""Graphs of any size, as graph files."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

Nodes: TypeAlias = Iterator[dict[str, Any]]

_INPUT = {"name": "x", "op": "Parameter", "type": "f32", "shape": [1, 4, 8, 8]}
_CODES = {"type": "i8", "shape": [4, 4, 1, 1], "values": list(range(-8, 8))}


def _node(name: str, op: str, *inputs: object, **more: object) -> dict[str, Any]:
    return {"name": name, "op": op, "inputs": list(inputs), **more}


def _quantizer(name: str, source: str, high: float = 2.55) -> dict[str, Any]:
    return _node(name, "FakeQuantize", source, 0, high, 0, high, attrs={"levels": 256})


def _layer(name: str, source: str) -> Nodes:
    yield _node(f"{name}/codes", "Convert", _CODES, type="f32")
    yield _node(f"{name}/weights", "Multiply", f"{name}/codes", 0.02)
    yield _node(name, "Convolution", source, f"{name}/weights")


def network(size: int) -> Nodes:
    """Quantizer, pool, convolution and Relu, over and over."""
    last = "x"
    for index in range(size // 6):
        yield _quantizer(f"fq{index}", last)
        yield _node(f"pool{index}", "MaxPool", f"fq{index}", attrs={"kernel": [1, 1]})
        yield from _layer(f"conv{index}", f"pool{index}")
        yield _node(last := f"relu{index}", "Relu", f"conv{index}")


def deep_chain(size: int) -> Nodes:
    """One dequantization that has to pass every node."""
    yield _quantizer(last := "fq", "x")
    for index in range(size):
        yield _node(f"relu{index}", "Relu", last)
        last = f"relu{index}"
    yield from _layer("conv", last)


def wide_concat(size: int) -> Nodes:
    names = [f"fq{index}" for index in range(size)]
    for index, name in enumerate(names):
        yield _quantizer(name, "x", 2 + index % 5 / 10)
    yield _node("concat", "Concat", *names, attrs={"axis": 2})
    yield from _layer("conv", "concat")


def many_consumers(size: int) -> Nodes:
    yield _quantizer("fq", "x")
    for index in range(size // 4):
        yield _node(f"pool{index}", "MaxPool", "fq", attrs={"kernel": [2, 2]})
        yield from _layer(f"conv{index}", f"pool{index}")


SHAPES = (network, deep_chain, wide_concat, many_consumers)


def write(shape: Callable[[int], Nodes], size: int, folder: Path) -> Path:
    """A graph of about `size` nodes."""
    path = folder / f"{shape.__name__}-{size}.json"
    path.write_text(json.dumps({"nodes": [_INPUT, *shape(size)]}), encoding="utf-8")
    return path
