"""The node test cases that come with `onnx`: what is not opaque computes what they say, and all
are saved as they were read.
"""

import re
import warnings

import numpy as np
import onnx
import pytest

from lpt.formats.importing import unexpanded
from lpt.formats.onnx.tensors import declared
from lpt.formats.onnx.translation import TRANSLATORS
from lpt.formats.onnx.writer import plan
from lpt.graph.types import TYPES, UNKNOWN_TYPE
from lpt.ops import evaluate

DIFFERENT = re.compile(
    # They need more precision within a node than their 16-bit type has.
    "logsoftmax_small_log_probability_float16|reduce_log_sum_exp_float16_large_sum"
    # The case centres the overhang of its windows. ONNX Runtime does not either.
    "|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)
TOLERANCES = {"bf16": 2e-2, "f16": 2e-3}


def cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        return collect_testcases()


def as_array(data, kind):
    array = onnx.numpy_helper.to_array(data) if isinstance(data, onnx.TensorProto) else data
    return np.asarray(array).astype(TYPES[kind].dtype)


def check(case, graph):
    for given, wanted in case.data_sets:
        pairs = zip(graph.parameters, given, strict=True)
        found = evaluate(graph, {node.name: as_array(x, node.output.type) for node, x in pairs})
        for (name, tensor), expected in zip(graph.outputs.items(), wanted, strict=True):
            expected = as_array(expected, tensor.type)
            assert found[name].shape == expected.shape
            if tensor.shape is not None:
                lengths = zip(tensor.shape, expected.shape, strict=True)
                assert all(inferred in (-1, length) for inferred, length in lengths)
            tolerance = TOLERANCES.get(tensor.type, case.rtol)
            np.testing.assert_allclose(found[name], expected, tolerance, max(case.atol, 1e-6))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_cases_of_the_specification(load, tmp_path):
    failures, checked = {}, set()
    for case in cases():
        graph = load(case.model)
        saved = b"".join(plan(graph, tmp_path / "saved.onnx").model)
        assert saved == case.model.SerializeToString(), case.name
        types = [value.type for node in graph for value in node.outputs]
        if (
            any(node.opaque for node in graph)
            or UNKNOWN_TYPE in types
            or DIFFERENT.search(case.name)
        ):
            continue
        checked |= {node.op_type for node in case.model.graph.node}
        try:
            stated = [declared(info)[0] for info in case.model.graph.output]
            assert [tensor.type for tensor in graph.outputs.values()] == stated
            check(case, graph)
            check(case, unexpanded(graph))
        except Exception as error:
            failures[case.name] = error
    assert not failures
    assert set(filter(onnx.defs.has, TRANSLATORS)) <= checked
