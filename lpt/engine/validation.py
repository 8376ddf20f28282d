"""Whether a patch would leave a sound graph."""

from __future__ import annotations

from collections.abc import Iterator

from lpt.errors import ModelError
from lpt.graph import Constant, Graph, Node, Patch, Tensor, Value
from lpt.graph.types import compatible, format_shape
from lpt.ops import OPS, remade


def find_error(graph: Graph, patch: object) -> str | None:
    """The first thing wrong with the structure of `patch`. It does not look at the numbers."""
    if not isinstance(patch, Patch):
        return f"it returned {type(patch).__name__}, not a Patch"
    if not all(isinstance(node, Node) for node in (*patch.removed, *patch.added)):
        return "its patch holds something that is no node"
    if not patch.removed:
        return "its patch replaces nothing"
    if stranger := next((node for node in patch.removed if node not in graph), None):
        return f"it removes {stranger.name}, which is not in the graph"
    return next(_errors(graph, patch), None)


def _errors(graph: Graph, patch: Patch) -> Iterator[str]:
    removed = set(patch.removed)
    names: set[str] = set()
    made: dict[Tensor, Node] = {}
    for node in patch.added:
        if not all(isinstance(tensor, Value | Constant) for tensor in node.inputs):
            yield f"an input of {node.name} is neither a Value nor a Constant"
        holder = graph.get(node.name)
        if node.name in names or (holder and holder not in removed):
            yield f"two nodes would be named {node.name}"
        names.add(node.name)
        for value in node.outputs:
            producer = graph.producer(value)
            if value in made or (producer and producer not in removed):
                yield f"{node.name} computes a value that another node computes"
            made[value] = node
        yield from _misfits(node)
    positions = graph.history.place(patch)
    for node in patch.added:
        for port, tensor in enumerate(node.inputs):
            if isinstance(tensor, Value):
                source = made.get(tensor) or graph.producer(tensor)
                if source is None or (source in removed and tensor not in made):
                    yield f"nothing computes input {port} of {node.name}"
                elif (positions.get(source) or graph.position(source)) >= positions[node]:
                    yield f"{node.name} reads {source.name}, which comes after it"
    for node in patch.removed:
        if node.op in ("Parameter", "Result") and node.name not in names:
            yield f"it removes {node.name}, an input or output of the model"
        for value in node.outputs:
            consumer = next((each for each in graph.consumers(value) if each not in removed), None)
            if consumer and value not in made:
                yield f"{consumer.name} would be left reading {node.name}, which is gone"


def _misfits(node: Node) -> Iterator[str]:
    if node.opaque or node.op in ("Parameter", "Result"):
        return
    if node.op not in OPS and not node.composite:
        yield f"{node.name} has the unknown operation {node.op}"
    try:
        fresh = remade(node, node.inputs, node.attrs)
    except ModelError as error:
        yield str(error)
        return
    for inferred, stated in zip(fresh.outputs, node.outputs, strict=False):
        if not compatible(inferred.shape, stated.shape):
            shapes = format_shape(inferred.shape), format_shape(stated.shape)
            yield f"{node.name} would give the shape {shapes[0]} in place of {shapes[1]}"
