"""However a writer spells a valid file, the scan for large tensors reads what protobuf does."""

import random
import struct

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from lpt import ModelError, evaluate
from lpt.formats.onnx import large_tensors
from tests.formats.onnx.models import build

FIXED = {1: "<d", 2: "<f"}
"""By the field's type. ONNX's other numbers are varints."""


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def sized(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def bare(field, value):
    return struct.pack(FIXED[field.type], value) if field.type in FIXED else varint(value)


def single(field, value):
    if isinstance(value, str | bytes):
        return sized(field.number, value.encode() if isinstance(value, str) else value)
    return varint(field.number << 3 | {1: 1, 2: 5}.get(field.type, 0)) + bare(field, value)


def cut(items, rng):
    places = sorted(rng.randint(0, len(items)) for _ in range(rng.choice([0, 0, 1, 2])))
    return [items[a:b] for a, b in zip([0, *places], [*places, None], strict=True)]


def spellings(field, value, rng):
    """The occurrences of one field, which together mean `value`."""
    if field.message_type and hasattr(value, "DESCRIPTOR"):
        return [sized(field.number, b"".join(part)) for part in cut(respelt(value, rng), rng)]
    if field.message_type:
        return [sized(field.number, b"".join(respelt(item, rng))) for item in value]
    if isinstance(value, str | bytes | int | float):
        overruled = [b"x", bytes(100)] if isinstance(value, bytes) else [field.default_value]
        return [single(field, item) for item in (*rng.sample(overruled, rng.randint(0, 1)), value)]
    found = []
    for run in cut(value[:], rng):
        if field.type in (field.TYPE_STRING, field.TYPE_BYTES) or rng.random() < 0.3:
            found += [single(field, item) for item in run]
        else:
            found.append(sized(field.number, b"".join(bare(field, item) for item in run)))
    return found


def respelt(message, rng):
    """The fields of `message` in any order, with some that are unknown or at their defaults."""
    stated = dict(message.ListFields())
    queues = [spellings(field, value, rng) for field, value in stated.items()]
    for field in message.DESCRIPTOR.fields:
        plain = field.has_presence and not field.message_type and not field.containing_oneof
        if plain and field not in stated and field.name != "raw_data" and rng.random() < 0.3:
            queues.append([single(field, field.default_value)])
    group = varint(99 << 3 | 3) + sized(9, bytes(100)) + varint(99 << 3 | 4)
    queues += [[unknown] for unknown in (sized(98, bytes(100)), group) if rng.random() < 0.1]
    turns = [queue for queue in queues for _ in queue]
    rng.shuffle(turns)
    return [queue.pop(0) for queue in turns]


def model_with_tensors_everywhere():
    rng = np.random.default_rng(0)

    def tensor(name, kind="FLOAT", raw=True):
        code = getattr(TensorProto, kind)
        values = rng.integers(0, 100, 70).astype(helper.tensor_dtype_to_np_dtype(code))
        return helper.make_tensor(name, code, values.shape, values, raw=raw)

    function = '<domain: "local"> F () => (k) { k = Constant<value=float {0}>() }'
    model = build(
        "",
        """node = Constant<value=float {0}>() called = local.F()
        branch = If(yes) <then_branch = a () => (float[70] inner) {},
                          else_branch = b () => (float[70] raw) {}>""",
        "raw typed i8 i64 f16 stale sparse node called branch",
        functions=function,
        yes=True,
    )
    stale = tensor("stale")
    for key, value in ("location", "gone.data"), ("offset", "8"), ("length", "4"):
        stale.external_data.add(key=key, value=value)
    typed = [tensor("typed", raw=False), tensor("i64", "INT64", False)]
    graph = model.graph
    graph.initializer.extend([tensor("raw"), tensor("i8", "INT8"), tensor("f16", "FLOAT16")])
    graph.initializer.extend([*typed, stale])
    places = numpy_helper.from_array(np.arange(70) * 2)
    graph.sparse_initializer.append(helper.make_sparse_tensor(tensor("sparse"), places, [140]))
    graph.node[0].attribute[0].t.CopyFrom(tensor("", raw=False))
    graph.node[2].attribute[0].g.initializer.append(tensor("inner"))
    model.functions[0].node[0].attribute[0].t.CopyFrom(tensor(""))
    return model


def as_protobuf_reads(data):
    model = onnx.ModelProto.FromString(data)
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer if tensor.name != "yes"} | {
        "node": graph.node[0].attribute[0].t,
        "branch": graph.node[2].attribute[0].g.initializer[0],
        "called": model.functions[0].node[0].attribute[0].t,
        "sparse": graph.sparse_initializer[0].values,
    }
    arrays = {name: numpy_helper.to_array(tensor) for name, tensor in tensors.items()}
    return arrays | {"sparse": np.kron(arrays["sparse"], [1, 0])}


def test_fields_in_any_order_repeated_packed_or_at_their_defaults(load, monkeypatch):
    monkeypatch.setattr(large_tensors, "_LARGE", 40)
    model = model_with_tensors_everywhere()
    for seed in range(100):
        data = b"".join(respelt(model, random.Random(seed)))
        np.testing.assert_equal(evaluate(load(data), {}), as_protobuf_reads(data), f"seed {seed}")


def test_a_tensor_that_was_once_external_stays_in_the_file(load, tmp_path):
    values = np.arange(300_000, dtype="f4")
    path = tmp_path / "external.onnx"
    onnx.save(build("", "y = Identity(w)", w=values), path, save_as_external_data=True)
    weights = load(onnx.load(path)).outputs["y"]
    np.testing.assert_equal(weights.array, values)
    (tmp_path / "model1.onnx").write_bytes(b"another model")
    with pytest.raises(ModelError, match="has changed"):
        np.asarray(weights.array)


def test_a_long_list_of_single_numbers_is_not_taken_for_a_large_graph(load, monkeypatch):
    monkeypatch.setattr(large_tensors, "_MAX_GRAPH_FIELDS", 100)
    model = build("", "y = Constant<value_floats=[0.0]>()")
    model.graph.node[0].attribute[0].floats.extend(range(1, 5000))
    assert evaluate(load(model), {})["y"].tolist() == list(range(5000))
