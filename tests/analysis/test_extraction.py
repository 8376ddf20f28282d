import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.extraction import extract
from lpt.analysis.why import why
from lpt.formats import from_dict
from lpt.graph import Constant
from tests import corpus
from tests.analysis.fixes.graphs import layer, noise
from tests.graphs import graph, node, parameter, quantizer, relu_after_signed_codes


def fate(model, name):
    explanation = why(lpt.Rewriter(model), name)
    return explanation.layer.verdict, explanation.cause and explanation.cause.code


def largest_constant(model):
    return max(t.size for each in model for t in each.inputs if isinstance(t, Constant))


def reloaded(model, path):
    lpt.save(model, path)
    return lpt.load(path)


@pytest.mark.parametrize("name", ["part.json", "part.xml"])
def test_a_deep_wide_model_gives_a_small_one_that_runs(name, tmp_path):
    nodes, data = [parameter(shape=(1, 64, 40, 40))], "x"
    for at in range(20):
        nodes += [
            quantizer(f"q{at}", data),
            node(f"op{at}", "Tanh" if at == 9 else "Relu", f"q{at}"),
        ]
        nodes += layer(f"op{at}", data := f"conv{at}", shape=(64, 64, 1, 1))
    part = reloaded(extract(lpt.Rewriter(graph(*nodes)), "conv9"), tmp_path / name)
    assert fate(part, "conv9") == ("float", "no-rule")
    assert len(part) < 10
    assert largest_constant(part) == 16 * 16
    assert lpt.evaluate(part, noise(part))["conv9"].shape == (1, 16, 16, 16)


def run_of(count, kinds, data):
    for at in range(count):
        op, *constants = kinds[at % len(kinds)]
        yield node(f"op{at}", op, f"op{at - 1}" if at else data, *constants)


def long_run(kinds):
    run = list(run_of(300, kinds, "q"))
    return [
        parameter(shape=(1, 4, 6, 8)),
        quantizer("q", "x"),
        run,
        layer("op299", shape=(4, 4, 1, 1)),
    ]


def wide_concat(axis, odd_one=None):
    names = [f"q{at}" for at in range(300)]
    return [
        parameter(shape=(1, 4, 6, 8)),
        [node(n, "Tanh", "x") if n == odd_one else quantizer(n, "x") for n in names],
        node("concat", "Concat", *names, axis=axis),
        layer("concat", shape=(4, 1200 if axis == 1 else 4, 1, 1)),
    ]


LARGE = {
    "relus": long_run([("Relu",)]),
    "changing shapes": long_run([("Relu",), ("Transpose", [0, 1, 3, 2])]),
    "concat of rows": wide_concat(2),
    "concat of channels": wide_concat(1),
    "concat with one float": wide_concat(1, "q200"),
}


@pytest.mark.parametrize("name", LARGE)
def test_long_runs_and_wide_concats_are_cut_down_in_a_few_replays(name, monkeypatch, tmp_path):
    model, replayed = graph(*LARGE[name]), []

    rerun = lpt.Rewriter.rerun

    def counting(rewriter, graph=None, **options):
        replayed.append(len(graph or ()))
        return rerun(rewriter, graph, **options)

    monkeypatch.setattr(lpt.Rewriter, "rerun", counting)
    part = reloaded(extract(lpt.Rewriter(model), "conv"), tmp_path / "part.xml")
    assert fate(part, "conv") == fate(model, "conv")
    assert len(part) < 36
    assert 0 < sum(replayed) < 8 * len(model)
    assert lpt.evaluate(part, noise(part))["conv"].size


def test_a_distant_layer_that_imposes_a_type_comes_along():
    """`relu.side` is rejected only because `conv`, on another branch, wants u8."""
    part = extract(lpt.Rewriter(from_dict(relu_after_signed_codes())), "relu.side")
    assert "conv" in part
    assert why(lpt.Rewriter(part), "relu.side").rejected.failure.condition.code == "zero-point"


def test_the_channel_at_fault_is_not_cut_off():
    scales = {"shape": [1, 64, 1, 1], "values": [0.1] * 63 + [0.2]}
    bounds = [0, scales, 0, scales]
    model = graph(
        parameter(shape=(1, 64, 4, 4)),
        node("in", "FakeQuantize", "x", *bounds, levels=256),
        layer("in", shape=(32, 64, 1, 1)),
    )
    part = extract(lpt.Rewriter(model), "conv")
    assert part["conv"].inputs[1].shape == (16, 64, 1, 1)
    assert fate(part, "conv") == fate(model, "conv")


def test_the_target_goes_with_it(tmp_path):
    part = extract(lpt.Rewriter(from_dict(relu_after_signed_codes()), "ideal"), "conv")
    assert fate(reloaded(part, tmp_path / "part.xml"), "conv") == ("int8", None)


@pytest.mark.parametrize("name", ["shufflenet-nncf-unfolded.xml", "minilm-nncf.xml"])
def test_each_cause_of_a_real_model(name, tmp_path):
    rewriter = lpt.Rewriter(lpt.load(corpus.model(name)))
    (cause,) = diagnose(rewriter).causes
    found = cause.traces[-1].layer
    part = reloaded(extract(rewriter, found.name), tmp_path / "part.xml")
    assert fate(part, found.name) == (found.verdict, cause.code)
    assert len(part) < 36
    assert largest_constant(part) < 5000


@pytest.mark.parametrize("index", range(30))
def test_generated_graphs(index, tmp_path):
    pytest.importorskip("openvino")
    from tests.agreement.generator import case

    model = lpt.load(case(5, index).save(tmp_path))
    part = reloaded(extract(lpt.Rewriter(model), "target"), tmp_path / "part.json")
    assert fate(part, "target") == fate(model, "target")
