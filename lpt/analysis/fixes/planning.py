"""Turning a remedy into edits, for the inputs of some nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lpt.analysis.fixes import convolutions, weights
from lpt.analysis.fixes.edits import GraphEdit, apply_edits
from lpt.analysis.fixes.pairs import ShrinkPairs, own_codes
from lpt.analysis.fixes.places import Place
from lpt.analysis.fixes.qparams import QParams
from lpt.analysis.fixes.quantizers import (
    InsertQuantizer,
    RemoveQuantizer,
    Requantize,
    Rounding,
    quantizers_above,
)
from lpt.analysis.fixes.unit_plans import UNIT_PLANS, Plan
from lpt.formats import expanded
from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import FLOATS, INT8, size
from lpt.ops.layers import ANY_LAYER, LAYERS, SCORES
from lpt.rules.algebra.constants import is_uniform
from lpt.rules.algebra.intervals import Interval
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.algebra.ranges import Ranges
from lpt.targets import remedies
from lpt.targets.cpu import LARGEST_SAFE_WEIGHT, has_pairwise_sums
from lpt.targets.remedies import Remedy

NOTICEABLE_WIDENING = 1 / 16
"""A range that grows by more than this share may have stood for a Relu or a Clamp."""
LOOSE = 2
"""A proven range this much wider than the one observed wastes too many codes."""

Observer: TypeAlias = Callable[[Graph, list[Tensor]], Mapping[Tensor, Interval]]
"""Gives the ranges that tensors of a graph take on real inputs, where there are any."""
Found: TypeAlias = Mapping[Node, Quantizer]


class Change(NamedTuple):
    """One remedy at some places, and the edits that it takes."""

    remedy: Remedy
    places: tuple[Place, ...]
    edits: tuple[GraphEdit, ...]
    text: str


class Planner:
    """Plans changes to one graph. If `is_narrow`, new codes must not saturate on any CPU."""

    def __init__(self, graph: Graph, observe: Observer, is_narrow: bool) -> None:
        self.graph = graph
        self.view = expanded(graph)
        self._observe = observe
        self._is_narrow = is_narrow
        self.unbounded: list[str] = []
        """The layers that got no new quantizer, since nothing bounds their input."""

    def after(self, change: Change) -> Planner:
        return Planner(apply_edits(self.graph, change.edits), self._observe, self._is_narrow)

    def plan(self, remedy: Remedy, places: Sequence[Place]) -> Change | None:
        """`None` if the remedy would change nothing there."""
        asked = {self._own(place): place for place in places}
        if remedy != remedies.SMALLER_PAIRS:  # That one can edit an integer operation too.
            asked = {own: place for own, place in asked.items() if self.is_editable(own)}
        planned = PLANS[remedy](self, list(asked)) if remedy in PLANS else {}
        planned = {place: edits for place, edits in planned.items() if edits}
        if not planned:
            return None
        # Layers that share a quantizer each ask for an edit of it.
        edits = {(type(edit), edit.node): edit for each in planned.values() for edit in each}
        text = self._describe(remedy, list(planned), list(edits.values()))
        return Change(remedy, tuple(map(asked.__getitem__, planned)), tuple(edits.values()), text)

    def _own(self, place: Place) -> Place:
        """The first product of a fused attention reads the node's first two inputs."""
        name = place.node if place.node in self.view else place.node.removesuffix(SCORES)
        return place._replace(node=name)

    def is_editable(self, place: Place) -> bool:
        """Whether the file's node has that input as floats, and hands it to the layer as it is."""
        own, node = self.graph.get(place.node), self.view.get(place.node)
        if not (own and node) or place.port >= min(len(own.inputs), len(node.inputs)):
            return False
        given, read = own.inputs[place.port], node.inputs[place.port]
        is_grouped = node.op.startswith("Group") and size(given.shape) == size(read.shape)
        return given.type in FLOATS and (given.shape == read.shape or is_grouped)

    def _describe(self, remedy: Remedy, places: list[Place], edits: list[GraphEdit]) -> str:
        names = [place.node for place in places]
        if isinstance(edits[0], Requantize | RemoveQuantizer):
            names = [self._quantizer_name(edit.node) for edit in edits]
        first, *others = dict.fromkeys(names)
        where = (
            f"{first} and {len(others)} more" if len(others) > 1 else " and ".join([first, *others])
        )
        is_narrow = any(map(self.is_narrow, places))
        if remedy == remedies.NEW_QUANTIZER:
            which = "the second input of " if all(place.port for place in places) else ""
            return f"add a {'7-bit ' if is_narrow else ''}quantizer before {which}{where}"
        if remedy == remedies.SEVEN_BITS:
            which = "weights" if self.tensor(places[0]).constant else "second input"
            return f"give the {which} of {where} 7 bits, so that no CPU saturates"
        narrows = is_narrow and remedy == remedies.NO_ZERO_POINT
        narrows |= any(getattr(edit, "largest", None) == LARGEST_SAFE_WEIGHT for edit in edits)
        return f"{remedy.text}{' (7 bits)' if narrows else ''}, at {where}"

    def _quantizer_name(self, last: str) -> str:
        quantizer = Quantizer.ending_in(self.view, self.graph[last].output)
        return quantizer.node.origin[0] if quantizer else last

    def tensor(self, place: Place) -> Tensor:
        return self.view[place.node].inputs[place.port]

    def is_narrow(self, place: Place) -> bool:
        return self._is_narrow and place.port == 1 and has_pairwise_sums(self.view[place.node])

    def largest_code(self, layer: str) -> int:
        return LARGEST_SAFE_WEIGHT if self.is_narrow(Place(layer, 1)) else 127

    def above(self, place: Place) -> Found:
        """The quantizers of an activation, but for those inside a node of the file."""
        tensor = self.tensor(place)
        found = {} if tensor.constant else quantizers_above(self.view, tensor)
        return {
            own: quantizer
            for last, quantizer in found.items()
            if (own := self.graph.producer(last.output))
            and (Rounding.of(quantizer) is None or self.graph.producer(quantizer.node.inputs[0]))
        }

    @cached_property
    def proven(self) -> Ranges:
        return Ranges(self.view)

    def ranges(self, tensors: Mapping[Place, Tensor]) -> dict[Place, Interval]:
        """Of those that have one. A proven range clips on no input, so it is kept unless it is
        much wider than the one observed.
        """
        proven = {tensor: self.proven.of(tensor) for tensor in tensors.values()}
        inexact = [t for t, each in proven.items() if not (each.step and each.levels <= 257)]
        found = dict(self._observe(self.view, inexact))
        for tensor, each in proven.items():
            seen = found.get(tensor, each)
            if each.is_bounded and each.high - each.low <= LOOSE * (seen.high - seen.low):
                found[tensor] = each
        self.unbounded += (place.node for place, tensor in tensors.items() if tensor not in found)
        return {place: found[tensor] for place, tensor in tensors.items() if tensor in found}

    def inserted(self, edits: Mapping[Place, InsertQuantizer]) -> Plan:
        """The new quantizers, of which inputs that read one tensor in one way share the first."""
        sharing: dict[object, list[Place]] = {}
        for place in edits:
            key = self.tensor(place), place.port, self.is_narrow(place)
            sharing.setdefault(key, []).append(place)
        return {
            place: [edits[first]._replace(shared_with=tuple(each.node for each in others))]
            for first, *others in sharing.values()
            for place in (first, *others)
        }


