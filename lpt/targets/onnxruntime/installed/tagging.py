"""A model whose nodes carry tags, by which the runtime's kernels are traced back to the file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from lpt.formats import load
from lpt.formats.onnx.large_tensors import without_pointers
from lpt.formats.onnx.reader import Source
from lpt.formats.onnx.schema import proto
from lpt.graph import Constant, Node, Tensor
from lpt.targets.onnxruntime.kernels import verdict_of

_TAG = re.compile(r"<(\d+)>")
"""The runtime adds to the name of a node that it rewrites, but keeps it whole."""
_SMALL = 8


class Tagged:
    def __init__(self, path: Path) -> None:
        self.graph = load(path)
        self._source: Source = self.graph.info["onnx"]
        self._nodes: list[Node] = [node for _, node in self._source.nodes.values()]
        self.layers = [node for node in self._nodes if verdict_of(node.op)]

    def serialized(self) -> bytes:
        """With its functions inlined, so that each node has a tag of its own."""
        source, model = self._source, proto.ModelProto()
        tags = {id(each.message): at for at, (each, _) in enumerate(source.nodes.values())}
        model.CopyFrom(source.model)
        del model.graph.node[:]
        for message in filter(None, (each.message for each in source.operations)):
            model.graph.node.append(message)
            if id(message) in tags:
                model.graph.node[-1].name = f"<{tags[id(message)]}>"
        return b"".join(source.files.read(without_pointers(model.SerializeToString())))

    def node(self, name: str, outputs: Iterable[str] = ()) -> Node | None:
        """The file's node that a kernel is named after, or whose result it gives."""
        if tag := _TAG.search(name):
            return self._nodes[int(tag[1])]
        # The blocked float layout names its kernels after tensors.
        names = (name.removesuffix("_nchwc"), *outputs)
        tensors = filter(None, map(self._source.tensors.get, names))
        return next(filter(None, map(self.graph.producer, tensors)), None)

    def layer(self, name: str, outputs: Iterable[str] = ()) -> Node | None:
        """The layer that a kernel computes. A fusion may be named after a node behind it."""
        waiting = list(filter(None, [self.node(name, outputs)]))
        for node in waiting:
            if verdict_of(node.op):
                return node
            waiting += (n for n in map(self.graph.producer, node.inputs) if n and n not in waiting)
        return None

    def twins(self) -> list[list[Node]]:
        """The groups of layers that compute the same, of which the runtime keeps one."""
        numbers: dict[Tensor, object] = {}
        groups: dict[object, list[Node]] = {}
        for node in self._nodes:
            inputs = (numbers.get(each) or _identity(each) for each in node.inputs)
            group = groups.setdefault((node.op, repr(node.attrs), *inputs), [])
            group.append(node)
            numbers.update(zip(node.outputs, group[0].outputs, strict=False))
            if node.op == "onnx.Identity":
                numbers[node.output] = numbers.get(node.inputs[0]) or _identity(node.inputs[0])
        return [group for group in groups.values() if verdict_of(group[0].op)]


def _identity(tensor: Tensor) -> object:
    is_small = isinstance(tensor, Constant) and tensor.known and tensor.size <= _SMALL
    return (
        (tensor.shape, tensor.constant.array.tobytes()) if is_small and tensor.constant else tensor
    )
