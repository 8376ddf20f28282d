"""Finding the quantizers whose bypass brings the error under a limit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low
from typing import TypeAlias

from lpt.analysis.accuracy.bench import Bench, Score
from lpt.analysis.accuracy.families import in_families
from lpt.analysis.accuracy.model import Model
from lpt.analysis.accuracy.observation import Observation
from lpt.analysis.accuracy.sites import Site, in_groups

Group: TypeAlias = list[Site]
"""Quantizers that are bypassed together."""

SEARCH_SAMPLES = 8
MOST_SUSPECTS = 16
MOST_FAULTS = 3
"""Harm that takes more culprits than this is spread out."""
ODD_RATIO = 4
"""Between the suspicion of a member that stands out and that of its family."""


def telling_samples(score: Score) -> set[int]:
    """A few samples from the worst to the mildest, on which to search."""
    order = sorted(range(len(score.by_sample)), key=lambda at: -score.by_sample[at])
    return {order[at * len(order) // SEARCH_SAMPLES] for at in range(SEARCH_SAMPLES)}


class Search:
    """Errors here are those against the model with every quantizer bypassed."""

    def __init__(
        self, model: Model, bench: Bench, seen: Mapping[Site, Observation], whole: Score
    ) -> None:
        self._model, self._bench, self._seen = model, bench, seen
        self._samples = telling_samples(whole)
        self._groups = in_groups(model.graph, model.sites)
        self._families = in_families(model.graph, self._groups)
        self.families = [[site for group in each for site in group] for each in self._families]
        self.has_all_samples = len(self._samples) == bench.count
        self.scores: dict[frozenset[Site], Score] = {}
        """By the quantizers that were bypassed."""
        if self.has_all_samples:
            self.scores[frozenset()] = whole

    def _errors(self, bypassed: Sequence[frozenset[Site]], doing: str) -> list[float]:
        if new := [each for each in dict.fromkeys(bypassed) if each not in self.scores]:
            settings = [self._model.without(each) for each in new]
            found = self._bench.scores(self._model, settings, doing, self._samples)
            self.scores |= zip(new, found, strict=True)
        return [self.scores[each].error.value for each in bypassed]

    def _without(self, groups: Iterable[Group]) -> float:
        sites = frozenset(site for group in groups for site in group)
        doing = f"Bypassing {len(sites)} of {len(self._model.sites)} quantizers"
        return self._errors([sites], doing)[0]

    def alone(self, groups: Sequence[Group], doing: str) -> list[float]:
        """The error that each causes as the only one that rounds."""
        return self._errors([frozenset(self._model.sites).difference(g) for g in groups], doing)

    def faults(self, limit: float) -> list[Group] | None:
        """The few quantizers to blame, the worst first; `None` if the harm is spread out.

        The most suspect 1, 2, 4, … are bypassed until that is enough. The last one needed is a
        culprit, and so on until the culprits alone are enough.
        """
        suspects = sorted(self._groups, key=self._suspicion, reverse=True)
        too_few, enough = 0, 1
        while self._without(suspects[:enough]) > limit:
            if enough >= MOST_SUSPECTS:
                return None
            too_few, enough = enough, min(2 * enough, len(suspects))
        found: list[Group] = []
        while not found or self._without(found) > limit:
            if len(found) == MOST_FAULTS or enough == 0:
                return None
            while enough - too_few > 1:
                middle = (too_few + enough) // 2
                if self._without(found + suspects[:middle]) > limit:
                    too_few = middle
                else:
                    enough = middle
            too_few, enough = 0, enough - 1
            found.append(suspects[enough])
        if len(found) == 1 and self._without(found) < self._without([]) / 2:
            return found
        errors = self.alone(found, "Trying each culprit alone")
        return _by_error(found, errors) if min(errors) > limit else None

    def ranking(self, limit: float) -> list[Group]:
        """Families by the harm that each does alone."""
        errors = self.alone(self.families, f"Trying each of {len(self.families)} families alone")
        groups: list[Group] = []
        for family, whole, error in zip(self._families, self.families, errors, strict=True):
            odd = self._odd_ones(family) if error > limit else []
            groups += [*odd, [site for site in whole if not any(site in each for each in odd)]]
        return _by_error(groups, self.alone(groups, "Trying the odd members of families alone"))

    def _odd_ones(self, family: Sequence[Group]) -> list[Group]:
        """Those with a fault of their own, for which the family is not to blame."""
        usual = median_low(map(self._suspicion, family))
        return [group for group in family if self._suspicion(group) > ODD_RATIO * usual]

    def _suspicion(self, group: Group) -> float:
        return max(self._seen[site].suspicion for site in group)


def _by_error(groups: Sequence[Group], errors: Sequence[float]) -> list[Group]:
    return [groups[at] for at in sorted(range(len(groups)), key=lambda at: -errors[at])]
