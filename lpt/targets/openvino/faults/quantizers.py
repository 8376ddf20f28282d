"""Quantizers that OpenVINO deletes, misreads, or cannot run."""

from __future__ import annotations

import numpy as np

from lpt.graph import DYNAMIC, Array, Hazard, Node, Patch, Tensor
from lpt.graph.text import format_array, format_number
from lpt.graph.types import INTEGERS, TYPES, format_shape
from lpt.ops.layers import LAYERS
from lpt.rules import Draft, Match
from lpt.rules.algebra.constants import is_uniform, spanned_axes
from lpt.rules.algebra.quantizer import BITS_FOR_LEVELS, Quantizer
from lpt.rules.main.decomposition import chosen_type, emit_codes, quantizer_at, split_for
from lpt.rules.prepasses.sixteen_bits import (
    as_a_whole,
    clipped_at,
    interval_of_input,
    strip_quantizer,
)
from lpt.targets.openvino.faults.wording import (
    fails_to_compile,
    hazard,
    instead_of,
    interval,
    off_by,
)

_FUSED = ("Add", "Multiply", "Relu", "PRelu", "Clamp", "Sigmoid", "Tanh", "HSwish", "Gelu")
_MAX_FUSED = 4
_REDUCTIONS = ("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin")
_FUSING = (*LAYERS, *_REDUCTIONS, "AvgPool", "Interpolate", "MVN", "NormalizeL2")


def negative_scale(match: Match, patch: Patch | None) -> Hazard | None:
    """The importer makes an inverted input interval of it. Weights are folded correctly."""
    data, scale = match.node.inputs[0], match.constant(1)
    if not (patch and scale and scale.known) or data.constant or scale.array.min(initial=0) >= 0:
        return None
    kind = TYPES[match.node.output.type]
    if not kind.limits or kind.bits > 8:
        return None
    lowest, highest = kind.limits
    negative = scale.array[scale.array < 0]
    text = (
        f"cannot quantize with the negative scale {format_array(negative)}: whatever the input, "
        f"it gives code {format_number(lowest)}, {off_by(negative * (highest - lowest), True)}"
    )
    return _inverted(match, text)


def inverted_input(match: Match, patch: Patch | None) -> Hazard | None:
    low, high = match.constant(1), match.constant(2)
    if not (low and high and low.known and high.known) or not (low.array > high.array).any():
        return None
    if not (match.constant(3) and match.constant(4)):
        return None
    whole = quantizer_at(match).dequantized(match.graph)[0]
    inverted, *bounds = np.broadcast_arrays(
        low.array > high.array, low.array, high.array, whole.low, whole.high
    )
    first, last, held, other = (each[inverted][0] for each in bounds)
    text = (
        f"cannot quantize over the inverted interval {interval(first, last)}: whatever the input, "
        f"it gives {format_number(held)}, {off_by(other - held, True)}"
    )
    return _inverted(match, text)


def _inverted(match: Match, text: str) -> Hazard:
    """Some kernels get it right when they have the quantizer fused in. Which, the CPU decides."""
    if layer := fused_into(match, LAYERS):
        text += f", unless the kernel of {layer.name} takes it in"
    return hazard(match, "inverted-quantizer", text)


def fused_into(match: Match, ops: tuple[str, ...], data: Tensor | None = None) -> Node | None:
    """The operation into whose kernel the CPU may fuse the quantizer."""
    source = match.graph.producer(data or match.node.inputs[0])
    for _ in range(_MAX_FUSED):
        if source and source.op in _FUSED:
            source = match.graph.producer(source.inputs[0])
    return source if source and source.op in ops else None


def bounds_along_axis_2(match: Match, patch: Patch | None) -> Hazard | None:
    """It keeps such a quantizer whole, for a 3-D MatMul with stored weights to take in.

    No other kernel can run it. One that stands alone and has a static shape is spelt out.
    """
    node, shape = match.node, match.node.output.shape or ()
    bounds = [each.constant for each in node.inputs[1:]]
    if len(shape) < 3 or all(bound and bound.size == 1 for bound in bounds):
        return None
    if not (quantizer := Quantizer.of(node)) or quantizer.levels > 256:
        return None
    arrays = [bound.array for bound in bounds if bound]
    is_even = all(map(is_uniform, arrays))
    if is_even and match.dequantization:  # Joining the two makes scalars of the bounds.
        return None
    arrays += match.dequantization.constants.values()  # They are about to join the bounds.
    if {axis for each in arrays for axis in spanned_axes(each.shape, len(shape))} != {2}:
        return None
    host = fused_into(match, _FUSING)
    if host is None:
        reason = f"no kernel takes bounds along axis 2 of the dynamic shape {format_shape(shape)}"
        return fails_to_compile(match, "bounds-off-channel", reason) if DYNAMIC in shape else None
    if host.op == "MatMul" and len(shape) == 3 and host.inputs[1].constant:
        return None
    if is_even and host.op not in ("AvgPool", "ConvolutionBackpropData"):
        return None
    if is_even or host.op in ("AvgPool", "MatMul") or _differ(shape[1], shape[2]):
        reason = f"it has no kernel for bounds along axis 2 behind {host.name}"
        return fails_to_compile(match, "bounds-off-channel", reason)
    text = f"fuses it into {host.name}, and applies the bounds of axis 2 along the channels"
    return hazard(match, "bounds-off-channel", text)


