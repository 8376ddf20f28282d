"""The report: the verdicts, their causes grouped and ranked, and the hazards."""

from __future__ import annotations

from typing import Any, NamedTuple

from lpt.analysis.causes.tracing import Trace, trace_layers
from lpt.analysis.flaws import Flaw, find_flaws
from lpt.analysis.lengths import Lengths, lengths_of
from lpt.analysis.saturation.risks import Glance, Saturation, faults_without_vnni
from lpt.analysis.verdicts import Coverage, Layer, as_the_runtime_ends, final_verdicts
from lpt.engine import Candidate, Rewriter
from lpt.formats import expanded
from lpt.formats.importing import expanded_nodes
from lpt.graph import Graph, Hazard
from lpt.graph.display import as_html
from lpt.graph.types import SMALL_FLOATS, is_code
from lpt.ops import having
from lpt.ops.layers import LAYERS
from lpt.targets.cpu import DEFAULT_CPU, SATURATES
from lpt.targets.target import Ending

REPORT_VERSION = 1
_PLAIN = {
    "weights-only": "Only the weights are quantized, so every layer computes in float.",
    "unquantized": "The model is not quantized, so every layer runs in float.",
    "unknown-quantizers": "No rule knows this model's kind of quantizer, so no layer gets codes.",
}
_READ_CODES = ("Convert", "Subtract", "Multiply", *LAYERS)
_QUANTIZERS = having("quantizes")


class Cause(NamedTuple):
    """Layers that stay float for one kind of reason."""

    code: str
    kind: str
    summary: str
    message: str
    """The summary with the first root's name and values."""
    traces: list[Trace]

    @property
    def title(self) -> str:
        return self.code if self.code == self.kind else f"{self.code} ({self.kind})"

    @property
    def layers(self) -> list[str]:
        return [trace.layer.name for trace in self.traces]

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(name for trace in self.traces for name in trace.root.nodes))

    @property
    def macs(self) -> int:
        return sum(trace.layer.macs for trace in self.traces)

    @property
    def fixes(self) -> list[str]:
        if self.code == "unknown-quantizers":
            return ["export the model with QuantizeLinear and DequantizeLinear"]
        if self.code in _PLAIN:
            return ["quantize the activations too, on real inputs"]
        return [remedy.text for remedy in self.traces[0].remedies]


class Diagnosis(NamedTuple):
    rewriter: Rewriter
    layers: list[Layer]
    causes: list[Cause]
    """The costliest in MACs first."""
    hazards: list[Hazard]
    remark: str | None
    """All there is to say of a model without quantized activations. It then has one cause."""
    ended: Rewriter
    """The finished run that the verdicts are read from."""
    saturation: str | None = None
    """What saturation does to the result, once `saturation.sizes.sized` has measured it."""

    @property
    def coverage(self) -> Coverage:
        return Coverage.of(self.layers)

    def _repr_html_(self) -> str | None:
        return as_html(self)

    @property
    def flaws(self) -> list[Flaw]:
        """The harm to accuracy that the constants show, in any runtime."""
        start = self.rewriter.original
        return find_flaws(expanded(start) if any(node.composite for node in start) else start)

    @property
    def lengths(self) -> Lengths:
        """Those at which the MACs are counted."""
        return lengths_of(self.rewriter.timeline.start)

    @property
    def traces(self) -> dict[str, Trace]:
        """By name, the layers that are not int8. Those of the costliest cause come first."""
        return {trace.layer.name: trace for cause in self.causes for trace in cause.traces}

    def without_vnni(self) -> Glance:
        """Whether a CPU without VNNI would go wrong, if the run names no CPU."""
        if self.rewriter.cpu:
            return Glance(None, is_open=False)
        found = Saturation(self.ended).glance(self.layers)
        if not found.layer and (faults := faults_without_vnni(self.ended)):
            return Glance(faults[0].node, is_open=False, code=faults[0].code)
        return found

    def held_back_by(self, name: str) -> list[Trace]:
        """The layers that are not int8 and have this node of the file in their chain."""
        return [t for t in self.traces.values() if any(link.node == name for link in t.chain)]

    def match_of(self, hazard: Hazard) -> Candidate | None:
        """The step or rejection at which the runtime goes astray, or else the node's first one.
        A model that cannot be loaded may have no step at fault.
        """
        events = [(step.candidate, step.patch.hazards) for step in self.rewriter.steps]
        events += [(each.candidate, each.hazards) for each in self.rewriter.rejections]
        at_fault = (match for match, found in events if hazard[:2] in (each[:2] for each in found))
        at_node = (match for match, _ in events if match.match.node.origin[0] == hazard.node)
        return next(at_fault, None) or (None if hazard.stops_loading else next(at_node, None))

    def as_json(self, model: str) -> dict[str, Any]:
        cause_of = {name: at for at, cause in enumerate(self.causes) for name in cause.layers}
        return {
            "version": REPORT_VERSION,
            "model": model,
            "target": self.rewriter.target.name,
            "cpu": self.rewriter.cpu or DEFAULT_CPU.name,
            "wrong_without_vnni": self.without_vnni().layer,
            "saturation": self.saturation,
            "steps": [_fields(step, "rule", "node") for step in self.rewriter.steps],
            "rejections": [
                _fields(each, "rule", "node", "code", "kind", "message")
                for each in self.rewriter.rejections
            ],
            "shapes": self.lengths.inputs,
            "hazards": [
                _fields(each, "node", "code", "message", "advice", "stops_loading")
                for each in self.hazards
            ],
            "flaws": [_fields(each, "kind", "nodes", "message", "fixes") for each in self.flaws],
            "layers": [
                _fields(layer, "name", "op", "verdict", "input_types", "macs")
                | {"cause": cause_of.get(layer.name)}
                for layer in self.layers
            ],
            "causes": [
                _fields(cause, "code", "kind", "nodes", "layers", "message", "fixes")
                for cause in self.causes
            ],
        }


