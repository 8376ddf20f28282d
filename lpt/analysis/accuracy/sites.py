"""The places at which a model rounds its activations, and how each is bypassed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from lpt.analysis.fixes.quantizers import Rounding
from lpt.analysis.flaws import MASKED, passes_on, source_of, zero_point_shift
from lpt.graph import Array, Graph, Node, Tensor, Value
from lpt.graph.types import FLOATS, INTEGERS, cast, limits
from lpt.ops import evaluate_nodes, run, spread
from lpt.rules.algebra.quantizer import Quantizer, input_interval, integer_convert_after

Step: TypeAlias = Callable[..., Sequence[Array]]
"""What a node does: from its input arrays to its output arrays."""

ROUNDING_OPS = ("FakeQuantize", "QuantizeLinear", "DynamicQuantizeLinear", "FakeConvert")
_FEWEST_LEVELS = 4
"""A quantizer with fewer is a threshold that the model was trained with."""
_USUAL_CLAMPS = (0, 6), (0, 1), (-1, 1)


class Site:
    """A node that rounds, with the dequantizations that read its codes.

    `switches` maps a node to what it does with the quantizer on, where that is not its own
    operation, and with the quantizer off. `stand_ins` replace the dequantizations' last nodes.
    """

    def __init__(self, node: Node, tensor: Tensor) -> None:
        self.node, self.tensor = node, tensor
        self.name = node.origin[0]
        self.ends: list[Node] = []
        """The last node of each dequantization. None, where other nodes read the codes too."""
        self.interval: tuple[Array, Array] | None = None
        """The inputs that get the first and the last code, if those are fixed and evenly spaced."""
        self.levels = 256
        self.type: str | None = None
        self.shift = 0
        """The steps by which a pair's unequal zero points move every value."""
        self.is_plain = False
        """Whether it gives real values in the units of its input."""
        self.floor: Array | None = None
        self.ceiling: Array | None = None
        """A quantizer may stand for a Relu or a Clamp that was dropped. A bypass keeps those."""
        self.switches: dict[Node, tuple[Step | None, Step]] = {}
        self.stand_ins: dict[Node, Node] = {}
        self.roundings: dict[Node, Rounding] = {}
        """For each of `ends`, the arithmetic that the quantizer does beside rounding."""

    def clamped(self, x: Array) -> Array:
        """`x` after the Relu or Clamp. A mask is never positive, which a Relu's input would be."""
        if self.floor is None or (x.flat[:1].max(initial=0) <= 0 and _is_mask(x)):
            return x
        x = np.asarray(np.maximum(x, self.floor.astype(x.dtype)))
        return x if self.ceiling is None else np.minimum(x, self.ceiling.astype(x.dtype))

    def unrounded(self, rounding: Rounding, type: str, x: Array, *_: Array) -> list[Array]:
        x = self.clamped(x)
        if (rounding.gain != 1).any() or rounding.offset.any():
            x = x * rounding.gain.astype(np.float32) + rounding.offset.astype(np.float32)
        return [cast(x, type)]

    def unclamped(self) -> dict[Node, Step]:
        """The bypass if the quantizer stands for no Relu after all."""
        bare = Site(self.node, self.tensor)
        return {
            self.stand_ins[end]: partial(bare.unrounded, self.roundings[end], end.output.type)
            for end in self.ends
        }

    def __repr__(self) -> str:
        return f"Site({self.name})"


def _is_mask(x: Array) -> bool:
    return bool(x.max(initial=0) <= 0 and x.min(initial=0) < MASKED)


def find_sites(graph: Graph) -> tuple[list[Site], list[str]]:
    """The quantizers of activations, and the names of those that cannot be bypassed."""
    sites, others = [], []
    for node in graph:
        if node.op in ROUNDING_OPS and not node.opaque and not node.inputs[0].constant:
            with np.errstate(all="ignore"):  # A mask's range may be infinite.
                site = _site(graph, node)
            if site:
                sites.append(site)
            else:
                others.append(node.origin[0])
    return sites, others


def _site(graph: Graph, node: Node) -> Site | None:
    site = Site(node, node.inputs[0])
    if node.op == "DynamicQuantizeLinear":
        site.switches[node] = None, partial(_unrounded_dynamically, node)
        return site
    if node.op == "FakeConvert":
        site.switches[node] = None, lambda x, *_: [x]
        return site
    if node.op == "QuantizeLinear" and node.output.type in FLOATS:
        site.switches[node] = None, lambda x, scale, *_: [x / spread(scale, x.shape, node.attrs)]
        return site
    site.interval = input_interval(node)
    own = Quantizer.of(node) or _of_codes(node)
    if site.interval is None or own is None or own.levels < _FEWEST_LEVELS:
        return None
    site.levels, site.type = own.levels, own.type
    lowest = site.interval[0]
    for chain in _dequantizations(graph, node):
        end = chain[-1]
        quantizer = Quantizer.ending_in(graph, end.output)
        assert quantizer
        site.ends.append(end)
        site.type, site.shift = quantizer.type, zero_point_shift(quantizer)
        if (rounding := Rounding.of(quantizer, keeps_offset=not site.shift)) is None:
            return None
        site.roundings[end] = rounding
        if len(site.ends) == 1:
            site.is_plain = bool((rounding.gain == 1).all() and not rounding.offset.any())
        lowest = np.minimum(np.abs(lowest), np.abs(quantizer.low))
        stand_in = site.stand_ins[end] = Node(end.name, "Quantizer", (site.tensor,), end.outputs)
        off = partial(site.unrounded, rounding, end.output.type)
        site.switches[stand_in] = partial(_through, chain), off
    if not site.ends:
        if (rounding := Rounding.of(own)) is None:
            return None
        site.switches[node] = None, partial(site.unrounded, rounding, "f32")
    _find_clamp(graph, site, lowest)
    return site


