import re

import numpy as np
import pytest

from lpt.errors import ModelError
from lpt.formats import load, save
from lpt.formats.packing import unpack
from lpt.graph.types import compatible
from lpt.ops import OPS, evaluate, make_node
from tests import corpus
from tests.formats.graphs import SAVED, described, node, parameter
from tests.graphs import graph

IMAGE = {"image": np.arange(32).reshape(1, 2, 4, 4) * 8}


@pytest.fixture
def edited(tmp_path):
    def write(*replacements, name="network", weights=True):
        text = (SAVED / "v1" / f"{name}.xml").read_text(encoding="utf-8")
        for pattern, replacement in replacements:
            text, count = re.subn(pattern, replacement, text, count=1, flags=re.DOTALL)
            assert count
        (tmp_path / "a.xml").write_text(text, encoding="utf-8")
        if weights:
            (tmp_path / "a.bin").write_bytes((SAVED / "v1" / f"{name}.bin").read_bytes())
        return load(tmp_path / "a.xml")

    return write


@pytest.mark.parametrize(
    ("kind", "data", "values"),
    [
        ("u4", b"\x82\x01", [2, 8, 1]),
        ("i4", b"\x82", [2, -8]),
        ("u2", b"\x1b", [3, 2, 1, 0]),
        ("u1", b"\xb0", [1, 0, 1, 1, 0]),
        ("nf4", b"\xf0\x07", [-1, 1, 0]),
        ("f4e2m1", b"\x21", [0.5, 1]),
        ("f8e4m3", b"\x7e", [448]),
        ("bf16", b"\xc0\x3f", [1.5]),
    ],
)
def test_narrow_types_unpack_as_in_openvino(kind, data, values):
    assert unpack(data, kind, (len(values),)).tolist() == values


