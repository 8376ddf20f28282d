"""Following one output element back to the few values that it is made of."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from lpt.analysis.proof.region import Region, Side
from lpt.analysis.proof.sizes import ELEMENTWISE, LINEAR_QUANTIZERS
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Node, Tensor, Value
from lpt.graph.text import format_number
from lpt.ops import OPS, run, spread
from lpt.targets.kernels import LAYERS

ALL_UP_TO = 9
"""A 3×3 window is listed whole."""
FIRST_OF_MANY = 4
_SYMBOLS = {
    "Subtract": "wz",
    "Multiply": "ws",
    "Divide": "ws",
    "Add": "bb",
    "ScaleShiftIE": "wsb",
    "QuantizeLinear": "wsz",
    "DequantizeLinear": "wsz",
    **dict.fromkeys(LAYERS, "ww"),
    "FakeQuantize": ("w", "low", "high"),
    "PRelu": ("w", "slope"),
}
"""What a constant is called, by the operation and the input that read it."""
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Numbers(NamedTuple):
    values: tuple[float, ...]
    more: bool = False
    """Whether they are only the first of many."""

    def __str__(self) -> str:
        return ", ".join([*map(format_number, self.values), *["…"] * self.more])


def trace(
    side: Side, arrays: Mapping[Tensor, Array], output: Tensor, element: int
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
        shown = list(elements)[: FIRST_OF_MANY if more else None]
        found[tensor] = Numbers(tuple(arrays[tensor].flat[each].item() for each in shown), more)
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
    """
    fixed = OPS[node.op].index_inputs(len(inputs), node.attrs)
    ports = [port for port in range(len(inputs)) if port not in fixed]
    ports = ports[:1] if node.op == "Interpolate" else ports
    starts = [0, *accumulate(inputs[port].size for port in ports)]
    probe = np.ones(starts[-1], np.float32)
    arrays = list(inputs)
    for port, start in zip(ports, starts, strict=False):
        arrays[port] = probe[start : start + inputs[port].size].reshape(inputs[port].shape)
    in_float = node.replace(outputs=tuple(Value("f32", None) for _ in node.outputs))

    def poisons(start: int, stop: int) -> bool:
        probe[start:stop] = np.nan
        try:
            return bool(np.isnan(run(in_float, arrays)[output].flat[element]))
        except (ModelError, TypeError):
            return False
        finally:
            probe[start:stop] = 1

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
    """The inputs and constants of the side before, under their letters in the textbook."""
    letters: dict[Tensor, str] = {
        each.value: "q" if each.value.type[0] in "iu" else "x" for each in region.inputs
    }
    converted: dict[Tensor, Tensor] = {}
    for node in region.before.nodes:
        if node.op in ("Convert", "Reshape", "Unsqueeze"):
            converted[node.output] = converted.get(node.inputs[0], node.inputs[0])
        for port, (read, letter) in enumerate(
            zip(node.inputs, _SYMBOLS.get(node.op, ()), strict=False)
        ):
            tensor = converted.get(read, read)
            if isinstance(tensor, Constant):
                is_factor = node.op == "Multiply" and not port and tensor.type[0] == "f"
                letters.setdefault(tensor, "s" if is_factor else letter)
    letters = {tensor: letter for tensor, letter in letters.items() if tensor in traced}
    total, seen = Counter(letters.values()), Counter[str]()
    found = {}
    for tensor, letter in letters.items():
        seen[letter] += 1
        subscript = str(seen[letter]).translate(_SUBSCRIPTS) if total[letter] > 1 else ""
        numbers = traced[tensor]
        if letter not in "qxw" and len(set(numbers.values)) == 1 and not numbers.more:
            numbers = Numbers(numbers.values[:1])
        found[letter + subscript] = numbers
    return found


def format_symbols(inputs: Mapping[str, Numbers]) -> str:
    """Such as "q = 1, 2, 3, 4 and s = −1"."""
    *first, last = [f"{symbol} = {numbers}" for symbol, numbers in inputs.items()] or [""]
    return f"{'; '.join(first)} and {last}" if first else last
