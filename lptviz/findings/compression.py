"""What becomes of compressed weights and of fused attention, as findings."""

from __future__ import annotations

from lpt.analysis.causes import Diagnosis
from lpt.analysis.compression import compression
from lpt.analysis.verdicts import Layer
from lpt.graph.text import counted
from lpt.graph.types import INTEGERS
from lpt.targets.cpu import SATURATES
from lptviz.draw.words import listing, share
from lptviz.findings.rows import NOTHING, Place, Row, Section, Span, labelled, note


def compressed_weights(diagnosis: Diagnosis) -> Section:
    kept, expanded, attention = compression(diagnosis)
    target = diagnosis.rewriter.target
    has_vnni = SATURATES not in target.options

    def row(layers: list[Layer], what: str, *remarks: str) -> Row:
        macs = share(sum(each.macs for each in layers), diagnosis.coverage.macs)
        first, *_ = layers = sorted(layers, key=lambda each: -each.macs)
        text = [Span(what, "strong"), Span(f": {counted(len(layers), 'layer')}, {macs} of MACs")]
        details = [
            labelled("layers", listing([each.name for each in layers], 1)),
            *(note(each) for each in remarks if each),
        ]
        return Row(text, NOTHING, Place(0, first.node), first.name, details)

    rows = []
    if kept.layers:
        is_affected = has_vnni and not INTEGERS.isdisjoint(kept.types)
        remark = target.notes.get("weights-only", "") if is_affected else ""
        rows.append(row(kept.layers, f"Read as {' and '.join(kept.types)}", remark))
    if expanded.layers:
        what = f"Expanded from {' and '.join(expanded.types)} to float"
        rows.append(row(expanded.layers, what, target.notes.get("expanded", "")))
    if attention and rows:
        rows.append(row(attention, "Fused attention", target.notes.get("fused-attention", "")))
    return Section("What becomes of the compressed weights", rows)
