"""A layer that is not int8, with the chain of reasons that its target gives."""

from __future__ import annotations

from typing import NamedTuple

from lpt.analysis.causes.suggestions import suggested
from lpt.analysis.verdicts import Layer, node_of
from lpt.engine import Rewriter
from lpt.targets.answers import Link, Root
from lpt.targets.remedies import Remedy


class Trace(NamedTuple):
    layer: Layer
    port: int | None
    """The layer's input along which the chain leads; `None` if no input could help it."""
    first: Link | None
    """The layer's own link, where the root is elsewhere."""
    root: Root
    on_weights: bool
    """Whether that input is constant."""
    remedies: list[Remedy]
    """The likeliest first."""

    @property
    def chain(self) -> list[Link]:
        return [*filter(None, [self.first]), self.root.link, *self.root.sources]


def trace_layers(finished: Rewriter, layers: list[Layer]) -> list[Trace]:
    tracer, traces = finished.target.tracer(finished.timeline), []
    for layer in layers:
        assert layer.obstacle
        node = node_of(finished.timeline.tip, layer)
        name = node.name if node else layer.rewritten_as
        root, port, first = blame = tracer.blame(name, layer.obstacle)
        on_weights = port is not None and bool(finished.original[layer.node].inputs[port].constant)
        remedies = suggested(finished.target.remedies, blame, layer.op, on_weights)
        traces.append(Trace(layer, port, first, root, on_weights, remedies))
    return traces
