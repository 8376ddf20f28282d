"""Placing boxes in a row, and wires in the channel between two rows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate


def spread(
    widths: Sequence[int],
    wishes: Sequence[float],
    gap: int,
    weights: Sequence[float],
    left: int,
    right: int,
) -> list[int]:
    """The left edges that put each centre as near to its wish as the order and the widths allow.

    They stay between `left` and `right`, or where they cannot, begin at `left`.
    """
    offsets = list(accumulate((width + gap for width in widths), initial=0))
    # Boxes that would overlap move as one, by the mean of the shifts that they wish for.
    groups: list[tuple[float, float, int]] = []
    for width, wish, offset, weight in zip(widths, wishes, offsets, weights, strict=False):
        shift, count = wish - width // 2 - offset, 1
        while groups and groups[-1][0] > shift:
            other, other_weight, others = groups.pop()
            shift = (shift * weight + other * other_weight) / (weight + other_weight)
            weight, count = weight + other_weight, count + others
        groups.append((shift, weight, count))
    most = right - offsets[-1] + gap
    shifts = [
        max(left, min(round(shift), most)) for shift, _, count in groups for _ in range(count)
    ]
    return [offset + shift for offset, shift in zip(offsets, shifts, strict=False)]


def tracks(nets: Sequence[tuple[int, Sequence[int]]]) -> list[int | None]:
    """The line of the channel on which each net runs sideways; `None` if it need not.

    A net is the column where it comes down, and those where it goes on. One that comes down in
    the column where another goes on must turn away above it.
    """
    spans = [(min([top, *ends]), max([top, *ends])) for top, ends in nets]
    found: list[int | None] = [None] * len(nets)
    waiting = [index for index, (left, right) in enumerate(spans) if left < right]
    waiting.sort(key=lambda n: -nets[n][0] if spans[n][1] > nets[n][0] else nets[n][0])
    while waiting:
        free = (n for n in waiting if not any(nets[o][0] in nets[n][1] for o in waiting if o != n))
        waiting.remove(index := next(free, waiting[0]))
        left, right = spans[index]
        taken = (
            track
            for track, (start, end) in zip(found, spans, strict=True)
            if track is not None and start <= right + 1 and left <= end + 1
        )
        found[index] = max(taken, default=-1) + 1
    return found
