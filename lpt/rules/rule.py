"""What a rule is: a match, named conditions and a rewrite."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from lpt.graph import Constant, Graph, Node, Patch
from lpt.graph.text import format_values, paragraphs_of
from lpt.rules.algebra.dequantization import Dequantization

if TYPE_CHECKING:
    from lpt.rules.markup import Markup

Fact = TypeVar("Fact")
Capture = TypeVar("Capture")
Kind: TypeAlias = Literal["math", "target", "no-rule", "not-quantized", "no-kernel", "unknown"]


class Match:
    """One node as the rules see it, in the graph as it stands."""

    __slots__ = ("_dequantizations", "_markup", "_remembered", "graph", "node", "options")

    def __init__(
        self, graph: Graph, node: Node, options: frozenset[str], markup: Callable[[], Markup]
    ) -> None:
        self.graph = graph
        self.node = node
        self.options = options
        """The named ways of rewriting that the target has picked."""
        self._markup = markup
        self._dequantizations: dict[int, Dequantization] = {}
        self._remembered: dict[Hashable, Any] = {}

    @property
    def markup(self) -> Markup:
        return self._markup()

    def input(self, port: int) -> Dequantization:
        """Input `port` as (q − z)·s. It is false where there is no dequantization."""
        found = self._dequantizations.get(port)
        if found is None:
            found = Dequantization.ending_in(self.graph, self.node.inputs[port])
            self._dequantizations[port] = found
        return found

    @property
    def dequantization(self) -> Dequantization:
        return self.input(0)

    def constant(self, port: int) -> Constant | None:
        """What input `port` folds to, if the node has it and it is constant."""
        inputs = self.node.inputs
        return inputs[port].constant if port < len(inputs) else None

    def producer(self, *ops: str) -> Node | None:
        """The node that computes input 0, if it is one of `ops` and has no other consumer."""
        node = self.graph.producer(self.node.inputs[0])
        return node if node and node.op in ops and self.graph.sole_consumer(node.output) else None

    def remember(self, key: Hashable, work_out: Callable[[], Fact]) -> Fact:
        """Share a fact between the conditions and the rewrite."""
        if key not in self._remembered:
            self._remembered[key] = work_out()
        fact: Fact = self._remembered[key]
        return fact

    def at(self, node: Node) -> Match:
        return Match(self.graph, node, self.options, self._markup)


class Finding(NamedTuple):
    """Whether a condition holds, and the actual values that it was judged by."""

    ok: bool
    values: Mapping[str, Any] = {}
    """Labelled values, formatted only when shown."""
    port: int | None = 0
    """The input that is at fault, or `None` if it is the matched node itself."""
    culprits: tuple[str, ...] = ()
    """Names of other nodes that share the blame, such as the layer that demands a type."""

    @property
    def text(self) -> str:
        return format_values(self.values)


PASSED = Finding(True)
FAILED = Finding(False)


def as_finding(found: Finding | bool) -> Finding:
    if isinstance(found, Finding):
        return found
    return PASSED if found else FAILED


class Condition(NamedTuple):
    code: str
    """Stable, lower case with hyphens. It names the failure: `negative-scale`."""
    kind: Kind
    requirement: str
    """For the checklist: "scale is not negative"."""
    failure: str
    """For the rejection: "a negative scale reverses the order of the codes"."""
    test: Callable[[Match], Finding | bool]

    def check(self, match: Match) -> Finding:
        return as_finding(self.test(match))

    def message(self, finding: Finding) -> str:
        return f"{self.failure} ({finding.text})" if finding.values else self.failure


def condition(
    code: str, kind: Kind, requirement: str, failure: str
) -> Callable[[Callable[[Match], Finding | bool]], Condition]:
    """Make a condition of a function. It may assume that the conditions before it hold."""
    return lambda test: Condition(code, kind, requirement, failure, test)


@condition("not-dequantized", "not-quantized", "input is dequantized", "its input is plain float")
def dequantized(match: Match) -> bool:
    return bool(match.dequantization) and match.node.output.constant is None


class Limits(NamedTuple):
    """What a target demands of a rule's matches, beyond the maths."""

    requires: tuple[Condition, ...] = ()
    first: tuple[Condition, ...] = ()
    """Conditions that are judged before the maths, since they tell the better reason."""
    pattern: tuple[Condition, ...] = ()
    """A narrower pattern, for matches that the runtime leaves alone as a routine."""


