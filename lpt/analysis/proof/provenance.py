"""Following one output element back to the few values that it is made of."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from lpt.analysis.proof.region import Region, Subgraph
from lpt.analysis.proof.sizes import ELEMENTWISE, LINEAR_QUANTIZERS
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Node, Tensor, Value
from lpt.graph.text import format_number, subscript
from lpt.graph.types import INTEGERS
from lpt.ops import OPS, run, spread
from lpt.ops.layers import LAYERS

ALL_UP_TO = 9
"""A 3×3 window is listed whole."""
FIRST_OF_MANY = 4
_MAX_OPERANDS = 4
_SYMBOLS = {
    "Subtract": "bz",
    "Multiply": "ss",
    "Divide": "bs",
    "Add": "bb",
    "ScaleShiftIE": "wsb",
    "QuantizeLinear": "wsz",
    "DequantizeLinear": "wsz",
    **dict.fromkeys(LAYERS, "ww"),
    "FakeQuantize": ("w", "low", "high"),
    "PRelu": ("w", "slope"),
}
"""What a constant is called, by the operation and the input that read it."""


class Numbers(NamedTuple):
    values: tuple[float, ...]
    more: bool = False
    """Whether they are only the first of many."""
    places: tuple[int, ...] = ()
    """Their flat indices in their tensor."""

    def __str__(self) -> str:
        words = list(map(format_number, self.values))
        return ", ".join([*words, "…"] if self.more else words)


def trace(
    side: Subgraph, arrays: Mapping[Tensor, Array], output: Tensor, element: int
) -> dict[Tensor, Numbers]:
    """The elements of each tensor that go into one of `output`, given by its flat index."""
    used: dict[Tensor, dict[int, None]] = {output: {element: None}}
    cut_short: set[Tensor] = set()
    for node in reversed(side.nodes):
        inputs = [arrays[tensor] for tensor in node.inputs]
        for index, value in enumerate(node.outputs):
            for wanted in list(used.get(value, ()))[: ALL_UP_TO + 1]:
                for port, source in _sources(node, inputs, arrays[value].shape, index, wanted):
                    tensor = node.inputs[port]
                    used.setdefault(tensor, {})[source] = None
                    if value in cut_short and inputs[port].size > 1:
                        cut_short.add(tensor)
        cut_short.update(tensor for tensor in node.inputs if len(used.get(tensor, ())) > ALL_UP_TO)
    found = {}
    for tensor, elements in used.items():
        more = tensor in cut_short and len(elements) > 1
        places = tuple(elements)[: FIRST_OF_MANY if more else None]
        found[tensor] = Numbers(tuple(arrays[tensor].flat[n].item() for n in places), more, places)
    return found


def _sources(
    node: Node, inputs: list[Array], shape: tuple[int, ...], output: int, element: int
) -> Iterator[tuple[int, int]]:
    """The ports and flat indices of what one element is computed from."""
    if node.op not in ELEMENTWISE and node.op not in LINEAR_QUANTIZERS:
        yield from _probed(node, inputs, output, element)
        return
    place = np.unravel_index(element, shape)
    for port, array in enumerate(inputs):
        if port and node.op in LINEAR_QUANTIZERS:
            indices = spread(np.arange(array.size).reshape(array.shape), shape, node.attrs)
            yield port, int(np.broadcast_to(indices, shape)[place])
        else:
            own = place[len(place) - array.ndim :]
            yield port, int(np.ravel_multi_index(own, array.shape, "clip")) if own else 0


def _probed(
    node: Node, inputs: list[Array], output: int, element: int
) -> Iterator[tuple[int, int]]:
    """An element depends on whatever turns it into NaN. This holds for any operation, so search
    for that, in all the inputs laid end to end.

    A layer is made to count its terms instead, which leaves out those that are zero.
    """
    fixed = OPS[node.op].index_inputs(len(inputs), node.attrs)
    ports = [port for port in range(len(inputs)) if port not in fixed]
    ports = ports[:1] if node.op == "Interpolate" else ports
    starts = [0, *accumulate(inputs[port].size for port in ports)]
    probe = np.ones(starts[-1], np.float32)
    arrays = list(inputs)
    for port, start in zip(ports, starts, strict=False):
        arrays[port] = probe[start : start + inputs[port].size].reshape(inputs[port].shape)
        if node.op in LAYERS:
            arrays[port][...] = inputs[port] != 0
    in_float = node.replace(outputs=tuple(Value("f32", None) for _ in node.outputs))

    def result(start: int, stop: int) -> object:
        intact = probe[start:stop].copy()
        probe[start:stop] = 0 if node.op in LAYERS else np.nan
        try:
            return run(in_float, arrays)[output].flat[element]
        except (ModelError, TypeError):
            return None
        finally:
            probe[start:stop] = intact

    def poisons(start: int, stop: int) -> bool:
        return result(start, stop) != healthy

    healthy = result(0, 0)
    if poisons(0, 0):
        return
    start, counts = 0, Counter[int]()
    while len(counts) <= ALL_UP_TO and poisons(start, probe.size):
        width = 1
        while not poisons(start, start + width):
            width *= 8
        ends = range(start + width // 8 + 1, start + width)
        start = ends.start + bisect_left(ends, True, key=lambda stop: poisons(start, stop))
        index = bisect_left(starts, start) - 1
        yield ports[index], start - 1 - starts[index]
        counts[index] += 1
        if counts[index] > ALL_UP_TO:
            start = starts[index + 1]


def symbols(region: Region, traced: Mapping[Tensor, Numbers]) -> dict[str, Numbers]:
    """The inputs and constants of the side before, under their letters in the textbook.

    Where there are several operands, each one's number is the subscript of its letters.
    """
    operands = [
        shown
        for letters in _lettered(region)
        if (shown := [(letter, traced[t]) for t, letter in letters.items() if t in traced])
    ]
    found: dict[str, Numbers] = {}
    for number, letters in enumerate(operands[:_MAX_OPERANDS], 1):
        for letter, numbers in letters:
            if letter not in ("q", "x", "w") and len(set(numbers.values)) == 1 and not numbers.more:
                numbers = Numbers(numbers.values[:1])
            if letter == "z" and not any(numbers.values):
                continue
            if len(operands) > 1 and letter not in ("w", "b"):
                letter += subscript(number)
            while letter in found:
                letter += "′"
            found[letter] = numbers
    return found


def _lettered(region: Region) -> list[dict[Tensor, str]]:
    """For each input and each layer's weights, it and the constants that it meets on its way."""
    operands: list[dict[Tensor, str]] = [
        {each.value: "q" if each.value.type in INTEGERS else "x"} for each in region.inputs
    ]
    operand_of = {tensor: letters for letters in operands for tensor in letters}
    stored: dict[Tensor, Tensor] = {}
    for node in region.before.nodes:
        inputs = [stored.get(tensor, tensor) for tensor in node.inputs]
        if not inputs or not node.outputs:
            continue
        if node.op in ("Convert", "Reshape", "Unsqueeze") and isinstance(inputs[0], Constant):
            stored[node.output] = inputs[0]
            continue
        letters = next((operand_of[tensor] for tensor in inputs if tensor in operand_of), None)
        if letters is None and node.op == "FakeQuantize" and region.inputs:
            # Weights are plainer as the layer gets them than with four bounds.
            inputs = [node.output]
        if letters is None:
            operands.append(letters := {inputs[0]: "w"})
        for tensor, letter in zip(inputs, _SYMBOLS.get(node.op, ()), strict=False):
            if isinstance(tensor, Constant):
                letters.setdefault(tensor, letter)
        operand_of.update(dict.fromkeys(node.outputs, letters))
    return operands


def format_symbols(inputs: Mapping[str, Numbers]) -> str:
    """Such as "q = 1, 2, 3, 4 and s = −1"."""
    *first, last = [f"{symbol} = {numbers}" for symbol, numbers in inputs.items()] or [""]
    return f"{'; '.join(first)} and {last}" if first else last
