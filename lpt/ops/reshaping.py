"""Operations that keep every element once, and only arrange them differently."""

from __future__ import annotations

import math

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.graph.types import format_shape, size
from lpt.ops.definition import MANY, Arrays, Attr, Attrs, Inferred, Inputs, define
from lpt.ops.inference import (
    MAX_LIST,
    agree,
    axes_in,
    axis_in,
    divided,
    elements,
    integer,
    integers,
    product,
    promote,
    rank_of,
    same,
    unknown,
    whole,
    with_length,
)


def _reshaped(node: Node, arrays: Arrays) -> list[Array]:
    return [arrays[0].reshape(node.output.shape or ())]


def _infer_reshape(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, target = inputs[0].shape, elements(inputs[1])
    if target is None:
        return [(inputs[0].type, None)]
    if target.count(-1) > 1 or any(n is not None and n < -1 for n in target):
        raise ModelError(f"a target shape may have one -1 and no other negative: {list(target)}")
    copied = [axis for axis, n in enumerate(target) if n == 0 and attrs["special_zero"]]
    if data is not None and copied and copied[-1] >= len(data):
        raise ModelError(f"{format_shape(data)} has no axis {copied[-1]} for the 0 to copy")
    shape = [DYNAMIC if n is None else n for n in target]
    for axis in copied:
        shape[axis] = DYNAMIC if data is None else data[axis]
    if data is not None:
        # The copied axes cancel, so they may be dynamic.
        total = product([n for axis, n in enumerate(data) if axis not in copied])
        open_axes = [axis for axis, n in enumerate(target) if n in (None, -1)]
        given = math.prod(n for axis, n in enumerate(shape) if axis not in copied + open_axes)
        if total != DYNAMIC and len(open_axes) == 1 and given and total % given == 0:
            shape[open_axes[0]] = total // given
        elif total not in (DYNAMIC, given) and None not in target:
            hint = "; a 0 copies a length only with special_zero" * (0 in target and not copied)
            raise ModelError(f"cannot reshape {format_shape(data)} to {list(target)}{hint}")
    return [(inputs[0].type, tuple(shape))]


define(
    "Reshape",
    2,
    _infer_reshape,
    _reshaped,
    {"special_zero": Attr("bool", False)},
    indices=(1,),
    flow="moves",
    traits={"selects", "reshapes"},
    roles=("data", "shape"),
)


def _infer_squeeze(inputs: Inputs, attrs: Attrs) -> Inferred:
    element_type, data = inputs[0].type, inputs[0].shape
    axes = integers(inputs[1]) if len(inputs) > 1 else ()
    if data is None or axes is None:
        return [(element_type, None)]
    if not axes:
        return [(element_type, None if DYNAMIC in data else tuple(n for n in data if n != 1))]
    named = {axis_in(axis, len(data)) for axis in axes}
    if attrs.get("allow_axis_skip") and any(data[axis] == DYNAMIC for axis in named):
        return [(element_type, None)]
    # As in OpenVINO, a named axis that is longer than 1 stays.
    kept = [n for axis, n in enumerate(data) if axis not in named or n not in (1, DYNAMIC)]
    return [(element_type, tuple(kept))]


def _infer_unsqueeze(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, axes = inputs[0].shape, integers(inputs[1])
    if data is None or axes is None:
        return [(inputs[0].type, None)]
    shape = list(data)
    distinct = list(set(axes))
    for axis in sorted(axes_in(distinct, len(data) + len(distinct))):
        shape.insert(axis, 1)
    return [(inputs[0].type, tuple(shape))]


define(
    "Squeeze",
    (1, 2),
    _infer_squeeze,
    _reshaped,
    {"allow_axis_skip": Attr("bool")},
    indices=(1,),
    version=lambda node: 15 if node.attrs.get("allow_axis_skip") else 1,
    flow="moves",
    traits={"selects", "reshapes"},
    roles=("data", "axes"),
)
define(
    "Unsqueeze",
    2,
    _infer_unsqueeze,
    _reshaped,
    indices=(1,),
    flow="moves",
    traits={"selects", "reshapes"},
    roles=("data", "axes"),
)


def _infer_transpose(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, order = inputs[0].shape, integers(inputs[1])
    if data is None or order is None:
        return [(inputs[0].type, unknown(size(inputs[1].shape) or rank_of(inputs[0])))]
    if order and sorted(order) != list(range(len(data))):
        raise ModelError(f"{list(order)} is no order for the axes of {format_shape(data)}")
    return [(inputs[0].type, tuple([data[axis] for axis in order]) or data[::-1])]


define(
    "Transpose",
    2,
    _infer_transpose,
    lambda node, arrays: [arrays[0].transpose(whole(arrays[1]) or None)],
    indices=(1,),
    flow="moves",
    traits={"selects"},
    roles=("data", "order"),
)


def _infer_concat(inputs: Inputs, attrs: Attrs) -> Inferred:
    shapes = [tensor.shape for tensor in inputs if tensor.shape is not None]
    if not shapes:
        return [(promote(inputs), None)]
    axis = axis_in(attrs["axis"], len(shapes[0]))
    merged = with_length(shapes[0], axis, 0)
    for shape in shapes[1:]:
        if (other := with_length(shape, axis, 0)) != merged or len(shape) != len(merged):
            both = f"{format_shape(shapes[0])} and {format_shape(shape)}"
            agree(len(merged), len(shape), f"the ranks of {both}")
            what = f"off axis {axis}, the lengths of {both}"
            merged = tuple(agree(a, b, what) for a, b in zip(merged, other, strict=True))
    lengths = [DYNAMIC if tensor.shape is None else tensor.shape[axis] for tensor in inputs]
    total = DYNAMIC if DYNAMIC in lengths else sum(lengths)
    return [(promote(inputs), with_length(merged, axis, total))]


define(
    "Concat",
    (1, MANY),
    _infer_concat,
    lambda node, arrays: [np.concatenate(arrays, node.attrs["axis"])],
    {"axis": Attr("int", required=True)},
    flow="moves",
)


def _infer_split(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, axis, count = inputs[0].shape, integer(inputs[1]), attrs["num_splits"]
    if not 0 < count <= MAX_LIST:
        raise ModelError(f"num_splits must be from 1 to {MAX_LIST:,}, not {count}")
    if data is None or axis is None:
        return [(inputs[0].type, unknown(rank_of(inputs[0])))] * count
    axis = axis_in(axis, len(data))
    return [(inputs[0].type, with_length(data, axis, divided(data[axis], count)))] * count


def _infer_variadic_split(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, axis, asked = inputs[0].shape, integer(inputs[1]), elements(inputs[2])
    if not asked:
        raise ModelError("the number of parts is not known")
    if data is None or axis is None:
        return [(inputs[0].type, unknown(rank_of(inputs[0])))] * len(asked)
    axis = axis_in(axis, len(data))
    lengths = [DYNAMIC if n is None else n for n in asked]
    if data[axis] != DYNAMIC and None not in asked:
        if -1 in lengths:
            lengths[lengths.index(-1)] = data[axis] - sum(lengths) - 1
        if min(lengths) < 0 or sum(lengths) != data[axis]:
            raise ModelError(f"cannot split a length of {data[axis]} into {list(asked)}")
    return [(inputs[0].type, with_length(data, axis, max(n, DYNAMIC))) for n in lengths]


def _split(node: Node, arrays: Arrays) -> list[Array]:
    (axis,) = whole(arrays[1])
    stops = np.cumsum([(value.shape or ())[axis] for value in node.outputs])
    return np.split(arrays[0], stops[:-1], axis)


_PARTS = {"num_splits": Attr("int", required=True)}
define(
    "Split",
    2,
    _infer_split,
    _split,
    _PARTS,
    indices=(1,),
    flow="moves",
    traits={"selects"},
    roles=("data", "axis"),
)
define(
    "VariadicSplit",
    3,
    _infer_variadic_split,
    _split,
    indices=(1, 2),
    flow="moves",
    traits={"selects"},
    roles=("data", "axis", "lengths"),
)


def _roll(node: Node, arrays: Arrays) -> list[Array]:
    return [np.roll(arrays[0], whole(arrays[1]), whole(arrays[2]))]


define("Roll", 3, same, _roll, indices=(1, 2), version=7, traits={"selects"})
