"""Operations that combine or rank the elements along some axes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.graph.types import INTEGERS, TYPES, type_of
from lpt.ops.definition import Arrays, Attr, Attrs, Flow, Inferred, Inputs, Trait, choice, define
from lpt.ops.inference import (
    axis_in,
    integer,
    integers,
    rank_of,
    same,
    unknown,
    whole,
    widened,
    with_length,
)


def _infer_reduce(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, axes, keep = inputs[0].shape, integers(inputs[1]), attrs["keep_dims"]
    if data is None or axes is None:
        return [(inputs[0].type, unknown(rank_of(inputs[0])) if keep else None)]
    gone = {axis_in(axis, len(data)) for axis in axes}
    shape = [1 if axis in gone else n for axis, n in enumerate(data) if keep or axis not in gone]
    return [(inputs[0].type, tuple(shape))]


def _reduction(
    name: str,
    function: Callable[[Array, tuple[int, ...]], Any],
    version: int = 1,
    flow: Flow | None = None,
    widen: bool = True,
    traits: Collection[Trait] = (),
) -> None:
    def evaluate(node: Node, arrays: Arrays) -> list[Array]:
        (x,) = widened(node, arrays[:1]) if widen else arrays[:1]
        axes = tuple({axis % x.ndim for axis in whole(arrays[1])})
        y = np.reshape(function(x, axes), node.output.shape or ())
        truncates = y.dtype.kind == "f" and {node.inputs[0].type, node.output.type} <= INTEGERS
        return [np.trunc(y) if truncates else y]

    attrs = {"keep_dims": Attr("bool", False)}
    define(
        name,
        2,
        _infer_reduce,
        evaluate,
        attrs,
        indices=(1,),
        version=version,
        flow=flow,
        traits=traits,
        roles=("data", "axes"),
    )


def _mean(x: Array, axes: tuple[int, ...]) -> Any:
    sums = x.sum(axes)
    return sums / (x.size / max(sums.size, 1))


def _ends(x: Array) -> tuple[float, float]:
    """The least and the most that `x` could hold: what the extremes of no elements are."""
    if x.dtype.kind == "f":
        return -np.inf, np.inf
    return TYPES[type_of(x)].limits or (False, True)


_reduction("ReduceSum", np.sum)
_reduction("ReduceMean", _mean, traits={"averages"})
_reduction(
    "ReduceMax", lambda x, axes: x.max(axes, initial=_ends(x)[0]), widen=False, traits={"selects"}
)
_reduction(
    "ReduceMin", lambda x, axes: x.min(axes, initial=_ends(x)[1]), widen=False, traits={"selects"}
)
# A product of flags that say "known" is 1 only if all are, so it moves them rightly.
_reduction("ReduceProd", np.prod, flow="moves")
_reduction("ReduceL1", lambda x, axes: np.abs(x).sum(axes), 4)
_reduction("ReduceL2", lambda x, axes: np.sqrt(np.square(x).sum(axes)), 4)
_reduction("ReduceLogicalAnd", np.all)
_reduction("ReduceLogicalOr", np.any)


def _cum_sum(node: Node, arrays: Arrays) -> list[Array]:
    (x,) = widened(node, arrays[:1])
    axis = axis_in(whole(arrays[1])[0], x.ndim)
    step = -1 if node.attrs["reverse"] else 1
    sums = np.moveaxis(x, axis, 0)[::step].cumsum(0)
    if node.attrs["exclusive"]:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    return [np.moveaxis(sums[::step], 0, axis)]


_CUM_SUM = {"exclusive": Attr("bool", False), "reverse": Attr("bool", False)}
define("CumSum", 2, same, _cum_sum, _CUM_SUM, indices=(1,), version=3)


def _infer_top_k(inputs: Inputs, attrs: Attrs) -> Inferred:
    shape, k = inputs[0].shape, integer(inputs[1])
    if k is not None and k < 0:
        raise ModelError(f"k is negative: {k}")
    if shape is not None:
        axis = axis_in(attrs["axis"], len(shape))
        shape = with_length(shape, axis, DYNAMIC if k is None else min(k, shape[axis]))
    return [(inputs[0].type, shape), (attrs["index_element_type"], shape)]


def _top_k(node: Node, arrays: Arrays) -> list[Array]:
    """Of equal elements the earlier wins."""
    x, axis = arrays[0], node.attrs["axis"]
    keys = x if node.attrs["mode"] == "min" else -x if x.dtype.kind == "f" else ~x
    indices = keys.argsort(axis, kind="stable").take(range((node.output.shape or ())[axis]), axis)
    if node.attrs["sort"] == "index":
        indices = np.sort(indices, axis)
    return [np.take_along_axis(x, indices, axis), indices]


define(
    "TopK",
    2,
    _infer_top_k,
    _top_k,
    {
        "axis": Attr("int", -1),
        "mode": choice("max", "min"),
        "sort": choice("value", "index", "none"),
        "index_element_type": choice("i32", "i64"),
        "stable": Attr("bool"),
    },
    indices=(1,),
    version=lambda node: 11 if "stable" in node.attrs else 3,
    traits={"selects"},
)
