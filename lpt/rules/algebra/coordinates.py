"""What a scale or zero point looks like in the coordinates of an operation's output.

Every operation that only moves elements is a few steps of three kinds: reshape, transpose, and
pick along an axis. A constant takes the same steps as its data, but has elements only along the
axes on which it needs them.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lpt.errors import RuleError
from lpt.graph import DYNAMIC, Array, Patch, Tensor
from lpt.ops import integers
from lpt.rules.algebra.constants import first_along, is_uniform, varying_axes, with_rank
from lpt.rules.draft import Draft
from lpt.rules.rule import Condition, Finding, Match, Rule, condition, rule

MAX_ELEMENTS = 1 << 26
"""No scale or zero point is spread over more."""
_HUGE = math.factorial(64)


class CannotFollowError(RuleError):
    """No constant says which scale or zero point each element of the output has."""


def stand_in(index: int) -> int:
    """A number for the `index`th dynamic length, so that shapes can be multiplied and divided.

    Any block size divides it, none of these divides another, and no constant can be that long.
    """
    return _HUGE * (_HUGE * (index + 1) + 1)


def known(tensor: Tensor) -> tuple[int, ...]:
    """An argument on which a constant's way depends."""
    found = integers(tensor)
    if found is None:
        raise CannotFollowError("an argument is computed at run time")
    return found


def _check_size(shape: Sequence[int]) -> None:
    if (count := math.prod(shape)) > _HUGE:
        raise CannotFollowError("it would vary along a dynamic axis")
    if count > MAX_ELEMENTS:
        raise CannotFollowError(f"it would need {count:,} elements")


