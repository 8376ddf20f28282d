"""Rules from a user's file, fenced so that their mistakes are reported by name and line."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from tokenize import TokenError
from types import ModuleType
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np

from lpt.engine.printout import Printout
from lpt.engine.validation import find_error
from lpt.engine.watchdog import NeverEnds, call_watched
from lpt.errors import MissingDataError, RuleError
from lpt.formats.spelling import unknown
from lpt.graph import Node, Patch, Rounding
from lpt.ops import OPS
from lpt.rules import Condition, Finding, Kind, Match, Rule
from lpt.targets import stage_names

Result = TypeVar("Result")
PATIENCE = 3.0
"""Seconds of processor time that one call of a user's function may take."""
_FOR_IMPORTS = 3
"""The file itself gets this many times as long, since it may import large libraries."""


class _MisuseError(Exception):
    """A user's function ended, but did not do what its kind must."""


def load_rules(path: str | os.PathLike[str], printout: Printout | None = None) -> list[Rule]:
    """Run a Python file, and take every rule that it defines. `printout` gets what it prints."""
    file = str(path)
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise RuleError(f"{file}: {error.strerror}") from error
    # Dataclasses look their module up by its name.
    module = sys.modules["lptviz_own_rules"] = ModuleType("lptviz_own_rules")
    module.__file__ = file

    def run() -> None:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))

    _Fence(file, PATIENCE * _FOR_IMPORTS, printout).call("loading it", run)
    # A built-in rule that the file merely imports is not the user's.
    found = {id(each): each for each in vars(module).values() if isinstance(each, Rule)}
    rules = [each for each in found.values() if not _is_built_in(each)]
    if not rules:
        raise RuleError(f"{file}: it defines no rule; a rule is a function under @rule(...)")
    counts = Counter(str(each.name) for each in rules)
    for each in reversed(rules):
        if mistake := next(_mistakes(each, counts), None):
            raise RuleError(f"{_defined_at(each.rewrite, file)}: rule {each.name}: {mistake}")
    return [_fenced_rule(each, _Fence(file, PATIENCE, printout)) for each in rules]


def _is_built_in(rule: Rule) -> bool:
    return (getattr(rule.rewrite, "__module__", None) or "").startswith("lpt.") and any(
        rule is each for each in vars(sys.modules[rule.rewrite.__module__]).values()
    )


def _mistakes(rule: Rule, counts: Counter[str]) -> Iterator[str]:
    """Those that would make it do nothing, or fail far from their cause."""
    if not (isinstance(rule.name, str) and rule.name):
        yield 'it needs a name, as in @rule("my-rule", at="Abs")'
    if counts[rule.name] > 1:
        yield "another rule in the file has the same name"
    if not inspect.isfunction(inspect.unwrap(rule.rewrite)):
        yield "@rule(...) must stand on a function"
    if not rule.at:
        yield "at= names no operation"
    plain = (str(op) for op in rule.at if "." not in str(op))  # Others are a file format's own.
    yield from (str(unknown("operation", op, OPS)) for op in plain if op not in OPS)
    if rule.stage and rule.stage not in stage_names():
        yield f"the stages are {', '.join(stage_names())}"
    for condition in rule.pattern + rule.requires:
        if not isinstance(condition, Condition):
            yield "a condition needs @condition(...), and stands in a list: requires=[...]"
        elif condition.kind not in (kinds := get_args(Kind)):
            yield f"condition {condition.code}: the kinds are {', '.join(kinds)}"


