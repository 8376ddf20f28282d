"""Nodes and constants in a few telling words. All of it is printable, and none reads weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from lpt.analysis.diff import small_values
from lpt.graph import Graph, Node, Rounding, Tensor
from lpt.graph.text import LISTED_VALUES, format_number, format_value
from lpt.graph.types import FLOATS, SMALL_FLOATS, format_shape
from lpt.ops import OPS, primary
from lpt.rules.algebra.dequantization import Dequantization, small_float_of
from lptviz.draw.text import printable, shorten
from lptviz.draw.wrapping import Label

DEQUANTIZE = "Dequantize"
"""The operation shown for the nodes of a dequantization when they are folded into one."""
_SIGNS = {"Add": "+", "Subtract": "−", "Multiply": "·", "Divide": "/", "Power": "^"}
_MAX_LIST = 8
_MAX_DETAIL = 80
_MAX_CONSTANT_CHAIN = 6
_IMPLIED = ("pads", "pads_begin", "pads_end", "output_padding"), ("strides", "dilations")
"""Attributes that say nothing when they are all 0, and all 1."""


def tensor_text(tensor: Tensor) -> str:
    return f"{printable(tensor.type)} {format_shape(tensor.shape)}"


@lru_cache(256)  # A step's picture, equation and diff all show the same constants.
def values_text(tensor: Tensor) -> str | None:
    """One number if all are equal, a list if they are few, else their range."""
    array = small_values(tensor)
    if array is None or not array.size:
        return None
    if array.dtype.kind == "b":
        array = array.astype(np.uint8)
    low, high = array.min(), array.max()
    is_index = tensor.type in ("i32", "i64") and array.ndim == 1
    if array.size <= (_MAX_LIST if is_index else LISTED_VALUES) and (is_index or low != high):
        return f"[{', '.join(map(_rough, array.flat))}]"
    return format_number(low) if low == high else f"[{_rough(low)} … {_rough(high)}]"


def _rough(number: Any) -> str:
    return format_number(number if abs(float(number)) >= 100 else float(f"{number:.3g}"))


def _brief(tensor: Tensor) -> str:
    return values_text(tensor) or f"[{format_shape(tensor.shape)}]"


def constant_text(constant: Tensor) -> Label:
    """A constant's values, after its type and shape unless those go without saying."""
    values = values_text(constant)
    if values is None:
        return Label(tensor_text(constant))
    shape = constant.shape or ()
    if not shape or (len(shape) == 1 and values.count(",") + 1 == shape[0] and "…" not in values):
        return Label("" if constant.type in ("f32", "i32", "i64") else constant.type, values)
    return Label(tensor_text(constant), f"= {values}", briefer=[tensor_text(constant)])


def in_place_text(graph: Graph, tensor: Tensor) -> Label:
    """A constant, or a constant subgraph by what matters here: how it is quantized."""
    source = tensor
    for _ in range(_MAX_CONSTANT_CHAIN):
        node = graph.producer(source)
        if node is None or node.opaque or not node.inputs:
            break
        shape = format_shape(tensor.shape)
        if node.op == "FakeQuantize":
            return Label.of_list([f"{source.type} {shape}", f"{node.attrs['levels']} levels"])
        if node.op == "FakeConvert":
            return Label.of_list([f"{source.type} {shape}", f"as {node.attrs['destination_type']}"])
        if node.op == "DequantizeLinear":
            return _dequantize_linear(node, f"{node.inputs[0].type} {shape}")
        if found := Dequantization.ending_in(graph, source):
            if small := small_float_of(graph, source):
                return formula(found, f"{small[1]} {shape}")
            if found.is_low_precision:
                return formula(found, f"{found.data.type} {shape}")
        elif node.plain_op not in ("Convert", "Reshape", "Transpose", "Squeeze", "Unsqueeze"):
            break
        source = node.inputs[0]
    return constant_text(tensor)


def rounding_text(rounding: Rounding) -> str:
    steps = format_number(float(f"{rounding.steps:.2g}"))
    return printable(f"{rounding.reason}, by at most {steps} of a step")


def folded_at(graph: Graph, node: Node) -> Dequantization | None:
    """The dequantization of several nodes that ends in `node`, if nothing reads its inside."""
    if node.op not in ("Subtract", "Multiply") or node.opaque:
        return None
    found = Dequantization.ending_in(graph, node.output)
    inner = found.nodes[:-1]
    return found if inner and all(graph.sole_consumer(each.output) for each in inner) else None


def fold_of(graph: Graph, node: Node) -> list[Node]:
    """The nodes that fold into one with `node`, itself included."""
    nodes, end = [node], node
    for _ in range(3):
        found = folded_at(graph, end)
        if found and node in found.nodes:
            nodes = found.nodes
        if end.op not in ("Convert", "Subtract") or not (
            consumer := graph.sole_consumer(end.output)
        ):
            break
        end = consumer
    return nodes


def is_folded_away(graph: Graph, node: Node) -> bool:
    return fold_of(graph, node)[-1] is not node


