import json

import jsonschema
import numpy as np
import pytest

from lpt import Rewriter
from lpt.errors import ModelError
from lpt.formats import from_dict, load, save
from lpt.formats.graph_file.document import schema
from lpt.graph import Constant, Graph
from lpt.graph.types import TYPES
from lpt.ops import evaluate, make_node
from tests import corpus
from tests.formats.graphs import SAVED, described, node, parameter
from tests.graphs import constant, graph

X = parameter()


def again(model, path):
    save(model, path)
    return load(path)


def test_constants_in_place_get_the_type_that_their_place_wants():
    model = graph(
        node("scaled", "Multiply", "flat", [[2]]),
        node("flat", "Reshape", "x", [1, -1]),
        node("added", "Add", "scaled", {"type": "int8", "shape": [1, 48], "values": 3}),
        X,
    )
    assert [item.name for item in model][:4] == ["x", "flat", "scaled", "added"]
    found = [model[name].inputs[1] for name in ("flat", "scaled", "added")]
    assert [(c.type, c.shape) for c in found] == [("i64", (2,)), ("f32", (1, 1)), ("i8", (1, 48))]
    assert evaluate(model, {"x": np.ones((1, 3, 4, 4))})["added"].tolist() == [[5] * 48]


def test_without_outputs_whatever_nothing_reads_is_one():
    model = graph(
        X,
        node("halves", "Split", "x", 2, attrs={"num_splits": 2}),
        node("c", "Constant", type="f32", values=[1]),
        node("y", "Result", "x"),
    )
    assert set(model.outputs) == {"halves", "halves.1", "c", "y"}


def test_spellings():
    model = graph(
        parameter(type="UINT8", shape=[1.0, "3", 4, 4]),
        node("real", "convert", "x", attrs={"destination_type": "float32"}),
        node("relu", "ReLU", "real", type="FP16"),
        node("pool", "avgpool", "relu", attrs={"kernel": "2, 2", "exclude_pad": "false"}),
        node("round", "Round", "pool", attrs={"mode": "HALF_TO_EVEN"}),
    )
    assert [item.op for item in model][1:4] == ["Convert", "Relu", "AvgPool"]
    assert [item.output.type for item in model if item.outputs][:3] == ["u8", "f32", "f16"]
    assert (model["pool"].attrs["kernel"], model["pool"].attrs["exclude-pad"]) == ((2, 2), False)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("a", "Rleu", "x")], r"node 'a' \(Rleu\): unknown operation.*did you mean 'Relu'"),
        ([node("a", "Relu", "xx")], "'a'.*input 0: unknown node 'xx'; did you mean 'x'"),
        ([node("x", "Relu", "x")], "'x': the name is repeated"),
        ([node("a", "Relu", "b"), node("b", "Relu", "a")], "cycle: 'a' ← 'b' ← 'a'"),
        ([node("a", "Relu", "x", "x")], "'a'.*takes 1 input, not 2"),
        ([node("a", "Add", "x", [1, 2, 3])], "'a'.*1×3×4×4 and 3 do not broadcast"),
        ([node("a", "Relu", "x", shape=[1, 3])], "'a'.*give the shape 1×3×4×4, not 1×3"),
        ([node("a", "Relu", "x", atrs={})], "node 'a': unknown key 'atrs'; did you mean 'attrs'"),
        ([node("a", "Add", "x", {"value": 1})], r"'a', inputs\[1\].*did you mean 'values'"),
        ([node("a", "Softmax", "x", attrs={"axes": 1})], "'a'.*did you mean 'axis'"),
        ([node("a", "Softmax", "x", attrs={"axis": 1.5})], "axis must be a whole number"),
        ([node("a", "Clamp", "x", attrs={"min": 0})], "'a'.*needs the attribute max"),
        ([node("a", "Convert", "x")], "'a'.*needs 'type'"),
        ([node("a", "Convert", "x", type="flaot32")], "did you mean 'float32'"),
        ([node("a", "Relu", {"node": "x", "port": 1})], "'x' has no port 1; its last is 0"),
        ([node("a", "Add", "x", constant(256, "u8"))], "256 does not fit the type u8"),
        ([node("a", "Add", "x", constant(0.5, "i4"))], "0.5 does not fit the type i4"),
        ([node("a", "Add", "x", constant(1e6, "f16"))], "does not fit the type f16"),
        ([node("a", "Add", "x", constant([1, 2], "f32", [4]))], "takes 4 values or one, not 2"),
        ([node("a", "Add", "x", [[1], [2, 3]])], "lists of values differ in length"),
        ([node("a", "Add", "x", [1, "two"])], "'two' is not a number"),
        ([node("a", "Multiply", "x", float("nan"))], "'a': its scale holds nan"),
        ([node("a", "QuantizeLinear", "x", ["inf"])], "'a': its scale holds inf"),
        ([parameter("a", shape=[10**6, 10**6])], "'a'.*over the limit"),
        ([node("a", "Broadcast", 1, [10**6, 10**6])], "'a'.*limit"),
        ([node("a", "Add", "x", constant(1, "f32", (10**10, 1, 1, 1, 1)))], "'a'.*limited"),
        (
            [node("a", "Loop", outputs=[], opaque={"format": "ir", "body": {"layers": 1}})],
            "'layers'",
        ),
        ([node("a", "Clamp", "x", min=0)], "'a': 'min' is an attribute, which goes inside 'attrs'"),
        ([parameter("a", shape=["?", 3])], r"'a', shape\[0]: .*-1 if it is dynamic"),
        ([{"name": "a"}], "node 'a': it has no `op`"),
        ([{"op": "Relu"}], r"nodes\[1\]: it has no `name`"),
    ],
)
def test_mistakes(nodes, message):
    with pytest.raises(ModelError, match=message):
        graph(X, *nodes)


