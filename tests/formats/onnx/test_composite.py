"""A loaded graph keeps the file's own operations, and a target expands them."""

import pickle

import numpy as np
import onnx
import pytest

import lpt
from lpt.formats import expanded
from lpt.formats.onnx import onnx_node, opset_of
from lpt.graph import OMITTED, Constant, Value
from lpt.ops import expansion, remade, run
from lpt.targets import find_target
from tests.formats.onnx.models import build, ops

W = np.arange(6.0).reshape(2, 3)


@pytest.fixture
def opened(tmp_path):
    def opened(*arguments, **options):
        onnx.save(build(*arguments, **options), tmp_path / "model.onnx")
        return lpt.load(tmp_path / "model.onnx")

    return opened


def test_a_gemm_stays_whole_until_openvino_imports_it(opened):
    body = "i = Identity(x) [fc] y = Gemm<transB=1>(i, w, b)"
    graph = opened("float[1,3] x", body, opset=13, w=W, b=[1.0, 2.0])
    assert ops(graph) == ["onnx.Identity", "onnx.Gemm"]
    assert (graph["fc"].attrs, graph["fc"].composite.opset) == ({"transB": 1}, 13)
    assert [tensor.name for tensor in graph["fc"].inputs[1:]] == ["w", "b"]
    rewriter = lpt.Rewriter(graph)
    assert rewriter.source is graph
    assert ops(rewriter.graph) == ["MatMul", "Add"]
    assert rewriter.graph["fc"].inputs[0] is graph["x"].output
    assert rewriter.graph["fc/Add"].output is graph["fc"].output
    for each in graph, rewriter.graph:
        assert lpt.evaluate(each, {"x": [[1, 1, 1]]})["y"].tolist() == [[4, 14]]


def test_a_target_may_keep_the_operations(opened):
    graph = opened("float[1,2] x", "y = Gemm(x, w)", w=W)
    target = find_target("ideal")._replace(imports=lpt.Graph.detached)
    assert ops(lpt.Rewriter(graph, target).run()) == ["onnx.Gemm"]


def test_inputs_keep_their_positions(opened):
    graph = opened("float[2] x", 'y = Clip(x, "", top)', top=1.0)
    assert graph["y"].inputs[1] is OMITTED
    copy = pickle.loads(pickle.dumps(graph["y"].replace()))
    assert run(copy, [np.float32([-5, 5]), OMITTED.array, np.float32(1)])[0].tolist() == [-5, 1]


def test_a_changed_node_is_expanded_anew(opened):
    node = opened("float[3,3] x", "y = Gemm(x, w)", w=np.eye(3))["y"]
    changed = node.replace(attrs={"alpha": 2.0})
    assert [part.op for part in expansion(node).nodes] == ["MatMul"]
    assert [part.op for part in expansion(changed).nodes] == ["MatMul", "Multiply"]
    assert expansion(changed).nodes[-1].output is node.output
    assert remade(node, [Value("f32", (7, 3)), node.inputs[1]], node.attrs).output.shape == (7, 3)
    with pytest.raises(lpt.ModelError, match=r"y \(onnx.Gemm\)"):
        remade(node, [Value("f32", (7, 4)), node.inputs[1]], node.attrs)


def test_a_new_node_is_inferred_and_evaluated(opened):
    graph = opened("uint8[1,2] x", "y = Identity(x)")
    half, zero = Constant.of(0.5), Constant.of(0, "u8")
    inputs = [graph["x"].output, half, zero, Constant.of(W, "u8"), half, zero, None, half, zero]
    node = onnx_node("fc", "com.microsoft.QGemm", inputs, opset=opset_of(graph))
    assert (node.op, node.output.type, node.output.shape) == ("com.microsoft.QGemm", "u8", (1, 3))
    arrays = [np.uint8([[2, 2]]), *(tensor.array for tensor in node.inputs[1:])]
    assert run(node, arrays)[0].tolist() == [[3, 5, 7]]


def test_a_long_chain_of_identities_vanishes(opened):
    body = " ".join(f"t{n + 1} = Identity(t{n})" for n in range(2000))
    graph = expanded(opened("float[1] t0", f"{body} y = Relu(t2000)"))
    assert graph["y"].inputs == graph["t0"].outputs
