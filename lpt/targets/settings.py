"""The settings of NNCF and ONNX Runtime that keep a change when one quantizes again."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from lpt.graph import Graph
from lpt.targets import remedies
from lpt.targets.remedies import Remedy

NNCF, ORT = "nncf.quantize", "quantize_static"


class Setting(NamedTuple):
    function: str
    argument: str
    """As Python source."""


PER_CHANNEL = Setting(ORT, "per_channel=True, weight_type=QuantType.QInt8")
SMOOTH_QUANT = Setting(NNCF, "model_type=nncf.ModelType.TRANSFORMER")
RECALIBRATION = Setting(NNCF, "calibration_dataset=nncf.Dataset(inputs_like_these)")
_NEW_NAME = "_QuantizeLinear_Input"
"""ONNX Runtime's quantizer gives an output's name to its dequantization, and this to the tensor."""
_ADVANCED = "advanced_parameters=nncf.AdvancedQuantizationParameters({})".format
_ACTIVATIONS = _ADVANCED("activations_quantization_params=QuantizationParameters({})").format
_SYMMETRIC_WEIGHTS = {ORT: 'weight_type=QuantType.QInt8, extra_options={"WeightSymmetric": True}'}
_SEVEN_BITS = {NNCF: _ADVANCED("overflow_fix=nncf.OverflowFix.ENABLE"), ORT: "reduce_range=True"}
_FOR_REMEDY: Mapping[Remedy, Mapping[str, str]] = {
    remedies.SYMMETRIC_WEIGHTS: _SYMMETRIC_WEIGHTS,
    remedies.SEVEN_BITS: _SEVEN_BITS,
    remedies.SMALLER_PAIRS: _SEVEN_BITS,
    remedies.OUTPUT_AXIS: {ORT: "per_channel=False"},
    remedies.STORED_CODES: {ORT: 'extra_options={"AddQDQPairToWeight": False}'},
    remedies.ONE_SCALE: {NNCF: _ACTIVATIONS("per_channel=False")},
    remedies.UNSIGNED: {ORT: "activation_type=QuantType.QUInt8"},
    remedies.UNSIGNED_ACTIVATIONS: {ORT: "activation_type=QuantType.QUInt8"},
    remedies.UNSIGNED_WEIGHTS: {ORT: "weight_type=QuantType.QUInt8"},
    remedies.NO_ZERO_POINT: {
        NNCF: "preset=nncf.QuantizationPreset.PERFORMANCE",
        ORT: 'activation_type=QuantType.QInt8, extra_options={"ActivationSymmetric": True}',
    },
    remedies.EIGHT_BITS: {
        NNCF: _ACTIVATIONS("num_bits=8"),
        ORT: "activation_type=QuantType.QUInt8",
    },
}


def tools_for(graph: Graph) -> list[str]:
    """The one that wrote the file, if it says so; else those that can quantize its format."""
    if "onnx" not in graph.info:
        return [NNCF]
    return [ORT] if graph.info["onnx"].model.producer_name == "onnx.quantize" else [NNCF, ORT]


def for_remedies(graph: Graph, applied: Iterable[Remedy]) -> list[Setting]:
    """These act on the whole model, where a fix changes only the places that need it."""
    tables = [_FOR_REMEDY.get(remedy, {}) for remedy in applied]
    found = (Setting(tool, t[tool]) for tool in tools_for(graph) for t in tables if tool in t)
    return list(dict.fromkeys(found))


def leaving_out(tool: str, nodes: Collection[str]) -> Setting:
    names = json.dumps(list(nodes))
    if tool == NNCF:
        return Setting(tool, f"ignored_scope=nncf.IgnoredScope(names={names})")
    return Setting(tool, f"nodes_to_exclude={names}")


def with_ranges(ranges: Mapping[str, tuple[float, float]]) -> Setting:
    """For ONNX Runtime, by the tensors' names. NNCF takes ranges only from calibration."""
    ranges = {name.removesuffix(_NEW_NAME): ends for name, ends in ranges.items()}
    entries = (
        f'{json.dumps(name)}: [{{"rmin": np.float32({low:.4g}), "rmax": np.float32({high:.4g})}}]'
        for name, (low, high) in ranges.items()
    )
    return Setting(ORT, f'extra_options={{"TensorQuantOverrides": {{{", ".join(entries)}}}}}')