def constants_of(found: Dequantization) -> tuple[Tensor | None, Tensor | None]:
    """The zero point and the scale, as the nodes read them."""
    data = found.data if found.convert is None else found.convert.output
    zero_point = scale = None
    if found.subtract:
        zero_point, data = found.subtract.inputs[1], found.subtract.output
    if found.multiply:
        first, second = found.multiply.inputs
        scale = second if first is data else first
    return zero_point, scale


def formula(found: Dequantization, data: str | None = None) -> Label:
    return _affine(data or _letter(found.data), *constants_of(found))


def _formula(
    spell: Callable[[Callable[[Tensor, str], str]], Sequence[str]], data: str = ""
) -> Label:
    """A formula in the parts that `spell` gives, when it is told how to write each constant.

    The briefer forms have no spaces but those of `data`, and then letters for the constants.
    """

    def tight(term: Callable[[Tensor, str], str]) -> str:
        return "".join(spell(term)).replace(" ", "").replace(data.replace(" ", ""), data, 1)

    def scalars(tensor: Tensor, letter: str) -> str:
        return letter if (text := _term(tensor, letter)).startswith("[") else text

    def no_scale(tensor: Tensor, letter: str) -> str:
        return letter if letter == "s" else scalars(tensor, letter)

    forms = map(tight, (_term, scalars, no_scale, lambda _, letter: letter))
    return Label(*spell(_term), briefer=[" ".join(spell(_term)).replace(" … ", "…"), *forms])


def _signed(sign: str, term: str) -> str:
    """`+ −3` is written `− 3`."""
    if sign in "+−" and term.startswith("−"):
        return f"{'−' if sign == '+' else '+'} {term[1:]}"
    return f"{sign} {term}"


def _affine(data: str, zero_point: Tensor | None, scale: Tensor | None) -> Label:
    def spell(term: Callable[[Tensor, str], str]) -> list[str]:
        centred = f"{data} {_signed('−', term(zero_point, 'z'))}" if zero_point else data
        if scale is None:
            return [centred]
        return [f"({centred})" if zero_point else centred, f"· {term(scale, 's')}"]

    return _formula(spell, data)


def _term(tensor: Tensor, letter: str) -> str:
    return _brief(tensor) if tensor.constant else letter


def _letter(tensor: Tensor) -> str:
    return "x" if tensor.type in FLOATS - SMALL_FLOATS else "q"


def attributes(node: Node) -> dict[str, str]:
    """The attributes that are not at their defaults."""
    defaults = {} if node.opaque or node.composite else OPS[node.op].defaults
    return {
        printable(key): printable(format_value(value))
        for key, value in node.attrs.items()
        if value != defaults.get(key)
        and not any(
            key in keys and isinstance(value, tuple) and set(value) <= {implied}
            for implied, keys in enumerate(_IMPLIED)
        )
    }


def detail(node: Node) -> Label:
    """What tells `node` from others of its operation: `2×2`, `256 levels, 0 … 2.55`, `x · 0.01`."""
    main = primary(node)
    is_told = (
        not node.opaque
        and main.op in _DETAILS
        and (main.op != "Convert" or main.inputs == node.inputs)
    )
    label = _DETAILS[main.op](main) if is_told else _attribute_list(node)
    if len(label) > _MAX_DETAIL or not label.isprintable():
        return Label(printable(shorten(label, _MAX_DETAIL)))
    return label


def told_by_detail(node: Node) -> range:
    """The ports whose constants `detail` gives."""
    if node.opaque:
        return range(0)
    if (main := primary(node)).inputs == node.inputs:
        node = main
    if node.op in _SIGNS and (port := _constant_port(node)) is not None:
        return range(port, port + 1)
    if node.op == "Pad":
        return range(3, 4)
    affine = ("ScaleShiftIE", "FakeQuantize", "FakeConvert", "QuantizeLinear", "DequantizeLinear")
    return range(1, 5) if node.op in affine else range(0)


def _attribute_list(node: Node) -> Label:
    items = attributes(node).items()
    return Label.of_list([key if node.attrs.get(key) is True else f"{key} {t}" for key, t in items])


def _constant_port(node: Node) -> int | None:
    return next((port for port in (1, 0) if node.inputs[port].constant), None)


def _arithmetic(node: Node) -> Label:
    port, sign, (first, second) = _constant_port(node), _SIGNS[node.op], node.inputs
    if port is None:
        return Label()
    letter = "s" if sign == "·" else "c"
    if port:
        return _formula(lambda term: [_letter(first), _signed(sign, term(second, letter))])
    return _formula(lambda term: [term(first, letter), f"{sign} {_letter(second)}"])


def _fake_convert(node: Node) -> Label:
    _, scale, *shift = node.inputs

    def spell(term: Callable[[Tensor, str], str]) -> list[str]:
        shifts = [_signed("−", text) for each in shift if (text := term(each, "z")) != "0"]
        return [f"x · {term(scale, 's')}", *shifts, f"as {node.attrs['destination_type']}"]

    return _formula(spell)


