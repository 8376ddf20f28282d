"""Seeded, valid uses of every operation. `Data` is fed at run time; the rest are constants."""

import random
from typing import NamedTuple

import numpy as np

from lpt.graph import Constant, Value
from lpt.graph.types import type_of
from lpt.ops import OPS, make_node
from lpt.ops.recurrent import CELLS


class Data(NamedTuple):
    array: np.ndarray


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numpy = np.random.default_rng(self.getrandbits(32))

    def pick(self, *options):
        return self.choice(options)

    def flag(self):
        return self.random() < 0.5

    def ints(self, count, low, high):
        return tuple(self.randint(low, high) for _ in range(count))

    def floats(self, *shape, low=-3, high=3):
        return self.numpy.uniform(low, high, shape).astype("f4")

    def data(self, *shape, **limits):
        return Data(self.floats(*shape, **limits))

    def codes(self, *shape, low=-9, high=9, dtype="i4"):
        return self.numpy.integers(low, high + 1, shape).astype(dtype)

    def word(self, op, attr):
        return self.choice(OPS[op].attrs[attr].choices)

    def axes(self, rank):
        return [a - rank * self.flag() for a in self.sample(range(rank), self.randint(1, rank))]


CASES = {}


def case(*ops):
    def register(function):
        CASES.update(dict.fromkeys(ops, function))
        return function

    return register


def uses(op, count=None):
    """Pairs of a node and the arrays of its inputs. More attributes get more cases."""
    for seed in range(count or 3 + 3 * len(OPS[op].attrs)):
        *inputs, attrs = CASES[op](Dice(f"{op} {seed}"), op)
        tensors = [
            Value(type_of(x.array), x.array.shape) if isinstance(x, Data) else Constant.of(x)
            for x in inputs
        ]
        arrays = [
            (x if isinstance(x, Data) else t).array for x, t in zip(inputs, tensors, strict=True)
        ]
        yield make_node(f"{op} {seed}", op, tensors, attrs, type=attrs.pop("type", None)), arrays


@case("Abs", "Negative", "Sign", "Floor", "Ceiling", "Relu", "Exp", "Erf", "Identity", "ShapeOf")
@case("Sin", "Cos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Sigmoid", "HSigmoid", "HSwish")
@case("SoftPlus", "SoftSign", "Mish", "DynamicQuantizeLinear")
def unary(r, op):
    return r.data(2, 3, 4, low=-5, high=5), {}


@case("Asin", "Acos", "Atanh", "Tan", "Log", "Sqrt", "Acosh")
def bounded(r, op):
    return (r.data(9, low=1, high=9) if op == "Acosh" else r.data(9, low=0.01, high=0.9)), {}


@case("IsNaN", "IsInf", "IsFinite")
def special(r, op):
    attrs = {key: r.flag() for key in OPS[op].attrs}
    return Data(np.array([0, 1, np.nan, np.inf, -np.inf], "f4")), attrs


@case("Elu", "Gelu", "Clamp", "PowerIE")
def with_attrs(r, op):
    return r.data(20), {
        "Elu": {"alpha": r.random()},
        "Gelu": {"approximation_mode": r.pick("erf", "tanh")},
        "Clamp": {"min": -r.random(), "max": r.random()},
        "PowerIE": {"power": 2.0, "scale": r.random(), "shift": r.random()},
    }[op]


@case("Swish", "Selu", "HardSigmoid")
def with_scalars(r, op):
    return r.data(20), *[r.random() for _ in range(r.randint(*OPS[op].arity) - 1)], {}


@case("Round")
def halves(r, op):
    return Data(r.codes(20, dtype="f4") / 4), {"mode": r.word(op, "mode")}


@case("Convert", "ConvertLike")
def convert(r, op):
    x = r.data(20, low=-100, high=100)
    return (x, {"type": r.pick("i8", "i32", "f16")}) if op == "Convert" else (x, np.int32(0), {})


@case("Add", "Subtract", "Multiply", "Divide", "Maximum", "Minimum", "Mod", "FloorMod", "Power")
@case("SquaredDifference", "Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual")
def binary(r, op):
    dtype, shape = r.pick("f4", "i4"), r.pick((), (4,), (3, 1), (2, 1, 1, 4))
    b = r.codes(*shape, low=1, high=3, dtype=dtype)
    attrs = {"m_pythondiv": r.flag()} if op == "Divide" else {}
    return Data(r.codes(3, 4, dtype=dtype)), Data(b), attrs


