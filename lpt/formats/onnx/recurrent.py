"""LSTM, GRU and RNN. OpenVINO has the batch first, and an LSTM's gates in another order."""

from __future__ import annotations

import numpy as np

from lpt.formats.onnx.translation import (
    InexpressibleError,
    Translation,
    like,
    rank,
    shape_of,
    translates,
)
from lpt.graph import Constant, Tensor
from lpt.ops.inference import MAX_LIST
from lpt.ops.recurrent import ACTIVATIONS, CELLS

_DIRECTIONS = {name: name for name in ("forward", "reverse", "bidirectional")}
_SWAP = (1, 0, 2)


@translates(*CELLS)
def recurrent(
    node: Translation,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    hidden: Tensor | None = None,
    cell: Tensor | None = None,
    peepholes: Tensor | None = None,
) -> list[Tensor]:
    kind = node.operation.op
    node.ignore("activation_alpha", "activation_beta", "output_sequence")
    node.only("input_forget", 0)
    if peepholes:
        raise InexpressibleError("it has peepholes")
    direction = node.choice("direction", "forward", _DIRECTIONS)
    ways = 2 if direction == "bidirectional" else 1
    size = node.integer("hidden_size", shape_of(r)[rank(r, least=3) - 1])
    if not 0 < size <= MAX_LIST:
        raise InexpressibleError("the size of its state is not known")
    is_time_first = not node.flag("layout")

    def swapped(tensor: Tensor) -> Tensor:
        return node.add("Transpose", tensor, _SWAP) if is_time_first else tensor

    x = swapped(x)
    shape = node.add("ShapeOf", x)
    batch = node.add("Gather", shape, [0], 0)

    def state(given: Tensor | None) -> Tensor:
        if given:
            return swapped(given)
        return node.add("Broadcast", like(x, 0), node.add("Concat", batch, [ways, size], axis=0))

    states = [state(given) for given in (hidden, cell)[: CELLS[kind].states]]
    lengths = lengths or node.add("Broadcast", node.add("Gather", shape, [1], 0), batch)
    attrs = {"linear_before_reset": node.flag("linear_before_reset")} if kind == "GRU" else {}
    weights = [w, r, _bias(node, bias, x, (ways, size), any(attrs.values()))]
    y, *last = node.add_many(
        f"{kind}Sequence",
        *(x, *states, lengths, *(_reordered(node, t) if kind == "LSTM" else t for t in weights)),
        hidden_size=size,
        direction=direction,
        activations=_activations(node, ways),
        clip=node.number("clip", 0.0),
        **attrs,
    )
    y = node.add("Transpose", y, (2, 1, 0, 3) if is_time_first else (0, 2, 1, 3))
    return [y, *map(swapped, last[: len(node.operation.outputs) - 1])]


def _activations(node: Translation, ways: int) -> str:
    usual = CELLS[node.operation.op].activations
    names = [name.lower() for name in node.texts("activations", usual * ways)]
    own = names[: len(usual)]
    if names[: len(usual) * ways] != own * ways or not set(own) <= ACTIVATIONS.keys():
        raise InexpressibleError(f"its activations are {', '.join(names)}")
    return ",".join(own)


def _bias(
    node: Translation, bias: Tensor | None, x: Tensor, state: tuple[int, int], keeps_last: bool
) -> Tensor:
    """ONNX has one for W and one for R. Only a GRU that resets late needs a part of them apart."""
    (ways, size), gates = state, CELLS[node.operation.op].gates
    if bias is None:
        return Constant.of(np.zeros((ways, (gates + keeps_last) * size)), like(x, 0).type)
    if not keeps_last:
        return node.add("Add", *node.add_many("Split", bias, 1, num_splits=2))
    parts = node.add_many("VariadicSplit", bias, 1, [2 * size, size, 2 * size, size])
    return node.add("Concat", node.add("Add", parts[0], parts[2]), parts[1], parts[3], axis=1)


def _reordered(node: Translation, weights: Tensor) -> Tensor:
    enter, leave, forget, candidate = node.add_many("Split", weights, 1, num_splits=4)
    return node.add("Concat", forget, enter, candidate, leave, axis=1)
