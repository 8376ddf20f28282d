"""The shapes at which a region is tried: dynamic ones made definite, and big ones made small."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TypeAlias

from lpt.analysis.proof.region import Region
from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Node, Tensor
from lpt.graph.types import static
from lpt.ops import OPS, having, integers
from lpt.ops.layers import OUTPUT_AXES

Shapes: TypeAlias = list[tuple[int, ...]]
"""One for each input of a region."""

ENOUGH_VALUES = 8192
HAS_ALL = 2048
"""So many values of one channel, drawn at once, include its ends and nearly every 8-bit code."""
ENOUGH_PER_CHANNEL = 24
LINEAR_QUANTIZERS = ("QuantizeLinear", "DequantizeLinear")
ELEMENTWISE = having("elementwise")
POINTWISE = frozenset({*ELEMENTWISE, *LINEAR_QUANTIZERS})
_CONVOLUTIONS = ("Convolution", "GroupConvolution")
_ANY_SIZE = {*ELEMENTWISE, *LINEAR_QUANTIZERS, *_CONVOLUTIONS, "MatMul", "MaxPool", "AvgPool"}
"""These do the same at each place along an axis that none of their constants spans."""
_MOVING = {"Reshape", "Transpose", "Squeeze", "Unsqueeze", "Concat", "Gather"}
_MIN_LONG, _MAX_LONG, _LONG_VALUES = 520, 4096, 1 << 17
"""A long axis overflows any sum of 8-bit codes in 16 bits, and is longer where that is cheap."""


def definite_shapes(region: Region) -> Iterator[tuple[Shapes, int]]:
    """Guesses at the inputs' shapes, each with the length that stands for an unknown one."""
    declared = [each.value.shape for each in region.inputs]
    held = _held_axes(region)
    rank = max([-axis for axis in held] + [len(shape or ()) for shape in declared] + [1])

    def guessed(known: dict[int, int], length: int, growth: int = 0) -> tuple[Shapes, int]:
        return [_guess(shape, rank, known, length, growth) for shape in declared], length

    # Unequal lengths come first, since they tell the axes apart.
    for length, growth in (3, 1), (4, 0), (1, 0), (12, 0), (60, 0):
        yield guessed(held, length, growth)
        yield guessed({}, length, growth)
    # A dynamic input may have to match a static one.
    axes = (pair for shape in declared for pair in enumerate(shape or (), -len(shape or ())))
    yield guessed({axis: n for axis, n in axes if n > 1} | held, 1)
    for node in region.before.nodes:
        if node.op == "Reshape":
            taken = _guess(node.inputs[0].shape, rank, held, 1, 0)
            given = math.prod(n for n in node.output.shape or () if n > 0)
            missing = given // math.gcd(given, math.prod(taken))
            yield from (guessed({axis: missing} | held, 1) for axis in range(-len(taken), 0))


def long_shapes(region: Region, short: Shapes) -> Iterator[Shapes]:
    """Shapes in which one dynamic axis is long, for each along which the region may sum.

    The inputs of a product need the same length on different axes, so not all of these fit.
    """
    mixing = [node for node in _variable_nodes(region) if minds_lengths(node)]
    declared = [each.value.shape for each in region.inputs]
    held = _held_axes(region)
    free = [
        [axis for axis in range(-len(shape), 0) if not own or own[axis] == DYNAMIC]
        for shape, own in zip(short, declared, strict=True)
    ]
    free = [[axis for axis in axes if axis not in held] for axes in free]
    choices: list[Sequence[int]] = []
    if any(node.op != "MatMul" for node in mixing):
        choices += [[axis] * len(short) for axis in sorted({a for axes in free for a in axes})]
    if mixing and len(short) == 2:
        choices += [pair for pair in product(*free) if min(pair) >= -2 and pair not in choices]
    for choice in dict.fromkeys(map(tuple, choices)):

        def at(length: int, choice: Sequence[int] = choice) -> Shapes:
            return [
                tuple(
                    (length if axis == long else 1) if axis in axes else n
                    for axis, n in enumerate(shape, -len(shape))
                )
                for shape, axes, long in zip(short, free, choice, strict=True)
            ]

        affordable = _LONG_VALUES // max(*map(math.prod, at(1)), 1)
        yield at(min(max(affordable, _MIN_LONG), _MAX_LONG))


