"""Whether a quantized model is still right, and which quantizers are to blame if it is not."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lpt.analysis.accuracy.bench import Bench, Progress, Score, Setting
from lpt.analysis.accuracy.kinds import harm
from lpt.analysis.accuracy.model import Model
from lpt.analysis.accuracy.observation import Observation, observed
from lpt.analysis.accuracy.search import Group, Search
from lpt.analysis.accuracy.sites import Site
from lpt.analysis.accuracy.weights import Weights
from lpt.analysis.flaws import ADVICE, Flaw, find_flaws
from lpt.analysis.inputs import Inputs, Samples
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.graph import Graph

MAX_ERROR = 0.1
CLEARLY = 0.8
"""An error that falls to this share of itself does not fall by chance."""
_LARGEST = 1e6
"""JSON has no infinity."""


class Culprit(NamedTuple):
    """A quantizer, or a family of them, that costs accuracy."""

    nodes: tuple[str, ...]
    """The one of which `message` speaks comes first."""
    kind: str
    message: str
    score_without: Score | None = None
    """What remains once this entry and those above it are bypassed, if that was measured."""

    @property
    def error_without(self) -> float | None:
        return self.score_without.error.value if self.score_without else None

    @property
    def fixes(self) -> tuple[str, ...]:
        return ADVICE[self.kind]


class Accuracy(NamedTuple):
    culprits: list[Culprit]
    """The worst first. A sound model has none."""
    quantizers: int
    """Those of activations that can be bypassed."""
    max_error: float = MAX_ERROR
    samples: int = 0
    score: Score | None = None
    """Against the reference, or else against the model with no quantizer of an activation."""
    floor: Score | None = None
    """With a reference: what remains with every quantizer of an activation bypassed."""
    is_spread: bool = False
    """Whether no few quantizers are to blame, so that the culprits are a ranking."""
    unbypassed: Sequence[str] = ()
    """The quantizers that stay on both sides, so that only a reference shows their harm."""

    @property
    def error(self) -> float | None:
        return self.score.error.value if self.score else None

    @property
    def passed(self) -> bool:
        return not self.culprits and (self.error or 0) <= self.max_error

    def as_json(self, model: str) -> dict[str, Any]:
        return {
            "version": 1,
            "model": model,
            "samples": self.samples,
            "quantizers": self.quantizers,
            **score_json(self.score),
            "max_error": self.max_error,
            "error_of_weights": score_json(self.floor)["error"],
            "spread": self.is_spread,
            "culprits": [
                {
                    "nodes": each.nodes,
                    "kind": each.kind,
                    "error_without": score_json(each.score_without)["error"],
                    "message": each.message,
                    "fixes": each.fixes,
                }
                for each in self.culprits
            ],
        }


def score_json(score: Score | None) -> dict[str, Any]:
    agreement = score.agreement if score else None
    return {
        "error": min(score.error.value, _LARGEST) if score else None,
        "agreement": agreement[0] / agreement[1] if agreement else None,
    }


def accuracy(
    rewriter: Rewriter,
    inputs: Inputs | None = None,
    *,
    reference: Graph | None = None,
    max_error: float = MAX_ERROR,
    progress: Progress | None = None,
) -> Accuracy:
    """The error of the rewriter's model on real inputs, and the quantizers that cause it.

    Without `inputs`, only what the constants show. `reference` is the float model.
    """
    return Study(rewriter, inputs, reference, max_error, progress).result


class Study:
    """The measurements behind an `Accuracy`, which a repair goes on from."""

    def __init__(
        self,
        rewriter: Rewriter,
        inputs: Inputs | None = None,
        reference: Graph | None = None,
        max_error: float = MAX_ERROR,
        progress: Progress | None = None,
    ) -> None:
        self.rewriter, self.model = rewriter, Model(rewriter.source)
        self.groups: list[Group] = []
        """The quantizers of each culprit that has any."""
        model, flaws = self.model, find_flaws(self.model.graph)
        self.result = Accuracy([_culprit(flaw) for flaw in flaws], len(model.sites), max_error)
        if (samples := Samples.of(rewriter.source, inputs)) is None:
            if reference is not None:
                raise ModelError("a reference can only be measured against on real inputs")
            return
        if not model.readings:
            raise ModelError("has no output of real numbers at which to measure an error")
        self.samples, self.progress = samples, progress or (lambda doing, share: None)
        self.reference = Model(reference) if reference is not None else None
        self._measure([flaw for flaw in flaws if flaw.kind == "bias"])

    def _measure(self, biases: list[Flaw]) -> None:
        model, limit = self.model, self.result.max_error
        setting, self.seen = observed(model)
        self._measure_own(setting)
        score, floor = self._own_score, None
        self.bench = self._own
        if self.reference:
            self.bench = Bench(
                self.reference, self.reference.without(), self.samples, self.progress
            )
            settings = model.without(), model.with_only()
            score, floor = self.bench.scores(model, settings, "Comparing with the reference")
            if floor.error.value > limit and self._drop_false_relus(floor):
                self._measure(biases)
                return
        self.result = self.result._replace(
            culprits=[_culprit(flaw)._replace(score_without=score) for flaw in biases],
            samples=len(self.samples),
            score=score,
            floor=floor,
            unbypassed=model.unbypassed,
        )
        if score.error.value > limit:
            self._blame(self._with_weights(floor.error.value) if floor else 0)

    def _drop_false_relus(self, floor: Score) -> bool:
        """Find a range that starts at 0 by mistake. Only the reference can tell it from a Relu."""
        sites = [site for site in self.model.sites if site.floor is not None and site.ends]
        worst = floor.by_sample.index(max(floor.by_sample))
        settings = [self.model.with_only() | site.unclamped() for site in sites]
        doing = "Checking the ranges that start at 0"
        scores = self.bench.scores(self.model, settings, doing, {worst}) if sites else []
        errors = [score.error.value for score in scores]
        if not errors or min(errors) > CLEARLY * floor.by_sample[worst]:
            return False
        site = sites[errors.index(min(errors))]
        site.floor = site.ceiling = None
        return True

    def _with_weights(self, floor: float) -> float:
        """Let the search take in the weights, if they do much harm and the reference's undo it.

        They do not where a tool has moved factors between weights and activations.
        """
        model, activations = self.model, self.model.sites
        if self.reference is None or floor <= self.result.max_error / 2:
            return floor
        model.add_weights(self.reference)
        doing = "Trying the reference's weights"
        lower = self.bench.scores(model, [model.with_only()], doing)[0].error.value
        if lower > floor / 2:
            model.sites = activations
            return floor
        self.seen |= {s: Observation.of_weights(s) for s in model.sites if isinstance(s, Weights)}
        self._measure_own(model.with_only())
        return lower

    def _measure_own(self, setting: Setting) -> None:
        """Run the model as it is, and in a setting with no quantizer."""
        model = self.model
        self._own = Bench(model, setting, self.samples, self.progress)
        (self._own_score,) = self._own.scores(model, [model.without()], "Measuring the error")
        self._own.setting = model.with_only()

    def _blame(self, floor: float) -> None:
        limit = self.result.max_error
        # Errors add as squares. The quantizers get what the weights leave, or half the limit.
        own_limit = max(limit**2 - floor**2, limit**2 / 4) ** 0.5
        if self._own_score.error.value <= (limit if floor > limit else own_limit / 2):
            return
        search = self._search
        goal = limit if floor < limit else (floor**2 + limit**2) ** 0.5
        faults = search.faults(own_limit)
        scores = self._curve(search, faults, goal) if faults else []
        is_spread = not scores or scores[-1].error.value > goal
        groups = faults if faults and not is_spread else search.ranking(own_limit)
        scores = self._curve(search, groups, goal) if is_spread else scores
        self.groups = groups[: len(scores)]
        culprits = [self._explained(*each) for each in zip(self.groups, scores, strict=True)]
        # The constants tell more of a lost bias than the search does.
        known = {name: each.message for each in self.result.culprits for name in each.nodes[:1]}
        culprits = [
            each._replace(message=known.get(each.nodes[0], each.message)) for each in culprits
        ]
        named = {name for each in culprits for name in each.nodes}
        biases = [each for each in self.result.culprits if not named.issuperset(each.nodes)]
        doubt = "; the lost bias may be the cause" if biases else ""
        self.result = self.result._replace(
            culprits=[*biases, *(each._replace(message=each.message + doubt) for each in culprits)],
            is_spread=is_spread and sum(map(len, self.groups)) > 1,
        )

    def shares(self) -> dict[str, float]:
        """By quantizer, the square of the error that it causes alone: these add up, roughly.

        A family is tried as one, and its members share that by the harm to their own tensors.
        """
        blamed = {site for group in self.groups for site in group}
        others = ([site for site in each if site not in blamed] for each in self._search.families)
        groups = [*self.groups, *filter(None, others)]
        errors = self._search.alone(groups, f"Trying each of {len(groups)} families alone")
        shares: dict[str, float] = {}
        for group, error in zip(groups, errors, strict=True):
            own = [self.seen[site].error ** 2 + 1e-12 for site in group]
            for site, part in zip(group, own, strict=True):
                share = min(error, _LARGEST) ** 2 * part / sum(own)
                shares[site.name] = shares.get(site.name, 0) + share
        return shares

    @cached_property
    def _search(self) -> Search:
        return Search(self.model, self._own, self.seen, self._own_score)

    def _curve(self, search: Search, groups: Sequence[Group], goal: float) -> list[Score]:
        """The score with the first one, two, … groups bypassed, until the goal is met."""
        scores: list[Score] = []
        known = search.scores if search.has_all_samples and not self.reference else {}
        sites: frozenset[Site] = frozenset()
        for group in groups:
            sites = sites.union(group)
            if (score := known.get(sites)) is None:
                doing = f"Bypassing {len(sites)} of {len(self.model.sites)} quantizers"
                (score,) = self.bench.scores(self.model, [self.model.without(sites)], doing)
            scores.append(score)
            if score.error.value <= goal:
                break
        return scores

    def _explained(self, group: Group, score: Score) -> Culprit:
        """A family is of the kind of its most suspect member."""
        harms = {site: harm(self.model.graph, self.seen[site]) for site in group}
        first = max(
            group, key=lambda s: (harms[s][0] != "rounding", round(self.seen[s].suspicion, 1))
        )
        names = tuple(dict.fromkeys(site.name for site in (first, *group)))
        return Culprit(names, *harms[first], score)


def _culprit(flaw: Flaw) -> Culprit:
    return Culprit(flaw.nodes, flaw.kind, flaw.message)
