"""What a target says of a layer: how it runs, and why not in int8."""

from __future__ import annotations

from typing import Literal, NamedTuple, Protocol, TypeAlias

from lpt.graph import Graph, Node
from lpt.ops.layers import LAYERS
from lpt.rules import Condition, Finding, Kind
from lpt.rules.candidate import Candidate, Check

Verdict: TypeAlias = Literal["int8", "weights-only", "float", "unknown"]


class Judgement(NamedTuple):
    verdict: Verdict
    input_types: tuple[str, ...]
    obstacle: Check | None
    """The failed check that keeps the layer from int8."""


def failed_check(code: str, kind: Kind, failure: str) -> Check:
    """A failure for which no input is to blame."""
    return Check(Condition(code, kind, "", failure, lambda match: False), Finding(False, port=None))


class Link(NamedTuple):
    """One link of a chain of reasons."""

    node: str
    """By its name in the user's file."""
    text: str
    """A clause that starts with that name."""
    step: int
    """The step at which it can be seen."""
    at: str
    """The node's name at that step."""
    rule: str | None = None
    demands: tuple[str, ...] = ()
    """The types, if it is a layer that imposes them on a quantizer."""

    @classmethod
    def about(cls, graph: Graph, node: Node, text: str, rule: str | None = None) -> Link:
        return cls(node.origin[0], f"{node.origin[0]} {text}", graph.step, node.name, rule)


class Root(NamedTuple):
    """Where the trouble is."""

    code: str
    kind: Kind
    link: Link
    op: str
    summary: str
    """The trouble without this node's name and values, which all of its kind share."""
    port: int | None = None
    """The node's input at fault."""
    sources: tuple[Link, ...] = ()
    """The quantizers and other nodes that gave that input its type, scale and zero point."""
    candidate: Candidate | None = None
    """The match that was rejected, if that is the trouble."""

    @property
    def nodes(self) -> list[str]:
        """A layer that objects to its input is not at fault alone: its quantizers come first."""
        sources = [link.node for link in self.sources] if self.op in LAYERS else []
        return list(dict.fromkeys([*sources, self.link.node]))


class Blame(NamedTuple):
    root: Root
    port: int | None
    """The layer's input along which the chain leads; `None` if no input could help it."""
    first: Link | None = None
    """The layer's own link, where the root is elsewhere."""


class Tracer(Protocol):
    """Finds causes in the log of one finished run."""

    def blame(self, layer: str, obstacle: Check) -> Blame:
        """Why the node `layer` does not run in int8."""

    def root_at(self, name: str) -> Root | None:
        """Why a node that is no layer stays float, if a rule could have changed that."""
