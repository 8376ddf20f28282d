"""A runtime that is limited by the maths alone."""

from __future__ import annotations

from lpt.rules.markup import Ports
from lpt.rules.mat_mul import ZERO_POINT_AFTER
from lpt.targets.kernels import INT8_KERNEL, LAYERS
from lpt.targets.openvino import OPENVINO
from lpt.targets.target import Target

IDEAL = Target(
    name="ideal",
    description="Every rule without any runtime's limits",
    stages=OPENVINO.stages,
    ports=Ports(lambda node, port: None, OPENVINO.ports.per_tensor),
    kernels=dict.fromkeys(LAYERS, INT8_KERNEL),
    compresses=frozenset(LAYERS),
    lacks=frozenset({"multiply-into-weights"}),
    variants=frozenset({ZERO_POINT_AFTER}),
)
