import numpy as np
import pytest

import lpt
from lpt.analysis.fixes import Edit, editable
from tests.analysis.fixes.graphs import all_int8, error, layer, noise, quantized
from tests.graphs import graph, node, parameter, pool

SCALES = np.array([0.02, 0.03, 0.04, 0.05])


@pytest.fixture
def model():
    return graph(
        parameter(), quantized("chain", "in", "x", SCALES), pool("pool", "in"), layer("pool")
    )


def test_what_a_field_shows_can_be_typed_back(model):
    edited = model
    for each in model:
        for field in editable(model, each.name):
            if field.text:
                edited = Edit(each.name, field.key, field.text).apply(edited)
    assert edited != model
    assert error(model, edited) == 0


@pytest.mark.parametrize("text", ["0.03", " 3e-2 ", ".03, .03, .03, .03", "0.03 0.03 0.03 0.03"])
def test_an_edit_changes_the_verdict(model, text):
    edited = Edit("in", 1, text).apply(model)
    assert edited["in"].inputs[1].shape == (4, 1, 1)
    assert all_int8(edited)
    assert not all_int8(model)


def test_shapes_follow_an_attribute(model):
    edited = Edit("pool", "kernel", "[3, 3]").apply(model)
    assert edited["conv"].output.shape == (1, 4, 2, 2)
    assert lpt.evaluate(edited, noise(edited))["conv"].shape == (1, 4, 2, 2)


def test_folded_weights_follow_their_scale(model):
    edited = Edit("conv.w", 1, "−0.004").apply(model)
    old, new = (each["conv"].inputs[1].constant.array for each in (model, edited))
    assert np.allclose(new, -2 * old)


def test_a_pair_keeps_sharing_its_constants_and_may_change_its_type():
    model = graph(
        parameter(),
        {"name": "zero", "op": "Constant", "type": "u8", "values": 128},
        node("q", "QuantizeLinear", "x", 0.02, "zero"),
        node("dq", "DequantizeLinear", "q", 0.02, "zero"),
    )
    edited = Edit("dq", 2, "i8 0").apply(model)
    assert edited["q"].output.type == "i8"
    assert error(model, edited) == 0


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (("in", 1, ""), "neither a number"),
        (("in", 1, "abc"), "neither a number"),
        (("in", 1, "[" * 5000), "neither a number"),
        (("in", 1, "1" * 5000), "neither a number"),
        (("in", 1, "[[1, 2], [3]]"), "differ in length"),
        (("in", 1, "1, 2, 3"), "takes 4 values"),
        (("in", 1, "inf"), "finite"),
        (("in", 1, "[[1, 2, 3]]"), "in"),
        (("conv.w.real", 0, "300"), "does not fit"),
        (("pool", "kernel", "2.5, 2"), "whole numbers"),
        (("pool", "kernel", "5, 5"), "conv"),
        (("pool", "kernal", "2, 2"), "did you mean 'kernel'"),
        (("in", 0, "1"), "unknown constant"),
        (("nowhere", 0, "1"), "nowhere"),
    ],
)
def test_bad_text_gets_a_clear_error(model, edit, says):
    with pytest.raises(lpt.ModelError, match=says):
        Edit(*edit).apply(model)