@pytest.mark.parametrize(
    "replacements",
    [
        [('version="11"', 'version="10"')],
        [(r'(<layer id="0".*?</layer>)(.*)(</layers>)', r"\2\1\3")],
        [('type="Clamp"', 'type="clamp"'), ('element_type="f32"', 'element_type="FP32"')],
        [('kernel="2,2"', 'kernel="2, 2" index_element_type="i64" axis="0"')],
        [('dilations="1,1"', 'dilations="2.0,2.0"')],
        [(r'shape="\?,2', 'shape="1..8,2')],
    ],
)
def test_variation_changes_nothing(edited, replacements):
    np.testing.assert_equal(evaluate(edited(*replacements), IMAGE), evaluate(edited(), IMAGE))


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ('version="11"', 'version="7"', "IR version '7'.*convert"),
        ('<layer id="1"', '<layer id="0"', "layer 'real': the id 0 is repeated"),
        ('from-layer="0"', 'from-layer="999"', "no layer with the id '999'"),
        ('to-layer="1"', 'to-layer="999"', "no layer with the id '999'"),
        (
            'from-layer="0" from-port="0"',
            'from-layer="3" from-port="2"',
            "cycle: 'real' ← 'centred'",
        ),
        ('from-port="0"', 'from-port="5"', "'real'.*port 5 of layer 0"),
        ("<edge [^>]*>", "", "'real'.*no edge leads to its input port 0"),
        (
            'shape="1,2,1,1" offset="8" size="8"',
            'shape="3" offset="8" size="12"',
            "'scaled'.*broadcast",
        ),
        ('size="8"', 'size="4"', "'scale'.*4 bytes cannot hold"),
        ('offset="8"', 'offset="9000"', "'scale'.*'a.bin' is too short"),
        ('levels="256"', 'levels="many"', "'fq'.*levels must be a whole number"),
        ('levels="256"', 'level="256"', "'fq'.*did you mean 'levels'"),
        ('type="Clamp"', 'type="Calmp"', "'clamp'.*did you mean 'Clamp'"),
        (r'shape="\?,2', 'shape="1000000,1000000', "'image'.*over the limit"),
        ("<net", '<!DOCTYPE net [<!ENTITY a "b">]><net', "line 2.*XML entities"),
        ("</net>", f"<rt_info>{'<a>' * 9999}{'</a>' * 9999}</rt_info></net>", "nesting"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(edited, pattern, replacement, message):
    with pytest.raises(ModelError, match=rf"a\.xml: .*{message}"):
        edited((pattern, replacement))


@pytest.mark.parametrize(
    ("name", "replacement"),
    [
        ("centred", ('auto_broadcast="numpy"', 'auto_broadcast="pdpd"')),
        ("clamp", ('"Clamp" version="opset1"', '"Clamp" version="extension"')),
        (
            "clamp",
            ('"Clamp" version="opset1">(.*?)<data', r'"Clamp" version="opset99">\1<data b="1"'),
        ),
        ("scale", ('"f32" shape="1,2,1,1"', '"u3" shape="1,2,1,1"')),
    ],
)
def test_a_form_that_is_not_modelled_is_opaque_and_saved_unchanged(
    edited, tmp_path, name, replacement
):
    model = edited(replacement)
    assert [item.name for item in model if item.opaque] == [name] and model[name].op not in OPS
    save(model, tmp_path / "b.json")
    save(load(tmp_path / "b.json"), tmp_path / "b.xml")
    again = load(tmp_path / "b.xml")[name]
    assert (again.op, again.attrs) == (model[name].op, model[name].attrs)


def test_an_edited_input_shape_reaches_every_layer(edited):
    assert edited((r'shape="\?,2', 'shape="5,2')).outputs["left"].shape == (5, 257)


def test_axes_in_the_weights_file_are_checked(tmp_path):
    model = graph(parameter(), node("a", "Relu", "x"), node("t", "Transpose", "a", [0, 1, 3, 2]))
    save(model, tmp_path / "a.xml")
    np.int64([0, 1, 9, 2]).tofile(tmp_path / "a.bin")
    with pytest.raises(ModelError, match=r"layer 't' \(Transpose\)"):
        load(tmp_path / "a.xml")


def test_bounds_of_a_dimension_are_saved(edited, tmp_path):
    save(edited((r'shape="\?,2', 'shape="1..8,2')), tmp_path / "b.xml")
    assert 'shape="1..8,2,4,4"' in (tmp_path / "b.xml").read_text(encoding="utf-8")


def test_a_dynamic_rank_is_not_taken_for_a_scalar(tmp_path):
    total = node("total", "ReduceSum", "y", [0])
    model = graph(parameter(shape=None), node("r", "Relu", "x"), parameter("y", shape=[2]), total)
    save(model, tmp_path / "a.xml")
    assert [tensor.shape for tensor in load(tmp_path / "a.xml").outputs.values()] == [None, ()]


def test_without_weights_the_graph_shows_and_saves_as_json_only(edited, tmp_path):
    model = edited(weights=False)
    assert not model["scaled"].inputs[1].known and model["flat"].output.shape == (-1, 8)
    save(model, tmp_path / "b.json")
    assert described(load(tmp_path / "b.json")) == described(model)
    with pytest.raises(ModelError, match=r"b\.xml.*weights are missing"):
        save(model, tmp_path / "b.xml")


def test_a_repeated_layer_name_is_told_apart(edited):
    model = edited(
        ('name="clamp"', 'name="real"'), ('name="pool"', 'name="real_2"'), ('"scale"', '"scaled"')
    )
    assert [model[f"real{end}"].op for end in ("", "_2", "_3")] == ["Convert", "MaxPool", "Clamp"]
    assert model["scaled"].inputs[1].name == "scaled_2"


@pytest.mark.parametrize(
    "name",
    [
        "face-detection-retail-0005.xml",
        "mobilenet_v2_1.0_224_i8.xml",
        "text-recognition-0012-mod.xml",
        "minilm-weights-int4.xml",
    ],
)
def test_real_models_read_as_inferred_and_survive_json(tmp_path, name):
    model = load(corpus.model(name))
    assert {item.op for item in model if item.opaque} <= {"TensorIterator"}
    for item in model:
        if item.inputs and not item.opaque:
            inferred = make_node(item.name, item.op, item.inputs, item.attrs).outputs
            assert all(
                compatible(a.shape, b.shape) for a, b in zip(inferred, item.outputs, strict=True)
            )
    save(model, tmp_path / "a.json")
    assert described(load(tmp_path / "a.json")) == described(model)


def test_runtime_attributes_and_shared_offsets_survive(tmp_path):
    original = corpus.model("open-closed-eye-0001.xml")
    save(load(original), saved := tmp_path / "a.xml")
    for word in '"decompression"', 'layout="[N,C,H,W]"', "<conversion_parameters>":
        assert (
            saved.read_text(encoding="utf-8").count(word)
            == original.read_text(encoding="utf-8").count(word)
            > 0
        )
    original = corpus.model("landmarks-regression-retail-0009.xml")
    save(load(original), saved)
    before, after = (
        set(re.findall(r'offset="\d+', path.read_text(encoding="utf-8")))
        for path in (original, saved)
    )
    assert len(after) == len(before)
