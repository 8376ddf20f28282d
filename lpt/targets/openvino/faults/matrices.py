"""Stored matrices that OpenVINO's kernel for a MatMul with constant weights misreads."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lpt.graph import DYNAMIC, Constant, Hazard, Node
from lpt.graph.types import format_shape
from lpt.ops import having
from lpt.rules import Match
from lpt.rules.algebra.constants import is_uniform, spanned_axes
from lpt.rules.main.arithmetic import is_bias
from lpt.rules.main.mat_mul import summed_axis
from lpt.rules.main.operands import Operand
from lpt.targets.openvino.faults.wording import NOTICEABLE, fails_to_compile, hazard, hazard_at
from lpt.targets.openvino.kernels import pointwise_at
from lpt.targets.target import Ending

_FEW_ROWS = 4
"""For more, the kernel expands the weights before it multiplies, and does that right."""
_QUANTIZING = ("FakeQuantize", "QuantizeLinear", "DequantizeLinear")
_ON_THE_WAY = (*_QUANTIZING, "Convert", "Subtract", "Multiply", "Transpose")


def compressed_weights(ending: Ending) -> Iterator[Hazard]:
    for match, verdict in ending.layers:
        if verdict != "weights-only":
            continue
        if match.node.op == "MatMul":
            found = _misshapen(match) or _scaled_along_the_sum(match)
        else:
            found = _misread_layout(match)
        if found:
            yield found


def _misshapen(match: Match) -> Hazard | None:
    """It takes any third axis of compressed weights for groups along the sum."""
    weights = Operand.of(match, 1)
    stored, used = weights.stored.shape or (), weights.tensor.shape or ()
    if len(used) > 3:
        reason = f"it takes compressed weights of at most 3 axes, not {format_shape(used)}"
        return fails_to_compile(match, "compressed-shape", reason)
    if len(used) > len(match.node.inputs[0].shape or ()):
        text = f"drops the first axis of the weights, {format_shape(used)}, from the result"
        return hazard(match, "compressed-shape", text)
    if (len(stored), len(used)) != (3, 2):
        return None
    summed = summed_axis(match, 1)
    if used[summed] == math.prod(stored[summed : summed + 2]):
        return None
    reason = (
        f"it takes the compressed weights, {format_shape(stored)}, for groups along the sum, "
        f"but they become {format_shape(used)}"
    )
    return fails_to_compile(match, "compressed-shape", reason)


def _scaled_along_the_sum(match: Match) -> Hazard | None:
    weights, shape = Operand.of(match, 1), match.node.output.shape or ()
    if math.prod(n for n in shape[:-1] if n != DYNAMIC) > _FEW_ROWS:
        return None
    for label, array in weights.stored_constants.items():
        if len(spanned_axes(array.shape, 0)) != 1:
            continue
        laid_out = weights.scale if label == "scale" else weights.zero_point
        if spanned_axes(laid_out.shape, weights.rank) != [summed_axis(match, 1)]:
            continue
        is_slight = label == "scale" and np.ptp(array) < NOTICEABLE * np.abs(array).max()
        if not (is_slight or is_uniform(array)):
            text = (
                f"takes the weights' first {label} for all, since they vary along the summed "
                f"axis, whenever the input has up to {_FEW_ROWS} rows"
            )
            return hazard(match, "scales-along-sum", text)
    return None


def _misread_layout(match: Match) -> Hazard | None:
    layer = match.node
    if (found := pointwise_at(match)) is None:
        return None
    does = "makes a MatMul of this 1×1 convolution with compressed weights"
    if node := found.misread:
        given, wanted = (each.shape or () for each in (node.inputs[0], layer.inputs[1]))
        is_misfit = given[-1] not in (wanted[1], DYNAMIC)
        stops = is_misfit if node.op == "Transpose" else not found.has_bias
        stops = stops and node is found.before
        text = f"{does}, as if {node.origin[0]} only moved the channels first or last"
        text = f"fails to compile the model: it {text}" if stops else text
        return hazard_at(layer, "pointwise-layout", text, stops)
    if found.before and set(layer.attrs["strides"]) != {1}:
        return hazard_at(layer, "pointwise-layout", f"{does}, and loses its stride")
    return None


def tied_weights(ending: Ending) -> Iterator[Hazard]:
    """Packed weights are cached by their address and shape, which a square's transpose shares."""
    readers: dict[tuple[Constant, str, bool], Node] = {}
    for match, verdict in ending.layers:
        node = match.node
        shape = node.inputs[1].shape or ()
        if node.op != "MatMul" or len(shape) != 2 or shape[0] != shape[1]:
            continue
        if not (stored := _stored(match)):
            continue
        first = readers.setdefault((stored, verdict, verdict == "float" and _fuses(match)), node)
        is_turned = first.attrs["transpose_b"] != node.attrs["transpose_b"]
        if is_turned and not (stored.known and np.array_equal(stored.array, stored.array.T)):
            text = (
                f"may hand this layer and {first.origin[0]} the same packed weights, though one "
                "reads their square matrix transposed"
            )
            yield hazard(match, "tied-square-weights", text)


def _fuses(match: Match) -> bool:
    """A float layer with an activation behind it gets another kernel, which packs otherwise."""
    graph = match.graph
    after = graph.sole_consumer(match.node.output)
    if after and is_bias(graph, after):
        after = graph.sole_consumer(after.output)
    return after is not None and after.op in having("curve")


def _stored(match: Match) -> Constant | None:
    """The file's own constant behind the weights, before any step made codes of it."""
    graph = match.graph
    earlier = [each for each in graph.versions(match.node.name) if each.op == "MatMul"]
    tensor = earlier[0].inputs[1]
    start = graph.history.at(0)
    while tensor.constant and (node := start.producer(tensor)):
        if node.op not in _ON_THE_WAY:
            return None
        tensor = node.inputs[0]
    return tensor if isinstance(tensor, Constant) else None
