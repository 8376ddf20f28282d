"""Finding the constant on which a match hangs, and the values that it can be turned to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lpt import Graph, ModelError, Rewriter, RuleError
from lpt.analysis.events import Event, Events
from lpt.analysis.fixes.by_hand import Edit
from lpt.graph import Array, Node
from lpt.graph.text import format_number

_MAX_CHANNELS = 4
_MAX_DEPTH = 3
"""How many nodes above a match its constants are looked for."""


class Setting(NamedTuple):
    label: str
    event: Event
    """What becomes of the match with this value."""


class Dial(NamedTuple):
    name: str
    settings: list[Setting]
    position: int
    """The setting that is shown; at first, the lesson's own."""

    @property
    def flips(self) -> bool:
        return len({_outcome(each.event) for each in self.settings}) > 1

    def turned(self, by: int) -> Dial:
        return self._replace(position=min(max(self.position + by, 0), len(self.settings) - 1))


def _outcome(event: Event) -> object:
    return bool(event.step), bool(event.hazards), bool(event.step and event.step.patch.rounding)


def dials(rewriter: Rewriter, event: Event) -> Iterator[Dial]:
    """One for each scale and each range above the event's node, the nearest first."""
    start = rewriter.timeline.start
    nodes = [start[name] for name in event.candidate.match.node.origin[:1] if name in start]
    for _ in range(_MAX_DEPTH):
        for node in nodes:
            if dial := _dial(rewriter, node, event):
                yield dial
        above = (
            start.producer(each) for node in nodes for each in node.inputs if not each.constant
        )
        nodes = list(dict.fromkeys(filter(None, above)))


def _dial(rewriter: Rewriter, node: Node, event: Event) -> Dial | None:
    start = rewriter.timeline.start
    constants = [each.constant for each in node.inputs[1:]]
    arrays = [c.array for c in constants if c and c.known and c.size <= _MAX_CHANNELS]
    if node.op not in ("Multiply", "FakeQuantize") or len(arrays) < len(constants):
        return None
    if node.op == "Multiply":
        name = "scale" if _dequantizes(start, node) else "factor"
        values = [[each] for each in _scales(node, arrays[0])]
    elif all(map(np.array_equal, arrays[:2], arrays[2:])):
        name, values = "range", [[*each, *each] for each in _ranges(start, node, *arrays[:2])]
    else:
        return None
    settings = {}
    for label, value in {_label(each): each for each in values}.items():
        is_own = label == _label(arrays)
        if found := event if is_own else _replayed(rewriter, node, value, event):
            settings[label] = Setting(label, found)
    if len(settings) < 2:
        return None
    if sum(each.op == node.op and not each.output.constant for each in start) > 1:
        name += f" of {node.name}"
    return Dial(name, list(settings.values()), list(settings).index(_label(arrays)))


def _dequantizes(graph: Graph, node: Node) -> bool:
    source = graph.producer(node.inputs[0])
    return source is not None and source.op in ("Convert", "Subtract")


def _scales(node: Node, scale: Array) -> list[Array]:
    one = np.abs(scale.ravel()[0])
    if np.ptp(scale):
        turned = [
            scale.reshape(each.shape) for each in _by_channel(node, one) if each.size == scale.size
        ]
        return [np.full_like(scale, one), scale, *turned]
    return [np.array(each) for each in (-2 * one, -one, one, 2 * one)] + _by_channel(node, one)


def _ranges(graph: Graph, node: Node, low: Array, high: Array) -> list[tuple[Array, Array]]:
    if np.ptp(low) or np.ptp(high):
        return [(np.array(low.min()), np.array(end)) for end in np.unique(high)] + [(low, high)]
    width = high - low
    shift = -width * np.float32(10 / 255)
    found = [(low, high), (0 * low, width), (2 * low, 2 * high) if low else (shift, width + shift)]
    for other in graph:  # The same range as another quantizer's is a case of its own.
        if other.op == "FakeQuantize" and not other.output.constant:
            ends = [c.array for each in other.inputs[1:3] if (c := each.constant) and c.known]
            found += [(ends[0], ends[1])] if [each.size for each in ends] == [1, 1] else []
    found.sort(key=lambda ends: (ends[0].item(), ends[1].item()))
    if len({_label(each) for each in found}) > 3:  # No more fit on a line.
        return found
    return found + [(0 * each, each) for each in _by_channel(node, width.ravel()[0])]


def _by_channel(node: Node, first: Array) -> list[Array]:
    """A constant that differs between the node's channels, if those are few."""
    shape = node.output.shape or ()
    if len(shape) < 2 or not 1 < shape[1] <= _MAX_CHANNELS:
        return []
    return [(first * np.arange(1, shape[1] + 1)).reshape(1, -1, *[1] * (len(shape) - 2))]


def _label(arrays: Sequence[Array]) -> str:
    def text(array: Array) -> str:
        numbers = [format_number(float(f"{each:.4g}") + 0.0) for each in array.flat]
        return f"[{', '.join(numbers)}]" if np.ptp(array) else numbers[0]

    label = " … ".join(map(text, arrays[:2]))
    if len(arrays) > 1 or not np.ptp(arrays[0]):
        return label
    return f"{label} by {'channel' if arrays[0].shape[1:2] == (arrays[0].size,) else 'column'}"


def _replayed(
    rewriter: Rewriter, node: Node, values: Sequence[Array], event: Event
) -> Event | None:
    """The same match in a run with other constants, if it still occurs."""
    graph = rewriter.timeline.start
    try:
        for port, array in enumerate(values, 1):
            graph = Edit(node.name, port, str(np.round(array.astype(float), 6).tolist())).apply(
                graph
            )
        events = Events.of(rewriter.rerun(graph)).all
    except (ModelError, RuleError):
        return None
    alike = [each for each in events if each.candidate.is_like(event.candidate)]
    return max(alike, key=lambda each: bool(each.step), default=None)
