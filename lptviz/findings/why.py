"""`why` as findings: the chain from one node back to its cause, and what would remove that."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lpt.analysis.why import KINDS, Explanation, Look, Outlook
from lptviz.draw.words import listing
from lptviz.findings.fixes import offer_rows
from lptviz.findings.report import chain, hazards, verdict_span
from lptviz.findings.rows import FAILED, NOTHING, PASSED, Place, Row, Section, Span, labelled, note

if TYPE_CHECKING:
    from lpt.analysis.fixes import Offer
    from lpt.analysis.proof import Forced
    from lpt.engine import Candidate

_MARKS = {"applied": PASSED, "rejected": FAILED, "no match": NOTHING}


def explained(
    explanation: Explanation,
    forced: Callable[[Candidate], Forced | None],
    under_ideal: Callable[[], Outlook | None],
    offer: Callable[[str], Offer],
) -> Iterator[Section]:
    """The sections in order. The three functions do slow work, so each is called only once the
    sections before its own have been taken.
    """
    trace, held = explanation.trace, explanation.held_back
    yield Section(
        "", [_headline(explanation), *(chain(trace.chain) if trace else _looks(explanation))]
    )
    if explanation.root and not (held or explanation.rejected):
        yield Section("Why no codes reach it", chain(explanation.chain))
    if trace:
        yield Section("These conditions fail too", _other_failures(explanation))
    yield from hazards(explanation.diagnosis, explanation.hazards)
    if explanation.kind:
        rows = [Row(KINDS[explanation.kind])]
        if explanation.to_force and (result := forced(explanation.to_force)):
            rows.append(labelled("If forced", result.text))
        if outlook := under_ideal():
            rows.append(Row(outlook.text))
        yield Section("", rows)
    if held:
        names = listing([each.layer.name for each in held])
        yield Section(f"It has a part in keeping {names} from int8", chain(held[0].chain))
    if nodes := explanation.to_fix:
        tried, is_hazard = offer(nodes[0]), explanation.hazards and not trace
        which = "nodes with this hazard" if is_hazard else "layers with this cause"
        where = f" on the {len(nodes)} {which}" if len(nodes) > 1 else ""
        yield Section(f"Fixes, each tried{where}" if tried.trials else "", offer_rows(tried))
    if trace and explanation.looks:
        title = f"The rules that looked at {explanation.node}"
        yield Section(title, _looks(explanation), is_appendix=True)


def _headline(explanation: Explanation) -> Row:
    text = [Span(f"{explanation.node} · {explanation.op}", "strong")]
    if layer := explanation.layer:
        text += [Span(" · ", "strong"), verdict_span(layer.verdict)]
        if layer.verdict != "unknown":
            text.append(Span(f" ({' × '.join(layer.input_types)})", "muted"))
    return Row(text)


def _failures(rejected: Candidate) -> list[str]:
    checks = rejected.checklist()
    return [each.message for each in checks if each.finding and not each.finding.ok]


def _other_failures(explanation: Explanation) -> list[Row]:
    """What the chain leaves out: its rejection's later conditions, and the layer's own."""
    root = explanation.rejected
    rejected = [look.candidate for look in explanation.looks if look.outcome == "rejected"]
    matches = {(each.rule, each.node): each for each in [*rejected, root] if each}
    told = {(link.rule, link.at) for link in explanation.chain}
    kernel = [Row(f"its int8 kernel: {c.message}", FAILED) for c in explanation.kernel_failures]
    if explanation.trace and explanation.trace.root.code == "small-floats":
        return kernel  # The rules know only integer codes, and would call these not quantized.
    return kernel + [
        Row(f"{match.rule} at {match.node}: {message}", FAILED, Place.of_match(match))
        for match in matches.values()
        for message in _failures(match)[1 if (match.rule, match.node) in told else 0 :]
    ]


def _looks(explanation: Explanation) -> list[Row]:
    rows = [_look(look, explanation) for look in explanation.looks]
    return rows or [note(f"No rule looks at {explanation.op} here.")]


def _look(look: Look, explanation: Explanation) -> Row:
    when = f", step {look.step + 1}" if look.outcome == "applied" else ""
    text = [Span(look.rule, "strong"), Span(f" ({look.outcome}{when}): {look.text}")]
    root, details = explanation.root, []
    if root and root.candidate and root.candidate is look.candidate:
        details = chain([root.link, *root.sources])[1:]
    if look.outcome == "rejected" and look.candidate:
        details += [Row(each, Span("and", "muted")) for each in _failures(look.candidate)[1:]]
    return Row(text, _MARKS[look.outcome], Place(look.step, look.at, look.rule), details=details)
