"""The operations of `org.openvinotoolkit` compute what OpenVINO imports them as."""

import numpy as np
import pytest

from lpt.ops import evaluate
from tests.formats.onnx.models import build, ops, random_inputs

rng = np.random.default_rng(0)
IMAGE = "float[2,4,5,6] x"
CORNERS = rng.uniform(0, 0.5, (6, 2))
PRIORS = np.stack([np.hstack([CORNERS, CORNERS + 0.4]).ravel(), np.full(24, 0.1)])[None]
HIGH = rng.uniform(1, 2, (1, 4, 1, 1))
WEIGHTS = {"low": -HIGH / 2, "high": HIGH, "v": rng.normal(size=4)}
DETECTOR = "float[1,24] boxes, float[1,18] scores"


@pytest.mark.parametrize(
    ("inputs", "call"),
    [
        (IMAGE, 'FakeQuantize<levels=15, auto_broadcast="numpy">(x, low, high, low, high)'),
        (IMAGE, "Swish(x)"),
        (IMAGE, "Swish(x, one)"),
        (IMAGE, "GroupNorm<num_groups=2, eps=0.1>(x, high, v)"),
        (IMAGE, "ExperimentalDetectronGroupNorm<num_groups=4>(x, v, v)"),
        (IMAGE, "Normalize<eps=0.1>(x, v)"),
        (IMAGE, "Normalize<eps=0.1, across_spatial=1, channel_shared=1>(x, one)"),
        (
            f"{IMAGE}, float[2,3,20,30] image",
            "PriorBoxClustered<width=[4.0,9.0], height=[5.0,3.0], offset=0.5>(x, image)",
        ),
        (DETECTOR, "DetectionOutput<nms_threshold=0.4, keep_top_k=5>(boxes, scores, priors)"),
        (
            DETECTOR,
            'DetectionOutput<nms_threshold=0.4, keep_top_k=3, code_type="CENTER_SIZE",'
            "num_classes=3, eta=1.0, background_label_id=2>(boxes, scores, priors)",
        ),
    ],
)
def test_the_output_is_that_of_openvino(load, inputs, call):
    openvino = pytest.importorskip("openvino")
    model = build(inputs, f"y = org.openvinotoolkit.{call}", one=[1.5], priors=PRIORS, **WEIGHTS)
    graph, core = load(model), openvino.Core()
    given = random_inputs(graph)
    imported = core.read_model(model.SerializeToString())
    expected = core.compile_model(imported, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(given)[0]
    np.testing.assert_allclose(evaluate(graph, given)["y"], expected, 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize("domain", ["org.openvinotoolkit.", ""])
def test_a_quantizer_stays_one_node_with_or_without_its_domain(load, domain):
    body = f"y = {domain}FakeQuantize<levels=255>(x, low, high, low, high)"
    graph = load(build(IMAGE, body, **WEIGHTS))
    assert (ops(graph), graph["y"].attrs["levels"]) == (["FakeQuantize"], 255)
