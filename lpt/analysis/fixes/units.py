"""Edits that complete a unit, DQ → layer → Q, for a runtime that fuses those."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lpt.analysis.fixes.editor import Chain, GraphEditor, refitted
from lpt.analysis.fixes.qparams import QParams
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Node, Tensor
from lpt.graph.types import limits
from lpt.ops import make_node, primary, run
from lpt.ops.layers import OUTPUT_AXES
from lpt.rules.algebra.constants import scalar_if_uniform

Q, DQ = "QuantizeLinear", "DequantizeLinear"
_PROBE = 2.0**16
"""A large input, at which a node's factor stands out from its shift."""


class Unsign(NamedTuple):
    """Make i8 codes u8: add 128 to them and to their zero point. It changes no value."""

    node: str
    """A Q, or a DQ that has none."""

    def write(self, editor: GraphEditor) -> None:
        node = editor.node(self.node)
        codes = node.inputs[0]
        if node.op == Q:
            made = _restated(node, codes, "u8")
            editor.replace(node, [made])
            for dq in editor.graph.consumers(node.output):
                editor.replace(dq, [_restated(dq, made.output, "u8")])
        elif constant := codes.constant:
            shifted = Constant("u8", constant.shape, _plus_128, (constant,), constant.name)
            editor.replace(node, [_restated(node, shifted, "u8")])
        else:
            quantizer = _restated(node, node.output, "u8", Q)
            editor.replace(node, [quantizer, _restated(node, quantizer.output, "u8")])


class StateZeroPoint(NamedTuple):
    """Write out the zero point that a DQ leaves out, and that of its Q."""

    node: str

    def write(self, editor: GraphEditor) -> None:
        dq = editor.node(self.node)
        codes = dq.inputs[0]
        editor.replace(dq, [_restated(dq, codes, codes.type)])
        if (q := editor.graph.producer(codes)) and q.op == Q and len(q.inputs) < 3:
            editor.replace(q, [_restated(q, q.inputs[0], codes.type)])


def _plus_128(codes: Array) -> Array:
    return np.asarray(codes, np.int8).view(np.uint8) ^ np.uint8(128)


def _restated(old: Node, data: Tensor, codes_type: str, op: str = "") -> Node:
    """A Q or DQ on `data` with the range of `old`, and its zero point written out."""
    scale, was = old.inputs[1], (old.output if old.op == Q else old.inputs[0]).type
    zero = (
        old.inputs[2].constant if old.inputs[2:] else Constant.of(np.zeros(scale.shape or ()), was)
    )
    if zero is None:
        raise ModelError(f"the zero point of {old.name} is computed at run time")
    moved = zero.array.astype(np.int64) + limits(codes_type)[0] - limits(was)[0]
    inputs = data, scale, Constant.of(moved, codes_type)
    made = make_node(old.name, op or old.op, inputs, old.attrs, meta=old.meta)
    made.output.names = () if op else old.output.names
    return made


class QuantizeResult(NamedTuple):
    """Add a pair straight behind a node, for all that read it."""

    node: str
    qparams: QParams

    def write(self, editor: GraphEditor) -> None:
        node = editor.node(self.node)
        chain = Chain(node.output, f"{node.name}/quantize_result")
        self.qparams.add_linear(chain, Q, chain.name)
        self.qparams.add_linear(chain, DQ, f"{chain.name}/dequantize")
        editor.replace(node, chain.nodes)


class FoldIntoScales(NamedTuple):
    """Fold a layer's own factors, and a scale or shift behind it, into its weights' scale and its
    bias. The codes stay as they are.
    """

    node: str
    follower: str | None = None

    def write(self, editor: GraphEditor) -> None:
        layer, graph = editor.node(self.node), editor.graph
        last = editor.node(self.follower or self.node)
        factor, shift = _affine(last, layer) if self.follower else (np.ones(1), None)
        attrs = {key: value for key, value in layer.attrs.items() if key not in ("alpha", "beta")}
        weights = _scaled(graph, layer, factor * layer.attrs.get("alpha", 1))
        inputs: list[Tensor] = [layer.inputs[0], weights.output]
        for old in layer.inputs[2:]:
            if old.constant is None:
                raise ModelError(f"the bias of {self.node} is computed at run time")
            own = old.constant.array * factor * layer.attrs.get("beta", 1)
            shift = own if shift is None else own + shift
        inputs += [] if shift is None else [Constant.of(shift, "f32")]
        made = refitted(layer.replace(outputs=last.outputs), inputs, attrs)
        editor.replace(last, [weights, made])


def _affine(node: Node, layer: Node) -> tuple[Array, Array]:
    """The factor and shift, by channel, of a node that reads a convolution."""
    shape = [length if axis == 1 else 1 for axis, length in enumerate(layer.output.shape or ())]

    def at(value: float) -> Array:
        data = np.full(shape, value, np.float32)
        result = run(node, [t.constant.array if t.constant else data for t in node.inputs])[0]
        if result.shape != data.shape:
            raise ModelError(f"{node.name} does not treat each channel as a whole")
        return result.ravel().astype(np.float64)

    return (at(_PROBE) - at(0)) / _PROBE, at(0)


def _scaled(graph: Graph, layer: Node, factor: Array) -> Node:
    """The DQ of a layer's weights, with a factor for all output channels or for each."""
    dq = graph.producer(layer.inputs[1])
    if not (dq and dq.op == DQ and (scale := dq.inputs[1].constant)) or dq.attrs["block_size"]:
        raise ModelError(f"no DQ with a constant scale gives the weights of {layer.name}")
    factor, axis = scalar_if_uniform(factor), dq.attrs["axis"]
    if factor.size > 1:
        axis = OUTPUT_AXES[primary(layer).op][0]
        if scale.size > 1 and dq.attrs["axis"] % len(dq.output.shape or (0,)) != axis:
            raise ModelError(f"the weights of {layer.name} are not scaled by output channel")
    new = Constant.of(scale.array * factor, "f32")
    zeros = [z.constant for z in dq.inputs[2:] if z.constant]
    zeros = [Constant.of(np.broadcast_to(each.array, new.shape), each.type) for each in zeros]
    return make_node(dq.name, DQ, [dq.inputs[0], new, *zeros], {"axis": axis})
