"""What OpenVINO cannot take as a file has it: most of it, its ONNX importer refuses."""

from __future__ import annotations

from collections.abc import Iterator

from lpt.formats.checks import has_infinite_scale
from lpt.formats.importing import used_nodes
from lpt.graph import DYNAMIC, Graph, Hazard, Node
from lpt.graph.text import format_array
from lpt.graph.types import FLOATS, UNKNOWN_TYPE, size, static
from lpt.ops import expansion
from lpt.rules.algebra.constants import is_uniform
from lpt.targets.openvino.faults.masks import huge_factor, huge_range
from lpt.targets.openvino.faults.wording import NOTICEABLE, hazard_at

_LACKING = """
    Bernoulli BitCast CausalConvWithState CumProd DequantizePacked Det DisentangledAttention_TRT
    DynamicSlice EfficientNMS_TRT Expm1 GRUUnit GeGLU GivenTensorFill GroupedMatMul ImageDecoder
    LinearAttention Log1p LogCumSumExp MelWeightMatrix MemcpyFromHost MemcpyToHost
    MultilevelCropAndResize_TRT Optional OptionalGetElement OptionalHasElement Pack
    ParametricSoftplus PyramidROIAlign_TRT RegexFullMatch Scale ScaledTanh SequenceMap StringConcat
    StringNormalizer StringSplit SwiGLU TfIdfVectorizer Unpack
"""
_CONTRIBUTED = """
    Attention BiasAdd BiasGelu BifurcationDetector DequantizeLinear DynamicQuantizeLSTM
    DynamicQuantizeMatMul EmbedLayerNormalization FastGelu FusedConv FusedGemm FusedMatMul
    GatherBlockQuantized GatherND Gelu GroupNorm GroupQueryAttention MatMulIntegerToFloat
    MatMulNBits MultiHeadAttention Pad QLinearAdd QLinearAveragePool QLinearConcat QLinearLeakyRelu
    QLinearMul QLinearReduceMean QLinearSigmoid QLinearSoftmax QLinearWhere QuantizeLinear QuickGelu
    Range RotaryEmbedding SkipLayerNormalization SkipSimplifiedLayerNormalization Trilu
"""
LACKING = frozenset(_LACKING.split())
"""The operations of the default domain that the importer does not know."""
KNOWN = frozenset({"ai.onnx.ml.Normalizer", *(f"com.microsoft.{n}" for n in _CONTRIBUTED.split())})
"""Those of other domains that it knows."""
_OWN_DOMAINS = ("org.openvinotoolkit", "mmdeploy", "org.pytorch.aten", "ai.onnx.contrib")
_REFUSED_VALUES = {
    "onnx.Pad": ("mode", ("wrap",)),
    "onnx.Resize": (
        "coordinate_transformation_mode",
        ("half_pixel_symmetric", "tf_crop_and_resize"),
    ),
    "onnx.ScatterElements": ("reduction", ("mean",)),
    "onnx.ScatterND": ("reduction", ("mean",)),
}
_ACTIVATIONS = ("AveragePool", "LeakyRelu", "ReduceMean", "Sigmoid", "Softmax")
_RANKS = {"onnx.GridSample": 4, "onnx.Col2Im": 4}
_FNUZ = (18, 20)
"""ONNX's codes for these types."""
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")
_SPARE_ZERO_POINTS = 24
"""So many bytes fit the least block of the heap. More overwrite the block behind it."""
_PAIR = ("QuantizeLinear", "DequantizeLinear")


def file_faults(graph: Graph) -> list[Hazard]:
    nodes, found = used_nodes(graph), []
    for node in nodes:
        if node.op == "Parameter" and node.output.shape is None:
            if any(node.output in each.inputs for each in nodes):
                text = "fails to compile the model: the rank of this input is not stated"
                found.append(hazard_at(node, "input-rank", text, stops_loading=True))
        elif "onnx" in graph.info:
            found += filter(None, [_import_fault(node) or _packed(graph, node)])
        found += filter(None, [huge_factor(graph, node) or huge_range(graph, node)])
    if "onnx" in graph.info and (culprit := _with_fnuz(graph)):
        text = "cannot read the model: it has no FNUZ floats"
        found.append(hazard_at(culprit, "unknown-form", text, stops_loading=True))
    return found


