"""The installed OpenVINO, kept in a child process because it can crash or hang."""

from __future__ import annotations

import pickle
import signal
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, cast

from numpy.typing import NDArray

from lpt.analysis.child_process import CHILD_IS_GONE, Child, end_child, start_child
from lpt.analysis.compare.answers import LayerRun, OpenVINOError, Runtime
from lpt.errors import ModelError

_SERVER = f"{__package__}.child"
_ENVIRONMENT = {
    "CI": "true",  # OpenVINO sends telemetry without it.
    "ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI",  # With AMX it would follow other rules.
}


class OpenVINO:
    """Use it in a `with` block. One child serves every question, and is replaced if it dies.

    Each question raises `OpenVINOError` if there is no answer within `timeout` seconds.
    """

    def __init__(self, timeout: float = 600) -> None:
        self.timeout = timeout
        self._child: Child | None = None

    def runtime(self) -> Runtime:
        return cast(Runtime, self._ask("runtime"))

    def layers(self, model: str | Path) -> list[LayerRun]:
        """Compile an IR or ONNX file, and tell how each of its layers is executed."""
        return cast(list[LayerRun], self._ask("layers", Path(model).absolute()))

    def outputs(
        self, model: str | Path, inputs: Mapping[str, NDArray[Any]], *, lpt: bool
    ) -> dict[str, NDArray[Any]]:
        """Run a file with the low-precision transformations on or off."""
        answer = self._ask("outputs", Path(model).absolute(), dict(inputs), lpt)
        return cast(dict[str, NDArray[Any]], answer)

    def _ask(self, *question: object) -> object:
        child = self._child = self._child or start_child(_SERVER, _ENVIRONMENT)
        assert child.stdin and child.stdout
        late = threading.Event()

        def give_up() -> None:
            late.set()
            child.kill()

        timer = threading.Timer(self.timeout, give_up)
        timer.start()
        try:
            pickle.dump(question, child.stdin)
            child.stdin.flush()
            answer = pickle.load(child.stdout)
        except CHILD_IS_GONE:
            status = child.wait()
            self.close()
            if late.is_set():
                message = f"OpenVINO gave no answer in {self.timeout:g} s"
                raise OpenVINOError("timeout", message) from None
            raise OpenVINOError("crash", f"OpenVINO crashed ({_ending(status)})") from None
        except BaseException:
            self.close()  # Or the next question would get this one's answer.
            raise
        finally:
            timer.cancel()
        if isinstance(answer, OpenVINOError | ModelError):
            raise answer
        return answer

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            end_child(child)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _ending(status: int) -> str:
    if status < 0:
        return signal.strsignal(-status) or f"signal {-status}"
    return f"exit status {status:#x}" if status > 255 else f"exit status {status}"
