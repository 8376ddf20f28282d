"""Real models give the layers that OpenVINO sees, and the numbers of ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from lpt.formats import expanded
from lpt.formats.onnx import read
from lpt.graph import Constant
from lpt.ops import run
from tests import corpus
from tests.formats.onnx.models import random_inputs

LAYERS = ("Convolution", "GroupConvolution", "ConvolutionBackpropData", "MatMul")
QUANTIZERS = ("QuantizeLinear", "DynamicQuantizeLinear")
NAMES = corpus.names(".onnx")
# ONNX Runtime cannot run the first two. The others take long, and hold no other operations.
NOT_RUN = ("quant_model", "int4_const", "densenet", "resnet", "minilm-qdq-s8")


@pytest.mark.parametrize("name", NAMES)
def test_the_layers_are_those_that_openvino_counts(name):
    graph = expanded(read(corpus.model(name)))
    assert {node.op for node in graph if node.opaque} <= {"onnx.brevitas.Quant"}
    if recorded := corpus.recorded_verdicts().get(name):
        layers = {node.name for node in graph if node.op in LAYERS}
        assert len(layers) == recorded["layers"]
        assert layers >= set(recorded["not_int8"])


def make_weights_unsigned(model):
    """Without VNNI, the runtime's sums of u8 × i8 products saturate."""
    places = {"QLinearConv": (3, 5), "MatMulInteger": (1, 3)}
    names = {node.input[i] for node in model.graph.node for i in places.get(node.op_type, ())}
    for tensor in model.graph.initializer:
        if tensor.name in names and tensor.data_type == tensor.INT8:
            shifted = numpy_helper.to_array(tensor).view("u1") ^ 128
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(shifted), tensor.name))


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith(NOT_RUN)])
def test_the_numbers_are_those_of_onnx_runtime(name):
    """A near tie may round either way, so each quantized tensor is compared and then replaced."""
    onnxruntime = pytest.importorskip("onnxruntime")
    graph, model = expanded(read(corpus.model(name))), onnx.load(corpus.model(name))
    codes = {node.output.names[0] for node in graph if node.op in QUANTIZERS}
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in codes - set(graph.outputs))
    make_weights_unsigned(model)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = random_inputs(graph)
    names = [info.name for info in model.graph.output]
    expected = dict(zip(names, session.run(names, inputs), strict=True))

    arrays = {node.output: inputs[node.name] for node in graph.parameters}
    for node in graph:
        if node.op in ("Parameter", "Result"):
            continue
        found = run(node, [x.array if type(x) is Constant else arrays[x] for x in node.inputs])
        for value, array in zip(node.outputs, found, strict=True):
            arrays[value] = wanted = next(
                (expected[n] for n in value.names if n in expected), array
            )
            if wanted is not array:
                assert (array.shape, array.dtype) == (wanted.shape, wanted.dtype), node.name
                error = np.abs(array.astype("f8") - wanted)
                if node.op in QUANTIZERS:
                    assert error.max() <= 1 and error.sum() <= 1 + error.size / 20, node.name
                else:
                    assert error.max() <= 1e-4 * np.abs(wanted).max(), node.name
