"""Constants, shapes, and operations that only move elements about."""

from __future__ import annotations

from lpt.errors import ModelError
from lpt.formats.onnx.translation import (
    InexpressibleError,
    Operand,
    Translation,
    axis_of,
    given,
    like,
    rank,
    translates,
    values_of,
)
from lpt.graph import DYNAMIC, Constant, Tensor, Value
from lpt.graph.types import size

_END = 2**63 - 1
_PAD_MODES = ("constant", "edge", "reflect", "wrap")


@translates("Constant")
def constant(node: Translation) -> Tensor:
    for name, read, element_type in (
        ("value_int", node.integer, "i64"),
        ("value_ints", node.integers, "i64"),
        ("value_float", node.number, "f32"),
        ("value_floats", node.numbers, "f32"),
    ):
        if node.has(name):
            found = Constant.of(read(name), element_type)
            break
    else:
        if node.has("value_string") or node.has("value_strings"):
            raise InexpressibleError("lpt has no type for text")
        found = node.tensor("sparse_value" if node.has("sparse_value") else "value")
    found.name = next(iter(node.operation.outputs), None)
    return found


@translates("ConstantOfShape")
def constant_of_shape(node: Translation, shape: Tensor) -> Tensor:
    value = node.tensor("value") if node.has("value") else Constant.of(0.0)
    if not value.known:
        raise InexpressibleError("its value is of an unknown type")
    return node.add("Broadcast", node.reshape(value, ()), shape)


@translates("Identity", "MemcpyFromHost", "MemcpyToHost")
def identity(node: Translation, x: Tensor) -> Tensor:
    return x


@translates("Dropout")
def dropout(
    node: Translation, x: Tensor, ratio: Tensor | None = None, training: Tensor | None = None
) -> list[Tensor]:
    node.ignore("ratio", "seed", "is_test")
    if training and values_of(training).any():
        raise InexpressibleError("it is random")
    if not node.wants(1):
        return [x]
    return [x, node.add("Broadcast", Constant.of(True), node.add("ShapeOf", x))]


@translates("Shape")
def shape(node: Translation, x: Tensor) -> Tensor:
    whole = node.add_primary("ShapeOf", x)
    start, end = node.integer("start", 0), node.integer("end", _END)
    return whole if (start, end) == (0, _END) else _cut(node, whole, start, end)


def _cut(node: Translation, vector: Tensor, start: int, end: int) -> Tensor:
    if type(vector) is Constant:
        return Constant.of(values_of(vector)[start:end], vector.type)
    return node.add("Slice", vector, [start], [end], [1], [0])


@translates("Size")
def element_count(node: Translation, x: Tensor) -> Tensor:
    return node.add("ReduceProd", node.add("ShapeOf", x), [0], keep_dims=False)


@translates("Range")
def arithmetic_sequence(node: Translation, start: Tensor, stop: Tensor, step: Tensor) -> Tensor:
    node.ignore("stash_type")
    scalars = [node.reshape(bound, ()) for bound in (start, stop, step)]
    return node.add("Range", *scalars, output_type=like(step, 0).type)


@translates("Reshape")
def reshape(node: Translation, x: Tensor, shape: Tensor) -> Tensor:
    return node.add("Reshape", x, shape, special_zero=not node.flag("allowzero"))


@translates("Flatten")
def flatten(node: Translation, x: Tensor) -> Tensor:
    axis = node.integer("axis", 1)
    return as_matrix(node, x, axis if axis in (0, 1) or axis == rank(x) else axis_of(x, axis))


def as_matrix(node: Translation, x: Tensor, axis: int) -> Tensor:
    """The axes before `axis` become the rows, and the others the columns."""
    rows = 1 if axis == 0 else None if x.shape is None else size(x.shape[:axis])
    columns = None if x.shape is None else size(x.shape[axis:])
    if axis == 1 and columns != 0:
        return node.add("Reshape", x, [0, -1], special_zero=True)
    target: Operand = [DYNAMIC if length is None else length for length in (rows, columns)]
    if rows is None and columns is None:
        leading = _cut(node, node.add("ShapeOf", x), 0, axis)
        target = node.add(
            "Concat", node.add("ReduceProd", leading, [0], keep_dims=True), [-1], axis=0
        )
    return node.add("Reshape", x, target, special_zero=False)


@translates("Squeeze")
def squeeze(node: Translation, x: Tensor, axes: Tensor | None = None) -> Tensor:
    return node.add("Squeeze", x, axes or node.integers("axes", ()) or None)


@translates("Unsqueeze")
def unsqueeze(node: Translation, x: Tensor, axes: Tensor | None = None) -> Tensor:
    return node.add("Unsqueeze", x, axes or node.integers("axes"))


@translates("Transpose")
def transpose(node: Translation, x: Tensor) -> Tensor:
    return node.add("Transpose", x, node.integers("perm", ()) or range(rank(x))[::-1])


