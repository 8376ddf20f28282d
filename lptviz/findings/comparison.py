"""What the installed runtime really does, as findings: its kernels, its outputs and its time."""

from __future__ import annotations

import math

from lpt.analysis.compare import Comparison, LayerComparison, Timing
from lpt.analysis.compare.outputs import OutputCheck
from lpt.analysis.compare.timing import SAME_SPEED
from lpt.graph.text import counted, percent
from lpt.graph.types import format_shape
from lpt.targets.cpu import SATURATION
from lpt.targets.runtime import Kernel, Role, RuntimeFailure
from lptviz.draw.words import listing, share
from lptviz.findings.report import by_code
from lptviz.findings.rows import (
    DOUBT,
    FAILED,
    HAZARD,
    PASSED,
    Place,
    Row,
    Section,
    Span,
    Tone,
    labelled,
    note,
)

_MARKS = {True: PASSED, False: FAILED, None: DOUBT}
_NEGLIGIBLE = 0.001
_LARGE_ERROR = 0.1
_MAX_LAYERS = 10
_MAX_OUTPUTS = 6
_MAX_CAUSES = 3
_ROLES: dict[Role, tuple[str, str, Tone]] = {
    "int8": ("int8 layer", "int8 layers", "int8"),
    "weights-only": ("weights-only layer", "weights-only layers", "warn"),
    "float": ("float layer", "float layers", "warn"),
    "hidden": ("fused group of layers", "fused groups of layers", "muted"),
    "quantizer": ("quantizer that was not fused", "quantizers that were not fused", "warn"),
    "reorder": ("reorder", "reorders", "warn"),
    "other": ("other operation", "other operations", "muted"),
}


def comparison(result: Comparison) -> list[Section]:
    """The three answers come last, where a long table does not scroll them away."""
    timing = result.timing
    return [
        _layers(result),
        *([_where_time_goes(timing), _causes(result, timing)] if timing else []),
        Section("", [*_kernels(result), *_outputs(result), *_speed(result)]),
    ]


def _layers(result: Comparison) -> Section:
    """Those that disagree, and of the others the slowest."""
    shares = result.timing.layer_shares if result.timing else {}

    def row(layer: LayerComparison) -> Row:
        name, verdict = layer.predicted.name, layer.actual.verdict
        cells = [
            Span(layer.predicted.verdict),
            Span(
                verdict, "bad" if layer.agrees is False else "int8" if verdict == "int8" else "warn"
            ),
            Span(percent(shares[name]) if name in shares else "·"),
            Span(layer.actual.kernel, "muted"),
            Span(name),
        ]
        details = [note(layer.note)] if layer.note else []
        return Row(cells, _MARKS[layer.agrees], about=name, details=details)

    layers = sorted(
        result.layers,
        key=lambda each: (each.agrees is not False, -shares.get(each.predicted.name, 0)),
    )
    most = max(_MAX_LAYERS, len(result.disagreements))
    rows = [row(layer) for layer in layers[:most]]
    if rest := layers[most:]:
        rows.append(note(f"and {len(rest):,} more; --json lists them all"))
    columns = ("predicted", result.runtime, "time", "kernel", "layer")
    return Section("", rows, columns=columns if rows else ())


def _where_time_goes(timing: Timing) -> Section:
    rows = []
    for role, kernels in timing.by_role.items():
        if (part := timing.share(kernels)) >= _NEGLIGIBLE:
            one, many, tone = _ROLES[role]
            count = len(kernels)
            text = [Span(f"{count:,} {one if count == 1 else many}", tone), _examples(kernels)]
            rows.append(Row(text, Span(percent(part).rjust(5), "strong")))
    return Section("Where the time goes", rows)


def _examples(kernels: list[Kernel]) -> Span:
    if kernels[0].role == "other":
        return Span(f": {listing(list(dict.fromkeys(each.op for each in kernels)))}", "muted")
    where = "before" if kernels[0].role == "reorder" else "at"
    words = f"{', the slowest' if kernels[1:] else ''} {where} {''.join(kernels[0].nodes[:1])}"
    return Span(words if kernels[0].nodes else "", "muted")