def _at_each(
    edits: Callable[[Planner, Place], Sequence[GraphEdit]],
) -> Callable[[Planner, list[Place]], Plan]:
    return lambda planner, places: {place: edits(planner, place) for place in places}


def _new_quantizers(planner: Planner, places: list[Place]) -> Plan:
    """No kernel objects to codes without a zero point."""
    tensors = {place: t for place in places if not (t := planner.tensor(place)).constant}
    edits = {}
    for place, found in planner.ranges(tensors).items():
        qparams, clip = QParams.without_zero_point(*found[:2], signed=place.port == 1), None
        if planner.is_narrow(place):
            qparams = QParams.seven_bits(*found[:2])
            end = float(qparams.scale) * LARGEST_SAFE_WEIGHT
            clip = None if found == planner.proven.of(tensors[place]) else (-end, end)
        edits[place] = InsertQuantizer(*place, qparams.with_step_of(found), clip)
    return planner.inserted(edits)


def _new_weights(planner: Planner, place: Place) -> list[GraphEdit]:
    if not planner.tensor(place).constant or planner.view[place.node].op not in LAYERS:
        return []
    return [weights.QuantizeWeights(*place, planner.largest_code(place.node))]


def _own_codes_or_new_weights(planner: Planner, place: Place) -> list[GraphEdit]:
    """Codes that fit 8 bits as they are stay so. Only their pairs that saturate shrink later."""
    edits, layer = _new_weights(planner, place), planner.view[place.node]
    codes = own_codes(planner.view, layer)[0] if edits and planner.is_narrow(place) else None
    is_wide = codes is not None and np.abs(codes).max(initial=0) > LARGEST_SAFE_WEIGHT
    return [weights.QuantizeWeights(*place)] if is_wide else edits


