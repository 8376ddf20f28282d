"""Running a model on samples with some quantizers bypassed, and measuring its error."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from lpt.analysis.accuracy.model import Model
from lpt.analysis.accuracy.sites import Step
from lpt.analysis.inputs import Samples
from lpt.analysis.measure import Error, Measure
from lpt.errors import ModelError
from lpt.graph import Array, Graph, Node, Value
from lpt.graph.types import format_shape
from lpt.ops import Case, bind_inputs, evaluate_cases

Progress: TypeAlias = Callable[[str, float], None]
"""Is told what is being done, and what share of that is done. It may raise to stop the work."""
Setting: TypeAlias = Mapping[Node, Step]
"""One way to run a model."""

LIVE_BYTES = 48 << 20
"""For the activations of the runs that go through the model together."""
KEPT_BYTES = 16 << 20
"""For the right outputs, which are computed again for the samples beyond."""
_LIVE_TENSORS = 3
_MOST_RUNS = 64


class Score(NamedTuple):
    """How near a model comes to the right outputs, over all samples."""

    error: Error
    agreement: tuple[int, int] | None = None
    """For a classifier: how often the top class is the right one's, and out of how many."""
    by_sample: tuple[float, ...] = ()


class _Tally:
    def __init__(self) -> None:
        self._sums: dict[tuple[str, int, str | None], Array] = defaultdict(lambda: np.zeros(2))
        self._agreeing = self._judged = 0
        self._by_sample: list[float] = []

    def add(
        self,
        measure: Measure,
        sample: Mapping[Value, Array],
        pairs: Mapping[str, tuple[Array, Array]],
    ) -> None:
        worst = 0.0
        for name, (found, right) in pairs.items():
            parts = measure.parts_of(name, right.shape, sample)
            for index, (part, places) in enumerate(parts):
                sums = _squares(found.ravel()[places], right.ravel()[places])
                self._sums[name, index, part] += sums
                worst = max(worst, _ratio(*sums))
            if len(pairs) == len(parts) == 1 and _holds_classes(right):
                self._agreeing += int((found.argmax(1) == right.argmax(1)).sum())
                self._judged += len(right)
        self._by_sample.append(worst)

    def score(self) -> Score:
        errors = (Error(_ratio(*sums), name, part) for (name, _, part), sums in self._sums.items())
        error = max(errors, key=lambda each: each.value, default=Error())
        agreement = (self._agreeing, self._judged) if self._judged else None
        return Score(error, agreement, tuple(self._by_sample))


def _holds_classes(output: Array) -> bool:
    return output.ndim > 1 and output.shape[1] > 1 and math.prod(output.shape[2:]) == 1


def _squares(found: Array, right: Array) -> tuple[float, float]:
    """Of the differences and of the right values, where those are numbers and no mask."""
    counts = np.abs(right) < np.float32(1e30)
    if right.size and np.isnan(right).all():
        raise ModelError("its outputs are NaN on these samples, even with no quantizer")
    right = right[counts].astype(np.float64)
    wrong = float(np.square(found[counts] - right).sum())
    return math.inf if math.isnan(wrong) else wrong, float(right @ right)


def _ratio(wrong: float, whole: float) -> float:
    return math.sqrt(wrong / whole) if whole else math.inf if wrong else 0.0


class Bench:
    """Measures errors against what `right` gives in one setting, a few samples at a time."""

    def __init__(
        self, right: Model, setting: Setting, samples: Samples, progress: Progress
    ) -> None:
        self.right, self.setting = right, setting
        self.count = len(samples)
        self._samples, self.progress = samples, progress
        self._kept: dict[int, list[Array]] = {}
        self._kept_bytes = self._largest = 0

    def scores(
        self,
        model: Model,
        settings: Sequence[Setting],
        doing: str,
        only: Collection[int] | None = None,
    ) -> list[Score]:
        """The score of `model` in each setting, on all samples or on those with these indices."""
        indices = range(self.count) if only is None else only
        self._doing, self._done = doing, 0
        self._total = sum(len(settings) + (index not in self._kept) for index in indices)
        names = _paired(model, self.right)
        measure = Measure(model.graph, (), model.readings)
        tallies = [_Tally() for _ in settings]
        samples = ((at, each) for at, each in enumerate(self._samples) if at in indices)
        while batch := dict(islice(samples, max(self._runs_at_once() // len(settings), 1))):
            rights = self._right_outputs(batch)
            given = [bind_inputs(model.graph, sample) for sample in batch.values()]
            runs = [(at, each) for at in range(len(batch)) for each in range(len(settings))]
            cases = [Case(given[at], settings[each]) for at, each in runs]
            for (at, each), found in zip(runs, self._run(model, cases), strict=True):
                pairs = {name: (found[own], rights[at][other]) for name, own, other in names}
                _check_shapes(pairs)
                tallies[each].add(measure, given[at], pairs)
        return [tally.score() for tally in tallies]

    def _runs_at_once(self) -> int:
        if not self._largest:
            return 1
        return min(max(LIVE_BYTES // (_LIVE_TENSORS * self._largest), 1), _MOST_RUNS)

    def _right_outputs(self, batch: Mapping[int, Mapping[str, Array]]) -> list[list[Array]]:
        missing = [at for at in batch if at not in self._kept]
        cases = [Case(_bound(self.right.graph, batch[at]), self.setting) for at in missing]
        fresh = dict(zip(missing, self._run(self.right, cases), strict=True))
        for at, outputs in fresh.items():
            if self._kept_bytes < KEPT_BYTES:
                self._kept[at] = outputs
                self._kept_bytes += sum(each.nbytes for each in outputs)
        return [fresh[at] if at in fresh else self._kept[at] for at in batch]

    def _run(self, model: Model, cases: Sequence[Case]) -> Iterator[list[Array]]:
        def watch(node: Node, results: Sequence[Array], share: float) -> None:
            if not node.output.constant:
                self._largest = max(self._largest, results[0].nbytes)
            self.progress(self._doing, (self._done + share * len(some)) / self._total)

        waiting = iter(cases)
        while some := list(islice(waiting, self._runs_at_once())):
            with np.errstate(all="ignore"):
                found = evaluate_cases(model.nodes, some, list(model.readings.values()), watch)
            self._done += len(some)
            yield from found


def _bound(graph: Graph, sample: Mapping[str, Array]) -> dict[Value, Array]:
    """A reference may name its inputs differently, and then they go by their order."""
    parameters = graph.parameters
    known = {name for node in parameters for name in (node.name, *node.output.names)}
    if len(parameters) == len(sample) and not known.issuperset(sample):
        sample = dict(zip((node.name for node in parameters), sample.values(), strict=True))
    try:
        return bind_inputs(graph, sample)
    except ModelError as error:
        raise ModelError(f"the reference does not take the same inputs: {error}") from None


def _paired(model: Model, right: Model) -> list[tuple[str, int, int]]:
    """Each output's name, and its index in both models. Without like names, the order counts."""
    own, other = list(model.readings), list(right.readings)
    if set(own) <= set(other):
        return [(name, at, other.index(name)) for at, name in enumerate(own)]
    if len(own) != len(other):
        raise ModelError(f"the reference has the outputs {', '.join(other)}, not {', '.join(own)}")
    return [(name, at, at) for at, name in enumerate(own)]


def _check_shapes(pairs: Mapping[str, tuple[Array, Array]]) -> None:
    for name, (found, right) in pairs.items():
        if found.shape != right.shape:
            shapes = f"{format_shape(right.shape)}, not {format_shape(found.shape)}"
            raise ModelError(f"the reference gives {name} the shape {shapes}")