def _causes(result: Comparison, timing: Timing) -> Section:
    diagnosis, rows = result.diagnosis, []
    for number, (cause, part) in enumerate([] if diagnosis.remark else timing.causes(diagnosis), 1):
        macs = share(cause.macs, diagnosis.coverage.macs)
        cost = f": {counted(len(cause.layers), 'layer')}, {percent(part)} of the time"
        text = [Span(cause.title, "warn"), Span(cost, "strong"), Span(f" for {macs} of MACs")]
        place, details = Place.of_link(cause.traces[0].root.link), [Row(cause.message)]
        rows.append(Row(text, Span(f"{number}."), place, cause.layers[0], details))
    return Section("Why layers are not int8, the slowest cause first", rows).cut(_MAX_CAUSES)


def _kernels(result: Comparison) -> list[Row]:
    if not result.layers:
        return []
    judged = [each.agrees for each in result.layers if each.agrees is not None]
    int8 = sum(each.actual.verdict == "int8" for each in result.layers)
    text = f"{sum(judged)} of {len(judged)} verdicts agree"
    if untold := len(result.layers) - len(judged):
        text += f", and {untold} cannot be told"
    runs = f" {result.runtime} runs {int8} of {counted(len(result.layers), 'layer')} in int8."
    return [Row([Span(f"{text}.", "strong"), runs], _MARKS[all(judged) if judged else None])]


def _outputs(result: Comparison) -> list[Row]:
    if isinstance(result.error, RuntimeFailure):
        return [Row([Span(str(result.error), "bad")], FAILED, details=_hazards(result))]
    if result.error:
        return [Row(f"The model was not run: {result.error}", DOUBT)]
    if not result.outputs:
        return []
    wrong = result.wrong_outputs
    unknown = [each for each in result.outputs if each.is_right is None]
    softened = {each.name for each in result.outputs if each.at_logits}
    telling = [each for each in result.outputs if each.at_logits or each.name not in softened]
    shown = sorted(wrong or unknown or telling, key=lambda each: -each.error)
    details = [Row(_distance(each)) for each in shown[: _MAX_OUTPUTS if wrong else 1]]
    if reason := result.outputs[0].why_not_evaluated:
        stand_in = f"Measured against {result.runtime} without its int8 rewrites, since {reason}."
        details.append(note(stand_in))
    if wrong:
        headline, mark = Span("The result is wrong", "bad"), FAILED
        details += [*_departure(result), *_hazards(result)]
    elif unknown:
        headline, mark = Span("The result cannot be judged", "strong"), DOUBT
    elif shown[0].error > _LARGE_ERROR:
        headline, mark = Span("Rounding alone moves the result too far to judge it", "warn"), DOUBT
    else:
        words = "The int8 rewrites keep the result" if reason else "The result is right"
        headline, mark = Span(words, "strong"), PASSED
        if hazards := result.diagnosis.hazards:
            mark = DOUBT
            codes = listing(list(by_code(hazards)))
            details.append(Row(f"Other inputs may show what `lptviz report` warns of: {codes}."))
    return [Row([headline, f" on {_inputs(result)}."], mark, details=details)]


def _inputs(result: Comparison) -> str:
    words = counted(result.samples, "real sample") if result.samples else "seeded noise"
    graph = result.diagnosis.rewriter.expanded
    chosen = [s for name, s in result.shapes.items() if s != graph[name].output.shape]
    return f"{words} of {format_shape(max(chosen, key=math.prod))}" if chosen else words


