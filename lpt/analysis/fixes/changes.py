"""What each remedy does to the input graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lpt.analysis.causes import suggestions as remedies
from lpt.analysis.causes.suggestions import Remedy
from lpt.analysis.fixes.grids import NOTICEABLE_WIDENING, Grid, quantized, requantized
from lpt.analysis.fixes.ranges import Range
from lpt.analysis.fixes.revision import Revision
from lpt.analysis.fixes.sites import Site, sites_above
from lpt.analysis.fixes.transposed import as_ordinary, can_be_ordinary
from lpt.analysis.fixes.weights import computed_codes, dequantized_weights, symmetric_codes
from lpt.errors import ModelError
from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import FLOATS, INT8
from lpt.rules.algebra.constants import is_uniform

_STORING = (remedies.NO_CLIP, remedies.STORED_CODES)


class Place(NamedTuple):
    """An input of a layer."""

    layer: str
    port: int
    range: Range | None = None
    """For a new quantizer."""


class Change(NamedTuple):
    """One remedy, for the sake of some layers. It is plain data, and finds its nodes by name."""

    remedy: Remedy
    places: tuple[Place, ...]
    is_narrow: bool = False
    """Whether new codes for a second input stay within 7 bits, as new weights do."""

    def apply(self, graph: Graph) -> Graph:
        revision = Revision(graph)
        made: dict[tuple[Tensor, int], Tensor] = {}
        for place in self.places:
            layer = graph.get(place.layer)
            if layer is None:
                raise ModelError(f"the fix is for {place.layer}, which this graph does not have")
            tensor = layer.inputs[place.port]
            if self.remedy == remedies.ORDINARY:
                revision.replace(layer, as_ordinary(graph, layer))
            elif self.remedy in _STORING:
                if found := computed_codes(graph, tensor):
                    revision.feed(*found)
            elif self.remedy in remedies.NEW_WEIGHTS:
                codes = symmetric_codes(graph, layer, place.port)
                chain = dequantized_weights(layer, place.port, *codes)
                revision.feed(layer, place.port, chain.tensor, chain.nodes)
            elif place.range is None:
                for site, grid in _regridded(self.remedy, graph, layer, place.port):
                    revision.replace(site.last, requantized(site, grid))
            elif shared := made.get((tensor, place.port)):
                revision.feed(layer, place.port, shared)
            else:
                grid = _grid_for(place.range, place.port == 1, self.is_narrow)
                chain = quantized(tensor, grid, f"{layer.name}/quantize")
                made[tensor, place.port] = chain.tensor
                revision.feed(layer, place.port, chain.tensor, chain.nodes)
        return revision.finish()

    def clips_less(self, graph: Graph) -> bool:
        """Whether channels lose ranges of their own, which a Clamp cannot keep."""
        return self.remedy == remedies.ONE_SCALE and any(
            np.ptp(site.low) + np.ptp(site.high)
            > np.max(site.high - site.low) * NOTICEABLE_WIDENING
            for layer, port, _ in self.places
            for site in sites_above(graph, graph[layer].inputs[port])
        )

    def describe(self, graph: Graph) -> str:
        """The remedy's words, with the nodes that it changes in `graph`."""
        names = [place.layer for place in self.places]
        if self.remedy in _REGRIDS:
            names = [
                (site.quantizer or site.last).name
                for layer, port, _ in self.places
                for site, _ in _regridded(self.remedy, graph, graph[layer], port)
            ]
        first, *others = dict.fromkeys(names)
        more = (
            f" and {len(others)} more" if len(others) > 1 else "".join(f" and {n}" for n in others)
        )
        if self.remedy != remedies.NEW_QUANTIZER:
            return f"{self.remedy.text}, at {first}{more}"
        which = "the second input of " * all(place.port for place in self.places)
        return f"add a {'7-bit ' * self.is_narrow}quantizer before {which}{first}{more}"