def _differ(one: int, other: int) -> bool:
    return one != other and DYNAMIC not in (one, other)


def bounds_along_axis_1(match: Match, patch: Patch | None) -> Hazard | None:
    """The kernel for a variable second input takes it in, but knows only bounds by column."""
    shape = match.node.output.shape or ()
    host = fused_into(match, ("MatMul",)) if len(shape) > 2 else None
    if not host or host.inputs[1].constant or not Quantizer.of(match.node):
        return None
    arrays = [each.constant.array for each in match.node.inputs[1:] if each.constant]
    arrays += match.dequantization.constants.values()
    axes = {axis for each in arrays for axis in spanned_axes(each.shape, len(shape))}
    if axes != {1} or all(map(is_uniform, arrays)):
        return None
    if not match.graph.sole_consumer(match.node.inputs[0]):
        return None
    does = f"fuses it into {host.name}, and applies what varies on axis 1 along the columns"
    if _differ(shape[1], shape[-1]):
        return fails_to_compile(match, "bounds-off-channel", f"it {does}")
    return hazard(match, "bounds-off-channel", does)


def uneven_bounds(match: Match, patch: Patch | None) -> Hazard | None:
    """It reads as many upper output bounds as there are lower ones."""
    low, high = match.constant(3), match.constant(4)
    if not (patch and low and high) or low.size == high.size:
        return None
    if low.size > high.size:
        text = (
            f"reads {low.size} upper output bounds where there are only {high.size}: "
            "the other channels get whatever lies behind them in memory"
        )
        return hazard(match, "uneven-bounds", text)
    if low.size > 1 or is_uniform(high.array):
        return None
    first: Array = np.asarray(high.array.flat[0], np.float32).reshape(low.shape)
    misread = quantizer_at(match)._replace(low=np.asarray(low.array, np.float32), high=first)
    text = (
        f"finds one lower output bound, and so takes only the first of {high.size} upper ones: "
        f"a channel ends at {instead_of(first, high.array)}"
    )
    return hazard(match, "uneven-bounds", text, _split(match, misread, chosen_type(match, misread)))


def narrowed(match: Match, patch: Patch | None) -> Hazard | None:
    """Where the consumers leave it one type, it takes that without a look at the levels."""
    levels = match.node.attrs["levels"]
    if patch or BITS_FOR_LEVELS.get(levels, 0) <= 8 or not (whole := Quantizer.of(match.node)):
        return None
    allowed = match.markup.group(whole).allowed
    if len(allowed) != 1 or whole.node.output.type in INTEGERS:
        return None
    if (levels, allowed[0]) == (65535, "i8"):
        return fails_to_compile(match, "narrowed", f"it wants i8 codes for these {levels} levels")
    narrow = whole._replace(levels=256)
    step = np.abs(narrow.split(allowed[0])[1])
    text = (
        f"squeezes its {levels} levels into {allowed[0]}: with a step of {format_array(step)}, "
        f"its values are {off_by(step / 2, True)}"
    )
    return hazard(match, "narrowed", text, _split(match, narrow, allowed[0]))


def _split(match: Match, misread: Quantizer, integer_type: str) -> Patch:
    draft = Draft(match)
    zero_point, scale, _ = split_for(misread, integer_type)
    draft.dequantize(emit_codes(draft, misread, integer_type), zero_point, scale, match.node.output)
    return draft.patch()


def lost_clipping(match: Match, patch: Patch | None) -> Hazard | None:
    if patch:
        return None
    (low, high), reach = clipped_at(match), interval_of_input(match).hull()
    low, high = low.max(), high.min()
    below, above = low - reach.low, reach.high - high
    end, bound, beyond = (reach.low, low, -1) if below > above else (reach.high, high, 1)
    example = end if np.isfinite(end) else bound + beyond * np.abs([low, high]).max()
    text = (
        f"deletes this 16-bit quantizer, and with it the clipping to {interval(low, high)}: "
        f"an input of {format_number(example)} gives {instead_of(example, bound)}"
    )
    return hazard(match, "clipping-lost", text, strip_quantizer.rewrite(match))


def stripped_output(match: Match, patch: Patch | None) -> Hazard | None:
    """The quantizer's input would have to take over the name of a model's output."""
    graph, data = match.graph, match.node.inputs[0]
    source = graph.producer(data)
    if not source or not any(n.op == "Result" for n in graph.consumers(as_a_whole(match)[1])):
        return None
    is_output = any(consumer.op == "Result" for consumer in graph.consumers(data))
    if source.op != "Parameter" and len(source.outputs) == 1 and not is_output:
        return None
    reason = f"it deletes this 16-bit quantizer, and cannot give {source.name} the output's name"
    return fails_to_compile(match, "stripped-output", reason)
