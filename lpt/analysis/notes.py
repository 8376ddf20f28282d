"""Checking that each note of a lesson names a rule or a node."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.formats.spelling import nearest, unknown
from lpt.targets import TARGETS

_MISSPELT = 0.7
"""How like a name a key must be to count as a slip of the hand."""


def check_notes(rewriter: Rewriter, is_strict: bool = False) -> None:
    """Raise `ModelError` for the first key that names nothing, and offer the nearest name.

    A graph that was saved after some steps keeps the notes of the nodes that those removed. So
    unless `is_strict`, a node's key is refused only if it looks misspelt.
    """
    start = rewriter.timeline.start
    notes = start.info.get("notes") or {}
    for section, errors in (
        ("rules", _unknown_rules(rewriter, notes.get("rules", ()))),
        ("nodes", _unknown_nodes(rewriter, notes.get("nodes", ()), is_strict)),
    ):
        if error := next(errors, None):
            file = "".join(f"{each.name}: " for each in start.info.get("sources", ())[:1])
            raise ModelError(f"{file}notes.{section}: {error}")


def _unknown_rules(rewriter: Rewriter, keys: Collection[str]) -> Iterator[ModelError]:
    names = {*rewriter.pipeline.rules, *(rule.name for rule in rewriter.own_rules)}
    if names.issuperset(keys):
        return
    # A note may be on a rule of another target, or on one that the student is to write.
    names.update(rule.name for target in TARGETS.values() for rule in target.rules())
    ruled = {op for rule in rewriter.target.rules() for op in rule.at}
    ops = {node.op for node in rewriter.original if node.inputs and node.outputs}
    unruled = {op.lower() for op in ops - ruled - {"Convert"}}
    for key in (each for each in keys if each not in names):
        if not unruled or (nearest(key, names, _MISSPELT) and key not in unruled):
            yield unknown("rule", key, names)


def _unknown_nodes(
    rewriter: Rewriter, keys: Collection[str], is_strict: bool
) -> Iterator[ModelError]:
    missing = [key for key in keys if key not in rewriter.original]
    if not missing:
        return
    rewriter.work_out()
    names = {node.name for node in rewriter.original}
    made = {node.name for step in rewriter.steps for node in step.patch.added}
    for key in (each for each in missing if each not in made):
        near = nearest(key, names, _MISSPELT)
        is_sibling = near and re.sub(r"\d", "", near) == re.sub(r"\d", "", key)
        if is_strict or (near and not is_sibling):
            yield unknown("node", key, names)
