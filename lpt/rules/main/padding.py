"""Pad, SpaceToBatch and BatchToSpace. A padded 0 is the code z, not the code 0."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lpt.graph import DYNAMIC, Array, Constant, Patch, Tensor
from lpt.graph.types import FLOATS, cast, static
from lpt.ops import integers, make_node
from lpt.rules.algebra.constants import first_along, is_uniform
from lpt.rules.algebra.coordinates import CannotFollowError, Spread, can_follow, follow, known
from lpt.rules.conditions import constant_along, fits_type
from lpt.rules.draft import Draft, sink
from lpt.rules.main.operands import WHOLE_WITHIN
from lpt.rules.rule import Finding, Match, condition, rule

PADS_CONSTANTS = "pads-constants"
"""Cells that are added along one axis get constants of their own, even where a code would do."""


def margins(match: Match) -> list[tuple[int, int]]:
    """For each axis, what a Pad adds before and after it. A negative number crops."""
    return list(zip(*map(known, match.node.inputs[1:3]), strict=True))


def _has_known_pads(match: Match) -> bool:
    return all(pads.constant for pads in match.node.inputs[1:3])


def filled_axes(match: Match) -> list[int]:
    """The axes along which a Pad adds cells of one value. Computed pads may do so along any."""
    if match.node.attrs["pad_mode"] != "constant":
        return []
    if not _has_known_pads(match):
        return list(range(len(match.node.inputs[0].shape or (DYNAMIC,))))
    return [axis for axis, ends in enumerate(margins(match)) if max(ends) > 0]


def fill_of(match: Match) -> float:
    fill = match.constant(3)
    return float(fill.array.item()) if fill else 0.0


def type_holds(number: float, element_type: str) -> bool:
    nearest = number if element_type in FLOATS else int(cast(np.asarray(number), element_type))
    return abs(number - nearest) < WHOLE_WITHIN


class _NewCells(NamedTuple):
    code: float
    constants: dict[str, float] | None = None
    """Their own scale and zero point, if they do not share their neighbours'."""


def _new_cells(match: Match) -> _NewCells:
    old, fill, axes = match.dequantization, fill_of(match), filled_axes(match)
    if not axes:
        return _NewCells(0)
    shape = match.node.inputs[0].shape
    own_anyway = PADS_CONSTANTS in match.options and shape and [shape[a] > 1 for a in axes] == [1]
    with np.errstate(all="ignore"):
        codes = np.asarray((fill / old.scale.astype(float) if fill else 0) + old.zero_point)
    if not own_anyway and is_uniform(codes) and type_holds(float(codes.flat[0]), old.data.type):
        return _NewCells(float(codes.flat[0]))
    if shape is None or not np.isfinite(fill) or not _has_known_pads(match):
        raise CannotFollowError(f"no code stands for the fill {fill:g}")
    if type_holds(fill, old.data.type) and fill % 1 == 0:
        return _NewCells(fill, {"zero point": 0, "scale": 1})
    code = -1 if fill < 0 and type_holds(-1, old.data.type) else 1
    return _NewCells(code, {"zero point": 0, "scale": fill / code})


def _padded(match: Match, label: str) -> Array:
    old, cells, mode = match.dequantization, _new_cells(match), match.node.attrs["pad_mode"]
    constant = old.scale if label == "scale" else old.zero_point
    differs = fill_of(match) != 0 if label == "scale" else constant.any()
    spread_over = filled_axes(match) if cells.constants and differs else []

    def route(match: Match, constant: Spread) -> Spread:
        values = constant.filled(spread_over).values
        pads = np.array(margins(match))
        pads[[a for a, n in enumerate(values.shape) if n == 1 and a not in spread_over]] = 0
        inputs = [values, *pads.T, np.float32(cells.constants[label] if cells.constants else 0)]
        attrs = {"pad_mode": "edge" if mode == "constant" and not cells.constants else mode}
        padded = make_node(label, "Pad", [Constant.of(each) for each in inputs], attrs).output
        assert padded.constant
        return constant._replace(values=padded.constant.array)

    if spread_over:
        return route(match, Spread.over(constant, match.node.inputs[0].shape or ())).values
    return follow(match, route, constant)[0]


