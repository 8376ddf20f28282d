"""The child process: the only place where OpenVINO is imported."""

from __future__ import annotations

import os
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpt.analysis.compare.answers import FailureKind, LayerRun, OpenVINOError, Runtime
from lpt.analysis.compare.runtime_graph import Layer, executions, number_nodes, user_layers
from lpt.errors import ModelError

# Without these, floats may become bf16, and activations may be quantized at run time.
_OPTIONS = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
_SOURCE_PLACE = re.compile(r"Exception from \S+:\d+:|Check '.*' failed at \S+:\d+:")
_MESSAGE_LENGTH = 400


def serve() -> None:
    """Answer pickled questions from standard input until it is closed."""
    questions, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever OpenVINO prints must not mix with the answers.
    session = None
    while questions.peek(1):
        method, *arguments = pickle.load(questions)
        try:
            session = session or _Session()
            answer = getattr(session, method)(*arguments)
        except (OpenVINOError, ModelError) as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


@contextmanager
def _failing_as(kind: FailureKind) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = " ".join(_SOURCE_PLACE.sub("", str(error)).split())[:_MESSAGE_LENGTH]
        raise OpenVINOError(kind, f"OpenVINO cannot {kind} the model: {cause}") from None


class _Session:
    def __init__(self) -> None:
        try:
            import openvino
        except ImportError as error:
            message = f"OpenVINO cannot be imported ({error}); pip install 'lptviz[openvino]'"
            raise OpenVINOError("missing", message) from None
        self.openvino = openvino
        self.core = openvino.Core()

    def runtime(self) -> Runtime:
        kernel, saturates = self._try_int8_convolution()
        return Runtime(
            self.openvino.get_version(),
            self.core.get_property("CPU", "FULL_DEVICE_NAME").strip(),
            tuple(self.core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")),
            "avx512" in kernel,
            saturates,
        )

    def layers(self, path: Path) -> list[LayerRun]:
        model = self._read(path)
        layers = user_layers(model, path)
        names = number_nodes(model)
        try:
            compiled = self._compile(model)
        except OpenVINOError as error:
            raise OpenVINOError(error.kind, names.restore(error.message)) from None
        with _failing_as("compile"):
            runtime_model = compiled.get_runtime_model()
        return executions(layers, runtime_model)

    def outputs(
        self, path: Path, inputs: dict[str, NDArray[Any]], lpt: bool
    ) -> dict[str, NDArray[Any]]:
        model = self._read(path)
        positions = {name: i for i, port in enumerate(model.inputs) for name in _names(port)}
        names = [_names(port)[0] for port in model.outputs]
        compiled = self._compile(model, lpt)
        with _failing_as("run"):
            results = compiled({positions.get(name, name): x for name, x in inputs.items()})
            return {name: np.array(results[index]) for index, name in enumerate(names)}

    def _read(self, path: Path) -> Any:
        weights = path.with_suffix(".BIN")  # OpenVINO looks only for the lower-case one.
        is_upper = path.suffix.lower() == ".xml" and not path.with_suffix(".bin").exists()
        with _failing_as("read"):
            return self.core.read_model(path, weights if is_upper and weights.exists() else "")

    def _compile(self, model: Any, lpt: bool = True) -> Any:
        options = _OPTIONS if lpt else _OPTIONS | {"LP_TRANSFORMS_MODE": "NO"}
        with _failing_as("compile"):
            return self.core.compile_model(model, "CPU", options)

    def _try_int8_convolution(self) -> tuple[str, bool]:
        """Its kernel, and whether it clips products of 255·127, any two of which pass 16 bits."""
        ops, channels = self.openvino.opset13, 16
        x = ops.parameter([1, channels, 4, 4], np.float32)
        bounds = np.array([0, 255, 0, 255], np.float32)
        codes = ops.convert(ops.constant(np.full((channels, channels, 1, 1), 127, np.int8)), "f32")
        weights = ops.multiply(codes, np.float32(0.5))
        y = ops.convolution(
            ops.fake_quantize(x, *bounds, 256), weights, [1, 1], [0, 0], [0, 0], [1, 1]
        )
        model = self.openvino.Model([y], [x])
        number_nodes(model)
        compiled = self._compile(model)
        (run,) = executions([Layer("", y)], compiled.get_runtime_model())
        result = compiled(np.full(tuple(x.shape), 255, np.float32))[0]
        return run.kernel, bool(result.max() < 0.9 * channels * 255 * 127 * 0.5)


def _names(port: Any) -> list[str]:
    """What a file may call an input or output: its tensor's names, or else its node's."""
    return [*sorted(port.get_names()), port.get_node().get_friendly_name()]