def _grid_for(bounds: Range, is_second: bool, is_narrow: bool) -> Grid:
    """No kernel objects to codes without a zero point. The old step, if it fits, rounds nothing."""
    grid = Grid.without_zero_point(bounds.low, bounds.high, signed=is_second)
    if is_second and is_narrow:
        grid = grid._replace(step=grid.step * np.float32(2))
    fits = bounds.step and grid.step <= bounds.step * (1 + 1e-5)
    return grid._replace(step=np.asarray(bounds.step, np.float32)) if fits else grid


def would_change(remedy: Remedy, graph: Graph, place: Place) -> bool:
    layer = graph[place.layer]
    tensor = layer.inputs[place.port]
    if tensor.type not in FLOATS:
        return False
    if remedy == remedies.ORDINARY:
        return can_be_ordinary(layer)
    if remedy in _STORING:
        return computed_codes(graph, tensor) is not None
    if tensor.constant:
        return remedy in remedies.NEW_WEIGHTS
    if remedy in _REGRIDS:
        return bool(_regridded(remedy, graph, layer, place.port))
    return remedy == remedies.NEW_QUANTIZER


def _regridded(remedy: Remedy, graph: Graph, layer: Node, port: int) -> list[tuple[Site, Grid]]:
    """The quantizers above a layer's input that the remedy changes, each with its new codes."""
    return _REGRIDS[remedy](sites_above(graph, layer.inputs[port]), port)


def _kind(site: Site) -> str | None:
    """`u` or `i`, if its codes have no zero point."""
    return site.plain_type if site.type is None or site.type[0] == site.plain_type else None


def _alike(site: Site, low: object, high: object, kind: str | None) -> Grid:
    if kind:
        return Grid.without_zero_point(low, high, signed=kind == "i")
    return Grid.around(low, high, f"{(site.type or 'u')[0]}8")


def _one_scale(sites: list[Site], port: int) -> list[tuple[Site, Grid]]:
    """Codes that meet, as in a Concat, are one tensor."""
    if not sites:
        return []
    lows, highs = (
        np.concatenate(ends, None) for ends in zip(*((s.low, s.high) for s in sites), strict=True)
    )
    if is_uniform(lows) and is_uniform(highs):
        return []
    kinds = {_kind(site) for site in sites}
    grid = _alike(sites[0], lows.min(), highs.max(), kinds.pop() if len(kinds) == 1 else None)
    return [(site, grid) for site in sites]


def _no_zero_point(sites: list[Site], port: int) -> list[tuple[Site, Grid]]:
    """A layer's second input must be signed."""
    return [
        (site, Grid.without_zero_point(site.low, site.high, signed=port == 1))
        for site in sites
        if _kind(site) is None or (port == 1 and _kind(site) == "u")
    ]


def _unsigned(sites: list[Site], port: int) -> list[tuple[Site, Grid]]:
    signed = [site for site in sites if site.type == "i8" and port == 0]
    return [(site, Grid.around(site.low, site.high, "u8")) for site in signed]


def _eight_bits(sites: list[Site], port: int) -> list[tuple[Site, Grid]]:
    return _redone([site for site in sites if site.levels not in (255, 256)])


def _positive_scale(sites: list[Site], port: int) -> list[tuple[Site, Grid]]:
    return _redone([site for site in sites if (site.start > site.end).any()])


def _one_node(sites: list[Site], port: int) -> list[tuple[Site, Grid]]:
    pairs = [site for site in sites if site.quantizer and site.type in INT8]
    return _redone([site._replace(type=None) for site in pairs])


def _redone(sites: list[Site]) -> list[tuple[Site, Grid]]:
    return [(site, _alike(site, site.low, site.high, _kind(site))) for site in sites]


_REGRIDS: dict[Remedy, Callable[[list[Site], int], list[tuple[Site, Grid]]]] = {
    remedies.ONE_SCALE: _one_scale,
    remedies.NO_ZERO_POINT: _no_zero_point,
    remedies.UNSIGNED: _unsigned,
    remedies.EIGHT_BITS: _eight_bits,
    remedies.POSITIVE_SCALE: _positive_scale,
    remedies.ONE_NODE: _one_node,
}
