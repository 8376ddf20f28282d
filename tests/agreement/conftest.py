from importlib.util import find_spec

import pytest

from lpt.targets.openvino.installed import OpenVINO


@pytest.fixture(scope="session")
def openvino():
    if not find_spec("openvino"):
        pytest.skip("needs OpenVINO")
    with OpenVINO(timeout=120, seconds=0.01) as openvino:
        yield openvino
