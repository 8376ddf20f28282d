"""Operations that change nothing."""

from __future__ import annotations

from collections.abc import Callable

from lpt.graph import Node, Patch, Tensor
from lpt.graph.types import static
from lpt.graph.values import KEPT_ELEMENTS
from lpt.ops import integers
from lpt.rules.algebra.dequantization import data_and_plain_constant, spells_dequantization
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, condition, pattern, rule

_NEUTRAL = {"Add": 0, "Subtract": 0, "Multiply": 1, "Divide": 1}


def _counts_up(tensor: Tensor) -> bool:
    found = integers(tensor)
    return bool(found) and found == tuple(range(len(found or ())))


def _keeps_shape(match: Match) -> bool:
    """Where one length is dynamic, only a Reshape is sure to keep it."""
    shape = match.node.output.shape
    return bool(static(shape) or (shape and match.node.op == "Reshape" and shape.count(-1) == 1))


def _steps_forwards(match: Match) -> bool:
    steps = match.node.inputs[3:4]
    return _keeps_shape(match) and all(min(integers(each) or (0,)) > 0 for each in steps)


def _pads_nothing(match: Match) -> bool:
    return all(set(integers(pads) or ()) == {0} for pads in match.node.inputs[1:3])


def _has_neutral_constant(match: Match) -> bool:
    node = match.node
    constant = node.inputs[node.inputs[0] is _data(match)].constant
    if constant is None or not 0 < constant.size <= KEPT_ELEMENTS:
        return False
    array = constant.array
    if array.flat[0] != _NEUTRAL[node.op] or spells_dequantization(match.graph, node):
        return False
    return bool((array == array.flat[0]).all() and data_and_plain_constant(match.graph, node)[1])


_IS_IDLE: dict[str, Callable[[Match], bool]] = {
    "Identity": lambda match: True,
    "Convert": lambda match: True,
    "Concat": lambda match: len(match.node.inputs) == 1,
    "Transpose": lambda match: _counts_up(match.node.inputs[1]),
    "Gather": lambda match: _keeps_shape(match) and _gathers_all(match),
    "Pad": _pads_nothing,
    **dict.fromkeys(("Reshape", "Broadcast", "Tile"), _keeps_shape),
    **dict.fromkeys(("Slice", "StridedSlice"), _steps_forwards),
    **dict.fromkeys(_NEUTRAL, _has_neutral_constant),
}


def _gathers_all(match: Match) -> bool:
    indices = match.node.inputs[1]
    return len(indices.shape or ()) == 1 and _counts_up(indices)


def _data(match: Match) -> Tensor:
    inputs = match.node.inputs
    return inputs[match.node.op in ("Add", "Multiply") and inputs[0].constant is not None]


@condition("has-effect", "no-rule", "gives back its input", "it does not give back its input")
def gives_back_its_input(match: Match) -> bool:
    output = match.node.output
    if output.constant is not None and match.node.op != "Identity":
        return False
    data = _data(match)
    alike = data.type == output.type and data.shape == output.shape
    return alike and _IS_IDLE[match.node.op](match)


@rule("drop-no-op", at=_IS_IDLE, pattern=[gives_back_its_input])
def drop_no_op(match: Match) -> Patch:
    """x·1 = x + 0 = reshape(x, its own shape) = x

    The same goes for an Identity, a Convert to the type that x has, a Pad of nothing, a Slice of
    everything, and the like. Left in place, each could stop a dequantization.
    """
    draft = Draft(match)
    draft.bypass(gives_back_its_input, _data)
    return draft.patch()


@pattern("other-parts", "joins the parts of one Split, in order")
def _split_before(match: Match) -> Node | None:
    node = match.node
    split = match.graph.producer(node.inputs[0])
    if not split or split.op not in ("Split", "VariadicSplit") or split.outputs != node.inputs:
        return None
    axis, rank = integers(split.inputs[1]), len(node.output.shape or ())
    return split if axis and rank and (axis[0] - node.attrs["axis"]) % rank == 0 else None


@_split_before.rule("drop-split-concat", at="Concat")
def drop_split_concat(match: Match, split: Node) -> Patch:
    """concat(split(x)) = x"""
    draft = Draft(match)
    draft.redirect(match.node.output, split.inputs[0])
    return draft.patch()