@case("LogicalAnd", "LogicalOr", "LogicalXor", "LogicalNot")
@case("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot")
def logic(r, op):
    arrays = [r.codes(3, 4), r.codes(4)][: OPS[op].arity[0]]
    return *[Data(x > 0 if "Logical" in op else x) for x in arrays], {}


@case("Select")
def select(r, op):
    return Data(r.codes(4) > 0), r.data(3, 1), r.data(2, 3, 4), {}


@case("PRelu")
def prelu(r, op):
    return r.data(2, 3, 4, 3), r.floats(*r.pick((1,), (3,), (3, 1, 1), (1, 3, 1, 1))), {}


@case("ScaleShiftIE")
def scale_shift(r, op):
    return r.data(2, 3, 4), r.floats(1, 3, 1), r.floats(1, 3, 1), {}


@case("FakeQuantize")
def fake_quantize(r, op):
    shape = r.pick((), (1, 3, 1, 1))
    lows, highs = r.floats(2, *shape, high=0), r.floats(2, *shape, low=0.1)
    return (
        r.data(2, 3, 4, 4),
        lows[0],
        highs[0],
        lows[1],
        highs[1],
        {"levels": r.pick(16, 255, 256)},
    )


@case("QuantizeLinear", "DequantizeLinear")
def linear(r, op):
    shape, axis, block = r.pick(((), 7, 0), ((5,), 1, 0), ((4,), -1, 0), ((2, 3, 4), 1, 2))
    dtype = r.pick("u1", "i1", "u2", "i2")
    x = r.data(2, 5, 4) if op == "QuantizeLinear" else Data(r.codes(2, 5, 4, dtype=dtype))
    scale, zero = r.floats(*shape, low=0.001, high=0.05), r.codes(*shape, low=0, dtype=dtype)
    return x, scale, *[zero][: r.pick(0, 1, 1)], {"axis": axis, "block_size": block}


def window(r, count):
    return {
        "strides": r.ints(count, 1, 3),
        "dilations": r.pick((1,) * count, r.ints(count, 1, 2)),
        "pads_begin": r.ints(count, 0, 1),
        "pads_end": r.ints(count, 0, 1),
        "auto_pad": r.pick("explicit", "explicit", "same_upper", "same_lower", "valid"),
    }


@case("Convolution", "GroupConvolution", "ConvolutionBackpropData", "GroupConvolutionBackpropData")
def convolution(r, op):
    count, groups, (a, b) = r.randint(1, 3), (2,) * ("Group" in op), r.ints(2, 1, 3)
    lengths, attrs = r.ints(count, 5, 8), window(r, count)
    x = r.data(r.randint(1, 2), a * (groups or (1,))[0], *lengths)
    if "Backprop" not in op:
        return x, r.floats(*groups, b, a, *r.ints(count, 1, 3)), attrs
    weights = r.floats(*groups, a, b, *r.ints(count, 3, 4))
    if attrs["auto_pad"].startswith("same") and r.flag():
        return x, weights, np.multiply(lengths, attrs["strides"]), attrs
    return x, weights, attrs | {"output_padding": tuple(r.randrange(s) for s in attrs["strides"])}


@case("MaxPool", "AvgPool")
def pool(r, op):
    count = r.randint(1, 3)
    attrs = window(r, count) | {
        "kernel": r.ints(count, 3, 4),
        "rounding_type": r.word(op, "rounding_type"),
    }
    if op == "AvgPool":
        attrs["exclude-pad"] = r.flag()
    elif r.flag():
        attrs |= {"index_element_type": "i64", "axis": r.pick(0, 1, 2)}
    return r.data(2, 3, *r.ints(count, 7, 10), high=1), attrs


@case("AdaptiveAvgPool")
def adaptive(r, op):
    return r.data(2, 3, 7, 5), r.ints(2, 1, 8), {}


@case("MatMul")
def mat_mul(r, op):
    attrs = {"transpose_a": r.flag(), "transpose_b": r.flag()}
    a = r.pick((4,), (3, 4), (2, 3, 4), (5, 1, 3, 4))
    b = r.pick((4,), (4, 6), (2, 4, 6))
    a, b = (s[:-2] + s[-2:][:: -1 if t else 1] for s, t in zip((a, b), attrs.values(), strict=True))
    return r.data(*a), r.data(*b), attrs


@case("Einsum")
def einsum(r, op):
    equation = r.pick("bij,bjk->bik", "...ij,...jk->...ki", "bij, bjk", "...j,bjk->...", "bAj,bja")
    return r.data(2, 3, 4), r.data(2, 4, 5), {"equation": equation}


