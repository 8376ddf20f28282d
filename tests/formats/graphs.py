from pathlib import Path

import numpy as np

from lpt.graph import Constant
from lpt.graph.types import TYPES

SAVED = Path(__file__).parent / "saved"


def node(name, op, *inputs, **fields):
    return {"name": name, "op": op, "inputs": list(inputs), **fields}


def parameter(name="x", type="f32", shape=(1, 3, 4, 4)):
    return {"name": name, "op": "Parameter", "type": type, "shape": shape and list(shape)}


def random_inputs(model, seed=0):
    rng = np.random.default_rng(seed)
    inputs = {}
    for source in model.parameters:
        shape = [2 if length < 0 else length for length in source.output.shape]
        kind = TYPES[source.output.type]
        low, high = kind.limits or (0, 0)
        values = rng.integers(max(low, -300), min(high, 300) + 1, shape)
        inputs[source.name] = (values if high else rng.normal(0, 3, shape)).astype(kind.dtype)
    return inputs


def described(model):
    """All that a graph holds, as plain data that can be compared."""

    def tensor(item):
        if isinstance(item, Constant):
            values = item.array.tobytes() if item.known else None
            return item.name, item.type, item.shape, item.meta, values
        producer = model.source(item)
        return producer.name, producer.outputs.index(item)

    def body(opaque):
        if not isinstance(opaque.body, dict):
            return opaque.body
        return {**opaque.body, "constants": [tensor(c) for c in opaque.body.get("constants", ())]}

    info = {key: value for key, value in model.info.items() if key not in ("sources", "as_read")}
    info["unread_constants"] = [tensor(item) for item in info.get("unread_constants", ())]
    nodes = [
        (
            (item.name, item.op, dict(item.attrs), item.meta or None, item.version),
            item.opaque and (item.opaque.format, body(item.opaque)),
            [tensor(given) for given in item.inputs],
            [(value.type, value.shape, value.names) for value in item.outputs],
        )
        for item in model
    ]
    return nodes, info
