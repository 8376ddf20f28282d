"""The inputs on which a fix is measured: real ones or noise, at a short and a long length."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from lpt.analysis.lengths import Lengths, at_shapes, lengths_of
from lpt.analysis.sample_inputs import noise
from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Graph, Node, Value
from lpt.graph.types import FLOATS, INT8, cast, format_shape, size, static
from lpt.ops.layers import FUSED_ATTENTION
from lpt.rules.algebra.quantizer import Quantizer

Sample: TypeAlias = Mapping[Value, Array]
Shapes: TypeAlias = Mapping[Value, tuple[int, ...]]

LENGTHS = [1 << power for power in range(4, 13)]
"""From 16 to 4,096. Powers of two suit every network that halves its axes."""
SHORTEST_SIDE = 64
LONGEST_UNSIZED = 256
"""The long length where the tensors' sizes cannot be told in advance."""
MAX_TENSOR, MAX_VALUES = 1 << 21, 1 << 27
"""The most values in one tensor, and in all, for inputs whose size is ours to choose."""
ATTENTION_ROOM = 8
"""A model that sums over the length gets this much more, since its error grows with it."""
MAX_DRAWS, FEWEST_VALUES, ENOUGH_VALUES = 16, 8, 1024
OVERSHOOT = 1 / 8
DEVIATIONS = 3
"""A quantizer's range is taken to end this many standard deviations from 0."""
QUIET = 1 / 4
"""A range that was set by the extremes of real data is mostly empty, so noise is tried this much
quieter too. Where that is still above 1, the size of normalized data, it is tried at 1 as well.
"""
_AS_STATED = Lengths({}, False, {})


class Group(NamedTuple):
    """Samples that count as one long tensor."""

    samples: list[Sample]
    is_quiet: bool = False


class InputSet(NamedTuple):
    groups: list[Group]
    """The worst one counts."""
    shape: str
    """That of the largest input; empty if it is the model's own."""