def _distance(output: OutputCheck) -> str:
    place = f"The part {output.part} of {output.name}" if output.part else output.name
    if output.at_logits:
        place += " before its Softmax"
    if output.error == math.inf:
        return f"{place} has another shape, or values where there should be none, or NaN."
    if not output.error:
        return f"{place} is exact."
    text = f"{place} is {percent(output.error)} off, one value at most by {output.max_abs:.3g}"
    if output.allowed is None:
        return f"{text}, and how much of that is rounding is not known."
    most = "any error" if output.allowed >= 1 else f"up to {percent(output.allowed)}"
    return f"{text}; rounding explains {most}."


def _departure(result: Comparison) -> list[Row]:
    if (departure := result.departure) is None:
        return [note("The layer at which it begins could not be found.")]
    layer, at_input, saturating = departure
    if layer is None:
        where = "Each layer is right within rounding, and the error shows only at the output."
    elif at_input:
        where = f"The first layer that departs is {layer}, whose input is already off."
    else:
        where = f"The first layer that departs is {layer}."
    rows = [Row(where, about=layer)] if result.layers else []
    is_own = layer in saturating
    if is_own or (saturating and not _hazards(result)):
        who = "It saturates" if is_own else f"{listing(saturating, 2)} saturates before that"
        why = "this CPU has no VNNI, and clips each sum of two int8 products to 16 bits."
        advice = "lptviz fix --cpu avx2, which shrinks only the weights at fault"
        rows += [Row([Span(f"{who}: ", "bad"), why]), labelled("try", advice)]
    return rows


def _hazards(result: Comparison) -> list[Row]:
    return [
        Row([Span(f"hazard {code} at {first.node}: ", "bad"), first.message], HAZARD)
        for code, (first, *_) in by_code(result.diagnosis.hazards).items()
        if code != SATURATION  # It is told where it has been measured.
    ]


def _speed(result: Comparison) -> list[Row]:
    if (timing := result.timing) is None:
        return []
    ours, theirs = timing.quantized_ms, timing.float_ms
    if any(cause.code == "unquantized" for cause in result.diagnosis.causes):
        return [Row(f"It takes {milliseconds(ours)}. The model is not quantized.", DOUBT)]
    if theirs is None:
        why = f"To time it against float, give --reference: {timing.why_no_float}"
        return [Row(f"It takes {milliseconds(ours)}.", DOUBT, details=[note(why)])]
    has_int8 = any(each.actual.verdict == "int8" for each in result.layers)
    subject = "int8" if has_int8 else "The quantized model"
    times = f"{milliseconds(ours)}, against {milliseconds(theirs)} in float"
    if ours < theirs * (1 - SAME_SPEED):
        text = [Span(f"{subject} is {theirs / ours:.1f}× as fast", "strong"), Span(f": {times}.")]
    else:
        slower = f", so {ours / theirs:.1f}× as long" if theirs < ours * (1 - SAME_SPEED) else ""
        text = [Span(f"{subject} is no faster on this CPU", "warn"), Span(f": {times}{slower}.")]
    notes = [] if timing.has_reference else ["Float is the same file without its quantizers."]
    if "bf16" in result.machine.features:
        notes.append(f"On this CPU {result.runtime} computes floats in bf16 by default.")
    mark = PASSED if text[0].tone == "strong" else Span("!", "warn")
    return [Row(text, mark, details=[note(" ".join(notes))] if notes else [])]


def time_change(before: float, after: float | None = None) -> Section:
    """The measured time of a model, before and after its fixes if there were any."""
    if after is None:
        return Section("", [Row(f"It takes {milliseconds(before)} on this CPU.")])
    times = f"{milliseconds(before)} → {milliseconds(after)} on this CPU: "
    if after < before * (1 - SAME_SPEED):
        verdict = Span(f"{before / after:.1f}× as fast.", "good")
    else:
        verdict = Span("slower." if before < after * (1 - SAME_SPEED) else "no faster.", "warn")
    return Section("", [Row([Span(times, "strong"), verdict])])


def milliseconds(ms: float) -> str:
    return f"{ms:,.0f} ms" if ms >= 100 else f"{ms:.3g} ms" if ms >= 1 else f"{ms:.2g} ms"
