"""Finds the layers of a file among the nodes that OpenVINO executes.

Transformations add suffixes to names, hand them on to other nodes and join them with commas.
So every node is renamed to a number before compiling, which can be found in any such mixture.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lpt.formats import expanded, load
from lpt.graph.types import INT8
from lpt.ops.layers import ANY_LAYER, FUSED_ATTENTION, SCORES, VALUES
from lpt.ops.state import READ_STATE
from lpt.targets.runtime import Execution, LayerRun

_NUMBER = re.compile(r"<(\d+)>")
_RECURRENT = {"RNNSeq", "RNNCell", "TensorIterator"}
_KERNELS = {"Convolution", "Deconvolution", "FullyConnected", "MatMul", *_RECURRENT}
_FUSED = {"Subgraph", FUSED_ATTENTION, "LLMMLP", "QKVProjection", "Interaction"}
_PLAIN_FLOATS = {"f64", "f32", "f16", "bf16", "i32"}


class ModelLayer(NamedTuple):
    name: str
    node: Any


class FileNode(NamedTuple):
    """Where a node of the model, as OpenVINO has read it, comes from."""

    name: str | None
    """In the user's file."""
    op: str


class ReplacedNames(list[str]):
    """The names that `number_nodes` replaced."""

    def restore(self, text: str) -> str:
        def name(match: re.Match[str]) -> str:
            return self[int(match[1])] if int(match[1]) < len(self) else match[0]

        return _NUMBER.sub(name, text)


def number_nodes(model: Any) -> ReplacedNames:
    names = ReplacedNames()
    for node in model.get_ordered_ops():
        names.append(node.get_friendly_name())
        node.set_friendly_name(f"<{len(names) - 1}>")
    return names


def file_nodes(model: Any, path: Path) -> list[FileNode]:
    """One for each node of a model that was just read, in the order of `number_nodes`."""
    nodes = model.get_ordered_ops()
    if path.suffix.lower() != ".onnx":
        return [FileNode(node.get_friendly_name(), node.get_type_name()) for node in nodes]
    # One ONNX node becomes several, and may have no name or a repeated one; tensors keep theirs.
    producers = {
        name: node.origin[0]
        for node in expanded(load(path))
        for output in node.outputs
        for name in output.names
    }

    def name_of(node: Any) -> str | None:
        tensors = (name for follower in _onwards(node) for name in _tensor_names(follower))
        return next((producers[tensor] for tensor in tensors if tensor in producers), None)

    return [FileNode(name_of(n) if n.inputs() else None, n.get_type_name()) for n in nodes]


def user_layers(model: Any, sources: list[FileNode]) -> list[ModelLayer]:
    pairs = zip(sources, model.get_ordered_ops(), strict=True)
    return [
        ModelLayer(name, node) for (name, op), node in pairs if op in ANY_LAYER and name is not None
    ]


def _tensor_names(node: Any) -> list[str]:
    return [name for output in node.outputs() for name in output.get_names()]


def _onwards(layer: Any) -> Iterator[Any]:
    """A layer and what follows it, the nearest first, up to the next layers."""
    queue, seen = deque([layer]), set()
    while queue:
        node = queue.popleft()
        yield node
        for output in node.outputs():
            for port in output.get_target_inputs():
                consumer = port.get_node()
                if consumer.get_name() not in seen and consumer.get_type_name() not in ANY_LAYER:
                    seen.add(consumer.get_name())
                    queue.append(consumer)


class RuntimeNode:
    def __init__(self, node: Any) -> None:
        facts = node.get_rt_info()
        self.kind = facts["layerType"].astype(str)
        self.kernel = facts["primitiveType"].astype(str)
        self.types = tuple(port.get_element_type().get_type_name() for port in node.inputs())
        if self.kind in _RECURRENT:
            self.types = self.types[0], self.types[-3]
        self.gives = tuple(port.get_element_type().get_type_name() for port in node.outputs())
        counted = facts["execTimeMcs"].astype(str)
        self.ms = int(counted) / 1000 if counted.isdecimal() else 0.0
        self.is_constant = self.kind == "Const"
        """Whether it depends on no input, and so runs only once."""
        self.consumers: list[RuntimeNode] = []
        self.own = _NUMBER.findall(node.get_friendly_name())
        self.absorbed = _NUMBER.findall(facts["originalLayersNames"].astype(str))

    def verdict(self) -> Execution:
        """By the types of the inputs: the stated precision is `i8` for compressed weights too."""
        if self.kind in _FUSED:
            return "float" if self.kind == FUSED_ATTENTION else "hidden"
        data, weights = self.types[:2]
        if data in INT8 and weights in INT8:
            return "int8"
        compressed = self.kind == "FullyConnected" and weights not in _PLAIN_FLOATS
        return "weights-only" if compressed else "float"


