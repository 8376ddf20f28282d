"""The reference page of rules and targets, written from the rules themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lpt.analysis.reference import Imposed, RuleEntry, kernel_conditions
from lpt.analysis.why import KINDS
from lpt.targets import TARGETS

_LISTED_OPS = 40


def rules_page(entries: dict[str, RuleEntry]) -> str:
    return "\n\n".join(_sections(entries)) + "\n"


def _sections(entries: dict[str, RuleEntry]) -> Iterator[str]:
    yield "# Rules and targets"
    yield "Generated from the rules by `lptviz rules --markdown > docs/rules.md`."
    yield "## Targets"
    yield (
        "A stage is one pass from producers to consumers, in which the first rule to accept a node "
        "wins. In `onnxruntime` a stage has several passes, which repeat until nothing changes."
    )
    targets = [
        (f"`{t.name}`", t.description, ", ".join(s.name for s in t.stages))
        for t in TARGETS.values()
    ]
    yield _table(("Target", "What it models", "Stages"), targets)
    yield "## Kinds of rejection"
    yield _table(("Kind", "Meaning"), [(f"`{kind}`", text) for kind, text in KINDS.items()])
    yield "## Rules"
    yield " · ".join(f"[{name}](#{name})" for name in entries)
    for name, (rule, having, pattern, requires) in entries.items():
        yield f"### {name}"
        yield f"`{rule.identity}`"
        if rule.explanation:
            yield rule.explanation
        matches = "".join(f"; {each.condition.requirement}" for each in pattern)
        who = _who(having, list(TARGETS))
        yield f"Stage {rule.stage}, in {who}. At {operations(rule.at)}{matches}."
        if requires:
            yield _conditions(requires, having)
    yield "## Kernels"
    yield "What a rewritten layer must meet to run in int8."
    for op, conditions in kernel_conditions().items():
        yield f"### {op} kernel"
        yield _conditions(conditions, list(TARGETS))


def operations(ops: Sequence[str]) -> str:
    return ", ".join(ops) if len(ops) <= _LISTED_OPS else "nearly any operation"


def _who(targets: list[str], everyone: list[str]) -> str:
    return "all targets" if targets == everyone else ", ".join(targets)


def _conditions(conditions: list[Imposed], everyone: list[str]) -> str:
    rows = [
        (each.requirement, f"`{each.code}`", each.kind, _who(targets, everyone))
        for each, targets in conditions
    ]
    return _table(("Requires", "Else", "Kind", "Imposed by"), rows)


def _table(header: tuple[str, ...], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )
