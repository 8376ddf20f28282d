from tests.agreement.conftest import openvino

__all__ = ["openvino"]
