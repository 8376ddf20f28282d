"""What an operation's inputs are for, in the words that every view uses."""

from lpt.graph import Node

_CONVOLUTIONS = ("Convolution", "ConvolutionBackpropData")
_WEIGHTED = (*_CONVOLUTIONS, *(f"Group{op}" for op in _CONVOLUTIONS), "MatMul")
_ROLES = {
    **dict.fromkeys(_WEIGHTED, ("data", "weights")),
    **dict.fromkeys(("Reshape", "Broadcast"), ("data", "shape")),
    **dict.fromkeys(("Squeeze", "Unsqueeze", "MVN", "ReduceMean", "ReduceMax"), ("data", "axes")),
    **dict.fromkeys(("Add", "Subtract", "Multiply", "Divide", "Power"), ("data", "constant")),
    "Transpose": ("data", "order"),
    "PRelu": ("data", "slope"),
    "Pad": ("data", "pads before", "pads after", "value"),
    "Gather": ("data", "indices", "axis"),
    "Split": ("data", "axis"),
    "VariadicSplit": ("data", "axis", "lengths"),
    "Slice": ("data", "start", "stop", "step", "axes"),
    "StridedSlice": ("data", "begin", "end", "stride"),
    "FakeQuantize": ("data", "input low", "input high", "output low", "output high"),
    "QuantizeLinear": ("data", "scale", "zero point"),
    "DequantizeLinear": ("codes", "scale", "zero point"),
    "ScaleShiftIE": ("data", "scale", "shift"),
}


def roles(node: Node) -> tuple[str, ...]:
    """Of its first inputs, if they are constants. In `2·x` the constant comes first."""
    found = () if node.opaque else _ROLES.get(node.op, ())
    return found[::-1] if "constant" in found and not node.inputs[1].constant else found


def role(node: Node, port: int) -> str:
    found = roles(node)
    return found[port] if port < len(found) else f"input {port}"