def test_an_infinite_mask_is_no_mistake(tmp_path):
    model = graph(
        X,
        node("masked", "Add", "x", ["-inf"]),
        node("ones", "Broadcast", 1, [4, 4]),
        node("mask", "Multiply", "ones", ["-inf"]),
    )
    save(model, tmp_path / "a.json")
    json.loads((tmp_path / "a.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    assert load(tmp_path / "a.json")["masked"].inputs[1].array[0] == -np.inf


@pytest.mark.parametrize("suffix", [".json", ".xml"])
@pytest.mark.parametrize("count", [7, 4099])
def test_every_type_keeps_its_values(tmp_path, suffix, count):
    rng = np.random.default_rng(0)
    outputs = {}
    for name, kind in TYPES.items():
        low, high = kind.limits or (0, 1)
        whole = np.array(
            [low, high, *rng.integers(max(low, -99), min(high, 99), count - 2).tolist()], kind.dtype
        )
        values = rng.uniform(0.1, 1, count) if kind.dtype.kind == "f" else whole
        if (name, suffix) != ("i2", ".xml"):
            outputs[name] = {"type": name, "values": values}
    model = graph(X, outputs=outputs)
    saved = again(model, tmp_path / f"a{suffix}").outputs
    assert list(saved) == list(outputs)
    for name, tensor in model.outputs.items():
        assert saved[name].type == name
        np.testing.assert_array_equal(saved[name].array, tensor.array, strict=True)


def test_only_constants_of_over_4096_values_go_beside_the_graph(tmp_path):
    numpy_loader = pytest.importorskip("safetensors.numpy")
    save(graph(X, outputs={"a": list(range(4096))}), tmp_path / "small.json")
    save(graph(X, outputs={"a": list(range(4097))}), tmp_path / "large.json")
    (weights,) = tmp_path.glob("*.safetensors")
    assert weights.name == "large.json.safetensors"
    assert [a.tolist() for a in numpy_loader.load_file(weights).values()] == [list(range(4097))]


@pytest.mark.parametrize("suffix", [".json", ".xml"])
def test_constants_never_share_a_name(tmp_path, suffix):
    x = graph(X)["x"]
    first = make_node("c", "Add", [x.output, Constant.of(1.0, name="c")])
    second = make_node("d", "Add", [first.output, Constant.of(2.0, name="c")])
    result = make_node("r", "Result", [second.output], {"name": "y"})
    saved = again(Graph([x, first, second, result]), tmp_path / f"a{suffix}")
    assert [saved[name].inputs[1].name for name in "cd"] == ["c_2", "c_3"]
    assert (evaluate(saved, {"x": np.zeros((1, 3, 4, 4))})["y"] == 3).all()


def test_an_unknown_operation_is_kept(tmp_path):
    outputs = [{"type": "f32", "shape": None}, {"type": "i64", "shape": [-1], "names": ["n"]}]
    custom = node("c", "Custom", "x", outputs=outputs, attrs={"sizes": [1, 2], "Mode": "A"})
    model = graph(X, custom, node("r", "Relu", "c", shape=[1, -1]))
    assert model["c"].opaque and model["r"].output.shape == (1, -1)
    assert described(again(model, tmp_path / "a.json")) == described(model)
    with pytest.raises(ModelError, match=r"a\.xml: node 'c'.*Custom"):
        save(model, tmp_path / "a.xml")


@pytest.mark.parametrize("target", ["openvino", "openvino-2020", "ideal"])
def test_every_step_is_the_same_graph_after_saving(tmp_path, target):
    rewriter = Rewriter(load(SAVED / "v1" / "network.json"), target=target)
    inputs = {"image": np.arange(32).reshape(1, 2, 4, 4) * 8}
    steps = [rewriter.graph]
    while rewriter.step():
        steps.append(rewriter.graph)
    assert len(steps) > 1
    for model in steps:
        saved = again(model, tmp_path / "a.json")
        assert described(saved) == described(model)
        np.testing.assert_equal(evaluate(saved, inputs), evaluate(model, inputs))


def test_the_published_schema_is_current_and_fits_saved_files():
    published = json.loads((corpus.ROOT / "docs" / "graph.schema.json").read_bytes())
    assert published == json.loads(json.dumps(schema()))
    for path in [*SAVED.glob("*/*.json"), *corpus.SAMPLES.glob("*.json")]:
        jsonschema.validate(json.loads(path.read_bytes()), published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"nodes": [{"name": "x"}]}, published)


def test_the_manuals_example():
    page = (corpus.ROOT / "docs" / "graph-file.md").read_text("utf-8")
    model = from_dict(json.loads(page.split("```json")[1].split("```")[0]))
    assert evaluate(model, {"q": [[0, 20, 255]]})["y"].tolist() == [[0, 2.5, 6]]
