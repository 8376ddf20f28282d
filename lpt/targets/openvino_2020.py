"""OpenVINO's LPT of late 2020: its five rules as they were, and today's for the rest."""

from __future__ import annotations

from lpt.targets.openvino import OPENVINO

OPENVINO_2020 = OPENVINO._replace(name="openvino-2020", description="OpenVINO's LPT of late 2020")
