"""`accuracy` on ResNet-50 with one planted fault and 4 samples, against the other tools."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import lpt
from benchmarks.processes import Command, medians, python
from benchmarks.setting import Setting, table, times
from lpt.analysis.accuracy.model import Model
from lpt.analysis.compare.unquantized import unquantized
from lpt.analysis.fixes.edits import apply_edits
from lpt.analysis.fixes.qparams import QParams
from lpt.analysis.fixes.quantizers import RemoveQuantizer, Requantize

MODEL, SAMPLES = "resnet50-qdq-u8.onnx", 4
NARROWING = 0.05

OURS = """
import sys
from lptviz.cli import main
sys.exit(main(["accuracy", sys.argv[1], "--input", sys.argv[2]]) != 1)
"""
LOSS_DEBUG = """
import sys, numpy, onnxruntime
from onnxruntime.quantization import qdq_loss_debug as debug
*models, samples = sys.argv[1:]
((name, arrays),) = numpy.load(samples).items()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
def activations(model):
    debug.modify_model_output_intermediate_tensors(model, f"{model}.all.onnx")
    inputs = [{name: each} for each in arrays]
    return debug.collect_activations(f"{model}.all.onnx", inputs, options)
right, found = map(activations, models)
matched = debug.create_activation_matching(found, right)
assert debug.compute_activation_error({key: v for key, v in matched.items() if "float" in v})
"""
RANKER = """
import sys, numpy, nncf, openvino
from nncf.common.factory import build_graph
from nncf.quantization.algorithms.accuracy_control.evaluator import Evaluator
from nncf.quantization.algorithms.accuracy_control.openvino_backend import (
    OVAccuracyControlAlgoBackend as Backend,
)
from nncf.quantization.algorithms.accuracy_control.ranker import Ranker
right, model = (openvino.Core().read_model(each) for each in sys.argv[1:3])
(arrays,) = numpy.load(sys.argv[3]).values()
wanted = openvino.compile_model(right, "CPU")
items = [(each, wanted(each)[0].copy()) for each in arrays]
def validate(compiled, data):
    values = [-float(numpy.square(compiled(x)[0] - y).mean()) for x, y in data]
    return sum(values) / len(values), values
evaluator, data = Evaluator(validate), nncf.Dataset(items, lambda item: item[0])
results = [evaluator.collect_metric_results(each, data) for each in (right, model)]
ranker = Ranker(len(items), data, Backend(), evaluator)
graph = build_graph(model)
groups = ranker.find_groups_of_quantizers_to_rank(graph)
values = [each.values_for_each_item for each in results]
assert ranker.rank_groups_of_quantizers(groups, model, graph, *values)
"""


def _plant(source: Path, path: Path) -> str:
    """Narrow the range of the middle quantizer, and give its name."""
    model = onnx.load(source)
    stored = {each.name: each for each in model.graph.initializer}
    quantizers = [node for node in model.graph.node if node.op_type == "QuantizeLinear"]
    culprit = quantizers[len(quantizers) // 2]
    scale = stored[culprit.input[1]]
    narrow = onnx.numpy_helper.to_array(scale) * np.float32(NARROWING)
    scale.CopyFrom(onnx.numpy_helper.from_array(np.asarray(narrow), scale.name))
    onnx.save(model, path)
    return str(culprit.name)


def _for_nncf(models: dict[str, Path], scratch: Path) -> list[Path]:
    """NNCF ranks its own form: the float model, and the quantized one with the same fault."""
    graph = lpt.load(models["resnet50-nncf.xml"])
    sites = Model(graph).sites
    culprit = sites[len(sites) // 2]
    assert culprit.interval
    low, high = (NARROWING * end for end in culprit.interval)
    edits = [
        [RemoveQuantizer(site.name, False, False) for site in sites],
        [Requantize(culprit.name, QParams.around(low, high, "u8"))],
    ]
    paths = [scratch / "float.xml", scratch / "planted.xml"]
    for each, path in zip(edits, paths, strict=True):
        lpt.save(apply_edits(graph, each), path)
    return paths


def _evaluation(model: Path, sample: dict[str, np.ndarray], runs: int) -> str:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    graph, session = lpt.load(model), onnxruntime.InferenceSession(model, options)

    def seconds(work: Callable[[], object]) -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    ratios = [
        seconds(lambda: lpt.evaluate(graph, sample)) / seconds(lambda: session.run(None, sample))
        for _ in range(2 * runs + 1)
    ]
    ratio = times(statistics.median(ratios[1:]))
    return f"One pass of `lpt.evaluate` takes {ratio} the time of ONNX Runtime unoptimized."


def measure(setting: Setting) -> str:
    if not {MODEL, "resnet50-nncf.xml"} <= setting.models.keys():
        return f"This needs {MODEL} and resnet50-nncf.xml."
    model, samples = setting.scratch / "planted.onnx", setting.scratch / "samples.npz"
    culprit = _plant(setting.models[MODEL], model)
    rewriter = lpt.Rewriter(lpt.load(model))
    (parameter,) = rewriter.source.parameters
    arrays = np.random.default_rng(0).random((SAMPLES, *(parameter.output.shape or ())), np.float32)
    np.savez(samples, allow_pickle=False, **{parameter.name: arrays})
    if [culprit in each.nodes for each in lpt.accuracy(rewriter, samples).culprits] != [True]:
        raise RuntimeError(f"accuracy does not blame {culprit} alone")
    as_floats = setting.scratch / "float.onnx"
    lpt.save(unquantized(rewriter.source), as_floats)
    commands: dict[str, Command] = {
        "`lptviz accuracy`": python(OURS, model, samples),
        "ONNX Runtime's `qdq_loss_debug`": python(LOSS_DEBUG, as_floats, model, samples),
        "NNCF's ranker": python(RANKER, *_for_nncf(setting.models, setting.scratch), samples),
    }
    costs = medians(list(commands.values()), setting.runs)
    rows = [
        (name, cost, *(times(theirs / ours) for theirs, ours in zip(cost, costs[0], strict=True)))
        for name, cost in zip(commands, costs, strict=True)
    ]
    one_pass = _evaluation(setting.models[MODEL], {parameter.name: arrays[0]}, setting.runs)
    return f"{table(('Tool', 'Cost', 'Time', 'Memory'), rows)}\n\n{one_pass}"
