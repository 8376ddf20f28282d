"""The patch: one change to a graph, with what it admits about the numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lpt.graph.node import Node
from lpt.graph.values import Value


class Rounding(NamedTuple):
    """A step changes the numbers on purpose, by at most `steps` quantization steps."""

    reason: str
    steps: float
    unit: Callable[[], float]
    """The most that one quantization step is worth at the patch's outputs. It may read weights."""


class Hazard(NamedTuple):
    """The runtime's own rewrite gives a wrong result here. Ours does not."""

    node: str
    code: str
    message: str
    runtime_patch: Patch | None = None
    """What the runtime does in place of the step, where that changes a verdict."""
    advice: str = ""
    """How a model can avoid it."""
    stops_loading: bool = False
    """Whether the runtime fails or crashes on the model, and so gives no result at all."""
    is_certain: bool = True
    """False if only unusual inputs make the result wrong."""


class Patch(NamedTuple):
    """Nodes that go and nodes that come, each listed from producers to consumers.

    A name in both lists is a node that changed. A value that is produced on both sides is on
    the boundary: it keeps its type, shape and numbers, so nothing outside the patch changes.
    """

    removed: tuple[Node, ...]
    added: tuple[Node, ...]
    rounding: tuple[Rounding, ...] = ()
    hazards: tuple[Hazard, ...] = ()
    requeue: tuple[str, ...] = ()
    """Names of added nodes that get a turn of their own at once, in the same stage."""

    @property
    def boundary(self) -> list[Value]:
        before = {value for node in self.removed for value in node.outputs}
        return [value for node in self.added for value in node.outputs if value in before]
