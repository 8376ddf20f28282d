"""Saving ONNX: what was read is written back, and only what was edited changes."""

import numpy as np
import onnx
import pytest

import lpt
from lpt.analysis.extraction import extract
from lpt.analysis.verdicts import verdicts
from lpt.formats import from_dict
from lpt.formats.onnx import onnx_node, writer
from lpt.graph import Constant, Graph
from lpt.ops import make_node
from lptviz.cli import main
from tests import corpus
from tests.formats.onnx.models import build, random_inputs

IMAGE = "float[N,4,6,6] x"
W = np.random.default_rng(0).normal(size=(4, 4, 40, 40))
CASES = sorted((corpus.SHARED / "cases").glob("*/*.onnx"))


@pytest.fixture
def opened(tmp_path):
    """Opens a model that the checker accepts."""

    def opened(model, **saving):
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        onnx.save(model, tmp_path / "in.onnx", **saving)
        return lpt.load(tmp_path / "in.onnx")

    return opened


@pytest.fixture
def saved(tmp_path):
    """Saves a graph, and checks that the file is valid and computes what the graph does."""

    def saved(graph, evaluates=True):
        lpt.save(graph, tmp_path / "out.onnx")
        onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
        if evaluates:
            inputs = random_inputs(graph)
            found = lpt.evaluate(lpt.load(tmp_path / "out.onnx"), inputs)
            for name, expected in lpt.evaluate(graph, inputs).items():
                np.testing.assert_allclose(found[name], expected, atol=1e-5, strict=True)
        return onnx.load(tmp_path / "out.onnx")

    return saved


def fed(graph, name, port, tensor, *made_by):
    """With another tensor at one input of one node."""
    old = graph[name]
    new = old.replace(inputs=(*old.inputs[:port], tensor, *old.inputs[port + 1 :]))
    nodes = [each for node in graph for each in ((*made_by, new) if node is old else (node,))]
    return Graph(nodes, graph.info)


def behind_relu(graph, name, port=0):
    relu = make_node("new", "Relu", [graph[name].inputs[port]])
    return fed(graph, name, port, relu.output, relu)


def op_types(model):
    return " ".join(node.op_type for node in model.graph.node)


@pytest.mark.parametrize("path", [*corpus.names(".onnx"), *CASES], ids=str)
def test_without_an_edit_the_model_is_the_same(path, tmp_path):
    path = corpus.model(path) if isinstance(path, str) else path
    lpt.save(lpt.Rewriter(lpt.load(path)).graph, tmp_path / "out.onnx")
    is_same = onnx.load(tmp_path / "out.onnx") == onnx.load(path)
    (tmp_path / "out.onnx").unlink()
    assert is_same


def test_only_the_edited_node_changes(opened, saved, tmp_path):
    body = """c = Constant<value_float=2.0>() a = Mul(x, c)
        [conv] b = Conv<pads=[20,20,19,19]>(a, w) y = Tanh(b)"""
    model = build(IMAGE, body, w=W, unused=[1.0])
    model.graph.node[2].doc_string = "kept"
    onnx.helper.set_model_props(model, {"stride": "32"})
    graph = opened(model)
    before, after = onnx.load(tmp_path / "in.onnx"), saved(behind_relu(graph, "conv"))
    assert op_types(after) == "Constant Mul Relu Conv Tanh"
    del after.graph.node[2]
    after.graph.node[2].input[0] = "a"
    assert after == before


def test_a_constant_goes_with_its_last_reader_and_hands_on_its_name(opened, saved):
    body = "c = Constant<value_float=2.0>() a = Mul(x, c) y = Add(a, b)"
    graph = opened(build(IMAGE, body, b=1.0))
    graph = fed(fed(graph, "a", 1, Constant.of(3.0)), "y", 1, Constant.of([4.0], name="b"))
    model = saved(graph)
    assert op_types(model) == "Mul Add"
    assert [tensor.name for tensor in model.graph.initializer] == ["a_input1", "b"]


def test_an_old_model_lists_its_initializers_as_inputs(opened, saved):
    model = build(f"{IMAGE}, float b", "y = Add(x, b)", opset=8, b=1.0)
    model.ir_version = 3
    model = saved(fed(opened(model), "y", 1, Constant.of(3.0, name="c")))
    assert [info.name for info in model.graph.input] == ["x", "c"]


def test_an_output_keeps_its_name(opened, saved):
    graph = opened(build(IMAGE, "y = Tanh(x) z = Abs(x)", "y z"))
    graph = fed(behind_relu(graph, "y/sink_port_0"), "z/sink_port_0", 0, graph["x"].output)
    model = saved(graph)
    assert [info.name for info in model.graph.output] == ["y", "z"]
    assert model.graph.output[0].type.tensor_type.shape.dim[0].dim_param == "N"