@case("ScaledDotProductAttention")
def attention(r, op):
    mask = r.pick(r.data(3, 5), Data(np.tri(3, 5, 1, bool)))
    extras = [mask, 0.3][: r.randint(0, 2)]
    causal = not extras and r.flag()
    return r.data(1, 2, 3, 4), r.data(1, 2, 5, 4), r.data(1, 2, 5, 4), *extras, {"causal": causal}


@case("Softmax", "LogSoftmax")
def softmax(r, op):
    return r.data(2, 3, 4), {"axis": r.randint(-3, 2)}


@case("MVN")
def mvn(r, op):
    x, attrs = r.data(2, 3, 4, 5), {"eps": 0.1, "normalize_variance": r.flag()}
    if r.flag():
        return x, attrs | {"across_channels": r.flag()}
    return x, r.pick([1, 2, 3], [2, 3], [-1]), attrs | {"eps_mode": r.word(op, "eps_mode")}


@case("NormalizeL2")
def normalize(r, op):
    axes = r.pick([1], [1, 2, 3], [-1])
    return r.data(2, 3, 4, 5), axes, {"eps": 4.0, "eps_mode": r.word(op, "eps_mode")}


@case("LRN")
def lrn(r, op):
    return r.data(2, 6, 4, 5), r.pick([1], [2, 3]), {"alpha": 0.5, "size": r.pick(3, 5)}


@case("BatchNormInference")
def batch_norm(r, op):
    inputs = list(r.floats(4, 3, low=0.1))
    inputs.insert(r.pick(0, 2), r.data(2, 3, 4, 4))
    return *inputs, {"epsilon": 0.1}


@case("GroupNormalization")
def group_norm(r, op):
    return r.data(2, 6, 4, 4), *r.floats(2, 6), {"num_groups": r.pick(1, 2, 6), "epsilon": 0.1}


@case(*[op for op in OPS if op.startswith("Reduce")])
def reduce(r, op):
    x = Data(r.codes(2, 3, 4) > 0) if "Logical" in op else r.data(2, 3, 4)
    return x, r.axes(3), {"keep_dims": r.flag()}


@case("CumSum")
def cum_sum(r, op):
    return r.data(3, 4), r.randint(-2, 1), {"exclusive": r.flag(), "reverse": r.flag()}


@case("TopK")
def top_k(r, op):
    attrs = {"axis": r.randint(-2, 1), "mode": r.word(op, "mode"), "sort": r.pick("value", "index")}
    return Data(r.codes(5, 6, dtype="f4")), r.randint(1, 4), attrs | {"stable": True}


@case("Reshape")
def reshape(r, op):
    target = r.pick([0, -1], [-1], [4, 6], [0, 0, 2, -1], [-1, 0, 2], [1, 24, 1])
    return r.data(2, 3, 4), target, {"special_zero": 0 in target or r.flag()}


@case("Squeeze")
def squeeze(r, op):
    return r.data(1, 3, 1, 4), *r.pick([], [[0]], [[-2, 0]], [2]), {}


@case("Unsqueeze")
def unsqueeze(r, op):
    return r.data(3, 4), r.pick(0, [-1], [3, 0], [1, -2]), {}


@case("Transpose")
def transpose(r, op):
    return r.data(2, 3, 4), np.array(r.pick(r.sample(range(3), 3), []), "i8"), {}


@case("Concat")
def concat(r, op):
    return *[r.data(2, n, 4) for n in r.ints(r.randint(1, 3), 1, 3)], {"axis": r.pick(1, -2)}


@case("Split", "VariadicSplit")
def split(r, op):
    rest = [{"num_splits": r.pick(2, 3)}] if op == "Split" else [r.pick([1, 5], [2, -1, 1]), {}]
    return r.data(6, 2, 6), r.pick(0, -1), *rest


@case("Roll")
def roll(r, op):
    return r.data(3, 4, 5), r.ints(2, -6, 6), [0, -1], {}


def bounds(r, count):
    steps = [r.pick(1, 2, -1, -2) for _ in range(count)]
    pairs = [(r.pick(0, 1, -5, -99), r.pick(4, -1, 2**63 - 1))[:: np.sign(s)] for s in steps]
    return *zip(*pairs, strict=True), steps


@case("Slice")
def plain_slice(r, op):
    axes = r.axes(3)
    return r.data(5, 6, 7), *bounds(r, len(axes)), *[axes][: r.flag()], {}