def _fields(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def diagnose(rewriter: Rewriter) -> Diagnosis:
    """Work the run out to its end, leaving the cursor where it is."""
    ended = as_the_runtime_ends(rewriter)
    layers = final_verdicts(ended)
    hazards = hazards_of(rewriter, ended, layers)
    stay_float = [layer for layer in layers if layer.verdict != "int8"]
    if not stay_float:
        return Diagnosis(rewriter, layers, [], hazards, None, ended)
    traces = trace_layers(ended, stay_float)
    plain = _plain_case(rewriter.timeline.start, layers)
    groups: dict[tuple[str, str, str, bool], list[Trace]] = {}
    for trace in traces:
        root = trace.root
        # Weights and activations take different fixes, even for the same trouble.
        key: tuple[str, str, str, bool] = root.code, root.kind, root.summary, trace.on_weights
        if plain and root.kind != "unknown":
            key = plain, "not-quantized", _PLAIN[plain], False
        groups.setdefault(key, []).append(trace)
    causes = [
        Cause(code, kind, summary, summary if code == plain else group[0].root.link.text, group)
        for (code, kind, summary, _), group in groups.items()
    ]
    causes.sort(key=lambda cause: -cause.macs)
    remark = _PLAIN[plain] if plain and [cause.code for cause in causes] == [plain] else None
    return Diagnosis(rewriter, layers, causes, hazards, remark, ended)


def hazards_of(rewriter: Rewriter, ended: Rewriter, layers: list[Layer]) -> list[Hazard]:
    """Those of the file, the steps and the kernels, and the layers that saturate on its CPU."""
    found = rewriter.hazards + ended.hazards + _kernel_hazards(ended, layers)
    if SATURATES in ended.target.options:
        found += [risk.hazard for risk in Saturation(ended).risks(layers)]
    return list({(each.node, each.code): each for each in found}.values())


def _kernel_hazards(ended: Rewriter, layers: list[Layer]) -> list[Hazard]:
    if ended.pipeline.lacks_values:
        return []
    ending = Ending(graph := ended.timeline.tip, [])
    for layer in layers:
        node = graph.get(layer.node) or graph.get(layer.rewritten_as)
        if node and not node.opaque and layer.verdict != "unknown":
            ending.layers.append((ended.pipeline.match(graph, node), layer.verdict))
    return [hazard for fault in ended.target.kernel_faults for hazard in fault(ending)]


def _plain_case(start: Graph, layers: list[Layer]) -> str | None:
    """The code for a model in which no activation is quantized."""
    quantizes_weights = False
    for node in expanded_nodes(start):
        read = node.inputs[0].type if node.inputs else ""
        if node.op == "FakeConvert" or read in ("f8e4m3", "f8e5m2"):
            return None  # fp8 is a cause of its own.
        is_read = node.op in _READ_CODES and (is_code(read) or read in SMALL_FLOATS)
        if is_read or node.op in _QUANTIZERS:
            if node.inputs and node.inputs[0].constant is None:
                return None
            quantizes_weights = True
    if any(layer.verdict == "int8" for layer in layers):
        return None
    if any(node.opaque and "quant" in node.op.lower() for node in start):
        return "unknown-quantizers"
    return "weights-only" if quantizes_weights else "unquantized"
