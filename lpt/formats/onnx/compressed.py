"""ONNX Runtime's operations on weights that are packed in blocks of a few bits."""

from __future__ import annotations

import numpy as np

from lpt.errors import ModelError
from lpt.formats.onnx.translation import InexpressibleError, Translation, axis_of, translates
from lpt.formats.packing import unpack
from lpt.graph import Array, Constant, Tensor
from lpt.graph.types import format_shape, size, static


def _unpacked(packed: Tensor, bits: int, shape: tuple[int, ...]) -> Constant:
    """The codes in `packed`, each of whose rows may end in padding."""
    kind, source = f"u{bits}", packed.constant
    if source is None or source.type != "u8" or bits not in (2, 4, 8):
        raise InexpressibleError("its codes are not constants of 2, 4 or 8 bits")
    rows = size(shape[:-1]) or 0
    if min(shape) < 1 or source.size % rows or source.size * 8 // bits // rows < shape[-1]:
        raise ModelError(f"{source.size:,} bytes do not hold {kind} {format_shape(shape)}")

    def codes(data: Array) -> Array:
        padded = (*shape[:-1], data.size * 8 // bits // rows)
        return unpack(data.reshape(-1), kind, padded)[..., : shape[-1]]

    return Constant(kind, shape, codes, (source,), source.name)


def _zero_points(zero: Tensor | None, bits: int, shape: tuple[int, ...]) -> Constant:
    """Without them, the middle code is zero."""
    if zero is not None:
        return _unpacked(zero, bits, shape)
    middle = np.uint8(1 << bits - 1)
    return Constant(f"u{bits}", shape, lambda: np.broadcast_to(middle, shape))


@translates("com.microsoft.MatMulNBits")
def compressed_mat_mul(
    node: Translation,
    a: Tensor,
    weights: Tensor,
    scales: Tensor,
    zero: Tensor | None = None,
    groups: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    node.ignore("accuracy_level")
    depth, columns = node.integer("K"), node.integer("N")
    bits, block = node.integer("bits", 4), node.integer("block_size")
    if groups is not None or block < 1:
        raise InexpressibleError("its blocks are not runs of equal length")
    per_block = (columns, -(-depth // block))
    codes = _unpacked(weights, bits, (columns, per_block[1] * block))
    zero = _zero_points(zero, bits, per_block)
    scales = node.reshape(scales, per_block)
    real = node.add("DequantizeLinear", codes, scales, zero, axis=1, block_size=block)
    if depth % block:
        real = node.add("Slice", real, [0], [depth], [1], [1])
    y = node.add_primary("MatMul", a, real, type=real.type, transpose_b=True)
    return node.add("Add", y, bias) if bias else y


@translates("com.microsoft.GatherBlockQuantized")
def compressed_gather(
    node: Translation, table: Tensor, indices: Tensor, scales: Tensor, zero: Tensor | None = None
) -> Tensor:
    axis, bits = axis_of(table, node.integer("quantize_axis", 1)), node.integer("bits", 4)
    if table.type == "u8":
        shape, per_block = static(table.shape), static(scales.shape)
        if not shape or not per_block:
            raise InexpressibleError("its table has a dynamic shape")
        table = _unpacked(table, bits, (*shape[:-1], shape[-1] * 8 // bits))
        zero = _zero_points(zero, bits, per_block)
    block = node.integer("block_size", 128)
    real = node.add("DequantizeLinear", table, scales, zero, axis=axis, block_size=block)
    return node.add("Gather", real, indices, node.integer("gather_axis", 0))
