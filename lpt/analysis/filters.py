"""A small language for picking nodes and events, such as `op:MatMul is:float layer.3*`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from lpt.analysis.events import Event
from lpt.errors import ModelError
from lpt.graph import Constant, Hazard, Node

TERMS = {
    "WORD": "A part of a node's name, operation or constants' names; * and ? are wildcards",
    "name:NAME": "The node with this whole name",
    "op:MatMul": "Nodes of this operation",
    "type:u8": "Nodes whose output has this type",
    "is:float": "Layers with this verdict at the end: int8, float, weights-only or unknown",
    "is:layer": "Every layer",
    "is:applied": "Steps, and the nodes that they touch",
    "is:rejected": "Rejections, and their nodes",
    "is:hazard": "Where the runtime goes wrong",
    "rule:mat-mul": "What this rule applies to or rejects",
    "stage:main": "What happens in this stage",
    "code:zero-point": "Rejections and hazards with this code",
    "op:Add,Mul*": "Either of several values",
    "-op:Convert": "The opposite of a term",
}
"""Examples of every kind of term. A filter is terms with spaces between, which must all hold."""
_STATES = "int8", "float", "weights-only", "unknown", "layer", "applied", "rejected", "hazard"
_EVENT_KEYS = "rule", "stage", "code"
_TERM = re.compile(r'(-?)(?:(name|op|type|is|rule|stage|code):(?!:))?(?:"([^"]*)"?|(\S*))', re.I)


class Facts(NamedTuple):
    """What a filter is asked about: a node, and the event that touches it, if any."""

    node: Node
    verdict: str | None = None
    """At the end of the run, if the node is a layer."""
    hazards: Sequence[Hazard] = ()
    event: Event | None = None


def words_of(node: Node) -> list[str]:
    """The texts in which a bare word is looked for."""
    constants = (each.name for each in node.inputs if isinstance(each, Constant) and each.name)
    return [node.name, node.op, *constants]


def _states(facts: Facts) -> Iterable[str]:
    if facts.verdict:
        yield from (facts.verdict, "layer")
    if facts.hazards:
        yield "hazard"
    if facts.event:
        yield "applied" if facts.event.step else "rejected"


def _codes(facts: Facts) -> Iterable[str]:
    yield from (hazard.code for hazard in facts.hazards)
    if facts.event and facts.event.rejection:
        yield facts.event.rejection.code


_VALUES: dict[str, Callable[[Facts], Iterable[str]]] = {
    "": lambda facts: words_of(facts.node),
    "name": lambda facts: [facts.node.name],
    "op": lambda facts: [facts.node.plain_op],
    "type": lambda facts: [value.type for value in facts.node.outputs[:1]],
    "is": _states,
    "rule": lambda facts: [facts.event.candidate.rule] if facts.event else [],
    "stage": lambda facts: [facts.event.candidate.definition.stage] if facts.event else [],
    "code": _codes,
}


class Term(NamedTuple):
    key: str
    patterns: list[str]
    """In the notation of `fnmatch`, in lower case."""
    is_negated: bool

    def holds(self, facts: Facts) -> bool:
        values = (each.casefold() for each in _VALUES[self.key](facts))
        found = any(fnmatchcase(value, pattern) for value in values for pattern in self.patterns)
        return found != self.is_negated


class Filter:
    """A parsed filter. Case does not matter, and what is in double quotes is taken literally."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self.terms: list[Term] = []
        self.literals: list[str] = []
        """Texts that are in `words_of` each node that passes, for a search to skip the others."""
        for minus, key, quoted, bare in _TERM.findall(self.text.casefold()):
            values = [quoted] if quoted else bare.split(",") if key else [bare]
            if not (values := list(filter(None, values))):
                continue
            if key == "is" and (wrong := [each for each in values if each not in _STATES]):
                raise ModelError(f"is:{wrong[0]} is none of {', '.join(_STATES)}")
            special = r"[*?[]" if quoted else r"\["
            patterns = [re.sub(special, r"[\g<0>]", each) for each in values]
            self.terms.append(Term(key, patterns if key else [f"*{patterns[0]}*"], bool(minus)))
            if key in ("", "name", "op") and len(values) == 1 and not minus:
                self.literals += values if quoted else re.split("[*?]", values[0])

    @classmethod
    def exactly(cls, key: str, value: str) -> Filter:
        """The filter for one value, whatever characters that has."""
        is_plain = re.fullmatch(r'[^\s",*?:]+', value)
        return cls(f"{key}:{value}" if is_plain else f'{key}:"{value}"')

    @property
    def is_about_events(self) -> bool:
        return any(
            term.key in _EVENT_KEYS or (term.key == "is" and {*term.patterns} & {*_STATES[5:7]})
            for term in self.terms
        )

    def accepts(self, facts: Facts) -> bool:
        return all(term.holds(facts) for term in self.terms)

    def accepts_node(self, facts: Facts, history: Sequence[Event]) -> bool:
        """Whether a node passes with one of its events. A negated term must hold for them all."""
        cases = [facts]
        if self.is_about_events:
            cases += [facts._replace(event=event) for event in history]
        wanted = [term for term in self.terms if not term.is_negated]
        return any(all(term.holds(each) for term in wanted) for each in cases) and all(
            term.holds(each) for term in self.terms if term.is_negated for each in cases
        )

    def accepts_event(self, event: Event, verdict: Callable[[str], str | None]) -> bool:
        """Whether an event passes with one of the nodes that it touches."""
        return any(
            self.accepts(Facts(node, verdict(node.name), event.hazards, event))
            for node in event.nodes
        )
