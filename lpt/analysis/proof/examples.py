"""The worked example: a few values flowing through a region, before and after."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lpt.analysis.proof.checking import draws
from lpt.analysis.proof.noise import evaluate_side
from lpt.analysis.proof.provenance import Numbers, symbols, trace
from lpt.analysis.proof.region import Region, Subgraph
from lpt.analysis.proof.sizes import definite_shapes
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Patch, Tensor
from lpt.graph.types import FLOATS
from lpt.ops import run
from lpt.ops.layers import LAYERS


class ExampleRow(NamedTuple):
    """What one node gives. An input of the region, and weights, have the operation `Input`."""

    name: str
    op: str
    type: str
    values: tuple[float, ...]
    more: bool
    """Whether the values are only the first of many."""

    @property
    def text(self) -> str:
        return str(Numbers(self.values, self.more))


@dataclass(frozen=True)
class Example:
    """How element `index` of the output of `node` comes about on each side."""

    node: str
    index: tuple[int, ...]
    before: list[ExampleRow]
    after: list[ExampleRow]
    symbols: dict[str, Numbers]
    """The inputs and constants that go into it, as q, z, s and so on."""


def worked_example(graph: Graph, patch: Patch) -> Example | None:
    return example(Region.of(graph, patch))


def example(region: Region) -> Example | None:
    """`None` if either side cannot be evaluated."""
    if not region.names:
        return None
    was, now = region.before.outputs[0], region.after.outputs[0]
    try:
        with np.errstate(all="ignore"):
            given, old, *_ = next(draws(region, definite_shapes(region), "readable"))
            new = evaluate_side(region.after, given)
    except ModelError:
        return None
    if old[was].shape != new[now].shape or not old[was].size:
        return None
    # Where the sides differ by more than float error, that is what the example must show.
    with np.errstate(all="ignore"):
        gaps = np.abs(old[was].astype(float) - new[now].astype(float))
    differs = gaps.max() > 1e-3 * np.abs(old[was].astype(float)).max()
    element = int(gaps.argmax()) if differs else _telling_element(region.before, old)
    before, after = trace(region.before, old, was, element), trace(region.after, new, now, element)
    return Example(
        region.names[0],
        tuple(map(int, np.unravel_index(element, old[was].shape))),
        _rows(region, region.before, before),
        _rows(region, region.after, after),
        symbols(region, before),
    )


def _telling_element(side: Subgraph, arrays: Mapping[Tensor, Array]) -> int:
    """One that is clamped or padded, or else neither saturated nor zero, since those show little.

    It is the last such, because a rule that mixes up channels is still right in the first.
    """
    output = arrays[side.outputs[0]]
    node = next((each for each in side.nodes if side.outputs[0] in each.outputs), None)
    telling = np.zeros((), bool)
    if node and node.op in ("Clamp", "PRelu"):
        lowered = output < arrays[node.inputs[0]]
        telling = lowered if lowered.any() else output != arrays[node.inputs[0]]
    elif node and node.op == "Pad" and node.output.type in FLOATS:
        data, *others = (arrays[tensor] for tensor in node.inputs)
        telling = ~np.isnan(run(node, [np.full(data.shape, np.nan, np.float32), *others])[0])
    if not telling.any():
        telling = output != 0
        if node and node.op == "FakeQuantize":
            telling &= (output > output.min()) & (output < output.max())
    return output.size - 1 - int(telling.ravel()[::-1].argmax())


def _stored_weights(side: Subgraph) -> Constant | None:
    tensor = next((node.inputs[1] for node in side.nodes if node.op in LAYERS), None)
    for node in reversed(side.nodes):
        if tensor in node.outputs and node.inputs:
            tensor = node.inputs[0]
    return tensor if isinstance(tensor, Constant) else None


def _rows(region: Region, side: Subgraph, traced: Mapping[Tensor, Numbers]) -> list[ExampleRow]:
    sources: list[tuple[str, str, Tensor]] = [(e.name, "Input", e.value) for e in region.inputs]
    weights = _stored_weights(side)
    for node in side.nodes:
        sources += [("weights", "Input", weights)] if weights and weights in node.inputs else []
        sources += [(node.name, node.op, value) for value in node.outputs]
    return [ExampleRow(name, op, v.type, *traced[v][:2]) for name, op, v in sources if v in traced]
