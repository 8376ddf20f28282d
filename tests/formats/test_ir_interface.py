"""A saved IR looks to OpenVINO as the original does."""

import numpy as np
import pytest

import lpt
from lpt.formats import from_dict
from tests.corpus import case

ov = pytest.importorskip("openvino")


def interface(path):
    model = ov.Core().read_model(path)
    return [(port.names, port.element_type) for port in (*model.inputs, *model.outputs)]


@pytest.mark.parametrize(
    "name", ["v10", "v10-i64", "twice", "string-input", "control-character", "empty-constants"]
)
@pytest.mark.parametrize("by_way_of", ["first.xml", "first.json"])
def test_a_copy_has_the_interface_of_the_original(name, by_way_of, tmp_path):
    original = case(f"formats/{name}.xml")
    lpt.save(lpt.load(original), tmp_path / by_way_of)
    lpt.save(lpt.load(tmp_path / by_way_of), tmp_path / "copy.xml")
    assert interface(tmp_path / "copy.xml") == interface(original)


def test_a_rewritten_legacy_output_answers_to_its_old_names(tmp_path):
    original = case("formats/v10.xml")
    lpt.save(lpt.Rewriter(lpt.load(original)).run(), tmp_path / "copy.xml")
    assert interface(tmp_path / "copy.xml")[-1][0] >= interface(original)[-1][0]


def test_a_control_character_stays_in_a_name(tmp_path):
    nodes = [{"name": "x\x01\x1b", "op": "Parameter", "type": "f32", "shape": [1]}]
    lpt.save(from_dict({"nodes": nodes}), tmp_path / "a.xml")
    assert interface(tmp_path / "a.xml")[0][0] == {"x\x01\x1b"}
    assert "x\x01\x1b" in lpt.load(tmp_path / "a.xml")


@pytest.mark.parametrize("name", ["gather7", "gather8-out-of-range", "mean-i32"])
def test_the_values_are_openvinos(name, tmp_path):
    graph = lpt.load(path := case(f"formats/{name}.xml"))
    (x,) = graph.parameters
    values = (np.arange(np.prod(x.output.shape)) * 7 % 11 - 4).reshape(x.output.shape)
    (ours,) = lpt.evaluate(graph, {x.name: values}).values()
    lpt.save(graph, tmp_path / "copy.xml")
    for file in path, tmp_path / "copy.xml":
        theirs = ov.Core().compile_model(file, "CPU")(values.astype(ours.dtype))[0]
        np.testing.assert_array_equal(ours, theirs)