def _stored_codes(planner: Planner, place: Place) -> list[GraphEdit]:
    is_computed = weights.computed_codes(planner.view, planner.tensor(place))
    return [weights.StoreCodes(*place)] if is_computed else []


def _seven_bits(planner: Planner, places: list[Place]) -> Plan:
    places = [place for place in places if planner.is_narrow(place)]
    if stored := [place for place in places if planner.tensor(place).constant]:
        return _at_each(_new_weights)(planner, stored)
    return _new_quantizers(planner, places)


def _smaller_pairs(planner: Planner, place: Place) -> list[GraphEdit]:
    if place.port != 1 or planner.view[place.node].op not in LAYERS:
        return []
    is_stored = planner.tensor(place).constant
    return [ShrinkPairs(place.node, planner.is_editable(place))] if is_stored else []


def _ordinary(planner: Planner, place: Place) -> list[GraphEdit]:
    if not convolutions.can_be_ordinary(planner.view[place.node]):
        return []
    return [convolutions.OrdinaryConvolution(place.node, planner.largest_code(place.node))]


def _stride_as_pool(planner: Planner, place: Place) -> list[GraphEdit]:
    can = convolutions.can_pool_stride(planner.view[place.node])
    return [convolutions.PoolStride(place.node)] if can else []


def _requantize(last: Node, quantizer: Quantizer, qparams: QParams) -> Requantize:
    """The edit, with the old clipping kept where the old range is noticeably the narrower."""
    low, high = quantizer.bounds
    widening = np.maximum(low - qparams.ends[0], qparams.ends[1] - high)
    clips = np.any(widening > (high - low) * NOTICEABLE_WIDENING) and Rounding.of(quantizer)
    return Requantize(last.name, qparams, (low, high) if clips else None)


def _sign(quantizer: Quantizer) -> str | None:
    """`u` or `i`, if its codes have no zero point."""
    low, high = np.broadcast_arrays(*quantizer.bounds)
    plain = quantizer._replace(low=low, high=high).preferred_type
    return plain[0] if plain and (quantizer.type or plain)[0] == plain[0] else None


def _alike(quantizer: Quantizer, low: Any, high: Any, sign: str | None) -> QParams:
    if sign:
        return QParams.without_zero_point(low, high, signed=sign == "i")
    return QParams.around(low, high, f"{(quantizer.type or 'u')[0]}8")


def _one_scale(planner: Planner, place: Place) -> list[GraphEdit]:
    """Codes that meet, as in a Concat, are one tensor."""
    if not (found := planner.above(place)):
        return []
    bounds = (each.bounds for each in found.values())
    lows, highs = (np.concatenate(ends, None) for ends in zip(*bounds, strict=True))
    if is_uniform(lows) and is_uniform(highs):
        return []
    signs = set(map(_sign, found.values()))
    sign = signs.pop() if len(signs) == 1 else None
    qparams = _alike(next(iter(found.values())), lows.min(), highs.max(), sign)
    return [_requantize(*each, qparams) for each in found.items()]


