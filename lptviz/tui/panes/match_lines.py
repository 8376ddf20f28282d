"""What is claimed of a match and what was found, for the checklist and for the presentation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text

from lptviz.course import with_numbers
from lptviz.draw.labels import rounding_text
from lptviz.draw.palette import Palette
from lptviz.draw.words import hazard_effect
from lptviz.tui.panes.lines import equation, plain, wrap
from lptviz.tui.session import SelectedMatch

if TYPE_CHECKING:
    from lpt.analysis.proof import Proof
    from lptviz.tui.checking import CheckResults


def proof_mark(proof: Proof, palette: Palette) -> tuple[str, str]:
    return {
        "exact": ("✓", palette.added),
        "wrong": ("✗", f"bold {palette.removed}"),
        "unchecked": ("?", palette.changed),
    }.get(proof.outcome, ("≈", palette.added))


def identity(match: SelectedMatch, width: int) -> list[Text]:
    return equation(match.candidate.definition.identity, width)


def numbers(match: SelectedMatch, width: int, palette: Palette) -> list[Text]:
    """The identity with this graph's numbers."""
    equations = with_numbers(match.graph, match.patch) if match.patch else []
    return [line for each in equations for line in equation(each, width, palette.integer)]


def findings(
    match: SelectedMatch, results: CheckResults | None, width: int, palette: Palette
) -> list[Text]:
    """The hazards, why it is rejected, and what the numbers say."""
    failure = match.candidate.failure
    found = []
    for hazard in {(each.node, each.code): each for each in match.hazards}.values():
        effect = f"hazard {hazard.code}: {hazard_effect(hazard)}"
        found += [("! ", plain(effect, f"bold {palette.removed}")), ("  ", plain(hazard.message))]
    if failure:
        found.append(("", plain(failure.message)))
    if results is None:
        found.append(("… ", Text("checking the numbers", palette.muted)))
    elif (proof := results.proof) and proof.passed and match.hazards:
        found.append(("· ", plain(f"the right rewrite, shown here: {proof.text}", palette.muted)))
    elif proof:
        mark, colour = proof_mark(proof, palette)
        words = f"checked: {proof.text}" if proof.passed else proof.text
        found.append((f"{mark} ", plain(words, colour)))
    elif forced := results.forced:
        colour = palette.added if forced.outcome == "right" else palette.changed
        found.append(("↯ ", plain(forced.text, colour)))
    is_told = results and results.proof and results.proof.outcome == "rounds"
    for each in match.patch.rounding if match.patch and not is_told else ():
        found.append(("≈ ", Text(rounding_text(each), palette.muted)))
    return [line for mark, text in found for line in wrap(text, width, Text(mark, text.style))]
