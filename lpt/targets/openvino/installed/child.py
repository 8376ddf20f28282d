"""The child process's side: the only place where OpenVINO is imported."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from lpt.formats import load, save
from lpt.targets.openvino.installed.counters import counted_kernels
from lpt.targets.openvino.installed.runtime_graph import (
    ModelLayer,
    executions,
    file_nodes,
    number_nodes,
    user_layers,
)
from lpt.targets.runtime import (
    Arrays,
    FailureKind,
    Kernel,
    LayerRun,
    Machine,
    RuntimeFailure,
    repeated,
)

_IN_F32 = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
"""Without these, floats may become bf16, and activations may be quantized at run time."""
_SOURCE_PLACE = re.compile(r"Exception from \S+:\d+:|Check '.*' failed at \S+:\d+:")
_MAX_MESSAGE = 400
_MIN_COUNTED = 5
"""The counters include the first run, which is slow."""


@cache
def machine() -> Machine:
    """The instruction set is read off one int8 convolution, so the user's own cap on it counts.
    Its products are 255·127, any two of which pass 16 bits.
    """
    openvino, core, channels = _openvino(), _core(), 64
    ops = openvino.opset13
    x = ops.parameter([1, channels, 8, 8], np.float32)
    bounds = np.array([0, 255, 0, 255], np.float32)
    codes = ops.convert(ops.constant(np.full((channels, channels, 1, 1), 127, np.int8)), "f32")
    weights = ops.multiply(codes, np.float32(0.5))
    y = ops.convolution(ops.fake_quantize(x, *bounds, 256), weights, [1, 1], [0, 0], [0, 0], [1, 1])
    model = openvino.Model([y], [x])
    number_nodes(model)
    compiled = _compile(model, _IN_F32)
    (layer,) = executions([ModelLayer("", y)], compiled.get_runtime_model())
    result = compiled(np.full(tuple(x.shape), 255, np.float32))[0]
    used = layer.kernel + core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return Machine(
        openvino.get_version().partition("-")[0],
        core.get_property("CPU", "FULL_DEVICE_NAME").strip(),
        bool(result.max() < 0.9 * channels * 255 * 127 * 0.5),
        frozenset(each for each in ("avx512", "amx", "bf16") if each in used),
    )


def layers(path: Path) -> list[LayerRun]:
    model = _read(path)
    found = user_layers(model, file_nodes(model, path))
    names = number_nodes(model)
    try:
        compiled = _compile(model, _IN_F32)
    except RuntimeFailure as error:
        raise RuntimeFailure(error.kind, names.restore(error.message)) from None
    with _failing_as("compile"):
        runtime_model = compiled.get_runtime_model()
    return [
        each._replace(halves_weights=_halves(each)) for each in executions(found, runtime_model)
    ]


def _halves(layer: LayerRun) -> bool:
    is_signed = layer.verdict == "int8" and layer.input_types[0] == "i8"
    if not is_signed or "Convolution" not in layer.op or not machine().saturates:
        return False
    return "Backprop" not in layer.op or "avx512" in machine().features


def run(path: Path, samples: list[Arrays], optimized: bool) -> list[Arrays]:
    model = _read(path)
    names = [_names(port)[0] for port in model.outputs]
    given = [_by_position(model, sample) for sample in samples]
    compiled = _compile(model, _IN_F32 if optimized else _IN_F32 | {"LP_TRANSFORMS_MODE": "NO"})
    request = compiled.create_infer_request()
    results = (_infer(request, each) for each in given)
    return [{name: np.array(each[at]) for at, name in enumerate(names)} for each in results]


def prepared(path: Path, inputs: Arrays) -> Callable[[], object]:
    model = _read(path)
    return _started(_compile(model, {}), _by_position(model, inputs))


def kernels(path: Path, inputs: Arrays, seconds: float) -> list[Kernel]:
    model = _read(path)
    sources, given = file_nodes(model, path), _by_position(model, inputs)
    found = user_layers(model, sources)
    number_nodes(model)
    compiled = _compile(model, {"PERF_COUNT": "YES"})
    repeated(_started(compiled, given), seconds, _MIN_COUNTED)
    return counted_kernels(found, sources, compiled.get_runtime_model())


def _started(compiled: Any, given: Mapping[int | str, Any]) -> Callable[[], object]:
    """A call that runs it again, without copying inputs or outputs."""
    request = compiled.create_infer_request()
    _infer(request, given)
    return partial(_infer, request, None)


def _infer(request: Any, given: Mapping[int | str, Any] | None) -> Any:
    """One run from an empty state, such as a KV cache. The next run overwrites its outputs."""
    with _failing_as("run"):
        request.reset_state()
        return request.infer(given, share_outputs=True)


def _openvino() -> Any:
    try:
        import openvino
    except ImportError as error:
        message = f"OpenVINO cannot be imported ({error}); pip install openvino"
        raise RuntimeFailure("missing", message) from None
    return openvino


@cache
def _core() -> Any:
    return _openvino().Core()


@contextmanager
def _failing_as(kind: FailureKind) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = " ".join(_SOURCE_PLACE.sub("", str(error)).split())[:_MAX_MESSAGE]
        raise RuntimeFailure(kind, f"OpenVINO cannot {kind} the model: {cause}") from None


def _read(path: Path) -> Any:
    core, is_ir = _core(), path.suffix.lower() == ".xml"
    weights = path.with_suffix(".BIN")  # OpenVINO looks only for the lower-case one.
    is_upper = is_ir and not path.with_suffix(".bin").exists() and weights.exists()
    with _failing_as("read"):
        model = core.read_model(path, weights if is_upper else "")
    nodes = (node for node in model.get_ops() if node.get_type_name() not in ("Constant", "Result"))
    names = [node.get_friendly_name() for node in nodes]
    if not is_ir or len(set(names)) == len(names):
        return model
    # Layers of one name can be told apart only in a copy with the names that `load` gives them.
    with TemporaryDirectory() as folder:
        save(load(path), copy := Path(folder, "model.xml"))
        with _failing_as("read"):
            return core.read_model(copy.read_bytes(), copy.with_suffix(".bin").read_bytes())


def _compile(model: Any, options: Mapping[str, str]) -> Any:
    with _failing_as("compile"):
        return _core().compile_model(model, "CPU", options)


def _by_position(model: Any, inputs: Arrays) -> dict[int | str, Any]:
    positions = {name: i for i, port in enumerate(model.inputs) for name in _names(port)}
    return {positions.get(name, name): array for name, array in inputs.items()}


def _names(port: Any) -> list[str]:
    """What a file may call an input or output: its tensor's names, or else its node's."""
    return [*sorted(port.get_names()), port.get_node().get_friendly_name()]
