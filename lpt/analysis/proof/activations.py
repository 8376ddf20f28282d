"""The activations that real inputs give anywhere in the graph at any step."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

from lpt.analysis.proof.region import too_large
from lpt.errors import ModelError
from lpt.graph import Array, Graph, Node, Tensor, Value
from lpt.graph.types import size
from lpt.ops import bind_inputs, evaluate_nodes, run

KEPT_BYTES = 256 << 20


class Activations:
    """The arrays that real inputs give.

    A value keeps its numbers from step to step, so each is computed when it is first asked
    for, from those computed before. Past `KEPT_BYTES`, the longest unused are forgotten.
    """

    def __init__(self, graph: Graph, inputs: Mapping[str, Any]) -> None:
        self._given: dict[Tensor, Array] = dict(bind_inputs(graph, inputs).items())
        self._kept: OrderedDict[Tensor, Array] = OrderedDict()
        self._bytes = 0
        self._blocked: dict[Tensor, str] = {}

    def of(self, graph: Graph, value: Value) -> Array:
        """Raises `ModelError` if something above `value` cannot be evaluated."""
        nodes = self._missing(graph, value)
        read = [value, *(each for node in nodes for each in node.inputs if isinstance(each, Value))]
        held = {each: found for each in read if (found := self._recall(each)) is not None}
        try:
            return evaluate_nodes(nodes, held, [value], self._run)[0]
        except ModelError as error:
            self._blocked[value] = str(error)
            raise

    def _missing(self, graph: Graph, value: Value) -> list[Node]:
        nodes: set[Node] = set()
        stack: list[Tensor] = [value]
        while stack:
            tensor = stack.pop()
            if tensor in self._blocked:
                self._blocked[value] = self._blocked[tensor]
                raise ModelError(self._blocked[value])
            is_known = tensor.constant or tensor in self._given or tensor in self._kept
            if not is_known and (node := graph.source(tensor)) not in nodes:
                nodes.add(node)
                stack += node.inputs
        return sorted(nodes, key=graph.position)

    def _run(self, node: Node, arrays: Sequence[Array]) -> list[Array]:
        if reason := too_large(sum(size(t.shape) or 0 for t in (*node.inputs, *node.outputs))):
            raise ModelError(f"{node.name}: {reason}")
        results = run(node, arrays)
        for output, array in zip(node.outputs, results, strict=False):
            self._keep(output, array)
        return results

    def _recall(self, tensor: Tensor) -> Array | None:
        if tensor in self._kept:
            self._kept.move_to_end(tensor)
            return self._kept[tensor]
        return self._given.get(tensor)

    def _keep(self, value: Value, array: Array) -> None:
        if value not in self._kept:
            self._kept[value] = array
            self._bytes += array.nbytes
        while self._bytes > KEPT_BYTES:
            self._bytes -= self._kept.popitem(last=False)[1].nbytes
