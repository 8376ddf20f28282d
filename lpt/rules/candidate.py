"""A rule at a node: accepted or rejected, and why."""

from __future__ import annotations

from typing import NamedTuple

from lpt.errors import MissingDataError, ModelError, RuleError
from lpt.graph import Patch
from lpt.rules.rule import FAILED, Condition, Finding, Match, Rule, as_finding


class Check(NamedTuple):
    """One line of the checklist."""

    condition: Condition
    finding: Finding | None
    """`None` if it could not be judged, since a condition before it failed."""

    @property
    def message(self) -> str:
        return self.condition.message(self.finding or Finding(False))


def first_failure(conditions: tuple[Condition, ...], match: Match) -> Check | None:
    for condition in conditions:
        try:
            found = condition.test(match)
        except MissingDataError:
            return Check(VALUES_ARE_KNOWN, FAILED)
        except Exception as error:
            raise _reported(f"condition {condition.code}", match, error) from error
        if found is not True and not (finding := as_finding(found)).ok:
            return Check(condition, finding)
    return None


def _reported(what: str, match: Match, error: Exception) -> Exception:
    """Callers need to expect only the errors of `lpt`, even of a built-in rule."""
    if isinstance(error, ModelError | RuleError):
        return error
    return RuleError(f"{what} at {match.node.name} raised {type(error).__name__}: {error}")


VALUES_ARE_KNOWN = Condition(
    "missing-values",
    "unknown",
    "the constants are known",
    "the file lacks the values of its constants",
    lambda match: False,
)
"""Imposed on every rule where an IR lacks its weights file."""


class Candidate:
    """A match of a rule's pattern."""

    __slots__ = ("definition", "failure", "match")

    def __init__(self, definition: Rule, match: Match) -> None:
        self.definition = definition
        self.match = match
        self.failure = first_failure(definition.requires, match)
        """The first condition that it fails."""

    @property
    def rule(self) -> str:
        return self.definition.name

    @property
    def node(self) -> str:
        return self.match.node.name

    @property
    def accepted(self) -> bool:
        return self.failure is None

    def is_like(self, other: Candidate) -> bool:
        """Whether both are one rule at one node, at whatever step."""
        return (self.rule, self.node) == (other.rule, other.node)

    def checklist(self) -> list[Check]:
        """Every condition with its values, also past the first that fails."""
        checks, failed = [], False
        for condition in self.definition.requires:
            finding: Finding | None
            try:
                finding = condition.check(self.match)
            except Exception as error:
                # A condition may assume those before it, so it need not work once one has failed.
                if not (failed or isinstance(error, MissingDataError)):
                    raise
                finding = None
            failed = failed or finding is None or not finding.ok
            checks.append(Check(condition, finding))
        return checks

    def patch(self) -> Patch:
        """The rewrite, not applied. Forcing a rejected one may give nonsense or raise."""
        try:
            return self.definition.rewrite(self.match)
        except Exception as error:
            raise _reported(f"rule {self.rule}", self.match, error) from error

    def __repr__(self) -> str:
        verdict = f"rejected: {self.failure.condition.code}" if self.failure else "accepted"
        return f"Candidate({self.rule} at {self.node}, {verdict})"