def minds_lengths(node: Node) -> bool:
    """Whether the length of an axis can change what a node computes, and not only how much."""
    if node.op == "MatMul":
        return static(node.inputs[1].shape) is None
    return node.op not in _ANY_SIZE and node.op not in _MOVING


def is_pointwise(region: Region) -> bool:
    """Whether each output element comes from the one input's element at the same place."""
    ops = {node.op for node in _variable_nodes(region)}
    return len(region.inputs) == 1 and ops <= POINTWISE


def channel_count(region: Region) -> int:
    """How many elements the constants tell apart."""
    return math.prod(_held_axes(region).values())


def _guess(
    shape: tuple[int, ...] | None, rank: int, known: dict[int, int], length: int, growth: int
) -> tuple[int, ...]:
    shape = (DYNAMIC,) * rank if shape is None else shape
    guessed = []
    for axis, declared in enumerate(shape, -len(shape)):
        is_batch = axis == -len(shape) and len(shape) > 2
        free = min(length, 2) if is_batch and (growth or length > 4) else length - growth * axis
        guessed.append(known.get(axis, free) if declared == DYNAMIC else declared)
    return tuple(guessed)


def _variable_nodes(region: Region) -> list[Node]:
    """The nodes that depend on an input. The others prepare weights, which keep their size."""
    variable: set[Tensor] = {each.value for each in region.inputs}
    nodes = []
    for node in region.nodes:
        if not variable.isdisjoint(node.inputs):
            variable.update(node.outputs)
            nodes.append(node)
    return nodes


def _variables(region: Region, variable_nodes: list[Node]) -> set[Tensor]:
    inputs: set[Tensor] = {each.value for each in region.inputs}
    return inputs.union(*(node.outputs for node in variable_nodes))


def _held_axes(region: Region) -> dict[int, int]:
    """The lengths that constants prescribe, by axis counted from the last."""
    shapes = [each.domain.low.shape for each in region.inputs]
    nodes = _variable_nodes(region)
    variable = _variables(region, nodes)
    for node in nodes:
        if node.op in ELEMENTWISE:
            shapes += [t.shape or () for t in node.inputs if t not in variable]
        else:
            shapes += _prescribed_by(node)
    return {axis: n for shape in shapes for axis, n in enumerate(shape, -len(shape)) if n > 1}


def _prescribed_by(node: Node) -> Shapes:
    """The lengths that a layer's weights or a quantizer's scales demand of the data."""
    second = static(node.inputs[1].shape) if len(node.inputs) > 1 else None
    rank = len(node.inputs[0].shape or ()) if node.inputs else 0
    if second and node.op in LINEAR_QUANTIZERS and rank:
        trailing = rank - 1 - node.attrs["axis"] % rank
        return [second if node.attrs["block_size"] else second + (1,) * trailing]
    if second and node.op in OUTPUT_AXES:
        grouped = len(OUTPUT_AXES[node.op]) - 1
        axis = grouped + 1 if node.op in _CONVOLUTIONS else grouped
        taken = second[axis] * (second[0] if grouped else 1)
        return [(taken, *[1] * (len(second) - grouped - 2))]
    if second and node.op == "MatMul":
        inner = second[-1 if node.attrs["transpose_b"] or len(second) == 1 else -2]
        return [(inner, 1) if node.attrs["transpose_a"] else (inner,)]
    if node.op in ("Gather", "VariadicSplit") and rank:
        return _prescribed_by_indices(node, rank)
    return []


