"""The shape and the names of the graph that a file gives."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from lpt.formats.lowering import lower
from lpt.graph import Constant
from lpt.ops import evaluate, evaluate_nodes
from tests.formats.onnx.models import build, ops

IMAGE = "float[1,4,6,6] x"
W = np.ones((4, 4, 1, 1))
V = np.ones(4)


@pytest.mark.parametrize(
    ("body", "weights", "expected"),
    [
        ("y = Conv(x, w, b)", {"w": W, "b": V}, "Convolution Add"),
        ("y = ConvTranspose(x, w)", {"w": W}, "ConvolutionBackpropData"),
        (
            "r = DequantizeLinear(w, s) y = Conv<group=4>(x, r)",
            {"w": np.ones((4, 1, 3, 3), "i1"), "s": 0.5},
            "DequantizeLinear Reshape GroupConvolution",
        ),
        ("f = Flatten(x) y = Gemm<transB=1>(f, w)", {"w": np.ones((2, 144))}, "Reshape MatMul"),
        ("y = GlobalAveragePool(x)", {}, "ReduceMean"),
        ("y = Clip(x, a, b)", {"a": 0.0, "b": 6.0}, "Clamp"),
        ("y = Clip(x, x)", {}, "Maximum"),
        ("a = Cast<to=1>(x) y = Cast<to=10>(a)", {}, "Convert"),
        ("y = LeakyRelu(x)", {}, "PRelu"),
        ("y = Sum(x, x, x)", {}, "Add Add"),
        ("y = InstanceNormalization(x, v, v)", {"v": V}, "MVN Multiply Add"),
        ("a = Identity(x) b = Dropout(a) y = Relu(b)", {}, "Relu"),
    ],
)
def test_nodes_become_what_openvino_imports(load, body, weights, expected):
    assert ops(load(build(IMAGE, body, **weights))) == expected.split()


def test_the_layer_takes_the_name_and_its_parts_point_to_it(load):
    graph = load(build(IMAGE, "[conv] y = Conv(x, w, b)", w=W, b=V))
    layer, bias = graph["conv"], graph["conv/Add"]
    assert layer.op == "Convolution"
    assert layer.origin == bias.origin == ("conv",)
    assert [tensor.name for tensor in (layer.inputs[1], bias.inputs[1])] == ["w", "b"]
    assert graph.outputs["y"] is bias.output
    assert bias.output.names == ("y",)


def test_names_are_distinct_and_those_of_the_file_come_first(load):
    body = '[n] a = Sum(x, x, x) [n] b = Relu(a) ["n/Add"] c = Tanh(b) [x] d = Abs(c) y = Exp(d)'
    graph = load(build(IMAGE, body))
    found = {name: graph[name].op for name in ("x", "n", "n_2", "n/Add", "x_2", "y")}
    assert list(found.values()) == ["Parameter", "Add", "Relu", "Tanh", "Abs", "Exp"]
    assert len({node.name for node in graph}) == len(graph)


def test_an_operation_may_be_in_another_case(load):
    assert ops(load(build("float[2] x", "r = relu(x) y = ReLU(r)"))) == ["Relu", "Relu"]


def test_a_scale_for_each_channel_of_unknown_rank_can_be_lowered(load):
    graph = load(build("uint8[] x", "y = DequantizeLinear(x, s)", s=[0.5, 2.0]))
    given = {graph["x"].output: np.full((1, 2, 2), 4, "u1")}
    (y,) = evaluate_nodes(lower(graph["y"]), given, graph["y"].outputs)
    assert y.tolist() == [[[2, 2], [8, 8]]]


def test_nodes_may_come_in_any_order(load):
    assert ops(load(build(IMAGE, "y = Relu(b) b = Tanh(a) a = Abs(x)"))) == ["Abs", "Tanh", "Relu"]


def test_constants_are_in_place_and_shared(load):
    body = "c = Constant<value_float=2.0>() a = Mul(x, c) b = Mul(a, c) y = Add(b, w)"
    graph = load(build(f"{IMAGE}, float w", body, w=1.0))
    assert [node.name for node in graph.parameters] == ["x"]
    assert graph["a"].inputs[1] is graph["b"].inputs[1]
    assert isinstance(graph["a"].inputs[1], Constant)
    assert graph["a"].inputs[1].name == "c"


def test_an_input_or_a_constant_may_be_an_output(load):
    graph = load(build("float[1] x", "y = Identity(x)", "x y w", w=[3.0]))
    outputs = evaluate(graph, {"x": np.ones(1, "f4")})
    assert {name: array.item() for name, array in outputs.items()} == {"x": 1, "y": 1, "w": 3}


def test_dynamic_dimensions_leave_the_others_known(load):
    body = """s = Shape<end=2>(x) t = Concat<axis=0>(s, heads) r = Reshape(x, t)
              y = Transpose<perm=[0,2,1,3]>(r)"""
    graph = load(build("float[batch,?,12] x", body, heads=[3, 4]))
    assert graph.outputs["y"].shape == (-1, 3, -1, 4)


def test_clip_with_crossed_bounds_gives_the_upper_one(load):
    graph = load(build("float[2] x", "y = Clip<min=2.0, max=1.0>(x)", opset=10))
    assert evaluate(graph, {"x": np.float32([0, 3])})["y"].tolist() == [1, 1]


def test_a_block_size_that_is_left_out_follows_from_the_shapes(load):
    graph = load(build("uint8[1,4] x", "y = DequantizeLinear(x, s)", s=[[1.0, 10.0]]))
    assert evaluate(graph, {"x": np.ones((1, 4), "u1")})["y"].tolist() == [[1, 1, 10, 10]]


def test_a_layer_after_an_unknown_node_is_still_a_layer(load):
    body = "u = local.Mystery<level=3>(x) r = Relu(u) y = Conv(r, w, b)"
    graph = load(build(IMAGE, body, w=W, b=V))
    unknown = graph["u"]
    assert (unknown.op, unknown.attrs) == ("local.Mystery", {"level": 3})
    assert (unknown.opaque.format, unknown.output.type) == ("onnx", "dynamic")
    assert graph["y"].op == "Convolution"
    assert (graph["y"].output.type, graph["y"].output.shape) == ("f32", (-1, 4, -1, -1))


def test_an_unknown_node_has_the_type_that_the_file_states(load):
    model = build(IMAGE, "u = local.Mystery(x) y = Relu(u)")
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("u", 10, ["n", 5]))
    y = load(model).outputs["y"]
    assert (y.type, y.shape) == ("f16", (-1, 5))


def test_what_is_known_of_an_opaque_node_is_kept(load):
    graph = load(build(IMAGE, "n = RandomNormalLike(x) y = LpPool<kernel_shape=[2,2]>(n)"))
    assert (graph["n"].output.type, graph["n"].output.shape) == ("f32", (1, 4, 6, 6))
    assert (graph["y"].output.type, graph["y"].output.shape) == ("f32", (-1,) * 4)


def test_an_input_of_unknown_rank(load):
    graph = load(build("float[] x", "p = GlobalAveragePool(x) y = ReduceMax<keepdims=0>(p)"))
    assert evaluate(graph, {"x": np.float32([[[1, 3], [4, 6]]])})["y"] == 5


@pytest.mark.parametrize(
    ("body", "op", "reason", "layers"),
    [
        ("y = LRN<size=2>(x)", "onnx.LRN", "no centre", []),
        ("y = Conv<future=1>(x, w)", "Conv", "future", [["y", "Convolution"]]),
        (
            "y = Attention<softcap=2.0>(x, x, x)",
            "Attention",
            "caps its scores",
            [["y", "ScaledDotProductAttention"]],
        ),
    ],
)
def test_what_cannot_be_expressed_is_opaque_and_says_why(load, body, op, reason, layers):
    graph = load(build(IMAGE, body, w=W))
    assert ops(graph) == [op]
    assert reason in graph["y"].opaque.body["reason"]
    assert graph["y"].opaque.body["layers"] == layers


def test_control_flow_reads_what_its_bodies_capture(load):
    body = """
        y = If(c) <
            then_branch = t () => (float[1,4,6,6] a) { [inner] a = Conv(r, w) },
            else_branch = e () => (float[1,4,6,6] b) { k = Neg(x) b = Abs(k) }>
        r = Relu(x)"""
    graph = load(build(f"{IMAGE}, bool c", body, w=W))
    branch = graph["y"]
    assert ops(graph) == ["Relu", "If"]
    assert branch.opaque.body["inputs"] == ["c", "r", "w", "x"]
    assert list(graph.consumers(graph["r"].output)) == [branch]
    assert branch.opaque.body["layers"] == [["inner", "Convolution"]]
    assert (branch.output.type, branch.output.shape) == ("f32", (1, 4, 6, 6))


@pytest.mark.parametrize(("length", "expected"), [(1, (-1,)), (3, (-1, 3))])
def test_an_if_that_the_shapes_decide_is_its_branch(load, length, expected):
    body = """
        s = Shape(x) n = Gather(s, one) c = Equal(n, one)
        y = If(c) <
            then_branch = t () => (float[] a) { k = Constant<value_ints=[1]>() a = Squeeze(x, k) },
            else_branch = e () => (float[] b) { b = Identity(x) }>"""
    graph = load(build(f"float[N,{length}] x", body, one=1))
    assert not any(node.opaque for node in graph)
    assert graph.outputs["y"].shape == expected


def test_functions_are_inlined(load):
    functions = """
        <domain: "local", opset_import: ["": 21]>
        Leaky <slope: float = 0.5> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Twice <first> (a) => (b) { t = local.Leaky<slope: float = @first>(a) b = local.Leaky(t) }"""
    body = "[one] t = local.Twice<first=0.25>(x) [two] y = local.Twice(t)"
    graph = load(build("float[1] x", body, functions=functions))
    assert [node.name for node in graph][1:3] == ["one/t/b", "one/b/b"]
    assert evaluate(graph, {"x": np.array([-32], "f4")})["y"] == [-1]


def test_reading_does_not_import_onnx_or_disturb_it(tmp_path):
    onnx.save(build(IMAGE, "y = Relu(x)"), tmp_path / "m.onnx")
    script = """import pathlib, sys, lpt.formats.onnx
lpt.formats.onnx.read(pathlib.Path(sys.argv[1]))
print({"onnx", "ml_dtypes"} & set(sys.modules))
import onnx
assert isinstance(onnx.load(sys.argv[1]), lpt.formats.onnx.messages.proto.ModelProto)"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "m.onnx"])
    assert output.strip() == b"set()"