def test_a_branch_reads_the_tensor_that_replaced_its_own(opened, saved):
    body = """y = If(c) <
        then_branch = t () => (float[N,4,6,6] a) { new_output = Neg(x) a = Abs(new_output) },
        else_branch = e () => (float[N,4,6,6] b) { b = Mul(x, w) }>"""
    graph = opened(build(f"{IMAGE}, bool c", body, w=2.0))
    relu, branch = saved(behind_relu(graph, "y", 1), evaluates=False).graph.node
    assert [each.g.node[0].input[0] for each in branch.attribute] == [*relu.output] * 2


def test_only_the_call_that_is_edited_is_inlined(opened, saved):
    functions = """<domain: "local", opset_import: ["": 21]> F <k> (a) => (b) {
        c = Constant<value_float: float = @k>() t = Mul(a, c) b = Tanh(t) }"""
    body = "[one] t = local.F<k=2.0>(x) [two] y = local.F<k=3.0>(t)"
    graph = opened(build(IMAGE, body, functions=functions))
    assert op_types(saved(graph)) == "F F"
    assert op_types(saved(behind_relu(graph, "two/b"))) == "F Constant Mul Relu Tanh"


def test_a_sequence_that_is_only_indexed(opened, saved):
    body = "s = SplitToSequence<axis=1>(x) y = SequenceAt(s, i) z = SequenceAt(s, j)"
    graph = opened(build(IMAGE, body, "y z", i=0, j=3))
    assert op_types(saved(graph)) == "SplitToSequence SequenceAt SequenceAt"
    assert op_types(saved(behind_relu(graph, "y"))).count("SplitToSequence") == 2


def test_a_new_node_of_another_domain_imports_it(opened, saved):
    model = build(IMAGE, "y = Abs(x)")
    del model.opset_import[1:]
    graph = opened(model)
    new = onnx_node("new", "com.microsoft.QuickGelu", [graph["x"].output], {"alpha": 1.5}, opset=21)
    model = saved(fed(graph, "y", 0, new.output, new))
    assert [each.domain for each in model.opset_import] == ["", "com.microsoft"]


def i64(*values):
    return Constant.of(values, "i64")


SCALES = Constant.of([0.1, 0.2, 0.3, 0.4])
WINDOW = {"strides": (2, 1), "pads_begin": (1, 0), "pads_end": (0, 1)}
EDITS = [
    [("QuantizeLinear", [SCALES], {}, "i8"), ("DequantizeLinear", [SCALES], {})],
    [
        ("QuantizeLinear", [Constant.of(0.1)], {}, "i16"),
        ("DequantizeLinear", [Constant.of(0.1)], {}),
    ],
    [("Convert", [], {}, "f16"), ("Convert", [], {}, "f32")],
    [("Clamp", [], {"min": -0.5, "max": 0.2})],
    [(op, [Constant.of(0.5 - n)], {}) for n, op in enumerate(("Minimum", "Maximum", "Multiply"))],
    [("Subtract", [Constant.of(0.5)], {}), ("Add", [Constant.of(2.0)], {})],
    [("Reshape", [i64(0, 4, 4, 9)], {"special_zero": True}), ("Transpose", [i64(0, 1, 3, 2)], {})],
    [("Slice", [i64(1), i64(5), i64(1), i64(3)], {})],
    [("Pad", [i64(0, 0, 1, 0), i64(0, 0, 0, 2), Constant.of(3.0)], {"pad_mode": "constant"})],
    [("DepthToSpace", [], {"block_size": 2, "mode": "blocks_first"})],
    [("MaxPool", [], {"kernel": (2, 2), **WINDOW})],
    [("Convolution", [Constant.of(W[..., :2, :2])], WINDOW)],
    [("GroupConvolution", [Constant.of(W[:, :2, :2, :2].reshape(2, 2, 2, 2, 2))], WINDOW)],
]


@pytest.mark.parametrize("opset", [9, 12, 21])
@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit[0][0])
def test_the_operations_that_an_edit_adds(edit, opset, opened, saved, tmp_path):
    graph = opened(build(IMAGE, "[last] y = Identity(x)", opset=opset))
    tensor, nodes = graph["x"].output, []
    for op, operands, attrs, *kind in edit:
        name = f"new{len(nodes)}"
        nodes.append(
            make_node(name, op, [tensor, *operands], attrs, type=kind[0] if kind else None)
        )
        tensor = nodes[-1].output
    graph = fed(graph, "y/sink_port_0", 0, tensor, *nodes)
    assert saved(graph).opset_import[0].version == opset
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "out.onnx")
    inputs = random_inputs(graph)
    np.testing.assert_allclose(
        session.run(None, inputs)[0], lpt.evaluate(graph, inputs)["y"], atol=1e-3
    )


