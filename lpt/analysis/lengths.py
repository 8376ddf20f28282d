"""The lengths at which a model with dynamic axes is weighed, and its shapes at those lengths."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from lpt.errors import ModelError
from lpt.formats.importing import expanded_nodes
from lpt.graph import DYNAMIC, Graph, Node, Shape, Tensor, Value
from lpt.graph.graph import History
from lpt.graph.types import FLOATS, INT8
from lpt.ops import make_node
from lpt.ops.layers import ANY_LAYER, LAYERS
from lpt.ops.state import READ_STATE

InputShapes: TypeAlias = Mapping[str, tuple[int, ...]]

SEQUENCE_LENGTHS = 512, 256, 128, 64, 32
IMAGE_LENGTHS = 224, 256, 384, 64, 32
"""What a dynamic axis other than the batch is taken for: the first that the model can take."""


class Lengths(NamedTuple):
    inputs: InputShapes
    """The shape taken for each input that has a dynamic axis."""
    is_assumed: bool
    """Whether lptviz chose a length other than the batch."""
    values: Mapping[Tensor, Tensor]
    """The graph's dynamic tensors as they then are."""

    def shape_of(self, tensor: Tensor) -> Shape:
        return self.values.get(tensor, tensor).shape


_FOUND: WeakKeyDictionary[History, Lengths] = WeakKeyDictionary()


def at_shapes(graph: Graph, shapes: InputShapes) -> Graph:
    """The same graph, to be weighed with these shapes of its inputs. Its rewrites stay those of
    the dynamic model, and graphs that are edited from it keep the choice.
    """
    return Graph(graph, {**graph.info, "shapes": shapes}) if shapes else graph


def lengths_of(graph: Graph) -> Lengths:
    """Those chosen with `at_shapes`, and for the other inputs typical ones, if any fit."""
    if graph.history not in _FOUND:
        _FOUND[graph.history] = _find(graph.history.at(0))
    return _FOUND[graph.history]


def _find(graph: Graph) -> Lengths:
    dynamic = [node for node in graph.parameters if not _is_static(node.output.shape)]
    given = graph.info.get("shapes", {})
    chosen = {node.name: given[node.name] for node in dynamic if node.name in given}
    left = [node for node in dynamic if node.name not in chosen and node.output.shape]
    if not (chosen or left):
        return Lengths({}, False, {})
    is_assumed = any(DYNAMIC in (node.output.shape or ())[1:] for node in left)
    for guess in _guesses(graph, left) if is_assumed else [_filled(left, 1)]:
        try:
            return Lengths(chosen | guess, is_assumed, _inferred(graph, chosen | guess))
        except ModelError as error:
            refusal = error
    if chosen:
        raise ModelError(f"the model cannot take these shapes of its inputs: {refusal}")
    return Lengths({}, False, {})


def _guesses(graph: Graph, inputs: list[Node]) -> Iterator[dict[str, tuple[int, ...]]]:
    tokens = [node for node in inputs if node.output.type not in FLOATS | INT8]
    others = [node for node in inputs if node not in tokens]
    first = next(
        (node for node in expanded_nodes(graph) if node.op in LAYERS and not node.opaque), None
    )
    for sequence, image in zip(SEQUENCE_LENGTHS, IMAGE_LENGTHS, strict=True):
        guess = _filled(tokens, sequence)
        for node in others:
            is_image = len(node.output.shape or ()) > 3 and not tokens
            guess |= _filled([node], image if is_image else sequence)
        yield guess
        if tokens and others:  # The others may be a decoder's cache, which starts empty.
            yield guess | _filled(others, 0)
        elif first and len(others) == 1 and (fitting := _with_channels(others[0], first, guess)):
            yield fitting


def _filled(inputs: list[Node], length: int) -> dict[str, tuple[int, ...]]:
    return {
        node.name: tuple(
            n if n != DYNAMIC else length if axis else 1
            for axis, n in enumerate(node.output.shape or ())
        )
        for node in inputs
    }


def _with_channels(
    data: Node, layer: Node, guess: InputShapes
) -> dict[str, tuple[int, ...]] | None:
    """The guess with the channels that the first layer's weights ask for, if those are open."""
    shape, weights = list(guess[data.name]), layer.inputs[1].shape or ()
    if len(shape) < 2 or len(weights) < 2:
        return None
    if layer.op == "MatMul":
        axis, count = -1, weights[-1 if layer.attrs.get("transpose_b") else -2]
    else:
        axis, count = 1, weights[1]
    if count == DYNAMIC or (data.output.shape or ())[axis] != DYNAMIC:
        return None
    shape[axis] = count
    return {**guess, data.name: tuple(shape)}


def _inferred(graph: Graph, shapes: InputShapes) -> dict[Tensor, Tensor]:
    values: dict[Tensor, Tensor] = {}
    for node in expanded_nodes(graph):
        if node.op == "Parameter":
            if node.name in shapes:
                values[node.output] = Value(node.output.type, shapes[node.name])
            continue
        inputs = [values.get(each, each) for each in node.inputs]
        if node.op == "Result" or tuple(inputs) == node.inputs:
            continue
        if node.op == READ_STATE:  # The first step's.
            values[node.output] = Value(node.output.type, inputs[0].shape)
            continue
        if node.opaque:
            values |= {old: _like(old, node.inputs[0], inputs[0]) for old in node.outputs}
            continue
        made = make_node(node.name, node.op, inputs, node.attrs, type=node.output.type)
        for old, new in zip(node.outputs, made.outputs, strict=False):
            if new.shape is not None and (new.shape != old.shape or new.constant or new.partial):
                values[old] = new
    return values


def _like(output: Value, old: Tensor, new: Tensor) -> Value:
    """An unknown operation is taken to hand on the dynamic axes of its first input."""
    pairs = zip(old.shape or (), new.shape or (), strict=False)
    lengths = (now for was, now in pairs if was == DYNAMIC)
    shape = output.shape and tuple(next(lengths, n) if n == DYNAMIC else n for n in output.shape)
    return Value(output.type, shape)


def has_dynamic_inputs(graph: Graph) -> bool:
    return not all(_is_static(node.output.shape) for node in graph.parameters)


def has_open_lengths(graph: Graph) -> bool:
    """Whether a layer's size still hangs on a length that is not known, and so counts as 1."""
    lengths = lengths_of(graph)
    layers = (node for node in expanded_nodes(graph) if node.op in ANY_LAYER)
    return not all(_is_static(lengths.shape_of(node.output)) for node in layers)


def _is_static(shape: Shape) -> bool:
    return shape is not None and DYNAMIC not in shape