def _with_fnuz(graph: Graph) -> Node | None:
    """A node that makes or reads such a float. Even an initializer that none reads is refused."""
    body = graph.info["onnx"].model.graph
    tensors = [*body.initializer, *(a.t for n in body.node if not n.input for a in n.attribute)]
    is_stored = any(each.data_type in _FNUZ for each in tensors)
    is_taken = any(each.type.tensor_type.elem_type in _FNUZ for each in body.input)
    for node in graph:
        if node.opaque and any(node.attrs.get(key) in _FNUZ for key in _TYPE_ATTRIBUTES):
            return node
        if (is_stored or is_taken) and any(each.type == UNKNOWN_TYPE for each in node.inputs):
            return node
    return next(iter(graph)) if is_stored or is_taken else None


def _import_fault(node: Node) -> Hazard | None:
    if lacking := next((op for op in _operations(node) if not is_known(op)), None):
        text = f"cannot read the model: it has no operation {lacking.removeprefix('onnx.')}"
        return hazard_at(node, "unknown-operation", text, stops_loading=True)
    if reason := _refused_scales(node):
        text = f"cannot read the model: {reason}"
        return hazard_at(node, "qlinear-scales", text, stops_loading=True)
    if reason := _refused_form(node):
        text = f"cannot read the model: it takes no {node.op.removeprefix('onnx.')} {reason}"
        return hazard_at(node, "unknown-form", text, stops_loading=True)
    scale = node.inputs[4].constant if node.op == "onnx.QLinearConv" else None
    if scale and scale.known and not is_uniform(scale.array):
        text = "lays the scales of these weights along their input channels, not their outputs"
        return hazard_at(node, "qlinear-scales", text)
    if node.op == "QuantizeLinear" and has_infinite_scale(node):
        text = "makes NaN of every value here: the scale is infinite, as behind a mask of −∞"
        return hazard_at(node, "infinite-scale", text)
    if node.op == "onnx.Resize" and node.composite and (axes := _skipped_axes(node)):
        text = f"copies axis {axes[0]}, which keeps its length, and ignores that its scale is not 1"
        return hazard_at(node, "resize-skipped", text)
    if how := _wraps(node):
        return hazard_at(node, "qlinear-wraps", f"lets codes wrap around here: it converts {how}")
    return None


def _packed(graph: Graph, node: Node) -> Hazard | None:
    if node.op not in ("onnx.MatMul", "onnx.Gemm") or not node.inputs[1].constant:
        return None
    source = graph.producer(node.inputs[0])
    if not source or source.op != "DequantizeLinear" or source.output.constant:
        return None
    if len(source.inputs) < 3 or source.inputs[2].type not in ("u4", "i4"):
        return None
    text = f"overruns the 4-bit zero point of {source.name}"
    shape, zero_point = source.output.shape or (0,), source.inputs[2].constant
    if shape[0 if node.attrs.get("transA") else -1] > _SPARE_ZERO_POINTS:
        return hazard_at(node, "packed-zero-point", f"{text}, and as a rule crashes", True)
    if zero_point and zero_point.known and not zero_point.array.any():
        return None
    return hazard_at(node, "packed-zero-point", f"{text}, and subtracts other values")


