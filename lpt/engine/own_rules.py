"""Rules from a user's file, fenced so that their mistakes are reported by name and line."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from lpt.engine.validation import find_flaw
from lpt.errors import MissingDataError, RuleError
from lpt.graph import Patch
from lpt.rules import Condition, Finding, Match, Rule, built_in_rules
from lpt.rules.rule import rules_in
from lpt.targets import TARGETS

Result = TypeVar("Result")
PATIENCE = 3.0
"""Seconds of processor time that one call of a user's function may take."""


class _NeverEnds(BaseException):
    """Not an Exception, so that a loop with a broad `except` cannot swallow it."""


def load_rules(path: str | os.PathLike[str]) -> list[Rule]:
    """Run a Python file, and take every rule that it defines."""
    file = str(path)
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise RuleError(f"{file}: {error.strerror}") from error
    namespace: dict[str, Any] = {"__name__": "own_rules", "__file__": file}
    _fenced(file, "loading it", lambda: exec(compile(source, file, "exec"), namespace))
    # A built-in rule that the file merely imports is not the user's.
    rules = [each for each in rules_in(namespace) if each not in built_in_rules()]
    if not rules:
        raise RuleError(f"{file}: it defines no rule; a rule is a function under @rule(...)")
    stages = list(dict.fromkeys(stage for each in TARGETS.values() for stage in each.stages))
    for each in rules:
        if each.stage not in stages:
            raise RuleError(f"{file}: rule {each.name}: the stages are {', '.join(stages)}")
        if not all(isinstance(one, Condition) for one in each.pattern + each.requires):
            raise RuleError(f"{file}: rule {each.name}: a condition needs @condition(...)")
    return [_fence(each, file) for each in rules]


def _fence(rule: Rule, file: str) -> Rule:
    def fence_condition(condition: Condition) -> Condition:
        def test(match: Match) -> Finding:
            doing = f"rule {rule.name} at {match.node.name}"
            return _fenced(file, doing, lambda: condition.check(match))

        return condition._replace(test=test)

    @functools.wraps(rule.rewrite)
    def rewrite(match: Match) -> Patch:
        doing = f"rule {rule.name} at {match.node.name}"
        patch = _fenced(file, doing, lambda: rule.rewrite(match))
        if flaw := _fenced(file, doing, lambda: find_flaw(match.graph, patch)):
            raise RuleError(f"{rule.place}: {doing} breaks the graph: {flaw}")
        return patch

    return rule._replace(
        pattern=tuple(map(fence_condition, rule.pattern)),
        requires=tuple(map(fence_condition, rule.requires)),
        rewrite=rewrite,
    )


def _fenced(file: str, doing: str, call: Callable[[], Result]) -> Result:
    deadline = time.thread_time() + PATIENCE

    # A trace function can stop a loop in any thread and on any system, which a signal cannot.
    def watch(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename != file:
            return None
        if time.thread_time() > deadline:
            raise _NeverEnds
        frame.f_trace_opcodes = True  # A loop on one line has no line events.
        return watch

    previous = sys.gettrace()
    sys.settrace(watch)
    try:
        return call()
    except MissingDataError:
        raise
    except _NeverEnds as error:
        cause = f"never ends (stopped after {PATIENCE:g} s)"
        raise RuleError(f"{_place(file, error)}: {doing} {cause}") from None
    except (Exception, SystemExit) as error:
        detail = error.msg if isinstance(error, SyntaxError) else str(error)
        cause = f"raised {type(error).__name__}: {detail}"
        raise RuleError(f"{_place(file, error)}: {doing} {cause}") from error
    finally:
        sys.settrace(previous)


def _place(file: str, error: BaseException) -> str:
    lines = [
        each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == file
    ]
    if isinstance(error, SyntaxError):
        lines.append(error.lineno)
    return f"{file}, line {lines[-1]}" if lines and lines[-1] else file


class Source(NamedTuple):
    file: str
    line: int
    text: str


def rule_source(rule: Rule) -> Source:
    function = inspect.unwrap(rule.rewrite)
    lines, line = inspect.getsourcelines(function)
    return Source(function.__code__.co_filename, line, "".join(lines))
