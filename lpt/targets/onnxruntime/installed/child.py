"""The child process's side: the only place where ONNX Runtime is imported."""

from __future__ import annotations

import json
import platform
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from lpt.ops.layers import ATTENTION_PARTS
from lpt.targets.onnxruntime.installed.tagging import Tagged
from lpt.targets.onnxruntime.kernels import verdict_of
from lpt.targets.runtime import (
    Arrays,
    FailureKind,
    Kernel,
    LayerRun,
    Machine,
    Role,
    RuntimeFailure,
    repeated,
)

_SOURCE_PLACE = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ :|/\S+\.(cc|h):\d+ .*?\)( const)? ")
_MAX_MESSAGE = 400
_FATAL_ONLY = 4
_QUANTIZERS = ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear")


@cache
def machine() -> Machine:
    """Saturation is read off one product, whose terms are 255·127."""
    depth, helper = 64, onnx.helper
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "probe",
        [helper.make_tensor_value_info("x", onnx.TensorProto.UINT8, [depth, depth])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.INT32, [depth, depth])],
        [onnx.numpy_helper.from_array(np.full((depth, depth), 127, np.int8), "w")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    session = _session(model.SerializeToString(), _options())
    (sums,) = session.run(None, {"x": np.full((depth, depth), 255, np.uint8)})
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    saturates = bool(sums.max() < depth * 255 * 127)
    return Machine(_runtime().__version__, _cpu(), saturates, frozenset({"x86"} if is_x86 else ()))


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return name[1] if name else platform.processor() or platform.machine()


def layers(path: Path) -> list[LayerRun]:
    tagged, options = Tagged(path), _options(path)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options.optimized_model_filepath = optimized = str(Path(folder, "optimized.onnx"))
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", "weights"
        )
        # The blocked float layout changes no precision, and would only lose the names.
        _session(tagged.serialized(), options, disabled_optimizers=["NchwcTransformer"])
        nodes = onnx.load(optimized, load_external_data=False).graph.node
    found = {tagged.layer(n.name, n.output): n.op_type for n in nodes if verdict_of(n.op_type)}
    runs = []
    for group in tagged.twins():
        for layer in group:
            kernel = next((found[each] for each in (layer, *group) if each in found), "")
            parts = ATTENTION_PARTS if layer.op.endswith("Attention") else ("",)
            verdict = verdict_of(kernel) or "absent"
            runs += [LayerRun(layer.name + part, layer.op, verdict, (), kernel) for part in parts]
    return runs


def run(path: Path, samples: list[Arrays], optimized: bool) -> list[Arrays]:
    options = _options()
    if not optimized:
        options.graph_optimization_level = _runtime().GraphOptimizationLevel.ORT_DISABLE_ALL
    session = _session(str(path), options)
    names = [each.name for each in session.get_outputs()]
    with _failing_as("run"):
        return [dict(zip(names, session.run(None, each), strict=True)) for each in samples]


def prepared(path: Path, inputs: Arrays) -> Callable[[], object]:
    return _started(_session(str(path), _options()), inputs)


def kernels(path: Path, inputs: Arrays, seconds: float) -> list[Kernel]:
    tagged, options = Tagged(path), _options(path)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "profile"))
        session = _session(tagged.serialized(), options)
        repeated(_started(session, inputs), min(seconds, 0.1))
        events = json.loads(Path(session.end_profiling()).read_bytes())
    times = defaultdict(list)
    for event in events:
        if event["name"].endswith("_kernel_time"):
            name = event["name"].removesuffix("_kernel_time")
            times[name, event["args"]["op_name"]].append(event["dur"] / 1000)
    return [_kernel(tagged, *key, statistics.median(each)) for key, each in times.items()]


def _kernel(tagged: Tagged, name: str, op: str, ms: float) -> Kernel:
    verdict = verdict_of(op)
    node = tagged.layer(name) if verdict else tagged.node(name)
    role: Role = "quantizer" if op in _QUANTIZERS else verdict or "other"
    if op.startswith("Reorder") or (op == "Transpose" and node is None):
        role = "reorder"
    return Kernel(role, op, ms, (node.name,) if node else ())


def _started(session: Any, inputs: Arrays) -> Callable[[], object]:
    with _failing_as("run"):
        session.run(None, inputs)
    return partial(session.run, None, inputs)


@cache
def _runtime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        message = f"ONNX Runtime cannot be imported ({error}); pip install onnxruntime"
        raise RuntimeFailure("missing", message) from None
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _options(path: Path | None = None) -> Any:
    """`path` is that of a model that is handed over as bytes, for its external data."""
    options = _runtime().SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    if path:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(path.parent))
    return options


def _session(model: str | bytes, options: Any, **more: Any) -> Any:
    runtime = _runtime()
    with _failing_as("compile"):
        providers = ["CPUExecutionProvider"]
        return runtime.InferenceSession(model, options, providers, enable_fallback=False, **more)


@contextmanager
def _failing_as(kind: FailureKind) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = " ".join(_SOURCE_PLACE.sub("", str(error)).split())[:_MAX_MESSAGE]
        verb = "load" if kind == "compile" else kind
        raise RuntimeFailure(kind, f"ONNX Runtime cannot {verb} the model: {cause}") from None