def _skipped_axes(resize: Node) -> list[int]:
    """Those that the expansion pads so as to resample them, if that moves a sample noticeably."""
    pad = next((each for each in expansion(resize).nodes if each.op == "Pad"), None)
    if pad is None or not (added := pad.inputs[2].constant):
        return []
    # The last sample moves by about length / (length + padding) of a cell.
    least = 0.5 if resize.attrs.get("mode", "nearest") == "nearest" else NOTICEABLE
    pairs = enumerate(zip(pad.inputs[0].shape or (), added.array.tolist(), strict=True))
    return [axis for axis, (n, more) in pairs if more and (n - 1) / (n + more) > least]


def _wraps(node: Node) -> str | None:
    """The importer gives these no quantizer, but a plain Convert, which does not saturate."""
    name = node.op.removeprefix("com.microsoft.QLinear")
    if name == node.op:
        return None
    if name in ("Add", "Mul"):
        return f"the result to {node.output.type} without clipping it to the output's range"
    port = {"Where": 8, **dict.fromkeys(_ACTIVATIONS, 4)}.get(name, len(node.inputs))
    zero_point = node.inputs[port].constant if port < len(node.inputs) else None
    if zero_point and zero_point.known and zero_point.array.any():
        return (
            f"to {node.output.type} before it adds the zero point {format_array(zero_point.array)}"
        )
    return None


def is_known(op: str) -> bool:
    """Whether the importer knows an operation, which is named with its domain."""
    domain, _, name = op.rpartition(".")
    return name not in LACKING if domain == "onnx" else op in KNOWN or domain in _OWN_DOMAINS


def _operations(node: Node) -> Iterator[str]:
    """The node's own, and those in its subgraphs."""
    if node.composite:
        yield node.op
    if node.opaque and isinstance(node.opaque.body, dict):
        yield from node.opaque.body.get("inner", ())


def _refused_scales(node: Node) -> str | None:
    if node.op == "onnx.QLinearConv":
        for data, *parameters in node.inputs[:3], node.inputs[3:6]:
            channels = (data.shape or ())[1:2]
            for each in parameters:
                if each.shape and channels not in ((), (DYNAMIC,), each.shape):
                    return (
                        "it wants a QLinearConv's scale or zero point as a scalar, or as a list "
                        f"for the {channels[0]} input channels, not a list of {each.shape[0]}"
                    )
    if node.op == "onnx.QLinearMatMul":
        counts = [size(node.inputs[port].shape) or 1 for port in (1, 2, 4, 5)]
        if max(counts) > 1:
            return f"it takes one scale for each input of a QLinearMatMul, not {max(counts)}"
    return None


def _refused_form(node: Node) -> str | None:
    """Completes "it takes no Pad …"."""
    if node.op in _REFUSED_VALUES:
        key, values = _REFUSED_VALUES[node.op]
        return f"with {key} = {node.attrs[key]}" if node.attrs.get(key) in values else None
    if node.op in _RANKS and node.output.shape and len(node.output.shape) != _RANKS[node.op]:
        return f"of rank {len(node.output.shape)}"
    if node.op == "onnx.Mod" and node.output.type in FLOATS and not node.attrs.get("fmod"):
        return "of floats without fmod"
    if node.op == "onnx.Celu" and node.output.type in ("f16", "bf16"):
        return f"of {node.output.type}"
    if node.op == "onnx.Dropout" and (mode := node.inputs[2:]) and mode[0].constant:
        return "in training mode" if mode[0].constant.array.any() else None
    if node.op not in (*_PAIR, "onnx.Cast", "onnx.CastLike"):
        return None
    if narrow := {node.inputs[0].type, node.output.type} & {"i2", "u2"}:
        return f"of {min(narrow)}"
    if node.op == "QuantizeLinear" and node.output.type == "f4e2m1":
        return "to f4e2m1"
    if node.op in _PAIR and (block := node.attrs["block_size"]):
        if (shape := static(node.inputs[0].shape)) is None:
            return "in blocks of a dynamic shape"
        if shape[node.attrs["axis"]] % block:
            return f"whose blocks of {block} do not divide the length {shape[node.attrs['axis']]}"
    return None
