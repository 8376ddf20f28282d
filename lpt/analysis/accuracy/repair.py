"""Repairing each culprit by the mildest means that works on the samples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lpt.analysis.accuracy import means
from lpt.analysis.accuracy.assessment import Culprit, Study, score_json
from lpt.analysis.accuracy.bench import Score
from lpt.analysis.accuracy.families import consumers
from lpt.analysis.accuracy.means import Means, is_editable, means_for
from lpt.analysis.accuracy.model import Model
from lpt.analysis.accuracy.search import Group, telling_samples
from lpt.analysis.accuracy.sites import Site
from lpt.analysis.causes import Diagnosis, diagnose
from lpt.analysis.fixes.edits import apply_edits
from lpt.analysis.flaws import MASKED, passes_on
from lpt.errors import ModelError
from lpt.graph import Graph, Node
from lpt.graph.text import counted
from lpt.ops.layers import ANY_LAYER
from lpt.targets import settings
from lpt.targets.settings import Setting

NEARLY = 1.15
"""A means works if it leaves no more than this times the error of a bypass."""


class Repair(NamedTuple):
    culprit: Culprit
    means: Means | None
    lost: Sequence[str] = ()
    """The layers that are no longer int8."""
    objection: str = ""
    """Why the culprit is not repaired, or not in full."""
    costs_layers: bool = False
    """Whether that is only because a repair would turn layers to float."""


class Repaired(NamedTuple):
    graph: Graph
    repairs: list[Repair]
    score: Score
    before: Diagnosis
    after: Diagnosis
    settings: list[Setting]
    """What keeps the repairs when the float model is quantized again."""
    passed: bool

    def as_json(self) -> dict[str, Any]:
        return {
            **score_json(self.score),
            "int8": [self.before.coverage.int8, self.after.coverage.int8],
            "repairs": [
                {
                    "nodes": each.culprit.nodes,
                    "means": each.means and each.means.text,
                    "lost": each.lost,
                    "objection": each.objection or None,
                }
                for each in self.repairs
            ],
            "settings": [each._asdict() for each in self.settings],
        }


class _Trial(NamedTuple):
    means: Means
    graph: Graph
    diagnosis: Diagnosis
    lost: list[str]


def repair(study: Study, trades_layers: bool = False) -> Repaired:
    """The study's model with its culprits repaired.

    Where the harm is spread out, a family that only float layers would cure stays as it is,
    unless `trades_layers` is set: that many layers are the user's to give up.
    """
    if study.result.score is None:
        raise ModelError("a repair can only be checked on real inputs")
    return _Repairer(study, study.result.score, trades_layers).run()


class _Repairer:
    def __init__(self, study: Study, score: Score, trades_layers: bool) -> None:
        self._study, self._score, self._trades_layers = study, score, trades_layers
        self._samples = telling_samples(score)
        self._graph = study.rewriter.source
        self._diagnosis = diagnose(study.rewriter)

    def run(self) -> Repaired:
        study, before, score = self._study, self._diagnosis, self._score
        culprits = study.result.culprits
        lost_biases = culprits[: len(culprits) - len(study.groups)]
        repairs = [Repair(each, None, (), _NO_BIAS) for each in lost_biases]
        for at, culprit in enumerate(culprits[len(repairs) :]):
            repairs.append(self._repair(culprit, study.groups[at], study.groups[at + 1 :]))
        if any(each.means for each in repairs):
            model = Model(self._graph)
            (score,) = study.bench.scores(model, [model.without()], "Checking the repaired model")
        done = zip(study.groups, repairs[len(lost_biases) :], strict=True)
        kept = _settings(study, [(group, each.means) for group, each in done if each.means])
        passed = score.error.value <= study.result.max_error and not lost_biases
        return Repaired(self._graph, repairs, score, before, self._diagnosis, kept, passed)

    def _repair(self, culprit: Culprit, group: Group, later: Sequence[Group]) -> Repair:
        study, limit = self._study, self._study.result.max_error
        if culprit.kind == "bias":
            return Repair(culprit, None, (), _NO_BIAS)
        if not all(is_editable(self._graph, site) for site in group):
            return Repair(culprit, None, (), "it is part of an integer or dynamic operation")
        waiting = [site for each in later for site in each]
        trials = sorted(self._trials(culprit, group), key=lambda trial: len(trial.lost))
        if not trials:
            return Repair(culprit, None, (), "every change would meet a hazard of the runtime")
        best = self._error(self._graph, [*group, *waiting], f"Bypassing {culprit.nodes[0]}")
        is_family = study.result.is_spread and len(culprit.nodes) > 2
        keeps_layers = is_family and not self._trades_layers
        errors: list[float] = []
        for trial in trials:
            if trial.lost and (keeps_layers or min(errors, default=limit) < limit):
                break
            errors.append(self._error(trial.graph, waiting, f"Trying {trial.means.name}"))
            if errors[-1] <= max(NEARLY * best, (best + limit) / 2):
                return self._apply(culprit, trial)
        price = ""
        if keeps_layers and len(errors) < len(trials) and min(errors, default=limit) >= limit:
            price = f"a full repair would turn {counted(len(trials[-1].lost), 'layer')} to float"
        if errors and min(errors) < self._error(self._graph, waiting, "Comparing") / NEARLY:
            found = self._apply(culprit, trials[errors.index(min(errors))])
            return found._replace(objection=price, costs_layers=bool(price))
        return Repair(culprit, None, (), price or "no change to it helps", bool(price))

    def _trials(self, culprit: Culprit, group: Group) -> Iterator[_Trial]:
        """Those that bring no new hazard."""
        study, now = self._study, self._diagnosis
        known = {(each.node, each.code) for each in now.hazards}
        for each in means_for(study.model.graph, group, culprit.kind, study.seen):
            study.progress(f"Rewriting the model with {each.name}", 0)
            try:
                graph = apply_edits(self._graph, each.edits)
            except ModelError:
                continue
            after = diagnose(study.rewriter.rerun(graph))
            if known.issuperset((hazard.node, hazard.code) for hazard in after.hazards):
                still = _int8(after)
                yield _Trial(each, graph, after, [name for name in _int8(now) if name not in still])

    def _error(self, graph: Graph, bypassed: Sequence[Site], doing: str) -> float:
        model, names = Model(graph), {site.node.name for site in bypassed}
        if self._study.reference and len(self._study.model.sites) > self._study.result.quantizers:
            model.add_weights(self._study.reference)
        setting = model.without([site for site in model.sites if site.node.name in names])
        return self._study.bench.scores(model, [setting], doing, self._samples)[0].error.value

    def _apply(self, culprit: Culprit, trial: _Trial) -> Repair:
        self._graph, self._diagnosis = trial.graph, trial.diagnosis
        return Repair(culprit, trial.means, trial.lost)


_NO_BIAS = "a bias fits only once its weights are quantized again with a larger scale"


def _int8(diagnosis: Diagnosis) -> dict[str, None]:
    return dict.fromkeys(layer.name for layer in diagnosis.layers if layer.verdict == "int8")


def _settings(study: Study, done: Sequence[tuple[Group, Means]]) -> list[Setting]:
    """Neither tool can be told to quantize one activation per channel, so it is left out."""
    graph, found = study.model.graph, []
    for tool in settings.tools_for(study.rewriter.source):
        left_out: list[Node] = []
        ranges: dict[str, tuple[float, float]] = {}
        for group, each in done:
            if each.name == means.NEW_WEIGHTS:
                found += [settings.PER_CHANNEL] if tool == settings.ORT else []
            elif each.name == means.SMOOTHED and tool == settings.NNCF:
                found.append(settings.SMOOTH_QUANT)
            elif each.name == means.FLOAT_WEIGHTS:
                left_out += [node for site in group for node in _readers(graph, site)]
            elif each.ranges and tool == settings.ORT:
                for site, ends in each.ranges.items():
                    names = getattr(site.tensor, "names", ())[:1]
                    ranges |= dict.fromkeys(names, ends)
            elif not each.ranges or any(study.seen[site].low < MASKED for site in group):
                for site in group:
                    nodes = list(_readers(graph, site))
                    if each.name == means.ONLY_LAYERS:
                        nodes = [node for node in nodes if node.op not in ANY_LAYER]
                    elif tool == settings.ORT:  # It quantizes a node's outputs too.
                        nodes.append(graph.source(site.tensor))
                    left_out += nodes
            else:
                found.append(settings.RECALIBRATION)
        names = tuple(dict.fromkeys(node.origin[0] for node in left_out if node.op != "Parameter"))
        found += [settings.leaving_out(tool, names)] if names else []
        found += [settings.with_ranges(ranges)] if ranges else []
    return list(dict.fromkeys(found))


def _readers(graph: Graph, site: Site) -> Iterator[Node]:
    """The nodes for whose sake a tool quantizes a tensor, and those that hand it on to them."""
    waiting = list(consumers(graph, site))
    for node in waiting:
        if node.op not in ("Result", "ShapeOf", "QuantizeLinear", "FakeQuantize"):
            yield node
        if passes_on(node):
            waiting += [each for each in graph.consumers(node.output) if each not in waiting]