@condition("computed-argument", "no-rule", "fill is constant", "its fill is computed at run time")
def constant_fill(match: Match) -> Finding:
    mode, fill = match.node.attrs["pad_mode"], match.node.inputs[3:]
    return Finding(mode != "constant" or all(each.constant for each in fill), {"mode": mode}, None)


@rule("pad", at="Pad", requires=[constant_fill, can_follow(_padded)], keeps_integers=True)
def pad(match: Match) -> Patch:
    """pad((q − z)·s, c) = (pad(q, c/s + z) − z)·s

    The codes are padded with the code that stands for the fill, which for 0 is the zero point.
    Where there is none, the new cells get a scale and a zero point of their own.
    """
    node, old, draft = match.node, match.dequantization, Draft(match)
    codes = old.working_type
    fill = Constant.of(float(_new_cells(match).code), codes)
    with_fill = node.replace(inputs=(*node.inputs[:3], fill))
    scale = _padded(match, "scale")
    draft.dequantize(
        draft.change(with_fill, {0: old.data}, type=codes).output,
        _padded(match, "zero point") if old.subtract else None,
        scale,
        node.output,
        like=old,
        zero_point_type=old.zero_point_type,
    )
    return draft.patch()


def _blocked_axes(match: Match) -> list[int]:
    """The batch, and the axes that are cut into blocks, padded or cropped."""
    rank = match.dequantization.rank
    blocks, begins, ends = (integers(tensor) for tensor in match.node.inputs[1:])
    if not (blocks and begins and ends):
        return list(range(rank))
    return [a for a in range(rank) if a == 0 or (blocks[a], begins[a], ends[a]) != (1, 0, 0)]


@condition(
    "varies-in-blocks",
    "math",
    "one scale along the batch and the blocks",
    "codes end up in places that have another scale or zero point",
)
def uniform_along_blocks(match: Match) -> Finding:
    found = match.dequantization
    return constant_along(found.constants, _blocked_axes(match), found.rank)


def pads_a_zero_point(match: Match) -> bool:
    """Whether a SpaceToBatch may add cells, for which code 0 would be wrong."""
    pads = [integers(tensor) for tensor in match.node.inputs[2:]]
    padded = any(each is None or any(each) for each in pads)
    return padded and bool(match.dequantization.zero_point.any())


@condition(
    "no-code-for-zero",
    "math",
    "one code stands for the padded 0",
    "no one code stands for the 0 that it pads with",
)
def one_code_for_zero(match: Match) -> Finding:
    old = match.dequantization
    fits = is_uniform(old.zero_point) and fits_type(old.zero_point, old.data.type)
    values = {"zero point": old.zero_point, "type": old.data.type}
    return Finding(fits or not pads_a_zero_point(match), values)


def _unblocked(match: Match) -> Callable[[Array], Array]:
    return lambda constant: first_along(constant, _blocked_axes(match), match.dequantization.rank)


@rule(
    "space-to-batch",
    at="SpaceToBatch",
    requires=[uniform_along_blocks, one_code_for_zero],
    keeps_integers=True,
)
def space_to_batch(match: Match) -> Patch:
    """to_batch((q − z)·s) = (to_batch(pad(q, z)) − z)·s

    SpaceToBatch itself can pad only with code 0. With a zero point, a Pad in front does it.
    """
    old, draft = match.dequantization, Draft(match)
    inputs: dict[int, Tensor] = {}
    if pads_a_zero_point(match):
        zero_point = old.zero_point.flat[0]
        fill = Constant.of(zero_point, old.data.type)
        draft.rounds("it pads with the code nearest to 0", abs(fill.array - zero_point), old.scale)
        begins, ends = match.node.inputs[2:]
        nothing = Constant.of(np.zeros(static(begins.shape) or old.rank, np.int64), begins.type)
        inputs = {0: draft.add("Pad", [old.data, begins, ends, fill]), 2: nothing, 3: nothing}
    return sink(match, keeps_integers=True, move=_unblocked(match), inputs=inputs, draft=draft)


@rule("batch-to-space", at="BatchToSpace", requires=[uniform_along_blocks], keeps_integers=True)
def batch_to_space(match: Match) -> Patch:
    """to_space((q − z)·s) = (to_space(q) − z)·s

    The items of the batch are interleaved again, so they must share their scale.
    """
    return sink(match, keeps_integers=True, move=_unblocked(match))
