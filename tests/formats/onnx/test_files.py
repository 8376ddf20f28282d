"""The ways in which a tensor is stored, and files that are wrong."""

import contextlib
import random
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from lpt import ModelError, evaluate
from lpt.formats.onnx.translation import TRANSLATORS
from lpt.formats.spelling import refuse_typo
from tests.formats.onnx.models import build

STORED = {
    **dict.fromkeys(("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "FLOAT4E2M1"), (-1.5, 0, 6)),
    **dict.fromkeys(("FLOAT8E4M3FN", "FLOAT8E5M2"), (-1.5, 0, 6)),
    **{
        f"INT{bits}": (-(2 ** (bits - 1)), -1, 2 ** (bits - 1) - 1)
        for bits in (2, 4, 8, 16, 32, 64)
    },
    **{f"UINT{bits}": (0, 1, 2**bits - 1) for bits in (2, 4, 8, 16, 32, 64)},
    "BOOL": (True, False, True),
}


def holding(tensor):
    model = build("", "y = Identity(w)")
    model.graph.initializer.append(tensor)
    return model


def external(location, shape=(2,), **entries):
    tensor = TensorProto(name="w", data_type=1, dims=shape, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(("kind", "values"), STORED.items())
def test_every_type_in_typed_fields_and_raw(load, kind, values, raw):
    tensor = helper.make_tensor("w", getattr(TensorProto, kind), [3], list(values))
    if raw:
        tensor = numpy_helper.from_array(numpy_helper.to_array(tensor), "w")
    assert load(holding(tensor)).outputs["y"].array.tolist() == list(values)


@pytest.mark.parametrize("indices", [[1, 2], [[0, 1], [1, 0]]])
def test_sparse_initializers(load, indices):
    model = build("", "y = Identity(w)")
    parts = (
        numpy_helper.from_array(np.float32([5, 7]), "w"),
        numpy_helper.from_array(np.int64(indices)),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 2]))
    assert load(model).outputs["y"].array.tolist() == [[0, 5], [7, 0]]


def test_external_data(load, tmp_path):
    (tmp_path / "é w").mkdir()
    np.float32([1, 2, 3]).tofile(tmp_path / "é w" / "data")
    graph = load(holding(external("é w/data", offset=4, length=8)))
    assert graph.outputs["y"].array.tolist() == [2, 3]
    assert graph.info["sources"] == [tmp_path / "é w" / "data"]


def test_each_tensor_may_have_a_file_of_its_own(load, tmp_path):
    names = [f"w{index}" for index in range(40)]
    model = build("", f"y = Concat<axis=0>({', '.join(names)})")
    for index, name in enumerate(names):
        np.float32([index, 0]).tofile(tmp_path / name)
        model.graph.initializer.append(external(name))
        model.graph.initializer[-1].name = name
    graph, stale = load(model), load(model)
    assert evaluate(graph, {})["y"][::2].tolist() == list(range(40))
    (tmp_path / names[-1]).write_bytes(b"shorter")
    with pytest.raises(ModelError, match="w39 has changed"):
        evaluate(stale, {})


@pytest.mark.parametrize("place", ["raw", "typed", "node"])
def test_large_tensors_inside_the_file_stay_there(load, tmp_path, place):
    values = np.arange(300_000, dtype="f4")
    tensor = helper.make_tensor("w", 1, values.shape, values, raw=place != "typed")
    model = build("", "y = Identity(w)") if place == "node" else holding(tensor)
    if place == "node":
        model.graph.node.append(helper.make_node("Constant", [], ["w"], value=tensor))
    weights = load(model).outputs["y"]
    np.testing.assert_equal(weights.array, values)
    (tmp_path / "model1.onnx").write_bytes(b"another model")
    with pytest.raises(ModelError, match="has changed"):
        np.asarray(weights.array)


def test_a_file_that_is_cut_within_its_weights_says_where(load):
    data = holding(numpy_helper.from_array(np.ones(9000, "f4"), "w")).SerializeToString()
    with pytest.raises(ModelError, match="cut off: it has 20,000 bytes of at least 36,"):
        load(data[:20_000])


def test_external_weights_are_not_read(load, tmp_path):
    with (tmp_path / "data").open("wb") as file:
        file.truncate(1 << 26)
    model = build("float[1,4096] x", "t = Transpose(w) y = MatMul(x, t)")
    model.graph.initializer.append(external("data", (4096, 4096)))
    tracemalloc.start()
    graph = load(model)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20
    assert graph["y"].inputs[1].constant.shape == (4096, 4096)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (external("../data"), "outside the model's folder"),
        (external("a\0b"), "(cannot be the name|is missing)"),
        (external("absent"), "'absent' is missing"),
        (external("data", offset=4), "too short"),
        (external("data", offset="four"), "no number"),
        (external("data", length=4), "4 bytes of data, but f32 2 needs 8"),
        (TensorProto(name="w", data_type=1, dims=[3], float_data=[1]), "4 bytes of data"),
        (TensorProto(name="w", data_type=3, dims=[3]), "0 bytes of data"),
        (TensorProto(name="w", data_type=1, dims=[10**6] * 2), "over the limit"),
        (TensorProto(name="w", data_type=1, dims=[-1]), "negative"),
    ],
)
def test_bad_tensors(load, tmp_path, tensor, message):
    (tmp_path / "data").write_bytes(bytes(8))
    with pytest.raises(ModelError, match=f"tensor 'w': .*{message}"):
        load(holding(tensor))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu(a) a = Abs(y)", "cycle: 'y' ← 'a' ← 'y'"),
        ("y = Relu(z)", r"node 'y' \(Relu\): its input 'z' is not defined"),
        ("y = Relu(x) y = Abs(x)", "'y' is repeated"),
        ("z = Relu(x)", "no node computes the output 'y'"),
        ("y = Relu(x, x)", "has 2 inputs, but takes 1"),
        ('y = Add("", x)', "input 0 is missing"),
        ("y = Rleu(x)", "unknown operation 'Rleu'; did you mean 'Relu'"),
        ("y = Softmax<axes=1>(x)", "unknown attribute 'axes'; did you mean 'axis'"),
        ("y = Concat<axes=1>(x, x)", "unknown attribute 'axes'; did you mean 'axis'"),
        ("y = Concat(x, x)", "attribute axis is missing"),
        ('y = Softmax<axis="last">(x)', "attribute axis must be an integer"),
        ("y = Add(x, w)", r"^node 'y' \(Add\): the shapes 2×3 and 4 do not broadcast"),
    ],
)
def test_bad_graphs(load, body, message):
    with pytest.raises(ModelError, match=message):
        load(build("float[2,3] x", body, w=np.ones(4)))


