"""The layers whose verdicts are compared: convolutions of every kind, MatMul and Gemm."""

from math import prod

import numpy as np

from tests.agreement.net import Tensor, along, floats, ints
from tests.agreement.quantizers import float_input, quantize, weights

CONVOLUTIONS = {  # (grouping, transposed): how often
    ("plain", False): 50,
    ("grouped", False): 14,
    ("depthwise", False): 17,
    ("plain", True): 15,
    ("grouped", True): 2,
    ("depthwise", True): 2,
}
WIDTHS = [4, 8, 8, 16]


def layer(net, x, name, healthy=False):
    if 3 <= x.rank <= 5 and net.chance(0.45 if x.rank == 3 else 0.8):
        return convolution(net, x, name, healthy)
    return product(net, x, name, healthy)


def _bias(net, x, shape):
    """None, or a constant: floats, or 32-bit codes as ONNX quantizers make them."""
    if net.chance(0.55):
        return None
    values = net.uniform(-0.2, 0.2, shape) * floats(x.reach)
    if net.is_ir or net.chance(0.5):
        net.say("+bias")
        return values
    net.say("+i32 bias")
    scale = floats(x.reach / 50_000)
    return net.op("DequantizeLinear", np.rint(values / scale).astype(np.int32), scale)


def _rearranged_weights(net, shape, output_axis, fan_in):
    """Weights that do not come straight from the dequantization of a constant."""
    kind = net.pick({"Transpose": 3, "Reshape": 3, "Mul": 2, "f16": 2, "input": 1, "shared": 1})
    net.say(f"through {kind}")
    if kind == "Transpose":
        order = [*range(1, len(shape)), 0]
        stored = [shape[order.index(axis)] for axis in range(len(shape))]
        w = weights(net, tuple(stored), (order[output_axis],), fan_in)
        return net.op("Transpose", w, perm=order, shape=shape)
    if kind == "Reshape":
        stored = (*shape[: output_axis + 1], prod(shape[output_axis + 1 :]), 1)
        stored = stored[: net.pick([-1, None])]
        return net.op(
            "Reshape", weights(net, stored, (output_axis,), fan_in), ints(*shape), shape=shape
        )
    if kind == "input" and not net.dynamic:
        return quantize(net, float_input(net, shape, 1 / np.sqrt(fan_in)))
    w = weights(net, shape, (output_axis,), fan_in, half=kind == "f16")
    if kind == "Mul":
        return net.op("Mul", w, net.uniform(0.5, 1, net.pick([(), along(shape, [output_axis])])))
    if kind == "shared" and isinstance(w, Tensor):
        net.outputs.append(net.op("Mul", w, float_input(net, (1,), 1), shape=shape))
    return w


