"""The runtimes whose decisions `lpt` models. Each is imported when it is first asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib import import_module

from lpt.errors import ModelError
from lpt.targets.target import Target

__all__ = ["DEFAULT_TARGET", "RUNTIMES", "TARGETS", "Target", "find_target", "stage_names"]

_NAMES = ("openvino", "onnxruntime", "openvino-2020", "ideal")
DEFAULT_TARGET = _NAMES[0]
RUNTIMES = {"openvino": "OpenVINO", "onnxruntime": "ONNX Runtime"}
"""The targets that model a runtime of today, with its name. Each reads ONNX."""


class _Targets(Mapping[str, Target]):
    def __getitem__(self, name: str) -> Target:
        if name not in _NAMES:
            raise KeyError(name)
        target: Target = import_module(f"{__name__}.{name.replace('-', '_')}").TARGET
        return target

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


TARGETS = _Targets()


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise ModelError(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name]


def stage_names() -> list[str]:
    """The stages of all targets, in order."""
    return list(dict.fromkeys(stage.name for each in TARGETS.values() for stage in each.stages))
