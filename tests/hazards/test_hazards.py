"""Each hazard fires where OpenVINO is wrong, by as much as it says, and nowhere else."""

import re

import numpy as np
import pytest

import lpt
from lpt.analysis.proof import verify
from lpt.analysis.verdicts import verdicts
from lpt.targets.runtime import RuntimeFailure
from tests import corpus
from tests.hazards.cases import CASES, CHANNELS, concatenated, pair, weights
from tests.hazards.test_files import FILES
from tests.rules.notation import Model, fq, op

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def finished(graph, target="openvino"):
    rewriter = lpt.Rewriter(graph, target, cpu="avx2")
    rewriter.run()
    return rewriter


def hazard_of(case, graph):
    return next(each for each in finished(graph).hazards if each.code == case.code)


@each_case
def test_the_hazard_is_told_and_our_graph_is_right(case):
    graph, _ = case.build()
    rewriter = finished(graph)
    if case.code:
        hazard = hazard_of(case, graph)
        assert case.says in hazard.message and hazard.node in graph
        assert hazard.stops_loading == bool(re.search("crashes|fails to compile", hazard.message))
    else:
        assert rewriter.hazards == []
    assert verify(rewriter).passed
    assert not any(each.accepted and each.rule == "decompose" for each in rewriter.candidates())
    assert finished(graph, "ideal").hazards == finished(graph, "openvino-2020").hazards == []


@each_case
def test_openvino_does_as_the_hazard_says(case, openvino, tmp_path):
    if case.code == "padded-zero-point" and "avx512" in openvino.machine().features:
        pytest.skip("this fault has been seen only with AVX2")
    graph, inputs = case.build()
    lpt.save(graph, path := tmp_path / "model.xml")
    message = hazard_of(case, graph).message if case.code else ""
    if "crashes" in message or "fails to compile" in message:
        with pytest.raises(
            RuntimeFailure, match="crashed" if "crash" in message else "cannot compile"
        ):
            openvino.outputs(path, inputs, optimized=True)
        return
    (theirs,) = openvino.outputs(path, inputs, optimized=True).values()
    error = np.abs(theirs - lpt.evaluate(graph, inputs)["y"]).max()
    if not case.code:
        assert error < case.within
    elif case.measured:
        stated = float(re.findall(r"off by (?:up to )?([\d.]+)", message)[-1])
        assert error == pytest.approx(stated, rel=0.1 if "up to" in message else 1e-3)
    else:
        assert error > 0.1


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("clamp")])
def test_compare_fails_on_a_truncated_bound_only_if_it_is_a_hazard(name, openvino):
    graph, inputs = CASES[name].build()
    result = lpt.compare(lpt.Rewriter(graph), inputs, timed=False, runtime=openvino)
    assert result.passed == (CASES[name].code is None)


VERDICT_CHANGERS = {
    "a 16-bit quantizer goes": (
        op.Convolution(fq(0, 2, 65536, of=fq()), weights(2, 3, 1, 1)),
        "int8",
    ),
    "16 bits become 8": (
        op.Convolution(fq(-1, 1.55, 65535, of=op.Tanh(fq())), weights(2, 3, 1, 1)),
        "int8",
    ),
    "only the first scale is read": (op.Convolution(fq(0, CHANNELS), weights(2, 3, 1, 1)), "int8"),
    "a signed pair gets another scale than its twin": (
        concatenated(pair(0.02, type="i8"), pair(0.02, 128)),
        "float",
    ),
}


@pytest.mark.parametrize(("layer", "verdict"), VERDICT_CHANGERS.values(), ids=VERDICT_CHANGERS)
class TestAFaultThatChangesAVerdict:
    def test_the_verdict_follows_the_fault(self, layer, verdict):
        rewriter = lpt.Rewriter(Model(layer).graph)
        assert [each.verdict for each in verdicts(rewriter)] == [verdict]
        reads_codes = rewriter.run()["op"].inputs[1].type == "i8"
        assert reads_codes != (verdict == "int8")

    def test_the_runtime_patch_computes_what_openvino_does(
        self, layer, verdict, openvino, tmp_path
    ):
        model = Model(layer)
        lpt.save(model.graph, path := tmp_path / "model.xml")
        assert [each.verdict for each in openvino.layers(path)] == [verdict]
        (theirs,) = openvino.outputs(path, model.inputs(), optimized=True).values()
        faulty = lpt.Rewriter(model.graph, as_runtime=True).run()
        np.testing.assert_allclose(lpt.evaluate(faulty, model.inputs())["y"], theirs, atol=1e-4)


@pytest.mark.parametrize(("kind", "codes"), [("s8", {"misaligned"}), ("u8", set())])
def test_squeezenet(kind, codes):
    rewriter = finished(lpt.load(corpus.model(f"squeezenet-qdq-{kind}.onnx")))
    assert {hazard.code for hazard in rewriter.hazards} == codes


def test_the_manual_lists_every_hazard():
    page = (corpus.ROOT / "docs" / "checking.md").read_text("utf-8")
    listed = re.findall(r"^\| `([a-z0-9-]+)`", page.partition("## Hazards")[2], re.MULTILINE)
    folder = corpus.ROOT / "lpt" / "targets" / "openvino" / "faults"
    source = "".join(path.read_text("utf-8") for path in folder.glob("*.py"))
    raised = set(re.findall(r'\((?:match|node|layer), "([a-z0-9-]+)",', source))
    tested = {code for code, *_ in (*CASES.values(), *FILES.values())}
    assert set(listed) == raised == tested - {None}
