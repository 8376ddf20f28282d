"""A step as an equation with the graph's own numbers, read off its patch.

Nothing here knows any rule, so a user's rules get their equations too.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from lpt.analysis.diff import small_values
from lpt.graph import OMITTED, Graph, Node, Patch, Tensor
from lpt.graph.text import LISTED_VALUES, format_number, format_value, subscript
from lpt.graph.types import FLOATS, format_shape
from lpt.rules.algebra.dequantization import is_widening
from lptviz.draw.labels import attributes, values_text
from lptviz.draw.text import printable

if TYPE_CHECKING:
    from lpt.analysis.proof.region import Region, Subgraph

LONGEST = 200
"""Characters of one side. A longer equation says less than the picture does."""
MAX_EQUATIONS = 3


class _Binding(IntEnum):
    SUM = 0
    LAYER = 1
    PRODUCT = 2
    ATOM = 3


class _Term(NamedTuple):
    text: str
    binding: _Binding = _Binding.ATOM

    def within(self, binding: _Binding) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


_INFIX = {
    "Add": (" + ", _Binding.SUM, _Binding.SUM, _Binding.LAYER),
    "Subtract": (" − ", _Binding.SUM, _Binding.SUM, _Binding.LAYER),
    "Multiply": ("·", _Binding.PRODUCT, _Binding.PRODUCT, _Binding.ATOM),
    "Divide": ("/", _Binding.PRODUCT, _Binding.PRODUCT, _Binding.ATOM),
    "MatMul": (" × ", _Binding.LAYER, _Binding.ATOM, _Binding.ATOM),
    "Convolution": (" ∗ ", _Binding.LAYER, _Binding.ATOM, _Binding.ATOM),
    "GroupConvolution": (" ∗ ", _Binding.LAYER, _Binding.ATOM, _Binding.ATOM),
}
"""The sign, how tightly it binds, and how tightly each operand must to go without brackets."""
_FUNCTIONS = {
    "MaxPool": "max",
    "AvgPool": "mean",
    "FakeQuantize": "FQ",
    "QuantizeLinear": "Q",
    "DequantizeLinear": "DQ",
    "ScaleShiftIE": "ScaleShift",
    "PowerIE": "Power",
}
_INDICES = ("i32", "i64")


def with_numbers(graph: Graph, patch: Patch) -> list[str]:
    """How each value that `patch` takes over is computed in `graph`, and how it will be.

    An input is q if it is codes, and else x. The sign is ≈ where the step admits rounding.
    """
    from lpt.analysis.proof import Region  # Not before it is needed: the gallery opens sooner.

    region = Region.of(graph, patch, expands=False)
    sign = "≈" if patch.rounding else "="
    pairs = _differing(region, with_converts=False) or _differing(region, with_converts=True)
    return [printable(f"{old} {sign} {new}") for old, new in pairs[:MAX_EQUATIONS]]


def _differing(region: Region, with_converts: bool) -> list[tuple[str, str]]:
    before, after = (
        _write(side, other, _symbols(region), with_converts)
        for side, other in ((region.before, region.after), (region.after, region.before))
    )
    return [(old, new) for old, new in zip(before, after, strict=False) if old != new]


def _symbols(region: Region) -> dict[Tensor, _Term]:
    """Numbered as in the worked example."""
    inputs = [each.value for each in region.inputs]
    symbols: dict[Tensor, _Term] = {}
    for number, value in enumerate(inputs, 1):
        index = subscript(number) if len(inputs) > 1 else ""
        symbols[value] = _Term(("x" if value.type in FLOATS else "q") + index)
    return symbols


def _write(
    side: Subgraph, other: Subgraph, terms: dict[Tensor, _Term], with_converts: bool
) -> list[str]:
    """Its outputs as text, or nothing if they are too long."""

    def term(tensor: Tensor) -> _Term:
        return terms.get(tensor) or _constant(tensor)

    twins = {(node.name, node.op): node for node in other.nodes}
    for node in side.nodes:
        operands = [term(tensor) for tensor in node.inputs]
        if is_widening(node) and not with_converts:
            written = operands[0]
        elif node.op in _INFIX:
            written = _infix(node, *operands)
        else:
            written = _call(node, operands, twins.get((node.name, node.op)))
        if len(written.text) > LONGEST:
            return []
        has_parts = len(_data(node.outputs)) > 1
        for port, value in enumerate(node.outputs):
            terms[value] = _Term(f"{written.text}[{port}]") if port or has_parts else written
    return [term(tensor).text for tensor in _data(side.outputs)]


def _data(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """Without the indices that a pooling gives beside its values."""
    return [tensor for tensor in tensors if tensor.type not in _INDICES] or tensors


def _constant(tensor: Tensor) -> _Term:
    """A tiny matrix keeps its rows, since a product depends on them."""
    array = small_values(tensor)
    if tensor is OMITTED:
        return _Term("–")
    if array is not None and array.size <= LISTED_VALUES and array.squeeze().ndim == 2:
        rows = (", ".join(map(format_number, row)) for row in array.squeeze())
        return _Term(f"[{'; '.join(rows)}]")
    text = values_text(tensor) or f"[{format_shape(tensor.shape)}]"
    return _Term(text, _Binding.SUM if text.startswith("−") else _Binding.ATOM)


def _infix(node: Node, first: _Term, second: _Term) -> _Term:
    sign, binding, left, right = _INFIX[node.op]
    texts = [
        operand.within(_Binding.ATOM) + "ᵀ" if node.attrs.get(flag) else operand.within(needed)
        for operand, needed, flag in ((first, left, "transpose_a"), (second, right, "transpose_b"))
    ]
    return _Term(sign.join(texts), binding)


def _call(node: Node, operands: list[_Term], twin: Node | None) -> _Term:
    """Shapes, axes and attributes are left out if the node has the same on the other side."""
    name = node.output.type if node.op == "Convert" else _FUNCTIONS.get(node.op, node.plain_op)
    arguments = [operand.text for operand in operands]
    kept = attributes(twin) if twin else {}
    settings = [f"{key} {text}" for key, text in attributes(node).items() if kept.get(key) != text]
    if node.op == "FakeQuantize":
        settings = [f"{node.attrs['levels']} levels"] if settings else []
        ranges = dict.fromkeys(" … ".join(arguments[at : at + 2]) for at in (1, 3))
        arguments = [arguments[0], " → ".join(ranges)]
    elif node.op == "Clamp":
        settings = [format_value(node.attrs[end]) for end in ("min", "max")]
    elif twin:
        same = [old for old in twin.inputs[1:] if old.type in _INDICES and old.constant]
        arguments = [
            text for text, new in zip(arguments, node.inputs, strict=True) if new not in same
        ]
    is_one_word = name[1:].islower() and node.op not in _FUNCTIONS
    return _Term(f"{name.lower() if is_one_word else name}({', '.join(arguments + settings)})")