@case("StridedSlice")
def strided_slice(r, op):
    attrs = {"begin_mask": r.ints(3, 0, 1), "end_mask": r.ints(3, 0, 1)}
    attrs |= r.pick({}, {"new_axis_mask": (0, 1)}, {"ellipsis_mask": (0, 1)})
    begins, ends, steps = bounds(r, 3)
    if "new_axis_mask" not in attrs and r.flag():  # With both, OpenVINO reads stray memory.
        attrs["shrink_axis_mask"], begins, steps = (
            (1,),
            (r.pick(-1, 2), *begins[1:]),
            [1, *steps[1:]],
        )
    return r.data(5, 6, 7, 5), begins, np.clip(ends, -99, 99), steps, attrs


@case("Pad")
def pad(r, op):
    low, fill = r.pick(0, -1), [0.5][: r.flag()]
    pads = r.ints(3, low, 2), r.ints(3, low, 2)
    return r.data(4, 5, 6), *pads, *fill, {"pad_mode": r.word(op, "pad_mode")}


@case("Gather")
def gather(r, op):
    count = r.randint(0, 1)
    indices = r.codes(*(2,) * count, *r.pick((), (5,), (2, 3)), low=-3, high=2)
    return r.data(2, 3, 4), Data(indices), r.pick(1, -1), {"batch_dims": count}


@case("GatherElements")
def gather_elements(r, op):
    return r.data(3, 3, 3), Data(r.codes(3, 3, 3, low=0, high=2)), {"axis": r.randint(-3, 2)}


@case("GatherND")
def gather_nd(r, op):
    indices = r.codes(2, 3, 5, r.randint(1, 2), low=0, high=1)
    return r.data(2, 3, 4, 2), Data(indices), {"batch_dims": r.randint(0, 2)}


@case("ScatterNDUpdate")
def scatter_nd(r, op):
    attrs = {"reduction": r.word(op, "reduction")}
    return r.data(3, 4, 2), [[0, 1], [2, -1], [1, 1]], r.data(3, 2), attrs


@case("ScatterElementsUpdate")
def scatter_elements(r, op):
    attrs = {"reduction": r.word(op, "reduction"), "use_init_val": r.flag()}
    indices = [[0, 3], [1, 2 if attrs["reduction"] == "none" else 1]]
    return r.data(3, 4), indices, r.data(2, 2), r.pick(1, -1), attrs


@case("ScatterUpdate")
def scatter(r, op):
    return r.data(3, 4), [3, 1], r.data(3, 2), 1, {}


@case("Broadcast")
def broadcast(r, op):
    mode = r.word(op, "mode")
    rest = {"numpy": [[2, 3, 4]], "bidirectional": [[2, 1, 4]], "explicit": [[3, 2, 4], [0, 2]]}
    return r.data(3, 1), *rest[mode], {"mode": mode}


@case("Tile")
def tile(r, op):
    return r.data(2, 3), r.ints(r.randint(1, 3), 1, 3), {}


@case("Range")
def count(r, op):
    limits = r.pick((0.0, 7.0, 2.0), (5.0, -1.5, -1.5), (1.5, 9.0, 2.5))
    return *limits, {"output_type": r.pick("f32", "i64")}


@case("OneHot")
def one_hot(r, op):
    return Data(r.codes(2, 3, low=0, high=4)), 4, 2.0, -1.0, {"axis": r.randint(-3, 2)}


@case("NonZero")
def non_zero(r, op):
    return Data(r.codes(3, 4, low=0, high=1)), {}


@case("DepthToSpace", "SpaceToDepth")
def depth(r, op):
    return r.data(2, 16, *r.pick((4,), (4, 6), (2, 4, 6))), {
        "block_size": 2,
        "mode": r.word(op, "mode"),
    }


@case("SpaceToBatch", "BatchToSpace")
def batch(r, op):
    blocks = [1, r.randint(1, 2), 3, 2]
    return r.data(12, 4, 4, 5), blocks, [0, 0, 2, 0], [0, 0, 0, 1], {}


@case("ShuffleChannels")
def shuffle(r, op):
    return r.data(2, 6, 12), {"axis": r.pick(1, -1), "group": r.pick(2, 3)}


@case("Interpolate")
def interpolate(r, op):
    x, version, sizes = r.data(1, 2, 6, 7), r.pick(1, 4, 4, 11, 11), r.ints(2, 2, 15)
    if version == 1:
        mode = r.pick("nearest", "linear", "cubic")
        return x, sizes, {"axes": (2, 3), "mode": mode, "align_corners": r.flag()}
    words = "shape_calculation_mode", "coordinate_transformation_mode", "nearest_mode"
    attrs = {key: r.word(op, key) for key in words}
    attrs["mode"] = r.choice(OPS[op].attrs["mode"].choices[: 4 if version == 4 else None])
    attrs["pads_begin"] = attrs["pads_end"] = r.pick((), (), (0, 0, 1, 0))
    scales = [r.pick(0.5, 0.75, 1.0, 1.5, 2.0, 4.0) for _ in sizes]
    attrs["antialias"] = attrs["mode"] == "linear" and r.flag()
    both = {"sizes": sizes, "scales": scales}
    return x, *(both.values() if version == 4 else [both[attrs[words[0]]]]), [2, 3], attrs


