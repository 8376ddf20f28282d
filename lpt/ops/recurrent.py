"""LSTM, GRU and RNN: a cell makes one step, and a sequence repeats it along axis 1.

The inputs are the data, the states, a sequence's lengths, the weights W and R, and the bias.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import agree, as_floats, float_type, shape_of_rank

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
}


def activations_of(attrs: Attrs) -> list[str]:
    return [name.strip().lower() for name in attrs["activations"].split(",")]


def _activation(attrs: Attrs, index: int, x: Array) -> Array:
    clip = attrs["clip"]
    return ACTIVATIONS[activations_of(attrs)[index]](np.clip(x, -clip, clip) if clip else x)


def _lstm(attrs: Attrs, projected: Array, states: Arrays, r: Array, bias: Array) -> list[Array]:
    hidden, cell = states
    forget, enter, candidate, leave = np.split(projected + hidden @ r.T + bias, 4, -1)
    cell = _activation(attrs, 0, forget) * cell
    cell += _activation(attrs, 0, enter) * _activation(attrs, 1, candidate)
    return [_activation(attrs, 0, leave) * ACTIVATIONS[activations_of(attrs)[2]](cell), cell]


def _gru(attrs: Attrs, projected: Array, states: Arrays, r: Array, bias: Array) -> list[Array]:
    (hidden,), size = states, r.shape[-1]
    gates, candidate = np.split(projected + bias[: 3 * size], [2 * size], -1)
    update, reset = np.split(_activation(attrs, 0, gates + hidden @ r[: 2 * size].T), 2, -1)
    if attrs["linear_before_reset"]:
        candidate = candidate + reset * (hidden @ r[2 * size :].T + bias[3 * size :])
    else:
        candidate = candidate + (reset * hidden) @ r[2 * size :].T
    return [(1 - update) * _activation(attrs, 1, candidate) + update * hidden]


def _rnn(attrs: Attrs, projected: Array, states: Arrays, r: Array, bias: Array) -> list[Array]:
    return [_activation(attrs, 0, projected + states[0] @ r.T + bias)]


class Cell(NamedTuple):
    gates: int
    states: int
    activations: tuple[str, ...]
    """The usual ones."""
    step: Callable[[Attrs, Array, Arrays, Array, Array], list[Array]]
    """The new states, from the data times W, the old states, R and the bias."""


CELLS = {
    "LSTM": Cell(4, 2, ("sigmoid", "tanh", "tanh"), _lstm),
    "GRU": Cell(3, 1, ("sigmoid", "tanh"), _gru),
    "RNN": Cell(1, 1, ("tanh",), _rnn),
}


def cell_of(node: Node) -> Cell:
    return CELLS[node.op.removesuffix("Sequence").removesuffix("Cell")]


def _infer(cell: Cell, inputs: Inputs, attrs: Attrs) -> Inferred:
    names = activations_of(attrs)
    if len(names) < len(cell.activations) or not set(names) <= ACTIVATIONS.keys():
        raise ModelError(f"needs {len(cell.activations)} activations of {', '.join(ACTIVATIONS)}")
    size, is_sequence = attrs["hidden_size"], "direction" in attrs
    ways = (2 if attrs["direction"] == "bidirectional" else 1,) if is_sequence else ()
    batch, *steps, width = shape_of_rank(inputs[0], 2 + is_sequence)
    for state in inputs[1 : 1 + cell.states]:
        batch = agree(batch, shape_of_rank(state, 2 + is_sequence)[0], "the batches")
    rows, biases = cell.gates * size, (cell.gates + attrs.get("linear_before_reset", 0)) * size
    wanted = [(batch, *ways, size)] * cell.states + [(DYNAMIC,)] * is_sequence
    wanted += [(*ways, rows, width), (*ways, rows, size), (*ways, biases)]
    for port, (tensor, shape) in enumerate(zip(inputs[1:], wanted, strict=True), 1):
        for found, length in zip(shape_of_rank(tensor, len(shape)), shape, strict=True):
            agree(found, length, f"a length of input {port} and the one that the others imply")
    shapes = [(batch, *ways, *steps, size)] * is_sequence + wanted[: cell.states]
    return [(float_type(inputs[0]), shape) for shape in shapes]


def _cell(node: Node, arrays: Arrays) -> list[Array]:
    x, *states, w, r, bias = as_floats(arrays, node.output.type)
    return cell_of(node).step(node.attrs, x @ w.T, states, r, bias)


def _sequence(node: Node, arrays: Arrays) -> list[Array]:
    """Past the length of a batch's entry, its states rest and its outputs are 0."""
    x, *first, lengths, w, r, bias = as_floats(arrays, node.output.type)
    y, last = np.zeros(node.output.shape or (), x.dtype), []
    for way in range(len(w)):
        projected, states = x @ w[way].T, [state[:, way] for state in first]
        is_reversed = way or node.attrs["direction"] == "reverse"
        for time in range(x.shape[1])[:: -1 if is_reversed else 1]:
            new = cell_of(node).step(node.attrs, projected[:, time], states, r[way], bias[way])
            is_running = (time < lengths)[:, None]
            states = [np.where(is_running, *pair) for pair in zip(new, states, strict=True)]
            y[:, way, time] = np.where(is_running, new[0], 0)
        last.append(states)
    return [y, *(np.stack(ways, 1) for ways in zip(*last, strict=True))]


def _define(name: str, cell: Cell) -> None:
    attrs = {
        "hidden_size": Attr("int", required=True),
        "activations": Attr("str", ",".join(cell.activations)),
        "activations_alpha": Attr("floats", ()),
        "activations_beta": Attr("floats", ()),
        "clip": Attr("float", 0.0),
    }
    if name == "GRU":
        attrs["linear_before_reset"] = Attr("bool", False)
    infer, states = partial(_infer, cell), cell.states
    define(f"{name}Cell", states + 4, infer, _cell, attrs, version=4)
    attrs = attrs | {"direction": choice("forward", "reverse", "bidirectional")}
    define(f"{name}Sequence", states + 5, infer, _sequence, attrs, indices=(states + 1,), version=5)


for _name in CELLS:
    _define(_name, CELLS[_name])