def matched(
    layers: list[ModelLayer], runtime_model: Any
) -> tuple[list[RuntimeNode], list[tuple[ModelLayer, RuntimeNode | None]]]:
    """All the nodes that are executed, and each layer with the one that executes it."""
    nodes = {node.get_name(): RuntimeNode(node) for node in runtime_model.get_ordered_ops()}
    for node in runtime_model.get_ordered_ops():
        consumer = nodes[node.get_name()]
        producers = [nodes[value.get_node().get_name()] for value in node.input_values()]
        for producer in producers:
            producer.consumers.append(consumer)
        if producers and all(each.is_constant for each in producers):
            consumer.is_constant = True
    # The second product of an attention keeps its name, so it claims its kernel first.
    layers = [
        ModelLayer(name + part, node)
        for name, node in layers
        for part in ((VALUES, SCORES) if node.get_type_name() == FUSED_ATTENTION else ("",))
    ]
    found = _match([layer.node for layer in layers], list(nodes.values()))
    return list(nodes.values()), [(layer, found.get(at)) for at, layer in enumerate(layers)]


def executions(layers: list[ModelLayer], runtime_model: Any) -> list[LayerRun]:
    runs = []
    for layer, node in matched(layers, runtime_model)[1]:
        name, op = layer.name, layer.node.get_type_name()
        if node:
            types = node.types if node.kind in _FUSED else node.types[:2]
            runs.append(LayerRun(name, op, node.verdict(), types, node.kernel))
        else:  # What computes a state's initial value runs inside the node that reads the state.
            is_inside = any(each.get_type_name() == READ_STATE for each in _onwards(layer.node))
            runs.append(LayerRun(name, op, "hidden" if is_inside else "absent"))
    return runs


def _match(layers: list[Any], nodes: list[RuntimeNode]) -> dict[int, RuntimeNode]:
    """The node that executes each layer, by the layer's index. Surer evidence goes first."""
    free = dict.fromkeys(node for node in nodes if node.kind in _KERNELS)
    kernels = _by_number(list(free))
    fused = _by_number([node for node in nodes if node.kind in _FUSED])
    found: dict[int, RuntimeNode] = {}

    def unmatched() -> list[int]:
        """One that a fused node mentions comes last, or it could take a later layer's kernel."""
        left = [index for index in range(len(layers)) if index not in found]
        return sorted(left, key=lambda index: _number(layers[index]) in fused)

    def claim(index: int, bearers: Iterable[Any], by_name: bool = False) -> None:
        candidates = (
            node
            for number in map(_number, bearers)
            for node in kernels.get(number, ())
            if number in node.own or not by_name
        )
        if node := next((node for node in candidates if node in free), None):
            found[index] = node
            del free[node]

    for index in unmatched():
        claim(index, [layers[index]])
    for index in unmatched():  # It may bear the name of a follower that was fused into it.
        claim(index, _onwards(layers[index]), by_name=True)
    for index in unmatched():  # Or only mention one, though it may mention what it reads, too.
        claim(index, _onwards(layers[index]))
    # A product that a decomposition made has no name, but leads to one.
    for node in reversed(free):
        for number in _next_numbers(node):
            kernels.setdefault(number, []).append(node)
    for index in unmatched():
        claim(index, _onwards(layers[index]))
    rest = unmatched()
    # A convolution that was turned into a MatMul has no name left; elimination may still tell.
    if len(rest) == len(free) and len({node.verdict() for node in free}) == 1:
        return found | dict(zip(rest, free, strict=True))
    return found | {i: fused[_number(layers[i])][0] for i in rest if _number(layers[i]) in fused}


def _next_numbers(node: RuntimeNode) -> Iterator[str]:
    """Those of the nearest nodes downstream that bear any."""
    queue = list(node.consumers)
    for each in queue:
        yield from each.own + each.absorbed
        if not (each.own or each.absorbed or each.kind in _KERNELS):
            queue += [consumer for consumer in each.consumers if consumer not in queue]


def _number(node: Any) -> str:
    return str(node.get_friendly_name()).strip("<>")


def _by_number(nodes: list[RuntimeNode]) -> dict[str, list[RuntimeNode]]:
    """The nodes that mention each number, those named after it first."""
    index: dict[str, list[RuntimeNode]] = {}
    for node in nodes:
        for number in node.own:
            index.setdefault(number, []).append(node)
    for node in nodes:
        for number in node.absorbed:
            index.setdefault(number, []).append(node)
    return index