def _no_zero_point(planner: Planner, place: Place) -> list[GraphEdit]:
    """A layer's second input must be signed."""
    edits: list[GraphEdit] = []
    is_second = place.port == 1 and planner.view[place.node].op in ANY_LAYER
    for last, each in planner.above(place).items():
        if _sign(each) == "i" or (_sign(each) == "u" and not is_second):
            continue
        qparams = QParams.without_zero_point(*each.bounds, signed=is_second)
        if planner.is_narrow(place):
            qparams = QParams.seven_bits(each.bounds[0].min(), each.bounds[1].max())
        edits.append(_requantize(last, each, qparams))
    return edits


def _unsigned(planner: Planner, place: Place) -> list[GraphEdit]:
    """A layer's second input stays signed."""
    if place.port == 1 and planner.view[place.node].op in ANY_LAYER:
        return []
    signed = {last: each for last, each in planner.above(place).items() if each.type == "i8"}
    return [_requantize(n, each, QParams.around(*each.bounds, "u8")) for n, each in signed.items()]


def _redone(
    is_meant: Callable[[Quantizer], Any], planner: Planner, place: Place
) -> list[Requantize]:
    """The same ranges, in 8 bits and with a positive scale."""
    return [
        _requantize(last, each, _alike(each, *each.bounds, _sign(each)))
        for last, each in planner.above(place).items()
        if is_meant(each)
    ]


def _has_odd_bounds(quantizer: Quantizer) -> bool:
    bounds = quantizer.node.inputs[1:]
    is_repeated = quantizer.low.size > 1 and all(map(is_uniform, quantizer.ends))
    return is_repeated or len({bound.shape for bound in bounds}) > 1


def _one_node(planner: Planner, place: Place) -> list[GraphEdit]:
    """ONNX has no FakeQuantize."""
    if "onnx" in planner.graph.info:
        return []
    pairs = _redone(lambda each: each.type in INT8 and Rounding.of(each), planner, place)
    return [edit._replace(as_one_node=True) for edit in pairs]


def _no_quantizer(planner: Planner, place: Place) -> list[GraphEdit]:
    found = planner.above(place).items()
    return [RemoveQuantizer(last.name) for last, each in found if Rounding.of(each)]


_NEW_WEIGHTS = (
    *(remedies.QUANTIZED_WEIGHTS, remedies.OUTPUT_AXIS, remedies.SYMMETRIC_WEIGHTS),
    *(remedies.FOLDED_TRANSPOSE, remedies.FOLDED_WEIGHTS),
)
"""These all end in symmetric i8 codes, and differ in what was wrong."""
PLANS: dict[Remedy, Callable[[Planner, list[Place]], Plan]] = {
    **dict.fromkeys(_NEW_WEIGHTS, _at_each(_own_codes_or_new_weights)),
    **dict.fromkeys((remedies.NO_CLIP, remedies.STORED_CODES), _at_each(_stored_codes)),
    **UNIT_PLANS,
    remedies.SEVEN_BITS: _seven_bits,
    remedies.SMALLER_PAIRS: _at_each(_smaller_pairs),
    remedies.ONE_SCALE: _at_each(_one_scale),
    remedies.UNSIGNED: _at_each(_unsigned),
    remedies.NO_ZERO_POINT: _at_each(_no_zero_point),
    remedies.EIGHT_BITS: _at_each(partial(_redone, lambda each: each.levels not in (255, 256))),
    remedies.POSITIVE_SCALE: _at_each(partial(_redone, lambda q: np.any(q.low > q.high))),
    remedies.FULL_BOUNDS: _at_each(partial(_redone, _has_odd_bounds)),
    remedies.ONE_NODE: _at_each(_one_node),
    remedies.NEW_QUANTIZER: _new_quantizers,
    remedies.NO_QUANTIZER: _at_each(_no_quantizer),
    remedies.ORDINARY: _at_each(_ordinary),
    remedies.STRIDE_AS_POOL: _at_each(_stride_as_pool),
}
