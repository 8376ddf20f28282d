"""From a layer that stays float to the root of the trouble, before the layer or behind it."""

from __future__ import annotations

from itertools import islice

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import FLOATS
from lpt.rules.candidate import Check
from lpt.rules.log import Log, Rejection
from lpt.rules.units import absorbing, constants, layers, quantizers, transposes
from lpt.rules.units.operations import MOVING, ORDERING
from lpt.rules.units.pairs import CLIPS, DQ, Q, made_by, sole_reader, stored
from lpt.rules.units.unit import ONE_INPUT_SCALE, Unit, is_quantized
from lpt.targets.answers import Blame, Link, Root
from lpt.targets.onnxruntime import limits, pipeline
from lpt.targets.onnxruntime.kernels import NOT_REWRITTEN

_LAYER_RULES = [rule.name for rule in pipeline.LAYERS]
_CROSSING = (quantizers.pair_forward.name, transposes.transpose_weights.name)
_SCALES = (ONE_INPUT_SCALE, layers.weights_scale_factors_out)
_FOLDABLE = ("onnx.BatchNormalization", "onnx.Add", "onnx.Mul")
_KEEP_VALUES = (*MOVING, *ORDERING, *CLIPS, "onnx.Concat", "onnx.Pad")
_OF_THE_WHOLE_UNIT = ("no-zero-point", "shared-signed", "signed-input", "signed-zero-point")
"""One fix serves these on whichever side of the layer they are."""
_MAX_READERS = 8
"""A chain names no more. Each of the readers may be a layer with a chain of its own."""
_STATES = {"no-kernel": "has no int8 kernel", "unknown": "cannot be judged"}


def _op(node: Node) -> str:
    return node.op.rpartition(".")[2]


def _some_readers(graph: Graph, node: Node) -> list[Node]:
    return sorted(islice(graph.consumers(node.output), _MAX_READERS), key=graph.position)