def test_no_operation_of_the_standard_is_taken_for_a_slip():
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.name not in TRANSLATORS:
            refuse_typo("operation", schema.name, TRANSLATORS)


def test_every_cut_off_file_is_refused(load):
    model = build("float[2] x", "y = Add(x, w)", w=np.ones(2))
    del model.opset_import[1:]
    data = model.SerializeToString()
    for length in range(1, len(data)):
        with pytest.raises(ModelError, match="cut off"):
            load(data[:length])


@pytest.mark.parametrize("data", [b'{"nodes": []}', b"<?xml version='1.0'?><net/>", bytes(64)])
def test_other_files_are_refused(load, data):
    with pytest.raises(ModelError, match="not an ONNX model"):
        load(data)


def test_deep_nesting_is_refused(load):
    def field(number, data):
        length = len(data)
        return bytes([number << 3 | 2, length & 127 | 128, length >> 7]) + data

    graph = b""
    for _ in range(200):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    with pytest.raises(ModelError, match="nested too deeply"):
        load(field(7, graph))


@pytest.mark.parametrize("last", ["Relu", "local.F0"])
def test_functions_that_stand_for_too_much_are_refused(load, last):
    callees = [*[f"local.F{index}" for index in range(1, 40)], last]
    functions = "".join(
        f'<domain: "local"> F{index} (a) => (b) {{ t = {callee}(a) b = {callee}(t) }}'
        for index, callee in enumerate(callees)
    )
    with pytest.raises(ModelError, match="over the limit"):
        load(build("float x", "y = local.F0(x)", functions=functions))


def test_a_mutated_file_gives_a_graph_or_a_model_error(load):
    body = """q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)
        c = Conv<group=2, pads=[1,1,1,1]>(d, w, b) p = MaxPool<kernel_shape=[2,2]>(c)
        l, r = Split<axis=1, num_outputs=2>(p) j = Concat<axis=2>(l, r) e = Pad(j, n)
        f = Flatten(e) y = Softmax(f)"""
    weights = {"s": 0.5, "z": np.uint8(3), "w": np.ones((2, 1, 1, 1)), "b": np.ones(2)}
    data = build("float[1,2,3,3] x", body, n=[0] * 8, **weights).SerializeToString()
    rng, loaded = random.Random(0), 0
    for _ in range(1500):
        mutated = bytearray(data)
        mutated[rng.randrange(len(data))] = rng.choice([0, 1, 2, 7, 127, rng.randrange(256)])
        with contextlib.suppress(ModelError):
            load(bytes(mutated))
            loaded += 1
    assert 100 < loaded < 1400