def _of_codes(node: Node) -> Quantizer | None:
    if node.op != "QuantizeLinear":
        return None
    first, last = limits(node.output.type)
    return Quantizer(node, last - first + 1, np.asarray(first), np.asarray(last), node.output.type)


def _through(chain: list[Node], x: Array) -> list[Array]:
    data = chain[0].inputs[0]
    assert isinstance(data, Value)
    return evaluate_nodes(chain, {data: x}, chain[-1].outputs)


def _unrounded_dynamically(node: Node, x: Array) -> list[Array]:
    _, scale, zero_point = run(node, [x])
    return [x / scale + zero_point, scale, zero_point]


def _dequantizations(graph: Graph, node: Node) -> list[list[Node]]:
    """The nodes from `node` to each tensor of real values, if nothing else reads its codes."""
    if node.output.type in FLOATS and not integer_convert_after(graph, node):
        return [[node]]
    chains, waiting = [], [[node]]
    while waiting:
        chain = waiting.pop()
        for consumer in graph.consumers(chain[-1].output):
            if consumer.op in ("Convert", "Subtract") and _reads_one_value(consumer):
                waiting.append([*chain, consumer])
            elif consumer.op in ("Multiply", "DequantizeLinear") and _reads_one_value(consumer):
                found = Quantizer.ending_in(graph, consumer.output)
                if not found or found.node is not node:
                    return []
                chains.append([*chain, consumer])
            elif consumer.op != "ShapeOf":
                return []
    return chains


def _reads_one_value(node: Node) -> bool:
    return not node.opaque and sum(not tensor.constant for tensor in node.inputs) == 1


def _find_clamp(graph: Graph, site: Site, lowest: Array) -> None:
    """Quantization tools drop a Relu or a Clamp whose work the quantizer's range does anyway."""
    assert site.interval
    source = source_of(graph, site.tensor)
    if source is None or source.op in ("Parameter", "Relu", "Clamp"):
        return
    low, high = site.interval
    step = (high - low) / (site.levels - 1)
    if (np.abs(lowest) <= 1e-3 * step).all():
        site.floor = np.zeros(()) if site.shift else low
    for least, most in _USUAL_CLAMPS if low.size == high.size == 1 else ():
        if abs(high - low - (most - least)) < 1e-4 and abs(low - least) < 0.6 * step:
            site.floor, site.ceiling = np.asarray(least), np.asarray(most)


def on_float_codes(graph: Graph, sites: Sequence[Site]) -> Iterator[tuple[Node, Step]]:
    """The nodes that compute on a site's codes, made to take and give codes that are not whole."""
    codes: set[Tensor] = {site.node.output for site in sites if not site.ends}
    for node in graph if codes else ():
        if node.opaque or node.op == "ShapeOf" or codes.isdisjoint(node.inputs):
            continue
        if node.outputs and node.output.type in INTEGERS and node.op not in ROUNDING_OPS:
            codes.add(node.output)
            inputs = tuple(_as_f32(each) if each in codes else each for each in node.inputs)
            floated = node.replace(inputs=inputs, outputs=(_as_f32(node.output), *node.outputs[1:]))
            yield node, partial(_run, floated)


def _as_f32(tensor: Tensor) -> Value:
    return Value("f32", tensor.shape)


def _run(node: Node, *arrays: Array) -> list[Array]:
    return run(node, arrays)


def in_groups(graph: Graph, sites: Sequence[Site]) -> list[list[Site]]:
    """Quantizers with one grid around a MaxPool or the like hide each other, so they are one."""
    ending_in: dict[Tensor, Site] = {
        node.output: site for site in sites for node in site.ends or [site.node]
    }
    groups = {site: [site] for site in sites}
    for site in sites:
        above = _sites_above(graph, site, ending_in)
        for other in above if all(_have_one_grid(site, each) for each in above) else ():
            if groups[site] is not groups[other]:
                groups[other] += groups[site]
                groups |= dict.fromkeys(groups[site], groups[other])
    return list({id(group): group for group in groups.values()}.values())


def _sites_above(graph: Graph, site: Site, ending_in: Mapping[Tensor, Site]) -> list[Site]:
    """The quantizers whose values reach this one unchanged."""
    found, waiting, seen = [], [site.tensor], set[Tensor]()
    while waiting:
        if (tensor := waiting.pop()) in seen:
            continue
        seen.add(tensor)
        node = graph.producer(tensor)
        if tensor in ending_in:
            found.append(ending_in[tensor])
        elif node and node.op == "Concat":
            waiting += node.inputs
        elif node and (passes_on(node) or node.op in ("Relu", "DequantizeLinear")):
            waiting.append(node.inputs[0])
    return found


def _have_one_grid(first: Site, second: Site) -> bool:
    if not (first.interval and second.interval and first.levels == second.levels):
        return False
    pairs = zip(first.interval, second.interval, strict=True)
    return all(a.size == b.size and np.allclose(a.ravel(), b.ravel(), 1e-5, 0) for a, b in pairs)