def convolution(net, x, name, healthy):
    batch, channels, *space = x.shape
    grouping, transposed = ("plain", False) if healthy else net.pick(CONVOLUTIONS)
    divisors = [count for count in range(2, channels) if channels % count == 0]
    groups = {"plain": 1, "grouped": net.pick(divisors or [1]), "depthwise": channels}[grouping]
    inputs = channels // groups
    outputs = net.pick(WIDTHS if groups == 1 else [1, 1, 1, 2] if inputs == 1 else [1, 2, 4, 4])
    size, stride = net.pick({1: 6, 2: 1, 3: 12, 5: 0.5}), net.pick({1: 16, 2: 4, 3: 0.4, 4: 0.3})
    dilation = net.pick({1: 9, 2: 1}) if size > 1 else 1
    span = dilation * (size - 1) + 1
    pad = span // 2 if min(space) < span or net.chance(0.6) else 0
    if transposed:
        pad *= span % 2
        sizes = [(length - 1) * stride + span - 2 * pad for length in space]
    else:
        sizes = [(length + 2 * pad - span) // stride + 1 for length in space]
    kind = "ConvTranspose" if transposed else "Conv"
    net.say(
        f"{name}={kind}{len(space)}d({channels}→{groups * outputs} k{size}"
        + f" g{groups}" * (groups > 1)
        + f" s{stride}" * (stride > 1)
        + f" d{dilation}" * (dilation > 1)
        + f" p{pad}" * (pad > 0)
        + ")"
    )

    kernel = (size,) * len(space)
    first, second = (inputs, outputs) if transposed else (outputs, inputs)
    grouped_shape = (groups, first, second, *kernel)
    fan_in = inputs * prod(kernel)
    if net.is_ir and groups > 1 and net.chance(0.5):
        w = weights(net, grouped_shape, (0, 1 + transposed), fan_in)
    elif groups == 1 and not healthy and net.chance(0.09):
        w = _rearranged_weights(net, grouped_shape[1:], int(transposed), fan_in)
    else:
        w = weights(net, (groups * first, second, *kernel), (int(transposed),), fan_in, healthy)
        if net.is_ir and groups > 1:
            net.say("reshaped")
            w = net.op("Reshape", w, ints(*grouped_shape))

    shape = (batch, groups * outputs, *sizes)
    bias = _bias(net, x, along(shape, [1]) if net.is_ir else shape[1])
    operands = [x, w] if bias is None or net.is_ir else [x, w, bias]
    y = net.op(
        kind,
        *operands,
        name=name,
        shape=shape,
        group=groups,
        strides=[stride] * len(space),
        dilations=[dilation] * len(space),
        pads=[pad] * 2 * len(space),
    )
    return net.op("Add", y, bias) if bias is not None and net.is_ir else y


def _uncommon_product(net, x, name):
    """With the weights first, with a vector of weights, or of a tensor and its own transpose."""
    *batch, rows, inner = x.shape
    kind = net.pick(["W·x", "x·vector", "x·xᵀ"] if batch or not net.dynamic else ["x·vector"])
    net.say(f"{name}=MatMul({kind})")
    flags = {"transA": 0, "transB": 0} if net.is_ir else {}
    if kind == "W·x":
        operands, shape = [weights(net, (8, rows), (0,), rows), x], (*batch, 8, inner)
    elif kind == "x·vector":
        operands, shape = [x, weights(net, (inner,), (), inner)], (*batch, rows)
    else:
        order = [*range(len(batch)), x.rank - 1, x.rank - 2]
        operands, shape = [x, net.op("Transpose", x, perm=order)], (*batch, rows, rows)
    reach = x.reach ** (1 + (kind == "x·xᵀ"))
    y = net.op("MatMul", *operands, name=name, shape=shape, reach=reach, **flags)
    return y if y.rank > 1 else net.op("Unsqueeze", y, ints(1), shape=(*shape, 1))


def product(net, x, name, healthy):
    gemm = not net.is_ir and x.rank == 2 and net.chance(0.6)
    has_flags = net.is_ir or gemm
    if not healthy and not gemm and net.chance(0.07):
        return _uncommon_product(net, x, name)
    variable = not healthy and net.chance(0.28)
    moves_batch = net.dynamic and x.rank == 2
    flip_a = has_flags and not healthy and not moves_batch and net.chance(0.1)
    flip_b = net.chance(0.5 if has_flags else 0.3 if variable else 0.05)
    *batch, rows, inner = (*x.shape[:-2], *x.shape[:-3:-1]) if flip_a else x.shape
    columns = x.shape[0] if variable and moves_batch else net.pick(WIDTHS)
    flip_b = flip_b or (variable and moves_batch)
    matrix = (columns, inner) if flip_b else (inner, columns)
    kind = "Gemm" if gemm else "MatMul"
    net.say(f"{name}={kind}(A{'ᵀ' * flip_a}·B{'ᵀ' * flip_b} {inner}→{columns})")

    reach = x.reach
    if variable:
        net.say("B=input")
        b = float_input(net, (*batch, *matrix))
        b = quantize(net, b) if net.chance(0.93) else b
        reach *= b.reach * np.sqrt(inner)
    elif not healthy and net.chance(0.09):
        b = _rearranged_weights(net, matrix, int(not flip_b), inner)
    else:
        lead = (1,) * len(batch) if net.chance(0.06) else ()
        net.say(f"rank {x.rank}" * bool(lead))
        b = weights(net, (*lead, *matrix), (len(lead) + (not flip_b),), inner, healthy)
    attrs = {"transA": int(flip_a), "transB": int(flip_b)} if has_flags else {}
    if flip_b and not has_flags:
        rank = len(b.shape)
        b = net.op("Transpose", b, perm=[*range(rank - 2), rank - 1, rank - 2])
    if gemm and net.chance(0.1):
        net.say("alpha")
        attrs |= {"alpha": 0.5, "beta": 2.0}

    shape = (*batch, rows, columns)
    bias = _bias(net, x, along(shape, [x.rank - 1]) if net.is_ir else columns)
    operands = [x, b, bias] if gemm and bias is not None else [x, b]
    y = net.op(kind, *operands, name=name, shape=shape, reach=reach, **attrs)
    return net.op("Add", y, bias) if bias is not None and not gemm else y