def _prescribed_by_indices(node: Node, rank: int) -> Shapes:
    first, second = integers(node.inputs[1]), integers(node.inputs[2])
    if not (first and second) or not -rank <= (second if node.op == "Gather" else first)[0] < rank:
        return []
    shape = [1] * rank
    if node.op == "VariadicSplit":
        shape[first[0]] = sum(map(abs, second))
    else:
        batch = (node.inputs[1].shape or ())[: node.attrs["batch_dims"]]
        shape[: len(batch)] = batch
        shape[second[0]] = max(map(abs, first)) + 1
    return [tuple(shape)]


def reduced_shapes(region: Region, full: Shapes) -> Shapes | None:
    """Smaller shapes on which the region does all that it does at full size, if there are any.

    An axis is shortened only if no constant spans it, only by whole strides, and never below
    what a window covers, so that every channel and both borders are still there.
    """
    nodes = _variable_nodes(region)
    enough = HAS_ALL if is_pointwise(region) and channel_count(region) == 1 else ENOUGH_VALUES
    is_large = max(map(math.prod, full), default=0) > 2 * enough
    if not is_large or not all(map(_works_at_any_size, nodes)):
        return None
    held = _held_axes(region)
    period = math.lcm(*(stride for node in nodes for stride in node.attrs.get("strides", ())))
    least = max(map(_reach, nodes), default=1) + period
    largest = max(full, key=math.prod)
    channels = math.prod(n for axis, n in enumerate(largest, -len(largest)) if axis in held)

    def capped(shape: tuple[int, ...], cap: int) -> tuple[int, ...]:
        axes = enumerate(shape, -len(shape))
        return tuple(n if axis in held or n < cap else cap + (n - cap) % period for axis, n in axes)

    while least < max(largest, default=0):
        if math.prod(capped(largest, least)) >= max(enough, ENOUGH_PER_CHANNEL * channels):
            shapes = [capped(shape, least) for shape in full]
            return None if shapes == full else shapes
        least += 1 + least // 8
    return None


def batched_shapes(region: Region, shapes: Shapes, count: int) -> Shapes | None:
    """Shapes that hold `count` draws along the first axis, if the region keeps them apart."""
    nodes, rank = _variable_nodes(region), len(shapes[0])
    variable = _variables(region, nodes)
    is_one_axis = (
        all(len(value.shape or ()) == rank for value in variable)
        and len({shape[:1] for shape in shapes}) == 1
        and variable.issuperset(region.before.outputs + region.after.outputs)
    )
    if rank < 2 or not is_one_axis or -rank in _held_axes(region):
        return None
    if not all(_works_at_any_size(node) and _takes_any_batch(node, variable) for node in nodes):
        return None
    return [(shape[0] * count, *shape[1:]) for shape in shapes]


def _takes_any_batch(node: Node, variable: set[Tensor]) -> bool:
    if node.op in ELEMENTWISE:
        return bool(node.attrs.get("auto_broadcast", "numpy") == "numpy")
    if node.op == "MatMul" and (node.attrs["transpose_a"] or len(node.inputs[1].shape or ()) != 2):
        return False
    return variable.isdisjoint(node.inputs[1:]) and not node.attrs.get("block_size")


def _works_at_any_size(node: Node) -> bool:
    """Whether the node takes other shapes, and declares the right one for its own, which a check
    at another size would not see.
    """
    if node.op not in _ANY_SIZE:
        return False
    try:
        inferred = OPS[node.op].infer(node.inputs, node.attrs)
    except (ModelError, KeyError):
        return False
    return inferred[0][1] == node.output.shape


def _reach(node: Node) -> int:
    kernel = node.attrs.get("kernel", ())
    if node.op in _CONVOLUTIONS:
        kernel = (node.inputs[1].shape or ())[1 + len(OUTPUT_AXES[node.op]) :]
    return int(max(kernel, default=1) * max(node.attrs.get("dilations", ()), default=1))
