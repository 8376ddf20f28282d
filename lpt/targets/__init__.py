"""The runtimes whose decisions `lpt` models."""

from __future__ import annotations

from lpt.errors import ModelError
from lpt.targets.ideal import IDEAL
from lpt.targets.openvino import OPENVINO
from lpt.targets.openvino_2020 import OPENVINO_2020
from lpt.targets.target import Target

__all__ = ["DEFAULT_TARGET", "STAGES", "TARGETS", "Target", "find_target"]

TARGETS = {target.name: target for target in (OPENVINO, OPENVINO_2020, IDEAL)}
DEFAULT_TARGET = OPENVINO.name
STAGES = tuple(dict.fromkeys(stage for target in TARGETS.values() for stage in target.stages))


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise ModelError(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name]
