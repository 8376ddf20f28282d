"""The graph's inputs and outputs, and the operations that change at most a tensor's type."""

from __future__ import annotations

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array, Node
from lpt.graph.types import TYPES, UNKNOWN_TYPE
from lpt.ops.definition import Arrays, Attr, define
from lpt.ops.inference import same
from lpt.ops.narrow_floats import round_to_float


def _convert(node: Node, arrays: Arrays) -> list[Array]:
    """To an integer type, floats are truncated and what is out of range wraps."""
    array = arrays[0]
    if node.output.type in (node.inputs[0].type, UNKNOWN_TYPE):
        return [array]
    kind = TYPES[node.output.type]
    if kind.limits is None:
        return [round_to_float(array, node.output.type, saturate=False)]
    if array.dtype.kind == "f":
        array = array.astype(np.int64)
    if kind.bits < 8:
        low = kind.limits[0]
        array = (array.astype(np.int64) - low) % (1 << kind.bits) + low
    return [array]


def _not_given(node: Node, arrays: Arrays) -> list[Array]:
    raise ModelError("no values are given for this input")


define("Parameter", 0, lambda inputs, attrs: [(UNKNOWN_TYPE, None)], _not_given)
define("Result", 1, lambda inputs, attrs: [], lambda node, arrays: [], {"name": Attr("str")})
define(
    "Identity",
    1,
    same,
    lambda node, arrays: [arrays[0]],
    version=16,
    flow="moves",
    traits={"selects", "reshapes"},
)
define("Convert", 1, same, _convert, flow="elementwise", traits={"elementwise"})
define(
    "ConvertLike",
    2,
    lambda inputs, attrs: [(inputs[1].type, inputs[0].shape)],
    _convert,
)
