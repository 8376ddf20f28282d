"""The five transformations of 2020 from end to end, through the commands and from Python."""

import json

import pytest

import lpt
from lpt.analysis.verdicts import Judge
from tests import corpus
from tests.corpus import OPENVINO_TARGETS
from tests.rules.checks import check_step, count_misses
from tests.rules.harness import IDEAL, OLD, cases, ignores, operations
from tests.rules.notation import Model, along, data, dq, fq, noise, op

CHANNELS = along(1, [0.1, 0.2, 0.3])
NOTE = {"layer": {"id": 7}}
WINDOW = {"kernel": [2, 2], "pads_begin": [1, 1], "meta": NOTE}
A, B = (2, 3), (3, 4)
WEIGHTS = fq(-1.27, 1.27, 255, of=noise(*B))

FORMS = {
    "clamp": ("clamp", op.Clamp(dq(-0.1, 128), min=0, max=6, meta=NOTE)),
    "clamp before a quantizer": (
        "clamp",
        fq(of=op.Clamp(dq(), min=0, max=6, meta=NOTE, name="op")),
    ),
    "flatten": ("reshape", op.Reshape(dq(CHANNELS[0], 9), [0, -1], special_zero=True, meta=NOTE)),
    "pool of codes": ("max-pool", op.MaxPool(dq(CHANNELS, 9), **WINDOW)),
    "pool of a quantizer": ("max-pool", op.MaxPool(fq(-1, 1.55), **WINDOW)),
    "two quantizers": ("mat-mul", op.MatMul(fq(shape=A), fq(-1.28, 1.27, shape=B), meta=NOTE)),
    "two codes": ("mat-mul", op.MatMul(dq(shape=A), dq(type="i8", shape=B), meta=NOTE)),
    "quantizer, weights": ("mat-mul", op.MatMul(fq(-1, 1.55, shape=A), WEIGHTS, meta=NOTE)),
    "codes, weights": ("mat-mul", op.MatMul(dq(0.1, 9, shape=A), WEIGHTS, meta=NOTE)),
    "power": ("mul-add", op.Add(op.Multiply(data("u8"), 2), 0, meta=NOTE)),
    "scale-shift": ("mul-add", op.Add(op.Multiply(data(), 1), CHANNELS, meta=NOTE)),
}
each_form = pytest.mark.parametrize(("rule", "form"), FORMS.values(), ids=FORMS)


def saved(model, folder):
    path = folder / "graph.json"
    path.write_text(json.dumps(model.document), encoding="utf-8")
    return path


def assert_same_numbers(model, graph):
    before, after = (lpt.evaluate(each, model.inputs()) for each in (model.graph, graph))
    assert list(after) == list(before)
    assert not any(count_misses(before[name], after[name]) for name in before)


@each_form
def test_the_report_names_the_step(rule, form, lptviz, tmp_path):
    report = json.loads(
        lptviz("report", saved(Model(form), tmp_path), "--json", "--target", OLD).out
    )
    assert {"rule": rule, "node": "op"} in report["steps"]
    assert report["rejections"] == []
    assert [layer["verdict"] for layer in report["layers"]] == ["int8"] * (rule == "mat-mul")


@each_form
@pytest.mark.parametrize("target", OPENVINO_TARGETS)
def test_a_saved_run_keeps_numbers_names_and_meta(rule, form, target, lptviz, tmp_path):
    model, out = Model(form), tmp_path / "out.json"
    assert lptviz("run", saved(model, tmp_path), "-o", out, "--target", target).status == 0
    graph = lpt.load(out)
    assert_same_numbers(model, graph)
    holders = [node.name for node in graph if (node.meta or {}).get("layer") == NOTE["layer"]]
    assert "op" in holders if target == OLD else holders


def test_only_one_rule_runs(lptviz, tmp_path):
    model, out = Model(FORMS["clamp"][1]), tmp_path / "out.json"
    lptviz("run", saved(model, tmp_path), "-o", out, "--target", OLD, "--only", "clamp")
    assert operations(lpt.load(out)) == "Clamp Subtract Multiply"


def test_a_dequantization_comes_to_rest_as_a_scale_shift():
    model = Model(op.MaxPool(dq(0.5, 128), kernel=[2, 2]))
    graph = lpt.Rewriter(model.graph, OLD).run()
    assert operations(graph) == "MaxPool ScaleShiftIE"
    _, weights, biases = graph.source(graph.outputs["y"]).inputs
    assert weights.array.tolist() == along(1, [0.5] * 3).tolist()
    assert biases.array.tolist() == along(1, [-64] * 3).tolist()


def test_a_shared_dequantization_is_copied_for_each_consumer():
    shared = dq(CHANNELS, 9, meta=NOTE)
    model = Model([op.MaxPool(shared, kernel=[2, 2]), op.Reshape(shared, [1, 48]), shared])
    rewriter = lpt.Rewriter(model.graph, OLD)
    for rule in ("reshape", "max-pool"):
        rewriter.step(next(each for each in rewriter.candidates() if each.rule == rule))
        assert all(rewriter.graph[name] is model.graph[name] for name in ("subtract", "multiply"))
        assert_same_numbers(model, rewriter.graph)
    copies = [node for node in rewriter.graph if node.op == "Multiply"]
    assert [node.meta["layer"] for node in copies] == [NOTE["layer"]] * 3


@pytest.mark.parametrize(("zero_point", "verdict"), [(None, "int8"), (9, "float")])
def test_two_activations_have_no_kernel_with_a_zero_point(zero_point, verdict):
    model = Model(op.MatMul(dq(0.1, zero_point, shape=A), dq(type="i8", shape=B)))
    rewriter = lpt.Rewriter(model.graph, OLD)
    assert verdicts(rewriter) == [verdict]
    assert "mat-mul" in [step.rule for step in rewriter.steps]


test_drop_no_op = cases("drop-no-op", ignores(op.Reshape(dq(), [1, 3, 4, 4]), "left-for-2020", OLD))


def verdicts(rewriter):
    graph, judge = rewriter.run(), Judge(rewriter)
    return [judge.judge(graph, layer).verdict for layer in judge.layers]


@pytest.mark.parametrize("target", [OLD, IDEAL])
@pytest.mark.parametrize("name", ["face-detection-retail-0005.xml", "shufflenet-nncf.xml"])
def test_a_published_network_runs_in_int8(name, target):
    assert set(verdicts(lpt.Rewriter(lpt.load(corpus.model(name)), target))) == {"int8"}


@pytest.mark.parametrize("target", [OLD, IDEAL])
def test_every_step_on_a_real_network_keeps_the_numbers(target):
    graph = lpt.load(corpus.SAMPLES / "small-network.xml")
    (source,) = graph.parameters
    inputs = Model(op.Abs(data(shape=source.output.shape))).inputs()
    rewriter = lpt.Rewriter(graph, target)
    assert set(verdicts(rewriter)) == {"int8"}
    for step in rewriter.steps:
        check_step(step, {source.name: inputs["x"]})