@translates("Concat")
def concat(node: Translation, first: Tensor, *others: Tensor | None) -> Tensor:
    return node.add("Concat", first, *given(*others), axis=node.integer("axis"))


@translates("Split")
def split(node: Translation, x: Tensor, lengths: Tensor | None = None) -> tuple[Value, ...]:
    axis, count = node.integer("axis", 0), len(node.operation.outputs)
    if stated := lengths or node.integers("split", ()):
        node.ignore("num_outputs")
        return node.add_many("VariadicSplit", x, axis, stated)
    if not count or node.integer("num_outputs", count) != count:
        raise ModelError(f"num_outputs does not fit its {count} outputs")
    length = DYNAMIC if x.shape is None else x.shape[axis_of(x, axis)]
    if length == DYNAMIC or length % count == 0:
        return node.add_many("Split", x, axis, num_splits=count)
    each = length // count + 1
    parts = [max(0, min(each, length - each * index)) for index in range(count)]
    return node.add_many("VariadicSplit", x, axis, parts)


@translates("Slice")
def slice_(
    node: Translation,
    x: Tensor,
    starts: Tensor | None = None,
    ends: Tensor | None = None,
    axes: Tensor | None = None,
    steps: Tensor | None = None,
) -> Tensor:
    starts = starts or Constant.of(node.integers("starts"), "i64")
    if steps is None:
        count = size(starts.shape)
        known = count is not None and count <= 64
        steps = like(starts, [1] * (count or 0)) if known else None
        steps = steps or node.add("Broadcast", like(starts, 1), node.add("ShapeOf", starts))
    stops = ends or node.integers("ends")
    return node.add("Slice", x, starts, stops, steps, axes or node.integers("axes", ()) or None)


@translates("Pad")
def pad(
    node: Translation,
    x: Tensor,
    pads: Tensor | None = None,
    value: Tensor | None = None,
    axes: Tensor | None = None,
) -> Tensor:
    mode = node.choice("mode", "constant", {name: name for name in _PAD_MODES})
    pads = pads or Constant.of(node.integers("pads"), "i64")
    if mode == "wrap":
        return _wrap(node, x, pads, axes)
    fill = like(x, node.number("value", 0.0))
    if value and size(value.shape) != 0 and mode == "constant":
        value = node.reshape(value, ())
    else:
        value = fill if mode == "constant" else None
    half = (size(pads.shape) or 2 * rank(x)) // 2
    sides = [_cut(node, pads, 0, half), _cut(node, pads, half, _END)]
    if axes:
        listed = [axis_of(x, int(axis)) for axis in values_of(axes)]
        places = [listed.index(axis) if axis in listed else half for axis in range(rank(x))]
        sides = [node.add("Gather", node.add("Concat", s, [0], axis=0), places, 0) for s in sides]
    return node.add("Pad", x, *sides, value, pad_mode=mode)


def _wrap(node: Translation, x: Tensor, pads: Tensor, axes: Tensor | None) -> Tensor:
    """Circular padding gathers each padded axis anew."""
    padded, amounts = values_of(axes).tolist() if axes else range(rank(x)), values_of(pads).tolist()
    if len(amounts) != 2 * len(padded):
        raise ModelError(f"it has {len(amounts)} pads for {len(padded)} axes")
    for axis, before, after in zip(padded, amounts, amounts[len(padded) :], strict=False):
        if min(before, after) < 0:
            raise InexpressibleError("it both wraps and crops")
        if before or after:
            length = node.add("Gather", node.add("ShapeOf", x), axis, 0)
            places = node.add(
                "Range", -before, node.add("Add", length, after), 1, output_type="i64"
            )
            x = node.add("Gather", x, node.add("FloorMod", places, length), axis)
    return x


@translates("Expand")
def expand(node: Translation, x: Tensor, shape: Tensor) -> Tensor:
    return node.add("Broadcast", x, shape, mode="bidirectional")


@translates("Tile")
def tile(node: Translation, x: Tensor, repeats: Tensor) -> Tensor:
    return node.add("Tile", x, repeats)


@translates("DepthToSpace", "SpaceToDepth")
def shuffle_blocks(node: Translation, x: Tensor) -> Tensor:
    mode = node.choice("mode", "DCR", {"DCR": "blocks_first", "CRD": "depth_first"})
    return node.add(node.operation.op, x, block_size=node.integer("blocksize"), mode=mode)


@translates("Trilu")
def triangle(node: Translation, x: Tensor, diagonal: Tensor | None = None) -> Tensor:
    shape = node.add("ShapeOf", x)
    rows, columns = (
        node.add("Range", 0, node.add("Gather", shape, axis, 0), 1, output_type="i64")
        for axis in (-2, -1)
    )
    offsets = node.add("Subtract", columns, node.add("Unsqueeze", rows, [1]))
    kept = node.add(
        "GreaterEqual" if node.flag("upper", True) else "LessEqual", offsets, diagonal or 0
    )
    return node.add("Select", kept, x, like(x, 0))
