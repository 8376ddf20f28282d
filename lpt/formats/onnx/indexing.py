"""Reductions, and operations that take or give indices."""

from __future__ import annotations

from lpt.formats.onnx.translation import (
    InexpressibleError,
    Operand,
    Translation,
    translates,
)
from lpt.graph import Constant, Tensor, Value
from lpt.graph.types import size

_REDUCTIONS = ("L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare", "LogSum", "LogSumExp")
_SCATTER_REDUCTIONS = {"none": "none", "add": "sum", "mul": "prod", "max": "max", "min": "min"}


@translates(*[f"Reduce{name}" for name in _REDUCTIONS])
def reduce(node: Translation, x: Tensor, axes: Tensor | None = None) -> Tensor:
    op, keep = node.operation.op, node.flag("keepdims", True)
    over: Operand = axes if axes and size(axes.shape) != 0 else node.integers("axes", ())
    if not node.flag("noop_with_empty_axes") and not over:
        over = node.axes_from(x, 0)
    if x.type == "boolean":
        op = {"ReduceMax": "ReduceLogicalOr", "ReduceMin": "ReduceLogicalAnd"}.get(op, op)
    if op == "ReduceSumSquare":
        return node.add("ReduceSum", node.add("Multiply", x, x), over, keep_dims=keep)
    if op == "ReduceLogSum":
        return node.add("Log", node.add_primary("ReduceSum", x, over, keep_dims=keep))
    if op == "ReduceLogSumExp":
        return _log_sum_exp(node, x, over, keep)
    return node.add(op, x, over, keep_dims=keep)


def _log_sum_exp(node: Translation, x: Tensor, axes: Operand, keep: bool) -> Tensor:
    """The largest element is taken out first, so that nothing overflows."""
    top = node.add("Clamp", node.add("ReduceMax", x, axes, keep_dims=True), min=-3e38, max=3e38)
    powers = node.add("Exp", node.add("Subtract", x, top))
    y = node.add("Add", node.add("Log", node.add("ReduceSum", powers, axes, keep_dims=True)), top)
    return y if keep else node.add("ReduceSum", y, axes, keep_dims=False)


@translates("CumSum")
def cumulative_sum(node: Translation, x: Tensor, axis: Tensor) -> Tensor:
    exclusive, reverse = node.flag("exclusive"), node.flag("reverse")
    return node.add("CumSum", x, node.reshape(axis, ()), exclusive=exclusive, reverse=reverse)


def _top(node: Translation, x: Tensor, k: Operand, axis: int, largest: bool) -> tuple[Value, ...]:
    attrs = {"sort": "value", "stable": True, "index_element_type": "i64"}
    return node.add_many("TopK", x, k, axis=axis, mode="max" if largest else "min", **attrs)


@translates("TopK")
def top_k(node: Translation, x: Tensor, k: Tensor | None = None) -> tuple[Value, ...]:
    node.ignore("sorted")
    count = node.reshape(k, ()) if k else node.integer("k")
    return _top(node, x, count, node.integer("axis", -1), node.flag("largest", True))


@translates("ArgMax", "ArgMin")
def index_of_extreme(node: Translation, x: Tensor) -> Tensor:
    axis, last = node.integer("axis", 0), node.flag("select_last_index")
    searched = node.add("Slice", x, [-1], [-(2**63)], [-1], [axis]) if last else x
    index = _top(node, searched, 1, axis, node.operation.op == "ArgMax")[1]
    if last:
        length = node.add("Gather", node.add("ShapeOf", x), axis, 0)
        index = node.add("Subtract", node.add("Subtract", length, 1), index)
    return index if node.flag("keepdims", True) else node.add("Squeeze", index, [axis])


@translates("Gather")
def gather(node: Translation, x: Tensor, indices: Tensor) -> Tensor:
    return node.add("Gather", x, indices, node.integer("axis", 0))


@translates("GatherElements")
def gather_elements(node: Translation, x: Tensor, indices: Tensor) -> Tensor:
    return node.add("GatherElements", x, indices, axis=node.integer("axis", 0))


@translates("GatherND")
def gather_nd(node: Translation, x: Tensor, indices: Tensor) -> Tensor:
    return node.add("GatherND", x, indices, batch_dims=node.integer("batch_dims", 0))


@translates("ScatterElements", "Scatter")
def scatter_elements(node: Translation, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    axis, reduction = node.integer("axis", 0), node.choice("reduction", "none", _SCATTER_REDUCTIONS)
    return node.add("ScatterElementsUpdate", x, indices, updates, axis, reduction=reduction)


@translates("ScatterND")
def scatter_nd(node: Translation, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    reduction = node.choice("reduction", "none", _SCATTER_REDUCTIONS)
    return node.add("ScatterNDUpdate", x, indices, updates, reduction=reduction)


@translates("NonZero")
def non_zero(node: Translation, x: Tensor) -> Tensor:
    if x.shape == ():
        raise InexpressibleError("its input is a scalar")
    return node.add("NonZero", x)


@translates("OneHot")
def one_hot(node: Translation, indices: Tensor, depth: Tensor, values: Tensor) -> Tensor:
    indices, depth = node.convert(indices, "i64"), node.convert(node.reshape(depth, ()), "i64")
    from_end = node.add("Add", indices, depth)
    indices = node.add("Select", node.add("Less", indices, 0), from_end, indices)
    on, off = (node.add("Gather", values, index, 0) for index in (1, 0))
    return node.add("OneHot", indices, depth, on, off, axis=node.integer("axis", -1))


@translates("NonMaxSuppression")
def non_max_suppression(
    node: Translation,
    boxes: Tensor,
    scores: Tensor,
    most: Tensor | None = None,
    overlap: Tensor | None = None,
    least_score: Tensor | None = None,
) -> Tensor:
    limits = (
        most or Constant.of(0, "i64"),
        overlap or Constant.of(0.0),
        least_score or Constant.of(-3e38),
    )
    return node.add(
        "NonMaxSuppression",
        boxes,
        scores,
        *[node.reshape(limit, ()) for limit in limits],
        box_encoding="center" if node.flag("center_point_box") else "corner",
        sort_result_descending=False,
    )
