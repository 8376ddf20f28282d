"""The selected match: its identity, its numeric check and its conditions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text

from lpt.engine import Check
from lpt.graph.text import format_number
from lptviz.draw.palette import Palette
from lptviz.draw.text import printable, shorten
from lptviz.draw.words import counted
from lptviz.tui.panes.inspector import describe
from lptviz.tui.panes.pane import Pane, equation, plain, wrap
from lptviz.tui.session import Subject
from lptviz.tui.state import State

if TYPE_CHECKING:
    from lpt.analysis.proof import Proof


def proof_mark(proof: Proof, palette: Palette) -> tuple[str, str]:
    return {
        "exact": ("=", palette.added),
        "wrong": ("✗", f"bold {palette.removed}"),
        "unchecked": ("?", palette.changed),
    }.get(proof.outcome, ("≈", palette.added))


class MatchPane(Pane, can_focus=True):
    """For a node without a match, it tells what the rules lack there."""

    def __init__(self, state: State, inspector: Pane) -> None:
        super().__init__()
        self._state = state
        self._inspector = inspector

    def shows(self) -> object:
        return self._state.session.subject or self._state.session.selected

    def draw(self, width: int, height: int) -> list[Text]:
        subject = self._state.session.subject
        if subject is None:
            return self._without_match(width)
        candidate = subject.candidate
        name = shorten(printable(candidate.node), max(width - len(candidate.rule) - 6, 8))
        self.heading = Text.assemble(plain(candidate.rule), (" at ", "not bold"), name)
        self.hint = "l source · w why"
        claims = [equation(candidate.definition.identity, width), self._findings(subject, width)]
        parts = [
            self._standing(subject, width),
            *(claims if candidate.accepted else reversed(claims)),
            [line for check in subject.checks for line in self._check(check, width)],
        ]
        parts = [part for part in parts if part]
        gap = [Text()] if sum(map(len, parts)) + len(parts) - 1 <= height else []
        lines = [line for part in parts for line in (*gap, *part)][len(gap) :]
        explanation = [Text()]
        for paragraph in candidate.definition.explanation.split("\n\n"):
            explanation += wrap(plain(paragraph, self.palette.muted), width)
        return lines + explanation if len(lines + explanation) <= height else lines

    def _standing(self, subject: Subject, width: int) -> list[Text]:
        session, palette = self._state.session, self.palette
        if failure := subject.candidate.failure:
            kind = Text(f" · {failure.condition.kind}", f"not bold {palette.muted}")
            words = plain(failure.condition.code, f"bold {palette.removed}") + kind
            return wrap(words, width, Text("✗ ", palette.removed))
        stage = subject.candidate.definition.stage
        mark, words, aside = {
            "next": ("▶", f"next, step {session.cursor + 1}", stage),
            "ready": ("▷", "ready", "⏎ applies it now"),
            "applied": (
                "✓",
                f"step {session.cursor}",
                "the last" if session.is_at_end else "applied",
            ),
        }[subject.state]
        line = Text.assemble(
            (f"{mark} {words}", f"bold {palette.focus}"), (f" · {aside}", palette.muted)
        )
        return wrap(line, width)

    def _findings(self, subject: Subject, width: int) -> list[Text]:
        """What must not be scrolled to: why it is rejected, the hazards, the numbers."""
        palette, failure = self.palette, subject.candidate.failure
        found = [("", plain(failure.message))] if failure else []
        found.append(self._numbers(subject))
        found += [
            ("! ", plain(f"hazard: {each.message}", palette.changed)) for each in subject.hazards
        ]
        for each in subject.patch.rounding if subject.patch else ():
            most = f"by at most {format_number(float(f'{each.steps:.2g}'))} of a step"
            found.append(("≈ ", plain(f"{each.reason}, {most}", palette.muted)))
        return [line for mark, text in found for line in wrap(text, width, Text(mark, text.style))]

    def _numbers(self, subject: Subject) -> tuple[str, Text]:
        palette, evidence = self.palette, self._state.evidence
        if evidence is None:
            return "… ", Text("checking the numbers", palette.muted)
        if proof := evidence.proof:
            mark, colour = proof_mark(proof, palette)
            return f"{mark} ", plain("checked: " * proof.passed + proof.text, colour)
        if forced := evidence.forced:
            colour = palette.added if forced.outcome == "right" else palette.changed
            return "↯ ", plain(forced.text, colour)
        return "? ", plain(f"not checked: {evidence.failure}", palette.changed)

    def _check(self, check: Check, width: int) -> list[Text]:
        palette, (condition, finding) = self.palette, check
        if finding is None:
            mark, colour = "·", palette.muted
        else:
            mark, colour = ("✓", palette.added) if finding.ok else ("✗", palette.removed)
        text = plain(condition.requirement, "" if mark == "✓" else colour)
        if condition.kind == "target":
            text.append(f" ({self._state.session.rewriter.target.name})", palette.muted)
        values = plain(finding.text if finding else "", palette.muted)
        bullet = Text(f"{mark} ", colour)
        if text.cell_len + values.cell_len + 4 <= width:
            return [Text.assemble(bullet, text, "  ", values)]
        return wrap(text, width, bullet) + (wrap(values, width, "  ") if values else [])

    def _without_match(self, width: int) -> list[Text]:
        session, palette = self._state.session, self.palette
        node = session.selected
        lines: list[Text] = []
        if self._inspector.size.area:
            self.heading, self.hint = Text("No rule matches here"), "w why"
        else:
            self.heading = Text(shorten(printable(node.name), width - 2))
            self.hint = "i inspect · w why"
            lines = [*describe(session, width, palette), Text()]
        misses = session.rewriter.pipeline.near_misses(session.graph, node)
        heading = f"{counted(len(misses), 'rule')} for {node.op}, and what is lacking:"
        lines += wrap(
            plain(heading if misses else f"No rule looks at {node.op}.", palette.muted), width
        )
        for rule, lack in misses:
            lines += wrap(
                Text.assemble(plain(rule.name, "bold"), ": ", plain(lack.message)), width, "· "
            )
        return lines