class UnitTracer:
    """Reads a finished run: its last graph, and the last word of each rule on each node."""

    def __init__(self, log: Log) -> None:
        self.graph, self._start = log.tip, log.start
        self._steps = {(step.node, step.rule): step for step in log.steps}
        self._rejections: dict[str, dict[str, Rejection]] = {}
        for each in log.rejections:
            if (each.node, each.rule) not in self._steps:
                self._rejections.setdefault(each.node, {})[each.rule] = each

    def root_at(self, name: str) -> Root | None:
        rejections = list(self._rejections.get(name, {}).values())
        return self._rejected(rejections[-1]) if rejections and name in self.graph else None

    def blame(self, layer: str, obstacle: Check) -> Blame:
        found = self._blame(layer, obstacle)
        return found._replace(port=None) if found.root.code in _OF_THE_WHOLE_UNIT else found

    def _blame(self, layer: str, obstacle: Check) -> Blame:
        graph, node = self.graph, self.graph.get(layer) or self._start[layer]
        if obstacle is not NOT_REWRITTEN:
            code, kind, _, summary, _ = obstacle.condition
            link = Link.about(graph, node, f"{_STATES[kind]}: {summary}")
            return Blame(Root(code, kind, link, node.op, summary), None)
        if rejection := self._rejection(node, *_LAYER_RULES):
            return self._of_unit(rejection)
        if packing := self._steps.get((layer, constants.pack_weights.name)):
            graph, node = packing.before, packing.candidate.match.node
        port = int(bool(made_by(graph, node.inputs[0], DQ)))
        if port and stored(graph, node.inputs[1]):
            return self._float_weights(node)
        which = "weights" if node.inputs[port].constant else ("input", "second input")[port]
        first = Link.about(graph, node, f"is float because no DQ gives its {which}")
        return Blame(self._why_float(graph, node.inputs[port]), port, first)

    def _rejection(self, node: Node | None, *rules: str) -> Rejection | None:
        found = self._rejections.get(node.name, {}) if node else {}
        latest = (found[rule] for rule in rules if rule in found)
        return max(latest, key=lambda each: each.step, default=None)

    def _float_weights(self, node: Node) -> Blame:
        if rejection := self._rejection(node, constants.quantize_constants.name):
            return Blame(self._rejected(rejection), None)
        link = Link.about(self.graph, node, "is float because its weights are not quantized")
        summary = "the weights are not quantized"
        return Blame(Root("float-weights", "not-quantized", link, node.op, summary, 1), 1)

    def _of_unit(self, rejection: Rejection) -> Blame:
        """The condition that a unit fails may only be the echo of an earlier rejection."""
        if rejection.code == "float-bias":  # The runtime quantizes it only if the scales allow.
            checks = (each for each in rejection.candidate.checklist() if each.condition in _SCALES)
            failed = (each for each in checks if each.finding and not each.finding.ok)
            rejection = rejection._replace(check=next(failed, rejection.check))
        match, (condition, finding) = rejection.candidate.match, rejection.check
        graph, node, unit = match.graph, match.node, Unit.of(match)
        port = finding.port if finding and finding.port != 2 else None
        earlier, says = None, ""
        if condition in (limits.reads_unsigned, limits.keeps_type):
            is_input = unit.dq(0).inputs[0].type == "i8"
            q = made_by(graph, unit.dq(0).inputs[0], Q) if is_input else unit.quantizer
            earlier = self._rejection(q, quantizers.signed_to_unsigned.name)
            says = "its input stays i8" if is_input else "its result stays i8, and its input is u8"
        elif condition.code == "float-bias":
            earlier = self._rejection(node, constants.quantize_constants.name)
            says = "its bias is not quantized"
        elif condition is is_quantized:
            return self._without_quantizer(rejection)
        if earlier:
            first = Link.about(graph, node, f"is float because {says}", rejection.rule)
            return Blame(self._rejected(earlier), port, first)
        root = self._rejected(rejection)
        if made := self._steps.get((node.name, absorbing.mat_mul_add.name)):
            add = made.before.source(made.patch.boundary[0])
            link = Link.about(made.before, add, "(Add) joined the MatMul in a Gemm", made.rule)
            root = root._replace(sources=(*root.sources, link._replace(at=node.name)))
        return Blame(root, port)

    def _without_quantizer(self, rejection: Rejection) -> Blame:
        graph, node = self.graph, rejection.candidate.match.node
        first = Link.about(graph, node, "is float because no Q reads its result", rejection.rule)
        reader = sole_reader(graph, node.output)
        while reader and reader.op in quantizers.MOVERS:
            after = sole_reader(graph, reader.output)
            if stopped := self._rejection(after, quantizers.pair_backward.name):
                return Blame(self._rejected(stopped), None, first)
            reader = after
        if reader and reader.op in _FOLDABLE and sum(not t.constant for t in reader.inputs) == 1:
            summary = "a scale or shift behind quantized weights is not folded into them"
            link = self._link(graph, reader, f"stands where the Q should: {summary}")
            return Blame(Root("unfolded", "no-rule", link, reader.op, summary), None, first)
        found = _some_readers(graph, node)
        sources = tuple(self._reader(graph, each) for each in found)
        return Blame(self._rejected(rejection)._replace(sources=sources), None)

    def _why_float(self, graph: Graph, tensor: Tensor) -> Root:
        """Go up through the nodes across which a pair would have been copied."""
        node = graph.producer(tensor)
        while node and node.op in quantizers.MOVERS:
            above = graph.producer(node.inputs[0])
            if rejection := self._rejection(node, *_CROSSING):
                return self._rejected(rejection)
            if above is None or above.op == DQ:
                break
            node = above
        if node is None:
            layer = next(each for each in graph if tensor in each.inputs)
            link = Link.about(graph, layer, "reads a float constant")
            return Root(
                "no-quantizer", "not-quantized", link, layer.op, "an input is not quantized"
            )
        data = [each for each in node.inputs if each.type in FLOATS and each.shape != ()]
        is_dequantized = data and all(made_by(graph, each, DQ) for each in data)
        if is_dequantized and (node.op in _KEEP_VALUES or node.output.constant):
            summary = f"no pair is copied across {_op(node)}"
            if node.output.constant:
                summary = f"a {_op(node)} follows the weights' DQ, and is not folded"
            elif node.op in quantizers.MOVERS:
                summary = f"no pair is copied across a {_op(node)} that has a Q among its readers"
            link = Link.about(graph, node, f"stops the codes: {summary}")
            return Root("no-rule", "no-rule", link, node.op, summary, 0)
        gives = "is a float input" if node.op == "Parameter" else f"({_op(node)}) gives floats"
        link = Link.about(graph, node, f"{gives}, and no quantizer follows it")
        return Root("no-quantizer", "not-quantized", link, node.op, "an input is not quantized")

    def _link(self, graph: Graph, node: Node, text: str) -> Link:
        return Link.about(graph, node, f"({_op(self._start.get(node.origin[0]) or node)}) {text}")

    def _reader(self, graph: Graph, node: Node) -> Link:
        if node.op == "Result":
            name = node.attrs["name"]
            return Link(node.name, f"{name} is an output of the model", graph.step, node.name)
        return self._link(graph, node, "reads it")

    def _rejected(self, rejection: Rejection) -> Root:
        match, (condition, finding) = rejection.candidate.match, rejection.check
        graph, node = match.graph, match.node
        assert finding
        text = f"was rejected by the rule {rejection.rule}: {rejection.message}"
        sources = []
        if condition is limits.has_one_reader:
            dequantizers = _some_readers(graph, node)
            found = (
                sole_reader(graph, each.output) if each.op == DQ else each for each in dequantizers
            )
            sources = [self._reader(graph, each) for each in found if each]
        elif finding.port is not None and (dq := made_by(graph, node.inputs[finding.port], DQ)):
            maker = made_by(graph, dq.inputs[0], Q) or dq
            if maker.origin != node.origin:
                sources = [self._link(graph, maker, f"gives it {dq.inputs[0].type} codes")]
        for culprit in filter(None, map(graph.get, finding.culprits)):
            if culprit is not node:
                is_reader = condition is limits.has_lone_quantizer
                about = self._link(graph, culprit, "brings this about")
                sources.append(self._reader(graph, culprit) if is_reader else about)
        link = Link.about(graph, node, text, rejection.rule)
        code, kind, _, summary, _ = condition
        port, candidate = finding.port, rejection.candidate
        return Root(code, kind, link, node.op, summary, port, tuple(sources), candidate)
