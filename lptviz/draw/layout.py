"""Where boxes and wires go in a grid of cells.

Boxes stand in rows. A value that is read further down passes each row as one lane, however many
read it. Between two rows lies a channel, in which each value that must move sideways has a track.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from lptviz.draw.boxes import Box, Wire
from lptviz.draw.geometry import spread, tracks
from lptviz.draw.scene import left_to_right

GUTTER = 2
"""The cells to the left of a box, for its mark."""
_LANE_INSET = GUTTER + 1
"""A lane keeps this far from the edge, where it can run straight into a box of full width."""
_NARROWEST = 10
_WIDEST_CONTEXT = 34
_CONTEXT_BESIDE = 16

Key: TypeAlias = tuple[str, int]
"""A value: its box, and which output."""


class Slot:
    """A box in a row, or without one, a lane. `x` is its left edge."""

    def __init__(self, box: Box | None, gives: list[Key], width: int) -> None:
        self.box = box
        self.gives = gives
        self.takes = [_key(wire) for wire in box.inputs] if box else gives
        self.width = width
        self.x = 0

    @property
    def gutter(self) -> int:
        return GUTTER if self.box else 0

    @property
    def centre(self) -> int:
        return self.x + self.width // 2


class Net(NamedTuple):
    """One value's way through a channel."""

    wire: Wire
    top: int
    lane: int | None
    pins: list[tuple[int, str]]
    """The columns at which it enters boxes, with the ports' numbers."""
    track: int | None = None

    @property
    def columns(self) -> list[int]:
        return [self.top, *(x for x, _ in self.pins), *([] if self.lane is None else [self.lane])]


def _key(wire: Wire) -> Key:
    return wire.source, wire.output


def _label(wire: Wire) -> str:
    return "" if wire.port is None else str(wire.port)


