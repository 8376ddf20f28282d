"""The lengths at which MACs are counted."""

import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.lengths import at_shapes, has_open_lengths, lengths_of
from lpt.analysis.verdicts import find_layers
from tests import corpus
from tests.graphs import constant, convolution, graph, node, parameter


def macs(model):
    return [layer.macs for layer in find_layers(model)]


def embedded(*more):
    table = constant(0.5, shape=[10, 8])
    return graph(parameter("ids", (-1, -1), "i64"), node("x", "Gather", table, "ids", 0), *more)


def scores(data="x"):
    return node("scores", "MatMul", data, data, transpose_b=True)


def test_attention_grows_with_the_square_of_the_chosen_length():
    model = embedded(scores())
    assert macs(model) == [512 * 512 * 8] and lengths_of(model).is_assumed
    chosen = at_shapes(model, {"ids": (2, 10)})
    assert macs(chosen) == [2 * 10 * 10 * 8] and not lengths_of(chosen).is_assumed
    assert chosen["scores"].output.shape == (-1, -1, -1)


def test_a_length_that_the_model_cannot_take_is_not_assumed_and_cannot_be_chosen():
    model = embedded(node("placed", "Add", "x", constant(0, shape=[128, 8])), scores("placed"))
    assert lengths_of(model).inputs == {"ids": (1, 128)}
    with pytest.raises(lpt.ModelError, match=r"cannot take these shapes.*placed"):
        lengths_of(at_shapes(model, {"ids": (1, 100)}))


def test_a_decoders_cache_starts_empty():
    model = embedded(
        parameter("past", (-1, -1, 8)),
        parameter("mask", (-1, -1), "i64"),
        node("keys", "Concat", "past", "x", axis=1),
        node("scores", "MatMul", "x", "keys", transpose_b=True),
        node("masked", "Add", "scores", "mask"),
    )
    assert lengths_of(model).inputs["past"] == (1, 0, 8)
    assert macs(model) == [512 * 512 * 8]


@pytest.mark.parametrize(
    ("shape", "taken", "is_assumed"),
    [((-1, 4, 6, 6), (1, 4, 6, 6), False), ((-1, -1, -1, -1), (1, 4, 224, 224), True)],
)
def test_an_image_gets_one_sample_and_the_channels_of_the_weights(shape, taken, is_assumed):
    lengths = lengths_of(graph(parameter(shape=shape), convolution("conv", "x")))
    assert (lengths.inputs, lengths.is_assumed) == ({"x": taken}, is_assumed)


def test_lengths_pass_an_unknown_operation_and_those_that_it_makes_stay_open():
    def behind(shape):
        return embedded(node("odd", "Mystery", "x", type="f32") | {"shape": shape}, scores("odd"))

    assert macs(behind([-1, -1, 8])) == [512 * 512 * 8]
    assert not has_open_lengths(behind([-1, -1, 8]))
    assert has_open_lengths(behind([-1, -1, -1, 8]))


def test_the_float_attention_of_minilm_is_a_sixth_of_its_work():
    coverage = diagnose(lpt.Rewriter(lpt.load(corpus.model("minilm-qdq-u8.onnx")))).coverage
    attention = 6 * 2 * 512 * 512 * 384
    assert coverage.macs - coverage.int8_macs == attention
    assert coverage.int8_macs == 6 * 512 * 384 * (4 * 384 + 2 * 1536)
