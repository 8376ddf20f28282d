"""The selected match: its identity, its numeric check and its conditions."""

from __future__ import annotations

import sys

from rich.text import Text

from lpt.analysis.tensors import fault_of
from lpt.engine import Check
from lpt.graph.text import counted
from lptviz.draw.boxes import works_on_codes
from lptviz.draw.words import abridged, check_words
from lptviz.tui.panes.inspector import describe
from lptviz.tui.panes.lines import paragraphs, plain, stacked, wrap
from lptviz.tui.panes.match_lines import findings, identity, numbers
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.session import SelectedMatch

_SHORTEST_NAME = 8
_MAX_DONE = 6


class MatchPane(RunPane):
    """The selected match, or for a node without one, what the rules did or lack there."""

    NAME = "match"

    def is_offered(self, width: int) -> bool:
        return super().is_offered(width) and self.session.group is None

    def wanted_width(self, width: int) -> int:
        is_crowded = "inspector" in self.state.shown and not self.session.run.is_small
        return min(width * (30 if is_crowded else 41) // 100, 72)

    def shows(self) -> object:
        return self.session.match or self.session.selected

    def draw(self, width: int, height: int) -> list[Text]:
        match = self.session.match
        if match is None:
            return self._without_match(width)
        candidate = match.candidate
        self.heading, room = plain(candidate.rule), width - len(candidate.rule) - len(" at  ")
        if room >= min(len(candidate.node), _SHORTEST_NAME):
            self.heading.append(" at ", "not bold").append(abridged(candidate.node, room))
        self.hints = [("w", "why"), ("l", "source")]
        if (fault := fault_of(candidate)) is not None:
            self.hints.insert(
                0, ("I", fault.label if fault.channel is None else f"channel {fault.channel}")
            )
        palette, is_lesson = self.palette, self.state.is_lesson
        standing = self._standing(match, width)
        if caveat := self.session.run.in_vain(match.graph, match.patch):
            standing += wrap(plain(caveat, palette.changed), width, Text("! ", palette.changed))
        claim, worked = [], []
        if "identity" not in self.state.shown:
            claim = identity(match, width)
            # In a large model they come with the check, so that stepping does not wait for them.
            if self.state.results or self.session.run.is_small:
                worked = numbers(match, width, palette)
        found = findings(match, self.state.results, width, palette)
        checklist = self._checklist(match.checks, width)
        # What matters most comes first, since the rest may have to be scrolled to.
        if match.hazards or not candidate.accepted:
            parts = [standing, found, claim, checklist]
        elif self.session.run.is_small:
            parts = [standing, claim + worked, found, checklist]
        else:
            parts = [standing, claim, found, checklist, worked]
        explanation = "" if is_lesson else candidate.definition.explanation
        fuller = stacked(parts + paragraphs(explanation, width, palette.muted), sys.maxsize)
        return fuller if len(fuller) <= height else stacked(parts, height)

    def _standing(self, match: SelectedMatch, width: int) -> list[Text]:
        session, palette = self.session, self.palette
        if failure := match.candidate.failure:
            history = session.run.events.by_node.get(match.candidate.node, ())
            steps = (e.cursor for e in history if e.step and e.candidate.is_like(match.candidate))
            later = max(steps, default=0)
            aside = f"until step {later}" if later > session.cursor else failure.condition.kind
            kind = Text(f" · {aside}", f"not bold {palette.muted}")
            code, colour = failure.condition.code, palette.removed
            named = plain(code if len(code) + 2 <= width else "rejected", f"bold {colour}")
            return wrap(named + kind, width, Text("✗ ", colour))
        stage = match.candidate.definition.stage
        mark, words, aside = {
            "next": ("▶", "next", stage),
            "ready": ("▷", "ready", "⏎ applies it out of order"),
            "applied": (
                "●" if match.hazards else "✓",
                f"step {session.cursor}",
                "the last" if session.is_at_end else "applied",
            ),
        }[match.state]
        line = Text.assemble(
            (f"{mark} {words}", f"bold {palette.focus}"), (f" · {aside}", palette.muted)
        )
        return wrap(line, width)

    def _checklist(self, checks: list[Check], width: int) -> list[Text]:
        """The conditions: those that fail, then those of the maths, then the runtime's."""
        held = [each for each in checks if each.finding and each.finding.ok]
        limits = [each for each in held if each.condition.kind == "target"]
        first = [each for each in checks if not (each.finding and each.finding.ok)]
        first += [each for each in held if each.condition.kind != "target"]
        lines = [line for check in first for line in self._check(check, width)]
        if limits:
            target = self.session.rewriter.target.name
            lines += wrap(Text(f"{target} also asks:", f"italic {self.palette.muted}"), width)
        return lines + [line for check in limits for line in self._check(check, width)]

    def _check(self, check: Check, width: int) -> list[Text]:
        palette, (condition, finding) = self.palette, check
        if finding is None:
            mark, colour = "·", palette.muted
        else:
            mark, colour = ("✓", palette.added) if finding.ok else ("✗", palette.removed)
        words, found = check_words(check)
        text = plain(words, "" if mark == "✓" else colour)
        if condition.kind == "target" and mark != "✓":
            text.append(f" ({self.session.rewriter.target.name})", palette.muted)
        values = plain(found, palette.muted)
        bullet = Text(f"{mark} ", colour)
        if text.cell_len + values.cell_len + 4 <= width:
            return [Text.assemble(bullet, text, "  ", values)]
        return wrap(text, width, bullet) + (wrap(values, width, "  ") if values else [])

    def _without_match(self, width: int) -> list[Text]:
        session, palette = self.session, self.palette
        node = session.selected
        lines: list[Text] = []
        if "inspector" in self.state.shown:
            self.heading, self.hints = Text("No rule matches here"), [("w", "why")]
        else:
            self.heading = Text(abridged(node.name, width - 2))
            self.hints = [("w", "why"), ("i", "inspect"), ("h", "history"), ("=", "edit")]
            lines = [*describe(session, width, palette), Text()]
        history = session.run.events.by_node.get(node.name, ())
        done = [
            e
            for e in history
            if e.step and e.cursor <= session.cursor and e.candidate.node == node.name
        ]
        for event in done[-_MAX_DONE:]:
            text = Text.assemble(plain(event.candidate.rule, "bold"), f": step {event.cursor}")
            lines += wrap(text, width, Text("✓ ", palette.added))
        layer = session.run.layer(session.graph, node)
        if layer and layer.verdict == "int8":
            words = f"It runs in int8, on {' × '.join(layer.input_types)}. No rule needs to act."
            return lines + wrap(plain(words, palette.integer), width)
        # A rule that has done its work here lacks nothing.
        applied = {event.candidate.rule for event in done}
        misses = session.rewriter.pipeline.near_misses(session.graph, node)
        misses = [(rule, lack) for rule, lack in misses if rule.name not in applied]
        if done and (not misses or works_on_codes(session.graph, node)):
            return lines
        heading = f"{counted(len(misses), 'rule')} for {node.plain_op}, and what is lacking:"
        lines += wrap(
            plain(heading if misses else f"No rule looks at {node.plain_op}.", palette.muted), width
        )
        for rule, lack in misses:
            lines += wrap(
                Text.assemble(plain(rule.name, "bold"), ": ", plain(lack.message)), width, "· "
            )
        return lines
