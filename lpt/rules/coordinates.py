"""What a scale or zero point looks like in the coordinates of an operation's output."""

from __future__ import annotations

import math

import numpy as np

from lpt.graph import DYNAMIC, Array
from lpt.rules.constants import first_along, varying_axes, with_rank


def reshaped(constant: Array, before: tuple[int, ...], after: tuple[int, ...]) -> Array | None:
    """`constant` as it follows data from one shape to another; `None` if dynamic lengths hide it.

    In memory order its values come in runs, and the runs repeat. Trailing axes that lie inside
    a run, and leading axes that count whole repeats, need no elements of their own.
    """
    rank = len(before)
    axes = varying_axes(constant, rank)
    if not axes:
        return np.asarray(constant.flat[0])
    first, last = axes[0], axes[-1] + 1
    if DYNAMIC in before[first:]:
        return None
    run, period = math.prod(before[last:]), math.prod(before[first:])
    start = len(after)
    while math.prod(after[start:]) % period:
        start -= 1
        if start < 0 or after[start] == DYNAMIC:
            return None
    stop = next(at for at in range(start, len(after) + 1) if run % math.prod(after[at:]) == 0)
    core = first_along(with_rank(constant, rank), set(range(rank)) - set(axes), rank)
    values = np.broadcast_to(core.reshape(core.shape[first:last]), before[first:last]).ravel()
    values = np.tile(
        values.repeat(run // math.prod(after[stop:])), math.prod(after[start:]) // period
    )
    return values.reshape((1,) * start + after[start:stop] + (1,) * (len(after) - stop))
