"""The least change to a layer's weights after which no two of its products pass 16 bits."""

from __future__ import annotations

from typing import NamedTuple, get_args

import numpy as np

from lpt.analysis.fixes.editor import GraphEditor
from lpt.analysis.fixes.weights import as_stored, feed_codes, output_axes
from lpt.analysis.saturation.kernels import Codes, as_matrix, first_of_pairs, reach, taps_of
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Node
from lpt.targets.cpu import LARGEST_SAFE_WEIGHT, Pairing

_LARGEST_PAIR = 2 * LARGEST_SAFE_WEIGHT
_FACTORS = np.linspace(1, 0.5, 11, dtype=np.float32)


class ShrinkPairs(NamedTuple):
    """Take the excess off each pair of codes that is too large. An output channel with many such
    pairs gets a coarser scale first, if that changes its weights less.
    """

    node: str
    may_rescale: bool
    """Whether the file's node reads the weights as floats, whose scales can then be replaced."""

    def write(self, editor: GraphEditor) -> None:
        layer = editor.view[self.node]
        stored = _stored(editor, layer)
        codes, steps = own_codes(editor.view, layer) if self.may_rescale else (None, None)
        if stored:
            as_read = stored.arranged(_array(stored))
            codes, steps = as_read, steps if np.array_equal(codes, as_read) else None
        if codes is None:
            raise ModelError(f"the weights of {self.node} are no i8 codes")
        places = as_matrix(layer, np.arange(codes.size).reshape(codes.shape))
        factors = _FACTORS[:1] if steps is None else _FACTORS
        rows, factor = _nearest_safe(codes.ravel()[places].astype("f4"), taps_of(layer), factors)
        new = np.empty(codes.shape, np.int8)
        new.reshape(-1)[places] = rows
        if stored and (factor == 1).all():
            _replace(editor, layer, stored, new)
        else:
            assert steps is not None
            feed_codes(editor, self.node, 1, new, steps / factor.reshape(steps.shape))


def _stored(editor: GraphEditor, layer: Node) -> Codes | None:
    """The layer's codes, if the file stores them as i8 for this layer alone."""
    found = Codes.behind(editor.view, layer.inputs[1])
    if not (found and isinstance(found.tensor, Constant) and found.tensor.type == "i8"):
        return None
    is_own = all(editor.view.sole_consumer(node.output) for node in found.way)
    return found if is_own and found.tensor in _reader(editor, layer, found).inputs else None


def _array(stored: Codes) -> Array:
    assert stored.tensor.constant
    return stored.tensor.constant.array


def _reader(editor: GraphEditor, layer: Node, stored: Codes) -> Node:
    return editor.node((*stored.way, layer)[0].origin[0])


def _replace(editor: GraphEditor, layer: Node, stored: Codes, codes: Array) -> None:
    new = np.empty(_array(stored).shape, np.int8)
    new.reshape(-1)[stored.arranged(np.arange(new.size).reshape(new.shape))] = codes
    reader, name = _reader(editor, layer, stored), getattr(stored.tensor, "name", None)
    editor.feed(reader, reader.inputs.index(stored.tensor), Constant.of(new, "i8", name))


def own_codes(graph: Graph, layer: Node) -> tuple[Array, Array] | tuple[None, None]:
    """The weights as i8 codes without a zero point, and the step of each output channel."""
    weights, (_, step) = layer.inputs[1].constant, as_stored(graph, layer.inputs[1])
    if weights is None or step is None:
        return None, None
    outputs = output_axes(layer, 1, len(weights.shape))
    steps = np.resize(step, [n if at in outputs else 1 for at, n in enumerate(weights.shape)])
    exact = weights.array / steps
    codes = np.clip(np.rint(exact), -128, 127)
    is_matrix = layer.op != "MatMul" or steps.size == len(as_matrix(layer, codes))
    return (codes, steps) if is_matrix and np.abs(exact - codes).max() < 0.2 else (None, None)


def _nearest_safe(old: Array, taps: int, factors: Array) -> tuple[Array, Array]:
    """Safe rows of codes, and by how much each has been scaled down."""
    best, factor = old.copy(), np.ones((len(old), 1), np.float32)
    least = np.full(len(old), np.inf)
    for each in factors:
        # Rounding anew changes each weight by about 1/12 of a squared step.
        rows = np.flatnonzero(least > old.shape[1] / 12 / each**2)
        tried = _clipped(np.rint(old[rows] * each).astype(np.int16), taps)
        change = np.square(tried / each - old[rows]).sum(1)
        is_better = change < least[rows]
        rows = rows[is_better]
        best[rows], factor[rows], least[rows] = tried[is_better], each, change[is_better]
    return best, factor


def _clipped(rows: Array, taps: int) -> Array:
    """Each weight of a pair gives up half of the excess, however a kernel pairs them."""
    for pairing in get_args(Pairing):
        firsts = first_of_pairs(rows.shape[1], taps, pairing)
        row, pair = np.nonzero(reach(rows, firsts) > _LARGEST_PAIR)
        first = firsts[pair]
        sums = rows[row, first] + rows[row, first + 1]
        excess = sums - np.sign(sums) * _LARGEST_PAIR
        rows[row, first] -= excess // 2
        rows[row, first + 1] -= excess - excess // 2
    return rows
