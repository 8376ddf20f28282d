"""Evaluating a graph, or a part of one, with numpy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lpt.errors import MissingDataError, ModelError
from lpt.graph import DYNAMIC, Array, Constant, Graph, Node, Tensor, Value
from lpt.graph.types import TYPES, cast, format_shape, static
from lpt.ops.inference import check_size
from lpt.ops.nodes import run

Run: TypeAlias = Callable[[Node, Sequence[Array]], list[Array]]


def evaluate(graph: Graph, inputs: Mapping[str, Any]) -> dict[str, Array]:
    """The graph's outputs by name. An input goes by its Parameter's name or its tensor's."""
    outputs = graph.outputs
    arrays = evaluate_nodes(graph, bind_inputs(graph, inputs), list(outputs.values()))
    # Copies, since a result may be a view of an input or of the model's weights.
    return {name: np.array(array) for name, array in zip(outputs, arrays, strict=True)}


def bind_inputs(graph: Graph, inputs: Mapping[str, Any]) -> dict[Value, Array]:
    """An array for each of the graph's inputs, checked and in the input's own type."""
    parameters = graph.parameters
    named = {name: node for node in parameters for name in node.output.names}
    named |= {node.name: node for node in parameters}
    given = {}
    for name, data in inputs.items():
        if name not in named:
            known = ", ".join(node.name for node in parameters) or "none"
            raise ModelError(f"the model has no input {name}; its inputs are: {known}")
        value = named[name].output
        if value in given:
            raise ModelError(f"the input {named[name].name} is given twice, once as {name}")
        given[value] = _checked(name, value, data)
    if missing := [node.name for node in parameters if node.output not in given]:
        raise ModelError(f"no values are given for the input {', '.join(missing)}")
    return given


def _checked(name: str, value: Value, data: Any) -> Array:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ModelError(f"the input {name} is no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ModelError(f"the input {name} needs numbers, not {array.dtype}")
    if value.shape is not None and (
        len(value.shape) != array.ndim
        or any(n not in (m, DYNAMIC) for n, m in zip(value.shape, array.shape, strict=True))
    ):
        raise ModelError(
            f"the input {name} needs the shape {format_shape(value.shape)}, "
            f"not {format_shape(array.shape)}"
        )
    if value.type not in TYPES:
        return array
    if limits := TYPES[value.type].limits:
        wrong = (array < limits[0]) | (array > limits[1])
        if array.dtype.kind == "f":
            wrong |= array != np.rint(array)
        if wrong.any():
            raise ModelError(
                f"the input {name} is {value.type}, which cannot hold {array[wrong][0]}"
            )
    return cast(array, value.type)


class Case(NamedTuple):
    """One of several runs of the same nodes."""

    given: Mapping[Value, Array]
    instead: Mapping[Node, Callable[..., Sequence[Array]]] = {}
    """Functions from a node's input arrays to its output arrays, to call in its place."""


def evaluate_nodes(
    nodes: Iterable[Node],
    given: Mapping[Value, Array],
    wanted: Sequence[Tensor],
    run: Run = run,
) -> list[Array]:
    """The arrays of `wanted`, from nodes that come in order, producers first.

    Only the nodes that lie between `given` and `wanted` run. A value that is neither given nor
    computed by one of `nodes` must fold to a constant. Never write into a result.
    """
    return evaluate_cases(nodes, [Case(given)], wanted, run=run)[0]


def evaluate_cases(
    nodes: Iterable[Node],
    cases: Sequence[Case],
    wanted: Sequence[Tensor],
    watch: Callable[[Node, Sequence[Array], float], None] | None = None,
    run: Run = run,
) -> list[list[Array]]:
    """`evaluate_nodes` for several cases, which all give the same values.

    All go through a node before the next, and those that bring it the very same arrays share its
    result: weights are dequantized once, and two cases are one until they differ. `watch` is told
    of each node, its results in the first case, and the share of the nodes that is done.
    """
    needed = _needed(list(nodes), cases[0].given, wanted)
    reads = Counter([*wanted, *(tensor for node in needed for tensor in node.inputs)])
    arrays: dict[Tensor, list[Array]] = {
        value: [case.given[value] for case in cases] for value in cases[0].given
    }

    def take(tensor: Tensor) -> list[Array]:
        reads[tensor] -= 1
        if tensor in arrays:
            return arrays[tensor] if reads[tensor] else arrays.pop(tensor)
        if tensor.constant is None:
            raise ModelError(f"no values are given for {tensor}, and nothing computes it")
        return [tensor.constant.array] * len(cases)

    for done, node in enumerate(needed, 1):
        results = _run_cases(node, cases, [take(tensor) for tensor in node.inputs], run)
        for value, column in zip(node.outputs, zip(*results, strict=True), strict=False):
            if reads[value]:
                arrays.setdefault(value, list(column))
        if watch:
            watch(node, results[0], done / len(needed))
    columns = [take(tensor) for tensor in wanted]
    return [[column[index] for column in columns] for index in range(len(cases))]


def _run_cases(
    node: Node, cases: Sequence[Case], columns: list[list[Array]], run: Run
) -> list[Sequence[Array]]:
    shared: dict[tuple[object, ...], Sequence[Array]] = {}
    results = []
    for index, case in enumerate(cases):
        inputs, function = [column[index] for column in columns], case.instead.get(node)
        key = function, *map(id, inputs)
        if key not in shared:
            shared[key] = function(*inputs) if function else run(node, inputs)
        results.append(shared[key])
    return results


def _needed(
    nodes: list[Node], given: Mapping[Value, Array], wanted: Sequence[Tensor]
) -> list[Node]:
    """The nodes to run. What is bound to fail is refused here, before any work is done.

    One that gives a constant waits for its first consumer, or all weights would be held at once.
    """
    first_read = dict.fromkeys(wanted, len(nodes))
    turns: dict[Node, tuple[int, int]] = {}
    for index, node in reversed(list(enumerate(nodes))):
        if reads := [first_read[v] for v in node.outputs if v in first_read and v not in given]:
            turn = min(reads) if node.output.constant else index
            turns[node] = turn, index
            for tensor in node.inputs:
                first_read[tensor] = min(turn, first_read.get(tensor, turn))
    needed = sorted(turns, key=turns.__getitem__)
    as_declared = all(static(value.shape) in (None, np.shape(given[value])) for value in given)
    for node in needed:
        if node.opaque:
            raise ModelError(f"{node.name}: cannot evaluate the unknown operation {node.op}")
        if any(isinstance(tensor, Constant) and not tensor.known for tensor in node.inputs):
            raise MissingDataError(f"{node.name} ({node.op}): the model's weights are missing")
        try:
            for value in node.outputs if as_declared else ():
                check_size(static(value.shape) or ())
        except ModelError as error:
            raise ModelError(f"{node.name} ({node.op}): {error}") from None
    return needed
