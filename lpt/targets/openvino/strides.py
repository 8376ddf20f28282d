"""The strides of a 1×1 convolution, which OpenVINO moves upstream before LPT.

They pass elementwise operations and further 1×1 convolutions, and become a MaxPool where they
stop. A Convert stops them, so the MaxPool lands in the middle of a dequantization.
"""

from __future__ import annotations

from lpt.graph import DYNAMIC, Graph, Node
from lpt.graph.types import INTEGERS
from lpt.rules import Dequantization, Finding, Match, condition

_ARITHMETIC = ("Add", "Subtract", "Multiply", "Divide", "Maximum", "Minimum", "Power")
_ACTIVATIONS = ("Relu", "Clamp", "Abs", "Elu", "Exp", "Tanh", "Sigmoid", "Gelu", "HSwish", "Mish")
_ELEMENTWISE = frozenset({*_ARITHMETIC, *_ACTIVATIONS})

Strides = tuple[int, ...]


def is_pointwise(node: Node) -> bool:
    if node.op != "Convolution":
        return False
    data, weights = node.inputs[0].shape, node.inputs[1].shape
    return bool(data and weights and DYNAMIC not in data[2:] and set(weights[2:]) == {1})


def stands_for_a_pair(graph: Graph, concat: Node) -> bool:
    """Whether a pair has moved before this Concat, which OpenVINO does only after the strides."""
    part = Dequantization.ending_in(graph, concat.inputs[0]).convert
    return part is not None and 0 < graph.made_at(concat) == graph.made_at(part)


def _moved_strides(graph: Graph) -> tuple[dict[Node, Strides], list[Node]]:
    """What each node hands upstream, and the nodes that get a MaxPool between them and codes."""
    handed_up: dict[Node, Strides] = {}
    pooled: list[Node] = []
    for node in reversed(list(graph)):
        if not handed_up and not (is_pointwise(node) and set(node.attrs["strides"]) != {1}):
            continue
        if node.op == "Concat" and stands_for_a_pair(graph, node):
            consumers = list(graph.consumers(node.output))
            pooled += consumers if len({handed_up.get(each) for each in consumers}) == 1 else ()
        elif node.op == "Convert" and node.inputs[0].type in INTEGERS and not node.output.constant:
            pooled += [each for each in graph.consumers(node.output) if each.op in _ELEMENTWISE]
        elif node.op in _ELEMENTWISE or is_pointwise(node):
            asked = {handed_up.get(consumer) for consumer in graph.consumers(node.output)}
            strides = asked.pop() if len(asked) == 1 else None
            if own := node.attrs.get("strides"):
                strides = tuple(a * b for a, b in zip(own, strides or [1] * len(own), strict=True))
            if strides and set(strides) != {1}:
                handed_up[node] = strides
    return handed_up, pooled


def strided_before_padding(graph: Graph) -> set[str]:
    """The 1×1 convolutions whose stride goes upstream, where their padding should come first."""
    handed_up, found = _moved_strides(graph)[0], set()
    for node, strides in handed_up.items():
        source = graph.producer(node.inputs[0])
        if node.op != "Convolution" or not source:
            continue
        is_agreed = {handed_up.get(each) for each in graph.consumers(node.inputs[0])} == {strides}
        if not (is_agreed and (source.op in _ELEMENTWISE or source.op == "Convolution")):
            continue
        ends = zip((node.inputs[0].shape or ())[2:], node.attrs["pads_end"], strides, strict=True)
        keeps_shape = all(-(-n // step) + pad == -(-(n + pad) // step) for n, pad, step in ends)
        if any(node.attrs["pads_begin"]) or not keeps_shape:
            found.add(node.name)
    return found


def _broken_dequantizations(graph: Graph) -> dict[str, Strides]:
    """The convolutions that read codes through a Convert that such a MaxPool follows."""
    (handed_up, pooled), broken = _moved_strides(graph), {}
    while pooled:
        node = pooled.pop()
        if strides := handed_up.pop(node, None):
            if node.op == "Convolution":
                broken[node.name] = strides
            else:
                pooled += graph.consumers(node.output)
    return broken


@condition(
    "strided-1x1",
    "target",
    "no stride is moved into its dequantization",
    "OpenVINO turns the stride of a 1×1 convolution into a MaxPool, "
    "and puts that inside the dequantization when nothing else reads it",
)
def keeps_its_strides(match: Match) -> Finding:
    if not is_pointwise(match.node):
        return Finding(True)
    strides = match.markup.fact(_broken_dequantizations).get(match.node.name)
    return Finding(strides is None, {"strides": strides or match.node.attrs["strides"]})
