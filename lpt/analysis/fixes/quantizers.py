"""Edits to the quantizers of activations: other parameters, a new quantizer, or none."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lpt.analysis.fixes.editor import Chain, GraphEditor
from lpt.analysis.fixes.qparams import QParams
from lpt.errors import ModelError
from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.types import FLOATS, limits
from lpt.ops.layers import ANY_LAYER
from lpt.rules.algebra.constants import scalar_if_uniform
from lpt.rules.algebra.quantizer import Quantizer, input_interval

MAX_NODES_BETWEEN = 64

Bounds: TypeAlias = tuple[Any, Any]
"""The least and the greatest value: numbers, or arrays by channel."""


class Requantize(NamedTuple):
    """Give a quantizer other parameters, in its own form and under its own names."""

    node: str
    """The quantizer's last node, which gives the real values."""
    qparams: QParams
    clip: Bounds | None = None
    """The range to which the values are clipped first."""
    as_one_node: bool = False
    """Whether a pair becomes one FakeQuantize."""
    keeps_offset: bool = True
    """Whether to go on adding what the quantizer adds, as with two unequal zero points."""

    def write(self, editor: GraphEditor) -> None:
        last, quantizer = _read(editor, self.node)
        rounding, qparams = Rounding.of(quantizer, self.keeps_offset), self.qparams
        if rounding is None:
            chain = _quantized(editor, last.output, f"{last.name}/quantize", qparams, self.clip)
            editor.replace(last, chain.nodes)
            return
        first = quantizer.node
        chain = Chain(first.inputs[0], first.name)
        chain.convert("f32")
        is_pair = first.op == "QuantizeLinear" or "onnx" in editor.graph.info
        if is_pair or self.clip or (rounding.gain < 0).any():
            rounding.add_arithmetic(chain)
            rounding = Rounding(np.ones(()), np.zeros(()))
        _add_clipping(chain, *self.clip or ())
        bounds = [(end - rounding.offset) / rounding.gain for end in qparams.ends]
        if is_pair and not self.as_one_node and qparams.fits_a_pair(chain):
            qparams.add_linear(chain, "QuantizeLinear", first.name)
            qparams.add_linear(chain, "DequantizeLinear", last.name)
        elif self.as_one_node or quantizer.type is None:
            _fake_quantize(chain, bounds, qparams.ends, qparams)
        else:
            _fake_quantize(chain, bounds, list(map(np.asarray, limits(qparams.type))), qparams)
            chain.convert(qparams.type)
            qparams.dequantize(chain, last.name, as_pair=False)
        _take_over(editor, chain, first, last)


class InsertQuantizer(NamedTuple):
    """Add one quantizer, in the file's form, for inputs that all read one tensor."""

    node: str
    port: int
    qparams: QParams
    clip: Bounds | None = None
    shared_with: tuple[str, ...] = ()
    """Other nodes that get it on the same port."""

    def write(self, editor: GraphEditor) -> None:
        node = editor.node(self.node)
        name = f"{node.name}/quantize{self.port or ''}"
        chain = _quantized(editor, node.inputs[self.port], name, self.qparams, self.clip)
        first, *others = sorted(
            [node, *map(editor.node, self.shared_with)], key=editor.graph.position
        )
        editor.feed(first, self.port, chain.tensor, chain.nodes)
        for each in others:
            editor.feed(each, self.port, chain.tensor)


class RemoveQuantizer(NamedTuple):
    """Let a tensor pass unrounded. A quantizer may stand for a Relu, so its clipping can stay."""

    node: str
    """The quantizer's last node."""
    clips_below: bool = True
    clips_above: bool = True
    keeps_offset: bool = True

    def write(self, editor: GraphEditor) -> None:
        last, quantizer = _read(editor, self.node)
        if (rounding := Rounding.of(quantizer, self.keeps_offset)) is None:
            raise ModelError(f"{self.node} gets its codes from elsewhere, and cannot be removed")
        chain = Chain(quantizer.node.inputs[0], quantizer.node.name)
        chain.convert("f32")
        rounding.add_arithmetic(chain)
        low, high = quantizer.bounds
        _add_clipping(chain, low if self.clips_below else None, high if self.clips_above else None)
        consumers = list(editor.graph.consumers(last.output))
        if not chain.nodes and chain.tensor.type == last.output.type and _are_inner(consumers):
            for node in consumers:
                for port in (at for at, each in enumerate(node.inputs) if each is last.output):
                    editor.feed(node, port, chain.tensor)
            return
        if not chain.nodes:
            chain.add("Multiply", 1)  # The tensor keeps its name.
        _take_over(editor, chain, quantizer.node, last)


