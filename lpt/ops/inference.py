"""What the definitions of operations share: reading arguments, and merging types and shapes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node, Shape, Tensor, Value
from lpt.graph.types import FLOATS, TYPES, UNKNOWN_TYPE, format_shape, size, type_of
from lpt.ops.definition import Arrays, Attrs, Inferred, Inputs

MAX_ELEMENTS = 1 << 31
"""No larger tensor is ever computed. That is 8 GiB in f32."""
MAX_LIST = 1 << 16
"""The most elements in a shape, or in a list of axes or lengths."""


def check_size(shape: Sequence[int]) -> None:
    """Refuse a tensor past the limit. Call it before the memory is asked for."""
    if (count := math.prod(shape)) > MAX_ELEMENTS:
        raise ModelError(
            f"a tensor of shape {format_shape(tuple(shape))} has {count:,} elements, "
            f"and evaluation is limited to {MAX_ELEMENTS:,}"
        )


def elements(tensor: Tensor) -> tuple[int | None, ...] | None:
    """A shape or the like, with `None` for each element that is not known before the run."""
    count = size(tensor.shape)
    if count is None:
        return None
    if count > MAX_LIST:
        raise ModelError(f"{count:,} elements are too many for a shape or a list of axes")
    constant = tensor.constant
    if constant is None or not constant.known:
        return (isinstance(tensor, Value) and tensor.partial) or (None,) * count
    array = constant.array
    if array.dtype.kind not in "iu":
        if not np.all(np.isfinite(array) & (array == np.rint(array))):
            raise ModelError(f"a shape or a list of axes has fractions: {array.ravel()[:8]}")
        return tuple(map(int, array.flat))
    return tuple(array.ravel().tolist())


def integers(tensor: Tensor) -> tuple[int, ...] | None:
    """A list of axes or the like, if all of it is known."""
    found: Any = elements(tensor)
    return None if found is None or None in found else tuple(found)


def integer(tensor: Tensor) -> int | None:
    found = integers(tensor)
    if found is not None and len(found) != 1:
        raise ModelError(f"expected one number, not {list(found)}")
    return None if found is None else found[0]


def as_shape(tensor: Tensor) -> Shape:
    """The shape that a tensor spells out."""
    lengths = elements(tensor)
    if lengths is None:
        return None
    if any(n is not None and n < 0 for n in lengths):
        raise ModelError(f"a length is negative: {list(lengths)}")
    return tuple(DYNAMIC if n is None else n for n in lengths)


def whole(array: Array) -> list[int]:
    return [int(element) for element in array.flat]


def axis_in(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise ModelError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def axes_in(axes: Sequence[int], rank: int) -> tuple[int, ...]:
    found = tuple([axis_in(axis, rank) for axis in axes])
    if len(set(found)) < len(found):
        raise ModelError(f"the axes {list(axes)} name an axis twice")
    return found


def unknown(rank: int | None) -> Shape:
    return None if rank is None else (DYNAMIC,) * rank


def rank_of(tensor: Tensor) -> int | None:
    return None if tensor.shape is None else len(tensor.shape)


def need_rank(shape: tuple[int, ...], least: int) -> None:
    if len(shape) < least:
        raise ModelError(f"needs rank {least} or more, not the shape {format_shape(shape)}")


def shape_of_rank(tensor: Tensor, rank: int) -> tuple[int, ...]:
    """The shape of an input that must have this rank."""
    if tensor.shape is not None and len(tensor.shape) != rank:
        raise ModelError(f"needs rank {rank}, not the shape {format_shape(tensor.shape)}")
    return tensor.shape or (DYNAMIC,) * rank


def with_length(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])


def product(lengths: Sequence[int]) -> int:
    return DYNAMIC if DYNAMIC in lengths else math.prod(lengths)


def divided(length: int, parts: int) -> int:
    if parts < 1 or (length != DYNAMIC and length % parts):
        raise ModelError(f"a length of {length} cannot be divided into {parts} equal parts")
    return length if length == DYNAMIC else length // parts


def agree(first: int, second: int, what: str) -> int:
    """The one length that two must share."""
    if first != second and DYNAMIC not in (first, second):
        raise ModelError(f"{what} differ: {first} and {second}")
    return max(first, second)


def broadcast(first: Shape, second: Shape) -> Shape:
    if first == second or second == ():
        return first
    if first is None or second is None:
        return None
    longer, shorter = (first, second) if len(first) >= len(second) else (second, first)
    shape = list(longer)
    for axis, length in enumerate(shorter, len(longer) - len(shorter)):
        if length == 1 or length == shape[axis]:
            continue
        if shape[axis] in (1, DYNAMIC):
            shape[axis] = length
        elif length != DYNAMIC:
            raise ModelError(
                f"the shapes {format_shape(first)} and {format_shape(second)} do not broadcast"
            )
    return tuple(shape)


def broadcast_all(tensors: Inputs) -> Shape:
    shape = tensors[0].shape
    for tensor in tensors[1:]:
        shape = broadcast(shape, tensor.shape)
    return shape


def promote(tensors: Iterable[Tensor]) -> str:
    """The type of arithmetic on mixed types: any float wins, and then the wider type."""
    types = {tensor.type for tensor in tensors}
    if len(types) > 1:
        types = types & FLOATS or types - {UNKNOWN_TYPE}
    if len(types) == 1:
        return types.pop()
    return type_of(np.empty(0, np.result_type(*[TYPES[name].dtype for name in types])))


def same(inputs: Inputs, attrs: Attrs) -> Inferred:
    """The inference of an operation that keeps the type and shape of its data."""
    return [(inputs[0].type, inputs[0].shape)]


def real(inputs: Inputs, attrs: Attrs) -> Inferred:
    """As `same`, for an operation whose results are fractions even on integers."""
    return [(float_type(inputs[0]), inputs[0].shape)]


def float_type(tensor: Tensor) -> str:
    return tensor.type if tensor.type in FLOATS or tensor.type == UNKNOWN_TYPE else "f32"


def as_floats(arrays: Arrays, output: str = "f32") -> list[Array]:
    """In f32, or in f64 where f32 would lose digits of the inputs or the output."""
    dtype = np.result_type("f8" if output == "f64" else "f4", *arrays)
    return [array.astype(dtype, copy=False) for array in arrays]


def widened(node: Node, arrays: Arrays) -> list[Array]:
    """The operands in one type, in which nothing wraps before the node's own type is applied."""
    if node.output.type in FLOATS or np.result_type(*arrays).kind == "f":
        return as_floats(arrays, node.output.type)
    return [array if array.dtype == "u8" else array.astype(np.int64) for array in arrays]


def along(vector: Array, axis: int, rank: int) -> Array:
    """A vector, shaped so that it broadcasts along one axis."""
    return vector.reshape(with_length((1,) * rank, axis, vector.size))
