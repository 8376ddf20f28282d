"""Inputs on which to run a whole model when the user gives none."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Graph, Value
from lpt.graph.types import INT8, TYPES, cast, limits
from lpt.ops import check_size, having
from lpt.rules.algebra.quantizer import input_interval

DYNAMIC_LENGTH = 64
"""Stands in for a dynamic dimension other than the batch, which is 1."""
_KEEP_VALUES = {*having("reshapes"), "Convert", "Transpose"}


def sample_inputs(graph: Graph, shapes: Mapping[str, tuple[int, ...]] = {}) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    return {n.name: noise(graph, n.output, shapes.get(n.name), rng) for n in graph.parameters}


def noise(
    graph: Graph, value: Value, shape: tuple[int, ...] | None, rng: np.random.Generator
) -> Array:
    """Even noise over the range of the value's quantizer, or over 0 to 1 if it has none.

    Wide integers are mostly token numbers, masks and sizes, for all of which 1 is valid.
    """
    if value.shape is None or value.type not in TYPES:
        name = graph.source(value).name
        raise ModelError(f"the input {name} has no known rank or type, so it needs values")
    shape = shape or tuple(
        length if length != DYNAMIC else DYNAMIC_LENGTH if axis else 1
        for axis, length in enumerate(value.shape)
    )
    check_size(shape)
    low = high = 0.0 if _picks_activations(graph, value) else 1.0
    if value.type in INT8:
        low, high = limits(value.type)
    elif TYPES[value.type].dtype.kind == "f":
        low, high = _quantized_range(graph, value)
    return cast(np.asarray(rng.uniform(low, high, shape)), value.type)


def _picks_activations(graph: Graph, value: Value) -> bool:
    """Whether it indexes a tensor that may have one row only, as a beam index does a KV cache."""
    gathers = (node for node in graph.consumers(value) if node.op == "Gather")
    return any(node.inputs[1] is value and not node.inputs[0].constant for node in gathers)


def _quantized_range(graph: Graph, value: Value) -> tuple[float, float]:
    values = deque([value])
    while values:
        for consumer in graph.consumers(values.popleft()):
            if consumer.opaque:
                continue
            if consumer.op in _KEEP_VALUES:
                values.append(consumer.output)
            elif bounds := input_interval(consumer):
                return min(bound.min() for bound in bounds), max(bound.max() for bound in bounds)
    return 0, 1
