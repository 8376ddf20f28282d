"""Choosing 8-bit codes for a range, and writing the nodes that round to them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lpt.analysis.fixes.sites import Site
from lpt.graph import Array, Constant, Node, Tensor
from lpt.graph.types import limits
from lpt.ops import make_node
from lpt.rules.algebra.constants import scalar_if_uniform, spanned_axes

NOTICEABLE_WIDENING = 1 / 16
"""A range that grows by more than this share may have stood for a Relu or a Clamp."""


class Grid(NamedTuple):
    type: str
    step: Array
    zero_point: Array

    @classmethod
    def around(cls, low: Any, high: Any, type: str) -> Grid:
        """The finest that spans the range and has a code for 0."""
        low, high = np.minimum(low, 0), np.maximum(high, 0)
        step = _usable((high - low) / 255)
        return cls(type, step, scalar_if_uniform(np.asarray(limits(type)[0] - np.rint(low / step))))

    @classmethod
    def without_zero_point(cls, low: Any, high: Any, signed: bool) -> Grid:
        """It is unsigned only if it may be, and if that cuts off less than half a step."""
        if signed or np.any(low < -high / 510):
            return cls("i8", _usable(np.maximum(-low / 128, high / 127)), np.zeros(()))
        return cls("u8", _usable(high / 255), np.zeros(()))

    @property
    def ends(self) -> list[Array]:
        return [np.asarray((code - self.zero_point) * self.step) for code in limits(self.type)]


def _usable(step: Any) -> Array:
    """A channel that holds only 0 can have any step."""
    step = np.asarray(step, np.float32)
    return scalar_if_uniform(np.where(step > 0, step, step.max() if step.max() > 0 else 1))


class Chain:
    """New nodes, each reading the one before."""

    def __init__(self, tensor: Tensor, name: str) -> None:
        self.tensor = tensor
        self.name = name
        self.nodes: list[Node] = []

    def add(
        self, op: str, *operands: Any, name: str = "", type: str | None = None, **attrs: Any
    ) -> None:
        with np.errstate(over="ignore"):  # An attention mask's range ends at the least f32.
            inputs = [x if isinstance(x, Tensor) else Constant.of(x, "f32") for x in operands]
        name = name or f"{self.name}/{op.lower()}"
        self.nodes.append(make_node(name, op, [self.tensor, *inputs], attrs, type=type))
        self.tensor = self.nodes[-1].output

    def convert(self, type: str) -> None:
        if self.tensor.type != type:
            self.add("Convert", type=type)

    def fake_quantize(self, inputs: list[Array], outputs: list[Array], name: str = "") -> None:
        self.add("FakeQuantize", *inputs, *outputs, name=name or self.name, levels=256)

    def dequantize(self, grid: Grid, name: str = "") -> None:
        self.convert("f32")
        if grid.zero_point.any():
            self.add("Subtract", grid.zero_point)
        self.add("Multiply", grid.step, name=name or self.name)


def quantized(tensor: Tensor, grid: Grid, name: str) -> Chain:
    chain = Chain(tensor, name)
    chain.convert("f32")
    chain.fake_quantize(grid.ends, grid.ends)
    chain.convert(tensor.type)
    return chain


def requantized(site: Site, grid: Grid) -> list[Node]:
    """The site in its own form and under its own names, with other codes."""
    first = site.quantizer
    chain = Chain(site.source, first.name if first else f"{site.last.name}/quantize")
    if first is None:
        return quantized(site.last.output, grid, chain.name).nodes
    chain.convert("f32")
    gain, offset = _without_noise(site)
    low, high = float(site.low.min()), float(site.high.max())
    widening = max(low - grid.ends[0].min(), grid.ends[1].max() - high)
    clamps = widening > (high - low) * NOTICEABLE_WIDENING
    is_linear = first.op == "QuantizeLinear"
    if is_linear or clamps or (gain < 0).any():
        if (gain != 1).any():
            chain.add("Multiply", gain)
        if offset.any():
            chain.add("Add", offset)
        gain, offset = np.ones(()), np.zeros(())
    if clamps:
        chain.add("Clamp", min=low, max=high)
    bounds = [(end - offset) / gain for end in grid.ends]
    axes = spanned_axes(
        np.broadcast(grid.step, grid.zero_point).shape, len(site.source.shape or ())
    )
    if site.type is None:
        chain.fake_quantize(bounds, grid.ends)
    elif is_linear and len(axes) < 2:
        step, zero_point = (
            each.reshape(-1 if axes else ())
            for each in np.broadcast_arrays(grid.step, grid.zero_point)
        )
        constants = Constant.of(step, "f32"), Constant.of(zero_point, grid.type)
        for op, name in ("QuantizeLinear", first.name), ("DequantizeLinear", site.last.name):
            chain.add(op, *constants, name=name, axis=axes[0] if axes else 1)
    else:
        chain.fake_quantize(bounds, [np.asarray(code) for code in limits(grid.type)])
        chain.convert(grid.type)
        chain.dequantize(grid, site.last.name)
    chain.convert(site.last.output.type)
    chain.nodes[-1].output.names = site.last.output.names
    olds = {node.name: node for node in (first, site.last)}
    return [n.replace(meta=olds[n.name].meta) if n.name in olds else n for n in chain.nodes]


def _without_noise(site: Site) -> tuple[Array, Array]:
    """Most sites map x to x, but their bounds say so only to the precision of f32."""
    gain = np.where(np.abs(np.abs(site.gain) - 1) < 1e-5, np.sign(site.gain), site.gain)
    offset = np.where(np.abs(site.offset) < 1e-5 * (site.high - site.low), 0, site.offset)
    return scalar_if_uniform(gain), scalar_if_uniform(offset)
