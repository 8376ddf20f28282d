"""Edits keep to the file's own form, and do no more work than they must."""

import numpy as np
import pytest

import lpt
from lpt.analysis.fixes import Fixer, meter
from lpt.analysis.fixes.edits import apply_edits
from lpt.analysis.fixes.qparams import QParams
from lpt.analysis.fixes.quantizers import InsertQuantizer, RemoveQuantizer, Requantize
from lpt.analysis.fixes.weights import QuantizeWeights
from lpt.engine import Rewriter
from lpt.rules.algebra.quantizer import Quantizer
from tests.analysis.fixes.graphs import FORMS, all_int8, error, fixed, layer, noise, quantized
from tests.graphs import graph, node, parameter, quantizer

each_form = pytest.mark.parametrize("form", FORMS)
SCALES = np.array([0.01, 0.02, 0.03, 0.04])


@each_form
def test_every_form_reads_as_the_same_quantizer(form):
    model = graph(parameter(), quantized(form, "in", "x", SCALES, 100), node("y", "Negative", "in"))
    found = Quantizer.ending_in(model, model["y"].output)
    assert (found.levels, found.node.inputs[0]) == (256, model["x"].output)
    assert found.step.ravel() == pytest.approx(SCALES)
    assert np.ravel(found.bounds) == pytest.approx(np.outer([-155, 100], SCALES).ravel())


@each_form
@pytest.mark.parametrize("type", ["u8", "u16"])
def test_new_parameters_keep_the_form(form, type):
    model = graph(parameter(), quantized(form, "in", "x", 0.1))
    after = apply_edits(model, [Requantize("in", QParams.around(-2, 2, type))])
    assert [each.op for each in after] == [each.op for each in model]
    inputs = noise(model)
    assert np.abs(lpt.evaluate(after, inputs)["in"] - inputs["x"]).max() < 2.1 / (
        2 ** int(type[1:]) - 1
    )


@each_form
@pytest.mark.parametrize("clips_above", [True, False])
def test_a_removed_quantizer_leaves_its_clipping(form, clips_above):
    model = graph(parameter(), quantized(form, "in", "x", 0.004, zero=0))
    after, inputs = apply_edits(model, [RemoveQuantizer("in", True, clips_above)]), noise(model)
    due = inputs["x"].clip(0, 1.02 if clips_above else None)
    np.testing.assert_allclose(lpt.evaluate(after, inputs)["in"], due, atol=1e-6)


def test_an_edit_may_name_a_node_that_an_earlier_one_made():
    model = graph(parameter(), layer("x"))
    coarse, fine = (QParams.around(-reach, reach, "u8") for reach in (50, 2))
    edits = InsertQuantizer("conv", 0, coarse), Requantize("conv/quantize", fine)
    assert (
        error(model, apply_edits(model, edits)) < 0.01 < error(model, apply_edits(model, edits[:1]))
    )


def onnx_model(path, op="Conv", shape=(4, 4, 3, 3), between="Tanh", **attrs):
    """A pair, an operation, and a layer with i8 weights and an i32 bias."""
    from onnx import TensorProto, helper, numpy_helper, save

    rng = np.random.default_rng(0)
    channels = shape[1] * attrs.get("group", 1) if op == "ConvTranspose" else shape[0]
    arrays = {
        "s": np.float32(0.02),
        "z": np.uint8(128),
        "w": rng.integers(-127, 128, shape).astype("i1"),
        "ws": np.float32(0.002),
        "b": rng.integers(-9000, 9000, channels).astype("i4"),
        "bs": np.float32(0.02) * np.float32(0.002),
    }
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "s", "z"], ["q"], "q"),
        helper.make_node("DequantizeLinear", ["q", "s", "z"], ["dq"], "dq"),
        *([helper.make_node(between, ["dq"], ["t"], "t")] if between else []),
        helper.make_node("DequantizeLinear", ["w", "ws"], ["wf"], "wf"),
        helper.make_node("DequantizeLinear", ["b", "bs"], ["bf"], "bf"),
        helper.make_node(op, ["t" if between else "dq", "wf", "bf"], ["y"], "conv", **attrs),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 4, 8, 8])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    tensors = [numpy_helper.from_array(np.asarray(array), name) for name, array in arrays.items()]
    body = helper.make_graph(nodes, "model", [x], [y], tensors)
    save(helper.make_model(body, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return lpt.load(path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shape": (4, 2, 3, 3), "group": 2},
        {"shape": (4, 4, 1, 1), "strides": [2, 2], "between": None},
        {"op": "ConvTranspose", "shape": (4, 2, 2, 2), "group": 2, "strides": [2, 2]},
    ],
    ids=["plain", "grouped", "strided", "transposed"],
)
def test_a_fixed_onnx_model_is_saved_as_onnx(options, tmp_path):
    model = onnx_model(tmp_path / "in.onnx", **options)
    assert not all_int8(model)
    lpt.save(fixed(model).graph, tmp_path / "out.onnx")
    after = lpt.load(tmp_path / "out.onnx")
    assert all_int8(after) and error(model, after) < 0.03


def test_an_i32_bias_follows_the_scales_of_its_layer(tmp_path):
    model = onnx_model(tmp_path / "in.onnx", between=None)
    after = apply_edits(model, [QuantizeWeights("conv", largest=64)])
    data, weights, bias = (after.source(each) for each in after["conv"].inputs)
    assert bias.inputs[1].array == pytest.approx(data.inputs[1].array * weights.inputs[1].array)
    assert bias.output.constant.array == pytest.approx(model["bf"].output.constant.array, abs=1e-4)


def deep(blocks, faulty):
    nodes, last = [parameter(shape=(1, 4, 16, 16))], "x"
    for at in range(blocks):
        nodes.append(quantizer(f"q{at}", last, -2, 2))
        nodes += [node(f"tanh{at}", "Tanh", f"q{at}")] if at in faulty else []
        data, last = f"tanh{at}" if at in faulty else f"q{at}", f"conv{at}"
        nodes += layer(data, last, shape=(4, 4, 1, 1))
    return graph(*nodes)


def test_the_whole_model_is_replayed_only_for_a_fix_that_passes(monkeypatch):
    model, sizes, rerun = deep(80, range(0, 80, 10)), [], Rewriter.rerun
    monkeypatch.setattr(Rewriter, "rerun", lambda self, g: sizes.append(len(g)) or rerun(self, g))
    assert all_int8(fixed(model, max_error=1).graph)
    assert sum(size >= len(model) for size in sizes) == 1
    assert sum(sizes) < 2.5 * len(model)


def test_only_what_lies_below_an_edit_is_run_again(monkeypatch):
    model, counts, evaluate = deep(40, [39]), [], meter.evaluate_nodes

    def counted(nodes, given, wanted):
        counts.extend([len(nodes)] if isinstance(nodes, list) else [])
        return evaluate(nodes, given, wanted)

    monkeypatch.setattr(meter, "evaluate_nodes", counted)
    assert Fixer(Rewriter(model), max_error=1).offer("conv39").best
    assert max(counts) == 2
