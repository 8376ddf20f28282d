"""Each operation computes what OpenVINO does, under the attributes and the opset that we name."""

import os

import numpy as np
import pytest

from lpt.ops import OPS, opset, run
from tests.ops.cases import uses

os.environ["CI"] = "true"  # OpenVINO sends telemetry without it.
ov = pytest.importorskip("openvino")

_NOT_ALONE = "Parameter", "Result", "ReadValue", "Assign"
IN_OPENVINO = [op for op in OPS if OPS[op].version and op not in _NOT_ALONE]


def counterpart(node, arrays, feeds):
    from openvino.opset13 import constant, parameter
    from openvino.utils.node_factory import NodeFactory

    inputs = []
    for tensor, array in zip(node.inputs, arrays, strict=True):
        inputs.append(constant(array) if tensor.constant else parameter(array.shape, array.dtype))
        if not tensor.constant:
            feeds.append((inputs[-1], ov.Tensor(array)))
    attrs = {
        key: list(value) if type(value) is tuple else value for key, value in node.attrs.items()
    }
    if node.op == "Convert":
        attrs["destination_type"] = node.output.type
    if "activations" in attrs:
        attrs["activations"] = attrs["activations"].split(",")
    made = NodeFactory(opset(node)).create(node.op, [x.output(0) for x in inputs], attrs)
    return made.outputs()[: len(node.outputs)]


def on_the_cpu(model, tensors):
    return ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(tensors).to_tuple()


def by_reference_code(model, tensors):
    results = [ov.Tensor(output.element_type, output.shape) for output in model.outputs]
    assert model.evaluate(results, tensors)
    return [result.data for result in results]


def compare(cases, runtime):
    outputs, ours, feeds = [], [], []
    for node, arrays in cases:
        outputs += counterpart(node, arrays, feeds)
        ours += [(node, array) for array in run(node, arrays)]
    assert ours
    theirs = runtime(ov.Model(outputs, [x for x, _ in feeds]), [tensor for _, tensor in feeds])
    for (node, array), expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(
            array, expected, 1e-4, 1e-4, err_msg=f"{node.name} {node.attrs}", strict=True
        )


def cpu_departs(node):
    """Where the CPU plug-in disagrees with OpenVINO's own reference code, we follow the latter."""
    return node.attrs.get("antialias") or node.attrs.get("mode") == "bicubic_pillow"


@pytest.mark.parametrize("op", IN_OPENVINO)
def test_results_match(op):
    compare([case for case in uses(op) if not cpu_departs(case[0])], on_the_cpu)


def test_filtered_resizing_matches_the_reference_code():
    compare([case for case in uses("Interpolate", 100) if cpu_departs(case[0])], by_reference_code)
