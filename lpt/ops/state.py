"""The state that a model keeps between runs, such as a KV cache. lptviz runs the first step."""

from __future__ import annotations

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node, Shape
from lpt.graph.types import TYPES, UNKNOWN_TYPE
from lpt.ops.definition import Arrays, Attr, Attrs, Inputs, define
from lpt.ops.inference import same

READ_STATE, WRITE_STATE = STATE = "ReadValue", "Assign"
"""These never fold: from the second step on, the state is no longer its initial value."""


def _infer(inputs: Inputs, attrs: Attrs) -> list[tuple[str, Shape]]:
    """What the variable leaves open, its initial value tells."""
    kind, shape = (inputs[0].type, inputs[0].shape) if inputs else (UNKNOWN_TYPE, None)
    if (stated := attrs.get("variable_type")) in TYPES:
        kind = stated
    if (text := attrs.get("variable_shape", "...").strip("[] ")) != "...":
        lengths = (each.strip() for each in text.split(",") if text)
        shape = tuple(int(each) if each.isdecimal() else DYNAMIC for each in lengths)
    return [(kind, shape)]


def _initial(node: Node, arrays: Arrays) -> list[Array]:
    """Without an initial value a state is zeros, and empty along a dynamic axis."""
    if arrays:
        return [arrays[0]]
    if node.output.shape is None:
        raise ModelError("its state has no initial value, and no known rank")
    return [np.zeros([max(length, 0) for length in node.output.shape], np.float32)]


_ID = {"variable_id": Attr("str")}
_VARIABLE = {**_ID, "variable_type": Attr("str"), "variable_shape": Attr("str")}
define(READ_STATE, (0, 1), _infer, _initial, _VARIABLE, version=6, roles=("initial value",))
define(WRITE_STATE, 1, same, lambda node, arrays: [arrays[0]], _ID, version=6)
