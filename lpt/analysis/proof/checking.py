"""Checking a step: which inputs its region is tried on, and in what order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from lpt.analysis.proof.judging import Draw, judge
from lpt.analysis.proof.proofs import Proof
from lpt.analysis.proof.region import Region, too_large
from lpt.analysis.proof.sampler import Arrays, Sampler, Style
from lpt.analysis.proof.shrinking import shrunk, with_weights_sampled
from lpt.analysis.proof.sizes import (
    ENOUGH_VALUES,
    HAS_ALL,
    Shapes,
    batched_shapes,
    channel_count,
    definite_shapes,
    is_pointwise,
    long_shapes,
    minds_lengths,
    reduced_shapes,
)
from lpt.engine import Step
from lpt.errors import ModelError
from lpt.graph import Constant, Graph, Patch
from lpt.graph.types import cast, size, type_of
from lpt.rules.algebra.constants import enlarges

_MAX_REPEATS = 8
_MODEST = 300


def check_step(step: Step) -> Proof:
    return check_patch(step.before, step.patch)


def check_patch(graph: Graph, patch: Patch) -> Proof:
    return check(Region.of(graph, patch))


def check(region: Region, real: Arrays | None = None) -> Proof:
    """Try the region on seeded inputs, and on the `real` ones if there are any."""
    if region.defect:
        return Proof.wrong(region.defect)
    if region.why_unchecked:
        return Proof.unchecked(region.why_unchecked)
    if not region.names:
        return Proof("exact", "exact: nothing that is read changes")
    if (sampled := with_weights_sampled(region)) and (proof := _check_whole(sampled, None)).passed:
        return proof
    proof = _check_whole(region, real)
    if proof.outcome == "unchecked" and not real and _is_too_large(region):
        proof = _check_shrunk(region) or proof
    if proof.worst and region.tied and not (real and not _passes_on(region, real)):
        return tied if (tied := check(region.tied)).passed else proof
    return proof


def _passes_on(region: Region, given: Arrays) -> bool:
    return judge(region, (Draw.of(region, each) for each in [given])).passed


def _check_whole(region: Region, real: Arrays | None) -> Proof:
    def at(guesses: Iterable[tuple[Shapes, int]]) -> Iterator[Draw]:
        if real:
            yield Draw.of(region, real)
        yield from draws(region, guesses)

    small = reduced_shapes(region, next(definite_shapes(region))[0])
    quick = judge(region, at([(small, 1)])) if small else None
    if quick and quick.passed:
        return quick
    # What fails at a reduced size is tried again at the true one, and told from there.
    full = judge(region, at(definite_shapes(region)))
    return quick if quick and quick.worst and full.outcome == "unchecked" else full


def _check_shrunk(region: Region) -> Proof | None:
    """A difference counts only if the cutting cannot have caused it."""
    if (found := shrunk(region)) is None:
        return None
    smaller, cuts_constants = found
    proof = _check_whole(smaller, None)
    if proof.outcome == "wrong" and (cuts_constants or any(map(minds_lengths, region.nodes))):
        return Proof.unchecked(f"it is too large, and differs once shrunk: {proof.text}")
    return proof._replace(text=f"{proof.text}, at a reduced size")


def draws(
    region: Region, guesses: Iterable[tuple[Shapes, int]], first: Style = "mixed"
) -> Iterator[Draw]:
    """Draws at the first shapes that fit the side before. The smaller they are, the more."""
    sampler = Sampler(region)
    tried, errors = [], []
    for shapes, length in guesses:
        if shapes in tried and not sampler.draws_indices:
            continue
        tried.append(shapes)
        try:
            _check_memory(region, shapes)
            yield (draw := Draw.of(region, sampler.draw(shapes, length, first)))
        except ModelError as error:
            errors.append(error)
            continue
        for style, sized, batch in _further_draws(region, shapes):
            yield Draw.of(region, sampler.draw(sized, length, style))._replace(batch=batch)
        yield from _with_one_muted(region, draw)
        yield from _at_long_lengths(region, sampler, shapes)
        return
    raise errors[0]


def _at_long_lengths(region: Region, sampler: Sampler, short: Shapes) -> Iterator[Draw]:
    styles: tuple[Style, ...] = "high", "low", "mixed"
    for shapes in long_shapes(region, short):
        with suppress(ModelError):
            _check_memory(region, shapes)
            yield from (Draw.of(region, sampler.draw(shapes, 1, style)) for style in styles)


def _with_one_muted(region: Region, draw: Draw) -> Iterator[Draw]:
    """An attention mask is 0 or huge. What is added to it matters only where it is 0."""
    if len(region.inputs) != 2 or not any(node.op == "Add" for node in region.before.nodes):
        return
    for muted, other in region.inputs, region.inputs[::-1]:
        codes, zero_point = draw.given[muted.value], draw.zero_point(region, muted.value)
        if zero_point.any() and not enlarges(zero_point.shape, codes.shape):
            rest = draw.given[other.value]
            wanted = {
                muted.value: muted.domain.nearest(np.broadcast_to(zero_point, codes.shape)),
                other.value: other.domain.nearest(rest.astype(float).clip(-_MODEST, _MODEST)),
            }
            given = {value: cast(a, type_of(draw.given[value])) for value, a in wanted.items()}
            yield Draw.of(region, given)._replace(one_is_muted=True)


def _further_draws(region: Region, shapes: Shapes) -> list[tuple[Style, Shapes, int]]:
    """Tiny tensors cost by the call and not by the value, so many draws go in as one batch."""
    read = (t for node in region.before.nodes for t in node.inputs if isinstance(t, Constant))
    cost = sum(map(math.prod, shapes)) + sum(constant.size for constant in read) // 8
    repeats = min(ENOUGH_VALUES // max(cost, 1), _MAX_REPEATS) if shapes else 0
    if is_pointwise(region):
        needed = HAS_ALL * channel_count(region) / max(math.prod(shapes[0]), 1)
        if needed <= 1:
            return []
        is_cheap = repeats > 2 and channel_count(region) == 1
        if is_cheap and (batched := batched_shapes(region, shapes, math.ceil(needed))):
            return [("mixed", batched, math.ceil(needed))]
    ends: list[tuple[Style, Shapes, int]] = [("low", shapes, 1), ("high", shapes, 1)]
    if repeats > 2 and (batched := batched_shapes(region, shapes, repeats - 1)):
        return [*ends, ("mixed", batched, repeats - 1)]
    return ends + [("mixed", shapes, 1)] * (repeats - 1) if repeats else []


def _check_memory(region: Region, shapes: Shapes) -> None:
    declared = sum(size(each.value.shape) or 0 for each in region.inputs)
    drawn = sum(map(math.prod, shapes))
    share = min(drawn / declared, 1) if declared else 1
    for side in region.before, region.after:
        made = sum(size(value.shape) or 0 for node in side.nodes for value in node.outputs)
        stored = sum(
            {t: t.size for n in side.nodes for t in n.inputs if isinstance(t, Constant)}.values()
        )
        # Drawing an input takes some arrays of doubles.
        if reason := too_large(8 * drawn + int(made * share) + stored):
            raise ModelError(reason)


def _is_too_large(region: Region) -> bool:
    try:
        _check_memory(region, next(definite_shapes(region))[0])
    except ModelError:
        return True
    return False
