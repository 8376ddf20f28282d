"""ONNX Runtime's operations on weights that are packed in blocks of a few bits."""

from __future__ import annotations

from lpt.errors import ModelError
from lpt.formats.onnx.expansion import Expansion, InexpressibleError, axis_of, translates
from lpt.formats.packing import unpack
from lpt.graph import Array, Constant, Tensor
from lpt.graph.types import TYPES, format_shape, size, static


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
    return Constant.of(1 << bits - 1, f"u{bits}")


def _dequantized(
    node: Expansion, codes: Tensor, scales: Tensor, zero: Tensor | None, axis: int, block: int
) -> Tensor:
    if zero is not None and zero.shape == () and (shape := static(scales.shape)):
        zero = node.add("Broadcast", zero, shape)
    return node.add("DequantizeLinear", codes, scales, zero, axis=axis, block_size=block)


@translates("com.microsoft.MatMulNBits")
def compressed_mat_mul(
    node: Expansion,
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
    codes = _unpacked(weights, bits, (columns, depth))
    per_block = (columns, -(-depth // block))
    zero = _zero_points(zero, bits, per_block)
    real = _dequantized(node, codes, node.reshape(scales, per_block), zero, 1, block)
    y = node.add_chief("MatMul", a, real, type=real.type, transpose_b=True)
    return node.add("Add", y, bias) if bias else y


@translates("com.microsoft.GatherBlockQuantized")
def compressed_gather(
    node: Expansion, table: Tensor, indices: Tensor, scales: Tensor, zero: Tensor | None = None
) -> Tensor:
    axis, bits = axis_of(table, node.integer("quantize_axis", 1)), node.integer("bits", 4)
    if table.type == "u8":
        shape, per_block = static(table.shape), static(scales.shape)
        if not shape or not per_block or f"u{bits}" not in TYPES:
            raise InexpressibleError("its table has a dynamic shape")
        table = _unpacked(table, bits, (*shape[:-1], shape[-1] * 8 // bits))
        zero = _zero_points(zero, bits, per_block)
    real = _dequantized(node, table, scales, zero, axis, node.integer("block_size", 128))
    return node.add("Gather", real, indices, node.integer("gather_axis", 0))