def _fenced_rule(rule: Rule, fence: _Fence) -> Rule:
    def fenced(
        function: Callable[[Match], Any], vet: Callable[[Match, Any], Result]
    ) -> Callable[[Match], Result]:
        def vetted(match: Match) -> Result:
            nodes = [match.node, *filter(None, map(match.graph.producer, match.node.inputs))]
            copies = [node.replace(attrs=dict(node.attrs)) for node in nodes]
            try:
                result = function(match)
            finally:
                changed = [node.name for node in map(_restore, nodes, copies) if node]
            if changed:
                raise _MisuseError(f"changes {changed[0]} in place; use Draft.change or sink")
            return vet(match, result)

        @functools.wraps(function)
        def call(match: Match) -> Result:
            doing = f"rule {rule.name} at {match.node.name}"
            return fence.call(doing, lambda: vetted(match), function)

        return call

    def fenced_conditions(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        return tuple(each._replace(test=fenced(each.test, _vet_finding)) for each in conditions)

    return rule._replace(
        pattern=fenced_conditions(rule.pattern),
        requires=fenced_conditions(rule.requires),
        rewrite=fenced(rule.rewrite, _vet_patch),
    )


def _restore(node: Node, copy: Node) -> Node | None:
    """`node`, if it had been changed. Every step shares it, so no check could see the change."""
    attrs, saved = node.attrs, copy.attrs
    fields = [field for field in Node.__slots__ if field != "attrs"]
    same = attrs.keys() == saved.keys() and all(attrs[key] is saved[key] for key in saved)
    if same and all(getattr(node, field) is getattr(copy, field) for field in fields):
        return None
    for field in Node.__slots__:
        setattr(node, field, getattr(copy, field))
    return node


def _vet_finding(match: Match, found: object) -> Finding:
    finding = found if isinstance(found, Finding) else Finding(found)  # type: ignore[arg-type]
    if not isinstance(finding.ok, bool | np.bool_):
        got = type(finding.ok).__name__
        raise _MisuseError(f"has a condition that answered with {got}, not with True or False")
    if not isinstance(finding.values, Mapping):
        raise _MisuseError('has a Finding whose values are not labelled, as in {"scale": 0.1}')
    if finding.port not in (None, *range(len(match.node.inputs) or 1)):
        raise _MisuseError(f"has a Finding that blames input {finding.port}, which does not exist")
    return finding._replace(ok=bool(finding.ok))


def _vet_patch(match: Match, patch: Any) -> Patch:
    if flaw := find_error(match.graph, patch):
        raise _MisuseError(f"breaks the graph: {flaw}")
    if not all(isinstance(each, Rounding) for each in patch.rounding):
        raise _MisuseError("states its rounding in another way than with Draft.rounds")
    return Patch(*map(tuple, patch))


class _Fence:
    """Makes a RuleError, with its place in `file`, of whatever goes wrong in a call."""

    def __init__(self, file: str, seconds: float, printout: Printout | None) -> None:
        self._file, self._seconds, self._printout = file, seconds, printout
        self._endless: str | None = None
        """What was said when a call never ended. No later call is waited for."""

    def call(self, doing: str, call: Callable[[], Result], function: object = None) -> Result:
        if self._endless:
            raise RuleError(self._endless)
        try:
            with self._printout.capturing(doing) if self._printout else nullcontext():
                return call_watched(call, self._file, self._seconds)
        except (MissingDataError, RuleError):
            raise
        except NeverEnds as error:
            self._endless = f"{self._place(error, function)}: {doing} never ends, and was stopped"
            raise RuleError(self._endless) from None
        except _MisuseError as error:
            raise RuleError(f"{self._place(error, function)}: {doing} {error}") from None
        except (Exception, SystemExit) as error:
            detail = error.msg if isinstance(error, SyntaxError) else str(error)
            cause = f"raised {type(error).__name__}: {detail}".removesuffix(": ")
            raise RuleError(f"{self._place(error, function)}: {doing} {cause}") from error

    def _place(self, error: BaseException, function: object) -> str:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self._file]
        if isinstance(error, SyntaxError) and error.filename == self._file:
            lines.append(error.lineno or 0)
        if lines and lines[-1]:
            return f"{self._file}, line {lines[-1]}"
        return _defined_at(function, self._file)


def _defined_at(function: Any, file: str) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{file}, line {code.co_firstlineno}" if code and code.co_filename == file else file


class Source(NamedTuple):
    file: str
    line: int
    text: str


def rule_source(rule: Rule) -> Source:
    function = inspect.unwrap(rule.rewrite)
    try:
        lines, line = inspect.getsourcelines(function)
    except (OSError, SyntaxError, TokenError) as error:
        raise RuleError(f"{rule.place}: the file has changed or is gone") from error
    return Source(function.__code__.co_filename, line, "".join(lines))