class Spread(NamedTuple):
    """A constant as it lies over a tensor."""

    values: Array
    """Of the tensor's rank. Each axis has the tensor's length, or 1."""
    shape: tuple[int, ...]
    """The tensor's, with stand-ins for dynamic lengths."""

    @classmethod
    def over(cls, constant: Array, shape: tuple[int, ...]) -> Spread:
        values = with_rank(constant, len(shape))
        lengths = (
            own if own != 1 else stand_in(axis) if length == DYNAMIC else length
            for axis, (own, length) in enumerate(zip(values.shape, shape, strict=True))
        )
        return cls(values, tuple(lengths))

    @property
    def rank(self) -> int:
        return len(self.shape)

    def sized_like(self, other: Sequence[int]) -> Spread:
        """With the dynamic lengths worked out that follow from having as many elements as `other`.

        Only their product follows, which is enough if the values vary along no axis after them.
        """
        free = [axis for axis, n in enumerate(self.shape) if n > _HUGE and n not in other]
        if not free or self.values.size > math.prod(self.values.shape[: free[0]]):
            return self
        shape = [1 if axis in free else n for axis, n in enumerate(self.shape)]
        shape[free[0]], rest = divmod(math.prod(other), math.prod(shape) or 1)
        return self if rest or shape[free[0]] > _HUGE else Spread(self.values, tuple(shape))

    def reshape(self, after: Sequence[int]) -> Spread:
        """In memory order the values come in runs, and the runs repeat. Trailing axes that lie
        inside a run, and leading axes that count whole repeats, need no elements of their own.
        """
        before, after = self.shape, tuple(after)
        axes = varying_axes(self.values, self.rank)
        if not axes:
            return Spread(np.full((1,) * len(after), self.values.flat[0]), after)
        if 0 in before:
            raise CannotFollowError("the tensor is empty")
        first, last = axes[0], axes[-1] + 1
        run, period = math.prod(before[last:]), math.prod(before[first:])
        tails = [math.prod(after[axis:]) for axis in range(len(after) + 1)]
        starts = [axis for axis, tail in enumerate(tails) if tail % period == 0]
        if not starts:
            raise CannotFollowError("it would vary along a dynamic axis")
        start = starts[-1]
        stop = next(axis for axis in range(start, len(tails)) if run % tails[axis] == 0)
        _check_size(after[start:stop])
        core = first_along(self.values, set(range(self.rank)) - set(axes), self.rank)
        values = np.broadcast_to(core.reshape(core.shape[first:last]), before[first:last]).ravel()
        values = np.tile(values.repeat(run // tails[stop]), tails[start] // period)
        shape = (1,) * start + after[start:stop] + (1,) * (len(after) - stop)
        return Spread(values.reshape(shape), after)

    def transpose(self, order: Sequence[int]) -> Spread:
        return Spread(self.values.transpose(order), tuple(self.shape[axis] for axis in order))

    def pick(self, axis: int, places: Callable[[Array], Array]) -> Spread:
        """Index one axis. `places` gets its positions, and says which of them go where."""
        axis %= self.rank
        if self.values.shape[axis] == 1:
            return self
        chosen = places(np.arange(self.shape[axis]))
        if chosen.size > self.shape[axis]:
            _check_size((self.values.size // self.shape[axis], chosen.size))
        return Spread(
            self.values.take(chosen, axis),
            self.shape[:axis] + chosen.shape + self.shape[axis + 1 :],
        )

    def indexed(self, index: Sequence[Any]) -> Spread:
        """As numpy does it: a slice or a position for each axis, and `None` for a new one."""
        own: list[Any] = []
        shape, axes = [], iter(zip(self.values.shape, self.shape, strict=True))
        for entry in index:
            spanned, length = (1, 1) if entry is None else next(axes)
            if isinstance(entry, slice):
                own.append(entry if spanned > 1 else slice(None))
                shape.append(len(range(length)[entry]) if spanned > 1 else length)
            elif entry is None:
                own.append(None)
                shape.append(1)
            else:
                own.append(entry if spanned > 1 else 0)
        return Spread(np.asarray(self.values[tuple(own)]), tuple(shape))

    def without(self, axes: Iterable[int]) -> Spread:
        """With one element along axes whose places are mixed up, or not known."""
        axes = {axis % self.rank for axis in axes}
        if clash := axes.intersection(varying_axes(self.values, self.rank)):
            raise CannotFollowError(f"it varies along axis {min(clash)}")
        return Spread(first_along(self.values, axes, self.rank), self.shape)

    def simplified(self) -> Spread:
        """With one element, if all are equal."""
        is_one = self.values.size and is_uniform(self.values)
        return self.without(range(self.rank)) if is_one else self

    def filled(self, axes: Iterable[int]) -> Spread:
        """With all its elements along these axes."""
        axes = set(axes)
        shape = [(self.shape if a in axes else self.values.shape)[a] for a in range(self.rank)]
        _check_size(shape)
        return Spread(np.broadcast_to(self.values, shape), self.shape)


def reshaped(constant: Array, before: tuple[int, ...], after: tuple[int, ...]) -> Array:
    """`constant` as it follows data from one static shape to another."""
    return _least(Spread.over(constant, before).reshape(after).values)


def _least(values: Array) -> Array:
    return values.reshape(()) if values.size == 1 else values


Route: TypeAlias = Callable[[Match, Spread], Spread | list[Spread]]
"""Takes a constant from a node's first input to its output, or to each of several."""


def follow(match: Match, route: Route, constant: Array) -> list[Array]:
    """`constant` at each of the matched node's outputs."""
    node = match.node
    if constant.size != 1:
        try:
            ends = route(match, Spread.over(constant, node.inputs[0].shape or ()))
            ends = ends if isinstance(ends, list) else [ends]
            return [_least(end.values) if end.values.size else np.ones(()) for end in ends]
        except CannotFollowError:
            if not is_uniform(constant):
                raise
    return [np.asarray(constant.flat[0])] * len(node.outputs)


def can_follow(move: Callable[[Match, str], object]) -> Condition:
    """That `move` finds a place for the constant with each label."""

    @condition(
        "cannot-follow",
        "math",
        "scale and zero point can follow the data",
        "no constant gives each element of the output its scale and zero point",
    )
    def constants_can_follow(match: Match) -> Finding:
        constants = match.dequantization.constants
        for label, array in constants.items():
            try:
                move(match, label)
            except CannotFollowError as error:
                return Finding(False, {label: array, "but": str(error)})
        return Finding(True, constants)

    return constants_can_follow


def moves_elements(
    name: str, *, at: str | Iterable[str], always_follows: bool = False
) -> Callable[[Route], Rule]:
    """Make a rule of a route, for an operation that copies elements and computes nothing."""

    def make(route: Route) -> Rule:
        def moved(match: Match, label: str) -> list[Array] | None:
            constant = match.dequantization.constants.get(label)
            if constant is None:
                return None
            return match.remember((route, label), lambda: follow(match, route, constant))

        @functools.wraps(route)
        def rewrite(match: Match) -> Patch:
            zero_points, scales = moved(match, "zero point"), moved(match, "scale")
            node, old, draft = match.node, match.dequantization, Draft(match)
            codes = old.working_type
            for port, value in enumerate(draft.change(node, {0: old.data}, type=codes).outputs):
                draft.dequantize(
                    value,
                    zero_points[port] if zero_points else None,
                    scales[port] if scales else None,
                    node.outputs[port],
                    like=old,
                    zero_point_type=old.zero_point_type,
                    base=f"{node.name}/{port}" if len(node.outputs) > 1 else None,
                )
            return draft.patch()

        conditions = [] if always_follows else [can_follow(moved)]
        return rule(name, at=at, requires=conditions, keeps_integers=True)(rewrite)

    return make