class InputSets:
    """`sources` are the values that need arrays. `real` samples give those of the model's inputs.

    With `shapes` there is only one length.
    """

    def __init__(
        self, graph: Graph, sources: list[Value], real: Sequence[Sample], shapes: Shapes
    ) -> None:
        self._graph, self._sources, self._real, self._chosen = graph, sources, real, shapes
        dynamic = [
            [axis for axis, n in enumerate(value.shape or ()) if n == DYNAMIC and axis]
            for value in sources
        ]
        self._shortest = SHORTEST_SIDE if max(map(len, dynamic), default=0) > 1 else LENGTHS[0]
        self._has_lengths = any(dynamic)
        is_open = any(static(value.shape) is None and value not in shapes for value in sources)
        self.choices: list[Callable[[], Iterator[InputSet]]] = [self._first]
        """For each length, the sets to try until the model runs on one."""
        if is_open:
            self.choices.append(self._second)

    def _first(self) -> Iterator[InputSet]:
        if self._real:
            yield self._made(self._shapes(self._shortest) | self._real_shapes | {**self._chosen})
            return
        shapes = self._shapes(self._shortest)
        if (cropped := self._cropped(shapes)) != shapes:
            yield self._made(cropped)
        yield self._made(shapes)
        for length in LENGTHS if self._has_lengths and not self._chosen else ():
            if self._shortest < length <= LONGEST_UNSIZED:
                yield self._made(self._shapes(length))
        typical = lengths_of(self._graph).inputs
        yield self._made(shapes | {self._graph[name].output: typical[name] for name in typical})

    def _second(self) -> Iterator[InputSet]:
        """The longest that the model takes and is affordable; for long samples, a short one."""
        short = self._inferred(self._shapes(self._shortest))
        batched = (
            self._inferred(self._shapes(self._shortest, 2)) if self._sums(_AS_STATED) else None
        )
        leads = bool(short and batched and self._sums(short) != self._sums(batched))
        if not (leads or self._has_lengths):
            return
        given = sum(size(shape) or 0 for shape in self._real_shapes.values())
        for length in reversed([n for n in LENGTHS if n > self._shortest]):
            shapes = self._shapes(self._shortest, length) if leads else self._shapes(length)
            if sum(size(shapes[value]) or 0 for value in self._real_shapes) <= given > 0:
                yield self._made(self._shapes(self._shortest), is_second=True)
                return
            if self._is_affordable(self._inferred(shapes), short, length):
                yield self._made(shapes, is_second=True)

    @property
    def _real_shapes(self) -> dict[Value, tuple[int, ...]]:
        return {value: array.shape for sample in self._real[:1] for value, array in sample.items()}

    def _shapes(self, length: int, leading: int = 1) -> dict[Value, tuple[int, ...]]:
        """The first axis is a batch, unless the model sums over it."""
        return {
            value: self._chosen.get(value)
            or tuple(
                n if n != DYNAMIC else length if axis else leading for axis, n in enumerate(shape)
            )
            for value in self._sources
            if (shape := self._real_shapes.get(value) if value.shape is None else value.shape)
            is not None
        }

    def _inferred(self, shapes: Shapes) -> Lengths | None:
        """The graph's tensors for these shapes; `None` if it does not take them."""
        named = {n.name: shapes[n.output] for n in self._graph.parameters if n.output in shapes}
        try:
            lengths = lengths_of(at_shapes(self._graph, named))
        except ModelError:
            return None
        return None if any(_reads_past_its_table(n, lengths) for n in self._graph) else lengths

    def _sums(self, lengths: Lengths) -> list[tuple[int, ...]]:
        """The shapes of the matrices that products read second, where those are activations."""
        products = (n for n in self._graph if n.op in ("MatMul", FUSED_ATTENTION) and not n.opaque)
        seconds = (node.inputs[1] for node in products if not node.inputs[1].constant)
        return [(lengths.shape_of(tensor) or ())[-2:] for tensor in seconds]

    def _sizes(self, lengths: Lengths) -> list[int | None]:
        values = (value for node in self._graph for value in node.outputs if not value.constant)
        return [0, *(size(lengths.shape_of(each)) for each in values if each.type in FLOATS)]

    def _is_affordable(self, long: Lengths | None, short: Lengths | None, length: int) -> bool:
        if long is None or (None in self._sizes(long) and length > LONGEST_UNSIZED):
            return False
        room = ATTENTION_ROOM if short and self._sums(short) != self._sums(long) else 1
        sizes = [count or 0 for count in self._sizes(long)]
        return max(sizes) <= room * MAX_TENSOR and sum(sizes) <= room * MAX_VALUES

    def _cropped(self, shapes: Shapes) -> Shapes:
        """Smaller images than the model states. On noise, more pixels tell nothing new."""
        if self._sums(_AS_STATED) or any(node.op == "ShapeOf" for node in self._graph):
            return shapes
        excess = max(count or 0 for count in self._sizes(_AS_STATED)) / MAX_TENSOR
        factor = 1 << math.ceil(math.log(excess, 4)) if excess > 2 else 1

        def shorter(length: int) -> int:
            return length // factor if length >= SHORTEST_SIDE * factor else length

        return {
            v: tuple(map(shorter, each)) if len(each) > 3 else each for v, each in shapes.items()
        }

    def _made(self, shapes: Shapes, is_second: bool = False) -> InputSet:
        rng, missing = (
            np.random.default_rng(0),
            (v for v in self._sources if v not in self._real_shapes),
        )
        even = {v: self._harder(v, noise(self._graph, v, shapes.get(v), rng), rng) for v in missing}
        if self._real:
            samples = self._real[:1] if is_second else self._real
            fitted = ({v: _fitted(a, shapes[v]) for v, a in each.items()} for each in samples)
            groups = [Group([even | each for each in fitted])]
        else:
            groups = self._at_each_amplitude(even, is_second)
        changed = [shape for value, shape in shapes.items() if shape != value.shape]
        largest = max(changed, key=lambda shape: size(shape) or 0, default=None)
        return InputSet(groups, "" if largest is None else format_shape(largest))

    def _at_each_amplitude(self, even: dict[Value, Array], is_second: bool) -> list[Group]:
        """Even noise, and then bell-shaped noise: loud, quiet, and no louder than 1."""
        rng = np.random.default_rng(0)
        signals = {v: a for v, a in even.items() if a.size and (v.type in FLOATS or v.type in INT8)}
        zeros = {value: self._zero(value) for value in signals}
        loud = {v: float(np.abs(a - zeros[v]).max()) / DEVIATIONS for v, a in signals.items()}
        quiet = {value: each * QUIET for value, each in loud.items()}
        unit = {v: min(each, 1) if v.type in FLOATS else each for v, each in quiet.items()}

        def draw(deviations: dict[Value, float]) -> Sample:
            bells = {v: rng.normal(zeros[v], deviations[v], a.shape) for v, a in signals.items()}
            clipped = {v: np.clip(bells[v], a.min(), a.max()) for v, a in signals.items()}
            return even | {v: cast(np.asarray(a), v.type) for v, a in clipped.items()}

        draws = range(1 if is_second else self._draws())
        if not signals:
            return [Group([{v: self._harder(v, a, rng) for v, a in even.items()} for _ in draws])]
        groups = [] if is_second else [Group([even])]
        groups += (Group([draw(loud)]) for _ in draws)
        for each in [quiet] if unit == quiet else [quiet, unit]:
            groups.append(Group([draw(each) for _ in draws], is_quiet=True))
        return groups

    def _zero(self, value: Value) -> float:
        """What stands for silence in an input: 0, or the zero point of codes."""
        tensor = value
        while value.type in INT8 and (nodes := [*self._graph.consumers(tensor)]):
            if quantizer := Quantizer.ending_in(self._graph, nodes[0].output):
                return float(quantizer.split(value.type)[0].mean())
            if nodes[0].op not in ("Convert", "Transpose"):
                break
            tensor = nodes[0].output
        return 0.0

    def _draws(self) -> int:
        """The error of a small output varies much from draw to draw, so it gets more of them."""
        shapes = map(lengths_of(self._graph).shape_of, self._graph.outputs.values())
        smallest = min((size(each) or 1 for each in shapes), default=1)
        cost = max(len(self._graph) * 4096, sum(n or 0 for n in self._sizes(_AS_STATED)))
        affordable = min(MAX_DRAWS, ENOUGH_VALUES // smallest, MAX_TENSOR // cost)
        return max(affordable, min(FEWEST_VALUES // smallest, MAX_DRAWS // 4), 1)

    def _harder(self, value: Value, array: Array, rng: np.random.Generator) -> Array:
        """Noise that a quantizer never clips would not show that a fix clips less, and attention
        does not matter among tokens that are all the same.
        """
        if value.type in FLOATS and array.size:
            return np.asarray(array + (array - array.mean()) * OVERSHOOT, array.dtype)
        rows = [
            min(table.shape, default=0)
            for consumer in self._graph.consumers(value)
            if consumer.op == "Gather" and (table := consumer.inputs[0].constant)
        ]
        if not min(rows, default=0):
            return array
        return np.asarray(rng.integers(min(rows), size=array.shape), array.dtype)


def _reads_past_its_table(node: Node, lengths: Lengths) -> bool:
    """Whether it looks up more positions than a table of embeddings has."""
    if node.op != "Gather" or node.opaque:
        return False
    table = node.inputs[0].shape
    indices, axis = (lengths.values.get(each, each).constant for each in node.inputs[1:])
    if not (table and indices and axis and indices.size):
        return False
    return bool(indices.array.max() >= table[axis.array.item()] > 0)


def _fitted(array: Array, shape: tuple[int, ...]) -> Array:
    """The array cut or repeated to a shape."""
    for axis, length in enumerate(shape):
        if array.shape[axis] not in (0, length):
            array = array.take(np.arange(length), axis, mode="wrap")
    return array