def _are_inner(consumers: list[Node]) -> bool:
    """Whether none needs the tensor's name, and none may be replaced in the same pass."""
    needy = ("Result", "QuantizeLinear", "FakeQuantize")
    return not any(node.opaque or node.op in needy for node in consumers)


class Rounding(NamedTuple):
    """A quantizer gives the value nearest to `input·gain + offset`."""

    gain: Array
    offset: Array

    @classmethod
    def of(cls, quantizer: Quantizer, keeps_offset: bool = True) -> Rounding | None:
        """`None` if the codes come from elsewhere, or if it is a step, a constant or inverted."""
        interval = input_interval(quantizer.node)
        if interval is None or np.any(interval[0] == interval[1]) or not quantizer.step.all():
            return None
        if quantizer.node.op == "FakeQuantize" and np.any(interval[0] > interval[1]):
            return None
        span = quantizer.high - quantizer.low
        if not keeps_offset or not np.isfinite(span).all():  # A mask's scale may be infinite.
            return cls(np.ones(()), np.zeros(()))
        gain = span / (interval[1] - interval[0])
        offset = quantizer.low - interval[0] * gain
        # Most map x to x, but their bounds say so only to the precision of f32.
        gain = np.where(np.abs(np.abs(gain) - 1) < 1e-5, np.sign(gain), gain)
        offset = np.where(np.abs(offset) < 1e-5 * np.abs(span), 0, offset)
        return cls(scalar_if_uniform(gain), scalar_if_uniform(offset))

    def add_arithmetic(self, chain: Chain) -> None:
        if (self.gain != 1).any():
            chain.add("Multiply", self.gain)
        if self.offset.any():
            chain.add("Add", self.offset)


def quantizers_above(graph: Graph, tensor: Tensor) -> dict[Node, Quantizer]:
    """By their last nodes, the nearest quantizers on each way up, short of another layer."""
    found: dict[Node, Quantizer] = {}
    seen, waiting = {tensor}, deque([tensor])
    while waiting and len(seen) < MAX_NODES_BETWEEN + len(found) + len(waiting):
        tensor = waiting.popleft()
        node = graph.producer(tensor)
        if node and (quantizer := Quantizer.ending_in(graph, tensor)):
            found[node] = quantizer
        elif node and node.op not in ANY_LAYER and not node.opaque:
            for each in node.inputs:
                if each.type in FLOATS and not each.constant and each not in seen:
                    seen.add(each)
                    waiting.append(each)
    return found


def _read(editor: GraphEditor, name: str) -> tuple[Node, Quantizer]:
    last = editor.node(name)
    if quantizer := Quantizer.ending_in(editor.view, last.output):
        return last, quantizer
    raise ModelError(f"{name} is not the last node of a quantizer")


def _quantized(
    editor: GraphEditor,
    tensor: Tensor,
    name: str,
    qparams: QParams,
    clip: Bounds | None,
) -> Chain:
    chain = Chain(tensor, name)
    chain.convert("f32")
    _add_clipping(chain, *clip or ())
    if editor.uses_pairs and qparams.fits_a_pair(chain):
        qparams.add_linear(chain, "QuantizeLinear", name)
        qparams.add_linear(chain, "DequantizeLinear", f"{name}/dequantize")
    else:
        _fake_quantize(chain, qparams.ends, qparams.ends, qparams)
    chain.convert(tensor.type)
    return chain


def _add_clipping(chain: Chain, low: Any = None, high: Any = None) -> None:
    low, high = (end if end is None else scalar_if_uniform(np.asarray(end)) for end in (low, high))
    if low is not None and high is not None and low.size == high.size == 1:
        chain.add("Clamp", min=float(low), max=float(high))
        return
    for op, end in ("Maximum", low), ("Minimum", high):
        if end is not None:
            chain.add(op, end)


def _fake_quantize(
    chain: Chain, inputs: list[Array], outputs: list[Array], qparams: QParams
) -> None:
    chain.add("FakeQuantize", *inputs, *outputs, name=chain.name, levels=qparams.levels)


def _take_over(editor: GraphEditor, chain: Chain, first: Node, last: Node) -> None:
    """Put `chain` in a quantizer's place, with its tensor's names and its nodes' meta."""
    chain.convert(last.output.type)
    chain.nodes[-1].output.names = last.output.names
    metas = {node.name: node.meta for node in (first, last)}
    editor.replace(last, [node.replace(meta=metas.get(node.name)) for node in chain.nodes])