class Rule(NamedTuple):
    name: str
    at: tuple[str, ...]
    """The operations that it looks at."""
    pattern: tuple[Condition, ...]
    """What makes a match. A node that fails these is a near miss, and is not reported."""
    requires: tuple[Condition, ...]
    """What a match must meet. A match that fails one is a rejection."""
    rewrite: Callable[[Match], Patch]
    stage: str
    """Set by the target that lists it. A user's rule may ask for one."""
    keeps_integers: bool
    """Whether the operation is precision-preserving, so that a layer behind it picks the type."""
    limits: Limits = Limits()

    def limited(
        self,
        *requires: Condition,
        first: Iterable[Condition] = (),
        pattern: Iterable[Condition] = (),
    ) -> Rule:
        """This rule as a target has it. A user's rule that replaces it gets the same limits."""
        return self._replace(limits=Limits(requires, tuple(first), tuple(pattern)))

    @property
    def identity(self) -> str:
        """The first paragraph of the docstring: the rule's line in a textbook."""
        return self._paragraphs[0]

    @property
    def explanation(self) -> str:
        return "\n\n".join(self._paragraphs[1:])

    @property
    def place(self) -> str:
        """Where it is defined."""
        code = inspect.unwrap(self.rewrite).__code__
        return f"{code.co_filename}, line {code.co_firstlineno}"

    @property
    def _paragraphs(self) -> list[str]:
        return paragraphs_of(inspect.getdoc(self.rewrite) or "") or [self.name]


def rule(
    name: str,
    *,
    at: str | Iterable[str],
    requires: Iterable[Condition] = (),
    pattern: Iterable[Condition] = (dequantized,),
    stage: str = "",
    keeps_integers: bool = False,
) -> Callable[[Callable[[Match], Patch]], Rule]:
    """Make a rule of a rewrite. Its conditions are those of the maths; targets add their own.

    The rewrite does not check them again, so that a rejected match can be forced.
    """
    ops = (at,) if isinstance(at, str) else tuple(at)
    return lambda rewrite: Rule(
        name, ops, tuple(pattern), tuple(requires), rewrite, stage, keeps_integers
    )


class Pattern(Generic[Capture]):
    """A search around the matched node, which hands what it finds to conditions and a rewrite."""

    def __init__(self, code: str, needs: str, find: Callable[[Match], Capture | None]) -> None:
        self._find = find
        self.matches = Condition(
            code, "no-rule", needs, f"the rule needs a node that {needs}", self._is_found
        )

    def _is_found(self, match: Match) -> bool:
        return match.remember(self, lambda: self._find(match)) is not None

    def capture(self, match: Match) -> Capture:
        """What the search finds at a node that matches."""
        found = match.remember(self, lambda: self._find(match))
        if found is None:
            raise ValueError(self.matches.failure)
        return found

    def rule(
        self,
        name: str,
        *,
        at: str | Iterable[str],
        requires: Iterable[Condition] = (),
        first: Iterable[Condition] = (),
        then: Iterable[Condition] = (),
    ) -> Callable[[Callable[[Match, Capture], Patch]], Rule]:
        """Make a rule of a rewrite that takes the capture. `first` and `then` narrow the match."""
        make = rule(name, at=at, requires=requires, pattern=(*first, self.matches, *then))
        return lambda rewrite: make(
            functools.wraps(rewrite)(lambda match: rewrite(match, self.capture(match)))
        )


def pattern(
    code: str, needs: str
) -> Callable[[Callable[[Match], Capture | None]], Pattern[Capture]]:
    """Make a pattern of a search that returns `None` where there is no match.

    `needs` completes the sentence "the rule needs a node that …".
    """
    return lambda find: Pattern(code, needs, find)