@case("GridSample")
def grid_sample(r, op):
    attrs = {key: r.word(op, key) for key in ("mode", "padding_mode")}
    return (
        r.data(2, 3, 4, 5),
        r.data(2, 3, 6, 2, low=-1.5, high=1.5),
        attrs | {"align_corners": r.flag()},
    )


def boxes(r, *shape, side=1.0):
    corners = r.floats(*shape, 2, low=0, high=side / 2)
    return np.concatenate([corners, corners + r.floats(*shape, 2, low=side / 8, high=side / 2)], -1)


@case("ROIAlign")
def roi_align(r, op):
    attrs = {key: r.word(op, key) for key in ("mode", "aligned_mode")}
    attrs |= {"pooled_h": 2, "pooled_w": 3, "sampling_ratio": r.pick(0, 2), "spatial_scale": 0.5}
    return r.data(2, 3, 8, 8, low=0), Data(boxes(r, 3, side=16)), [1, 0, 1], attrs


@case("NonMaxSuppression")
def suppression(r, op):
    attrs = {"box_encoding": r.word(op, "box_encoding"), "sort_result_descending": r.flag()}
    limits = r.randint(2, 9), 0.3, 0.2, r.pick(0.0, 0.5)
    return Data(boxes(r, 2, 12)), r.data(2, 3, 12, low=0, high=1), *limits, attrs


@case("PriorBoxClustered")
def priors(r, op):
    attrs = {"width": (9.0, 30.0), "height": (15.0, 20.0), "offset": 0.5, "clip": r.flag()}
    attrs |= {"step": r.pick(0.0, 16.0), "variance": r.pick((0.2,), (0.1, 0.1, 0.2, 0.2))}
    return [3, 4], [50, 70], attrs


@case("DetectionOutput")
def detections(r, op):
    flags = "clip_after_nms", "clip_before_nms", "share_location", "variance_encoded_in_target"
    attrs = {key: r.flag() for key in flags} | {"normalized": True, "nms_threshold": 0.4}
    attrs |= {"keep_top_k": (r.pick(5, 40),), "top_k": r.pick(-1, 6), "confidence_threshold": 0.2}
    attrs["code_type"] = "caffe.PriorBoxParameter." + r.pick("CORNER", "CENTER_SIZE")
    anchors = np.stack([boxes(r, 10), r.floats(10, 4, low=0.1, high=0.2)]).reshape(1, 2, 40)
    offsets = r.data(2, 40 if attrs["share_location"] else 120, low=-0.1, high=0.1)
    anchors = anchors[:, : 1 if attrs["variance_encoded_in_target"] else 2]
    return offsets, r.data(2, 30, low=0, high=1), anchors, attrs


@case("LSTMCell", "GRUCell", "RNNCell", "LSTMSequence", "GRUSequence", "RNNSequence")
def recurrent(r, op):
    cell, attrs, ways = CELLS[op.removesuffix("Cell").removesuffix("Sequence")], {}, ()
    if "Sequence" in op:
        attrs["direction"] = r.word(op, "direction")
        ways = (2 if attrs["direction"] == "bidirectional" else 1,)
    if "GRU" in op:
        attrs["linear_before_reset"] = r.flag()
    rows, biases = 4 * cell.gates, 4 * (cell.gates + attrs.get("linear_before_reset", 0))
    states = [r.data(2, *ways, 4) for _ in range(cell.states)]
    lengths = [np.array(r.pick([3, 3], [2, 3]), "i4")] if ways else []
    weights = [r.floats(*ways, *shape) / 4 for shape in ((rows, 5), (rows, 4), (biases,))]
    return r.data(2, *[3] * len(ways), 5), *states, *lengths, *weights, attrs | {"hidden_size": 4}


@case("FakeConvert")
def fake_convert(r, op):
    parameters = [r.floats(3, 1, low=10, high=300), r.floats(3, 1)][: r.randint(1, 2)]
    return r.data(2, 3, 4), *parameters, {"destination_type": r.word(op, "destination_type")}


@case("ReadValue")
def read_value(r, op):
    return r.data(2, 3), {"variable_id": f"state{r.random()}", "variable_type": "f32"}


@case("Assign")
def assign(r, op):
    return r.data(2, 3), {"variable_id": "state"}
