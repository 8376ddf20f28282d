"""Padding. OpenVINO pads the codes with the fill itself, as if it were a code."""

from __future__ import annotations

import math
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from lpt.graph import DYNAMIC, Constant, Graph, Hazard, History, Node, Patch
from lpt.graph.text import format_array, format_number
from lpt.graph.types import INTEGERS, format_shape
from lpt.rules import Match
from lpt.rules.main.padding import fill_of, filled_axes, pads_a_zero_point
from lpt.targets.openvino.faults.wording import fails_to_compile, hazard, instead_of, off_by
from lpt.targets.openvino.strides import is_pointwise, strided_before_padding
from lpt.targets.target import Ending


def wrong_fill(match: Match, patch: Patch | None) -> Hazard | None:
    """The new cells get scale 1 and no zero point, unless the padded axis has length 1."""
    if not (patch and (axes := filled_axes(match))):
        return None
    old, fill, shape = match.dequantization, fill_of(match), match.node.inputs[0].shape or ()
    code = np.trunc(fill) if old.data.type in INTEGERS else fill
    if shape[axes[0]] == 1:
        how = f"pads an axis of length 1 with code {format_number(code)}, and dequantizes that"
        held = (code - old.zero_point) * old.scale
    else:
        how, held = "truncates the fill to an integer", np.asarray(code)
    if (np.abs(held - fill) <= np.abs(old.scale)).all():
        return None
    return hazard(match, "pad-fill", f"{how}: the new cells hold {instead_of(held, fill)}")


def shared_zero_point(match: Match, patch: Patch | None) -> Hazard | None:
    """It pads a converted zero point in place, for all its consumers."""
    graph, old = match.graph, match.dequantization
    if not (patch and old.subtract and (axes := filled_axes(match)) and old.zero_point.any()):
        return None
    axis, shape = axes[0], match.node.output.shape or ()
    is_copied = graph.sole_consumer(old.output) is None
    if is_copied or old.zero_point_type not in INTEGERS or (old.data.shape or ())[axis] == 1:
        return None
    sharers = _sharing_zero_points(graph).get(old.subtract.origin[0], [])
    others = [n for n in sharers if n.name != old.subtract.origin[0] and n.name in graph]
    for other in others:
        found = other.output.shape or ()
        if len(found) < len(shape) or found[axis - len(shape)] not in (shape[axis], DYNAMIC):
            reason = (
                f"it pads the zero point to {shape[axis]} values, "
                f"but {other.name} reads the same constant and is {format_shape(found)}"
            )
            return fails_to_compile(match, "pad-shared-zero-point", reason)
    if not others:
        return None
    text = (
        f"pads the zero point {format_array(old.zero_point)} with 0, but {others[0].name} reads "
        f"the same constant: its padded cells are {off_by(old.zero_point * old.scale)}"
    )
    return hazard(match, "pad-shared-zero-point", text)


_SHARERS: WeakKeyDictionary[History, dict[str, list[Node]]] = WeakKeyDictionary()


def _sharing_zero_points(graph: Graph) -> dict[str, list[Node]]:
    """For each node of the file that subtracts converted integers, all that subtract the same."""
    if graph.history not in _SHARERS:
        start = graph.history.at(0)
        consumers: dict[Constant, list[Node]] = {}
        for node in start:
            if stored := _stored_zero_point(start, node):
                consumers.setdefault(stored, []).append(node)
        _SHARERS[graph.history] = {
            node.name: group for group in consumers.values() for node in group
        }
    return _SHARERS[graph.history]


def _stored_zero_point(graph: Graph, node: Node) -> Constant | None:
    if node.op == "DequantizeLinear" and len(node.inputs) > 2:
        return node.inputs[2].constant
    convert = graph.producer(node.inputs[1]) if node.op == "Subtract" else None
    return convert.inputs[0].constant if convert and convert.op == "Convert" else None


def averaged_padding(match: Match, patch: Patch | None) -> Hazard | None:
    node, old = match.node, match.dequantization
    if not patch or node.attrs["exclude-pad"] or not old.zero_point.any():
        return None
    if not any((*node.attrs["pads_begin"], *node.attrs["pads_end"])):
        return None
    cells = math.prod(node.attrs["kernel"])
    padded = cells - math.prod(_fewest_inside(node, a) for a in range(len(node.attrs["kernel"])))
    if np.abs(old.zero_point).max() * padded / cells <= 1:  # In codes.
        return None
    held = -old.zero_point * old.scale
    text = (
        f"averages in the padding as code 0, which stands for {format_array(held)}: "
        f"a window with {padded} of {cells} cells outside is {off_by(held * padded / cells)}"
    )
    return hazard(match, "avg-pool-padding", text)


def _fewest_inside(pool: Node, axis: int) -> int:
    """How many cells of a window along a spatial axis lie in the data, at its worse end."""
    kernel, stride, begin, end = (
        int(pool.attrs[key][axis]) for key in ("kernel", "strides", "pads_begin", "pads_end")
    )
    length, windows = ((t.shape or ())[axis + 2] for t in (pool.inputs[0], pool.output))
    if DYNAMIC in (length, windows):
        return max(kernel - max(begin, end), 0)
    starts = -begin, (windows - 1) * stride - begin
    return min(max(min(start + kernel, length) - max(start, 0), 0) for start in starts)


def padded_blocks(match: Match, patch: Patch | None) -> Hazard | None:
    if not (patch and pads_a_zero_point(match)):
        return None
    old = match.dequantization
    held = instead_of(-old.zero_point * old.scale, 0)
    return hazard(match, "space-to-batch-padding", f"pads with code 0: the new cells hold {held}")


def strides_before_padding(ending: Ending) -> Iterator[Hazard]:
    for match, _ in ending.layers:
        node = match.node
        is_padded = is_pointwise(node) and any((*node.attrs["pads_begin"], *node.attrs["pads_end"]))
        if is_padded and node.name in match.markup.fact(strided_before_padding):
            text = (
                "moves a stride upstream of this 1×1 convolution, and pads afterwards: "
                "the result has another shape, or other values"
            )
            yield hazard(match, "stride-before-padding", text)
