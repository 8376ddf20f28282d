"""Moving a factor into the weights of a layer."""

from __future__ import annotations

import numpy as np

from lpt.graph import Array, Constant, Node, Patch, Tensor, Value
from lpt.graph.types import FLOATS, static
from lpt.ops import fold
from lpt.ops.layers import LAYERS, OUTPUT_AXES
from lpt.rules.algebra.constants import combined, spanned_axes
from lpt.rules.algebra.coordinates import reshaped
from lpt.rules.algebra.dequantization import data_and_plain_constant, spells_dequantization
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.draft import Draft
from lpt.rules.main.convolution import Layout
from lpt.rules.rule import Match, pattern


def _per_output(layer: Node, factor: Array) -> Array | None:
    """A factor on a layer's output as one on its weights, if it has one value for each channel."""
    rank, weights = len(layer.output.shape or ()), layer.inputs[1].shape
    if factor.size == 1 and weights is not None:
        return factor.reshape(())
    if not static(weights) or not weights:
        return None
    if layer.op == "MatMul":
        is_matrix = min(len(each.shape or ()) for each in layer.inputs) > 1
        if not is_matrix or spanned_axes(factor.shape, rank) != [rank - 1]:
            return None
        return factor.reshape((-1, 1) if layer.attrs["transpose_b"] else (1, -1))
    if spanned_axes(factor.shape, rank) != [1]:
        return None
    axes = OUTPUT_AXES[layer.op]
    return factor.reshape([length if axis in axes else 1 for axis, length in enumerate(weights)])


@pattern("no-layer", "alone reads a layer, with a factor for each output channel")
def layer_before(match: Match) -> tuple[Node, Array] | None:
    """The layer that only the matched Multiply reads, and the factor that its weights would get."""
    graph, node = match.graph, match.node
    layer = graph.producer(node.inputs[node.inputs[0].constant is not None])
    if not layer or layer.op not in LAYERS:
        return None
    factor = data_and_plain_constant(graph, node)[1]
    if not factor or layer.output.constant or not graph.sole_consumer(layer.output):
        return None
    if not layer.inputs[1].type == layer.output.type == node.output.type in FLOATS:
        return None
    source = graph.producer(layer.inputs[1])
    if source and source.output.constant and source.op in ("Convert", "Transpose"):
        # The factor could not join the scale of the weights, and would hide it from the layer.
        return None
    moved = _per_output(layer, factor.array)
    return None if moved is None else (layer, moved)


def _copy(draft: Draft, node: Node, inputs: dict[int, Tensor], is_shared: bool) -> Value:
    """`node` with other inputs and so other numbers. It keeps its name unless it must stay."""
    name = draft.name("scaled", node.name) if is_shared else node.name
    ports = tuple(inputs.get(port, old) for port, old in enumerate(node.inputs))
    outputs = (Value(node.output.type, node.output.shape),)
    return draft.put(fold(node.replace(name=name, inputs=ports, outputs=outputs))).output


def _scaled(draft: Draft, layer: Node, factor: Array) -> Tensor:
    """A layer's weights times `factor`, which joins their scale or bounds where they have any."""
    graph, weights = draft.graph, layer.inputs[1]
    is_shared = graph.sole_consumer(weights) is None or weights is layer.inputs[0]
    source, reshape = graph.producer(weights), None
    if source and source.op == "Reshape" and weights.constant and source.inputs[0].constant:
        reshape, inner = source, source.inputs[0].constant
        factor = reshaped(factor, weights.constant.shape, inner.shape)
        weights, source = source.inputs[0], graph.producer(source.inputs[0])
    stays = is_shared or graph.sole_consumer(weights) is None
    constant = Constant.of(factor, "f32")
    data, scale = (
        data_and_plain_constant(graph, source)
        if source and source.op == "Multiply"
        else (weights, None)
    )
    if source and scale and (weights.constant or not stays):
        result = _copy(draft, source, {0: data, 1: combined(np.multiply, scale, constant)}, stays)
    elif weights.constant and (quantizer := Quantizer.of(source)):
        low, high = (Constant.of(end * factor, "f32") for end in (quantizer.low, quantizer.high))
        result = _copy(draft, quantizer.node, {3: low, 4: high}, stays)
    else:
        result = draft.add("Multiply", [weights, constant], type=weights.type, requeue=True)
    return _copy(draft, reshape, {0: result}, is_shared) if reshape else result


@layer_before.rule("scale-into-weights", at="Multiply")
def scale_into_weights(match: Match, found: tuple[Node, Array]) -> Patch:
    """(x ∗ w)·c = x ∗ (w·c)

    A factor for each output channel joins the scale of the weights, which stay quantized.
    """
    layer, factor = found
    draft = Draft(match)
    inputs = (layer.inputs[0], _scaled(draft, layer, factor), *layer.inputs[2:])
    draft.put(layer.replace(inputs=inputs, outputs=match.node.outputs))
    return draft.patch()


@pattern("no-convolution", "is no dequantization, and scales the channels for one convolution")
def _convolution_after(match: Match) -> tuple[Node, Tensor, Array] | None:
    """The convolution that alone reads the matched Multiply, its data, and the weights' factor."""
    graph, node = match.graph, match.node
    layer = None if node.output.constant else graph.sole_consumer(node.output)
    if not layer or layer.op not in OUTPUT_AXES or not layer.inputs[1].constant:
        return None
    if node.inputs[1].constant and spells_dequantization(graph, node):
        return None
    data, constant = data_and_plain_constant(graph, node)
    if not constant or data.type != node.output.type:
        return None
    if constant.size == 1:
        return layer, data, constant.array.reshape(())
    if spanned_axes(constant.shape, len(data.shape or ())) != [1]:
        return None
    layout = Layout.of(match.at(layer))
    axes = (0, layout.summed_axes[0]) if len(layout.output_axes) == 2 else layout.summed_axes[:1]
    shape = [length if axis in axes else 1 for axis, length in enumerate(layout.weights)]
    return layer, data, constant.array.reshape(shape)


@_convolution_after.rule("multiply-into-weights", at="Multiply")
def multiply_into_weights(match: Match, found: tuple[Node, Tensor, Array]) -> Patch:
    """(x·c) ∗ w = x ∗ (w·c)

    This saves a pass over the activations, but the weights are plain floats from then on.
    """
    layer, data, factor = found
    node, draft, weights = match.node, Draft(match), layer.inputs[1]
    operands = [weights, Constant.of(factor, "f32")]
    scaled = draft.add("Multiply", operands, name=node.name, type=weights.type, like=node)
    draft.change(layer, {0: data, 1: scaled})
    return draft.patch()