def arrange(
    sides: Sequence[list[Box]], wanted: Callable[[Box], int], beside: int, width: int
) -> list[list[list[Slot]]]:
    """The rows of each side. The sides have equally many, so they can be kept in line."""

    def needed(box: Box) -> int:
        enough = min(wanted(box), beside, _CONTEXT_BESIDE if box.is_context else beside)
        return max(enough, _least_width(box))

    orders = left_to_right(sides)
    stacks: list[list[list[Box]]] = [[] for _ in sides]
    for row in sorted({box.row for side in sides for box in side}):
        # Boxes that do not fit side by side go one below the other, alike in every side.
        each = max(needed(box) for side in sides for box in side if box.row == row) + GUTTER + 1
        room = width + 1 - 2 * max(_lanes(side, row) for side in sides)
        most = max(1, room // each)
        for side, order, stack in zip(sides, orders, stacks, strict=True):
            boxes = sorted((box for box in side if box.row == row), key=lambda b: order[b.name])
            stack += [boxes[start : start + most] for start in range(0, len(boxes), most)]
        for stack in stacks:
            stack += [[] for _ in range(max(map(len, stacks)) - len(stack))]
    boxes = [box for side in sides for box in side]
    widest = max(
        (min(wanted(box), _WIDEST_CONTEXT) if box.is_context else wanted(box) for box in boxes),
        default=0,
    )
    arranged = []
    for stack, order in zip(stacks, orders, strict=True):
        rows = list(_slots(stack, order, widest, width))
        _place(rows, width)
        arranged.append(rows)
    return arranged


def _least_width(box: Box) -> int:
    return max(_NARROWEST, sum(len(_label(wire)) + 3 for wire in box.inputs) + 2)


def _lanes(boxes: list[Box], row: int) -> int:
    """How many values pass a row."""
    above = {box.name for box in boxes if box.row < row}
    wires = (wire for box in boxes if box.row > row for wire in box.inputs)
    return len({_key(wire) for wire in wires if wire.source in above})


def _slots(
    stack: list[list[Box]], order: dict[str, tuple[int, ...]], widest: int, width: int
) -> Iterator[list[Slot]]:
    last_read = {
        _key(wire): row for row, boxes in enumerate(stack) for box in boxes for wire in box.inputs
    }
    running: list[Key] = []
    for row, boxes in enumerate(stack):
        running = [key for key in running if last_read[key] > row]
        slots = [Slot(None, [key], 1) for key in running]
        free = width - 2 * len(running) - (_LANE_INSET if running else 0)
        for box in boxes:
            gives = sorted(key for key in last_read if key[0] == box.name)
            least = max(_least_width(box), 2 * len(gives) + 2)
            share = (free + 1) // len(boxes) - GUTTER - 1
            slots.append(Slot(box, gives, max(least, min(widest, share))))
            running += gives
        yield sorted(slots, key=lambda slot: _rank(slot, order))


def _rank(slot: Slot, order: dict[str, tuple[int, ...]]) -> tuple[tuple[int, ...], int]:
    name, output = (slot.box.name, 0) if slot.box else slot.gives[0]
    return order[name], output


def _place(rows: list[list[Slot]], width: int) -> None:
    """Centre the last row, stand each row above its consumers, and then below its sources."""
    middle = (width + GUTTER) // 2
    for row, below in zip(rows[::-1], [[], *rows[:0:-1]], strict=False):
        near = [[o.centre for o in below if set(o.takes) & set(slot.gives)] for slot in row]
        _spread(row, [_mean(each) if each else middle for each in near], width)
    for above, row in pairwise(rows):
        near = [[o.centre for o in above if set(o.gives) & set(slot.takes)] for slot in row]
        wishes = [
            _mean(each) if each and (len(each) > 1 or len(row) > 1) else slot.centre
            for slot, each in zip(row, near, strict=True)
        ]
        _spread(row, wishes, width)


def _spread(row: list[Slot], wishes: list[float], width: int) -> None:
    most = width - (1 if row and not row[-1].box else 0)
    widths = [slot.width + slot.gutter for slot in row]
    is_inset = row and not row[0].box and most - sum(widths) - len(row) + 1 >= _LANE_INSET
    wishes = [wish - slot.gutter / 2 for slot, wish in zip(row, wishes, strict=True)]
    lefts = spread(widths, wishes, 1, [1] * len(row), _LANE_INSET if is_inset else 0, most)
    for slot, left in zip(row, lefts, strict=True):
        slot.x = left + slot.gutter


def _mean(numbers: Sequence[float]) -> float:
    return sum(numbers) / len(numbers)


def route(above: list[Slot], below: list[Slot], wires: dict[Key, Wire]) -> list[Net]:
    """The nets of the channel between two rows."""
    lanes = {slot.gives[0]: slot.x for slot in below if not slot.box}
    tops: dict[Key, int] = {}
    for slot in above:
        tops |= _leaving(slot, below)
    nets = {key: Net(wires[key], top, lanes.get(key), []) for key, top in tops.items()}
    for slot in below:
        for wire, x in _entering(slot, tops):
            nets[_key(wire)].pins.append((x, _label(wire)))
    found = tracks([(net.top, net.columns[1:]) for net in nets.values()])
    return [net._replace(track=track) for net, track in zip(nets.values(), found, strict=True)]


def _leaving(slot: Slot, below: list[Slot]) -> dict[Key, int]:
    if len(slot.gives) != 1:
        step = slot.width / (len(slot.gives) + 1)
        return {key: slot.x + int(step * (index + 1)) for index, key in enumerate(slot.gives)}
    # A wire leaves a box off its centre if it can then run straight down.
    (key,) = slot.gives
    taker = min((other for other in below if key in other.takes), key=attrgetter("width"))
    x = _well_within(taker, slot.centre)
    return {key: x if slot.x < x < slot.x + slot.width - 1 else slot.centre}


def _well_within(slot: Slot, x: int) -> int:
    return min(max(x, slot.x + 3), slot.x + slot.width - 5) if slot.box else slot.x


def _entering(slot: Slot, tops: dict[Key, int]) -> Iterator[tuple[Wire, int]]:
    """Each wire enters as near below its source as it can, but never below another value."""
    wires = sorted(slot.box.inputs if slot.box else (), key=lambda wire: tops[_key(wire)])
    first = slot.x + 1
    last = slot.x + slot.width - 1 - sum(len(_label(wire)) + 3 for wire in wires)
    for wire in wires:
        top, label = tops[_key(wire)], len(_label(wire))
        last += label + 3
        free = [x for x in range(first, last - label) if x == top or x not in tops.values()]
        wish = top if top in free else _well_within(slot, top)
        x = min(free, key=lambda x: abs(x - wish))
        yield wire, x
        first = x + label + 2


def wires_by_value(boxes: list[Box]) -> dict[Key, Wire]:
    return {_key(wire): wire for box in boxes for wire in box.inputs}