def test_external_data_moves_with_the_model_even_from_a_branch(opened, saved, tmp_path):
    body = """a = Add(x, w) y = If(c) <
        then_branch = t () => (float[4,4,40,40] p) { p = Mul(a, v) },
        else_branch = e () => (float[4,4,40,40] q) { q = Neg(a) }>"""
    model = build("float[1] x, bool c", body, w=W)
    inner = onnx.numpy_helper.from_array(np.float32(-W), "v")
    model.graph.node[1].attribute[0].g.initializer.append(inner)
    graph = opened(model, save_as_external_data=True, all_tensors_to_one_file=False)
    after = saved(fed(graph, "a", 1, Constant.of(2 * W, name="w")), evaluates=False)
    tensors = after.graph.initializer[0], after.graph.node[1].attribute[0].g.initializer[0]
    np.testing.assert_allclose([*map(onnx.numpy_helper.to_array, tensors)], [2 * W, -W], 1e-6)
    assert (tmp_path / "out.onnx").stat().st_size < 2000
    assert (tmp_path / "out.onnx.data").stat().st_size == 2 * 4 * W.size


def test_new_weights_are_external_if_the_model_would_grow_too_large(
    opened, saved, monkeypatch, tmp_path
):
    graph = fed(opened(build("float[1] x", "y = Add(x, w)", w=[1.0])), "y", 1, Constant.of(W))
    monkeypatch.setattr(writer, "MAX_BYTES", 50_000)
    lpt.save(graph, tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx.data").stat().st_size == 4 * W.size


def test_a_failure_leaves_the_old_model_and_data(opened, tmp_path):
    model = build("float[1] x", "y = Add(x, w)", w=np.resize(W, 300_000))
    graph = opened(model, save_as_external_data=True, location="weights")
    lpt.save(graph, tmp_path / "out.onnx")
    (tmp_path / "weights").write_bytes(b"changed")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(lpt.ModelError, match="has changed"):
        lpt.save(behind_relu(graph, "y"), tmp_path / "out.onnx")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_data_of_the_source_is_never_replaced(opened, tmp_path):
    model = build("float[1] x", "y = Add(x, w)", w=W)
    graph = opened(model, save_as_external_data=True, location="out.onnx.data")
    with pytest.raises(lpt.ModelError, match="was read from this file"):
        lpt.save(graph, tmp_path / "out.onnx")


def quantized_model():
    body = """q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) data = Tanh(d)
        r = DequantizeLinear(w, s) [conv] c = Conv<group=64>(data, r, b) y = Relu(c)"""
    weights = {"w": np.ones((64, 1, 3, 3), "i1"), "b": np.ones(64), "secret": [1.0]}
    model = build("float[N,64,40,40] x", body, s=0.1, z=np.uint8(0), **weights)
    onnx.helper.set_model_props(model, {"customer": "secret"})
    return model


def test_what_cannot_be_onnx_is_refused(opened, tmp_path):
    with pytest.raises(lpt.ModelError, match=r"has no form in ONNX.*\.json or \.xml"):
        lpt.save(lpt.Rewriter(opened(quantized_model())).run(), tmp_path / "out.onnx")
    typed = from_dict({"nodes": [{"name": "x", "op": "Parameter", "type": "f32", "shape": [1]}]})
    with pytest.raises(lpt.ModelError, match="only a model that came as ONNX"):
        lpt.save(typed, tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("target", ["openvino", "openvino-2020", "ideal"])
def test_run_converts_under_any_target(target, opened, tmp_path):
    opened(quantized_model())
    source, out = tmp_path / "in.onnx", tmp_path / "out.onnx"
    assert main(["run", str(source), "--steps", "0", "--target", target, "-o", str(out)]) == 0
    assert out.read_bytes() == source.read_bytes()


def test_an_extracted_part_is_small_and_holds_nothing_else(opened, saved, tmp_path):
    rewriter = lpt.Rewriter(opened(quantized_model()))
    model = saved(extract(rewriter, "conv"))
    (layer,) = verdicts(lpt.Rewriter(lpt.load(tmp_path / "out.onnx")))
    assert (layer.name, layer.verdict) == ("conv", verdicts(rewriter)[0].verdict)
    batch, *others = model.graph.input[0].type.tensor_type.shape.dim
    assert (batch.dim_param, [dim.dim_value for dim in others]) == ("N", [16, 16, 16])
    assert b"secret" not in model.SerializeToString()


def test_fix_saves_a_recurrent_model_as_onnx(tmp_path):
    source, out = corpus.case("exporters/lstm-u8.onnx"), tmp_path / "out.onnx"
    assert main(["fix", str(source), "-o", str(out)]) == 0
    onnx.checker.check_model(out, full_check=True)
    before, after = (
        [layer.verdict for layer in verdicts(lpt.Rewriter(lpt.load(path)))].count("int8")
        for path in (source, out)
    )
    assert after > before
    assert "LSTM" in op_types(onnx.load(out))