def _window(node: Node) -> Label:
    attrs = node.attrs
    strides = attrs.get("strides") or ()
    weights = node.inputs[1].shape if len(node.inputs) > 1 else None
    kernel = attrs.get("kernel") or (weights[-len(strides) :] if weights and strides else ())
    words = [format_shape(tuple(kernel))] if kernel else []
    pads = (*attrs.get("pads_begin", ()), *attrs.get("pads_end", ()))
    for word, values, usual in (
        ("stride", strides, 1),
        ("dilation", attrs.get("dilations") or (), 1),
        ("pad", pads, 0),
    ):
        if set(values) - {usual}:
            words.append(f"{word} {format_value(values[0] if len(set(values)) == 1 else values)}")
    return Label.of_list(words)


def _fake_quantize(node: Node) -> Label:
    levels = node.attrs["levels"]
    inward, outward = _interval(*node.inputs[1:3]), _interval(*node.inputs[3:5])
    ends = [inward] if inward == outward else [inward, outward]
    ranges = [" ".join(filter(None, [" … ".join(each[:2]), each[2]])) for each in ends]
    tight = ["…".join(each[:2]) for each in ends]
    # The usual number of levels is the first thing to go, and an unusual one the last.
    odd = "" if levels in (255, 256) else f"{levels} levels, "
    briefer = [odd + " → ".join(ranges), odd + " → ".join(tight), odd + "→".join(tight)]
    briefer += [f"{levels} levels"] if odd else [f"→ {each}" for each in tight[1:]]
    parts = ranges[0], *(f"→ {each}" for each in ranges[1:])
    return Label(f"{levels} levels,", *parts, briefer=briefer)


def _interval(low: Tensor, high: Tensor) -> tuple[str, str, str]:
    """An interval's two ends, and a remark if they differ between channels."""
    lows, highs = small_values(low), small_values(high)
    if lows is None or highs is None or not (lows.size and highs.size):
        return "?", "?", ""
    if lows.min() == lows.max() and highs.min() == highs.max():
        return format_number(lows.min()), format_number(highs.max()), ""
    return _rough(lows.min()), _rough(highs.max()), "by channel"


def _zero_point(node: Node) -> Tensor | None:
    zero_point = node.inputs[2] if len(node.inputs) > 2 else None
    return None if zero_point and values_text(zero_point) in ("0", "[0]") else zero_point


def _quantize_linear(node: Node) -> Label:
    scale, zero_point = node.inputs[1], _zero_point(node)
    return _formula(
        lambda term: [
            f"x / {term(scale, 's')}",
            _signed("+", term(zero_point, "z")) if zero_point else "",
        ]
    )


def _dequantize_linear(node: Node, data: str = "q") -> Label:
    return _affine(data, _zero_point(node), node.inputs[1])


def _power(node: Node) -> Label:
    scale, shift, power = (format_number(node.attrs[key]) for key in ("scale", "shift", "power"))
    product, term = f"{_letter(node.inputs[0])} · {scale}", _signed("+", shift)
    parts = [product, term] if power == "1" else [f"({product}", f"{term})", f"^ {power}"]
    return _formula(lambda _: parts)


def _scale_shift(node: Node) -> Label:
    data, scale, shift = node.inputs
    return _formula(
        lambda term: [f"{_letter(data)} · {term(scale, 'w')}", _signed("+", term(shift, "b"))]
    )


def _pad(node: Node) -> Label:
    if (mode := node.attrs["pad_mode"]) != "constant":
        return Label(str(mode))
    return Label(f"with {_term(node.inputs[3], 'c') if len(node.inputs) > 3 else 0}")


def _mat_mul(node: Node) -> Label:
    first, second = ("ᵀ" if node.attrs[key] else "" for key in ("transpose_a", "transpose_b"))
    return Label(f"A{first} · B{second}" if first or second else "")


def _clamp(node: Node) -> Label:
    ends = [format_number(node.attrs[end]) for end in ("min", "max")]
    return Label(" … ".join(ends), briefer=["…".join(ends)])


def _convert(node: Node) -> Label:
    old, new = node.inputs[0].type, node.output.type
    return Label(old, f"→ {new}", briefer=[f"{old}→{new}", f"→{new}"])


_WINDOWED = ("Convolution", "ConvolutionBackpropData")
_DETAILS: dict[str, Callable[[Node], Label]] = {
    **dict.fromkeys(_SIGNS, _arithmetic),
    **dict.fromkeys(("MaxPool", "AvgPool", *_WINDOWED), _window),
    **{f"Group{op}": _window for op in _WINDOWED},
    "FakeQuantize": _fake_quantize,
    "FakeConvert": _fake_convert,
    "QuantizeLinear": _quantize_linear,
    "DequantizeLinear": _dequantize_linear,
    "PowerIE": _power,
    "ScaleShiftIE": _scale_shift,
    "Pad": _pad,
    "MatMul": _mat_mul,
    "Clamp": _clamp,
    "Convert": _convert,
    "Reshape": lambda node: Label("to", format_shape(node.output.shape)),
    "Result": lambda node: Label(str(node.attrs["name"])),
}
