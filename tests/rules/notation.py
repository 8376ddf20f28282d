"""Graphs as expressions: `op.MaxPool(dq(0.1, 128), kernel=[2, 2])`.

An input is an expression, or a constant as the graph file takes it, or a numpy array.
"""

from collections import Counter
from importlib import import_module

import numpy as np

from lpt.formats import from_dict
from lpt.graph.types import TYPES

SHAPE = (1, 3, 4, 4)


class Expression:
    def __init__(self, op, inputs=(), fields=None, feed=None):
        self.op, self.inputs, self.fields, self.feed = op, inputs, fields or {}, feed

    def port(self, index):
        return Port(self, index)


class Port:
    def __init__(self, node, index):
        self.node, self.index = node, index


class _Operations:
    def __getattr__(self, operation):
        def make(*inputs, name=None, type=None, meta=None, shape=None, version=None, **attrs):
            fields = {"name": name, "type": type, "meta": meta, "shape": shape, "attrs": attrs}
            fields["version"] = version
            return Expression(operation, inputs, {k: v for k, v in fields.items() if v})

        return make


op = _Operations()


def data(type="f32", shape=SHAPE, declared=...):
    """An input, fed with random values of `shape`. `declared` may be dynamic, or `None`."""
    shape = tuple(shape)

    def feed(rng):
        kind = TYPES[type]
        if kind.limits:
            low, high = max(kind.limits[0], -1000), min(kind.limits[1], 1000)
            return rng.integers(low, high, shape, endpoint=True).astype(kind.dtype)
        return rng.normal(0, 2, shape).astype(kind.dtype)

    declared = shape if declared is ... else declared
    return Expression("Parameter", (), {"type": type, "shape": _plain(declared)}, feed)


def computed(values, type="i64"):
    """An argument that the rules cannot know. It is fed with `values`."""
    fields = {"type": type, "shape": list(np.shape(values))}
    return Expression("Parameter", (), fields, lambda rng: np.array(values))


def const(values, type="f32"):
    return {"type": type, "shape": list(np.shape(values)), "values": np.ravel(values).tolist()}


def along(axis, values, rank=4):
    """A constant that lies along one axis."""
    return np.reshape(values, [-1 if each == axis % rank else 1 for each in range(rank)])


def noise(*shape, type="f32"):
    """Constant weights."""
    return const(data(type, shape).feed(np.random.default_rng(shape)), type)


def dq(scale=0.1, zero_point=None, *, of=None, type="u8", shape=SHAPE, declared=..., meta=None):
    """(q − z)·s, of a new input or `of` some codes."""
    result = data(type, shape, declared) if of is None else of
    if type != "f32":
        result = op.Convert(result, type="f32", meta=meta)
    if zero_point is not None:
        result = op.Subtract(result, zero_point, meta=meta)
    return result if scale is None else op.Multiply(result, scale, meta=meta)


def per_column(scale):
    """A product scaled along its last axis, which OpenVINO then takes for the channels."""
    return op.Multiply(op.MatMul(data(), data()), scale)


def fq(low=0, high=2.55, levels=256, *, of=None, shape=SHAPE, **fields):
    """A FakeQuantize with equal intervals, of a new input or `of` something."""
    source = data("f32", shape) if of is None else of
    return op.FakeQuantize(source, low, high, low, high, levels=levels, **fields)


def _plain(value):
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple | range) else value


class Model:
    """The graph of one expression, or of a list of them: its outputs `y`, `y1`, …

    The first is named `op`, unless another node has that name. The others are named after
    their operations: `multiply`, `multiply2`, …
    """

    def __init__(self, outputs):
        outputs = outputs if isinstance(outputs, list) else [outputs]
        self._names, self._counts, self._feeds, self._nodes = {}, Counter(), {}, []
        first = outputs[0].node if isinstance(outputs[0], Port) else outputs[0]
        if not _mentions_op(outputs):
            self._names[first] = "op"
        ends = {f"y{index or ''}": self._enter(each) for index, each in enumerate(outputs)}
        self.document = {"nodes": self._nodes, "outputs": ends}
        if any(node["op"].startswith("onnx.") for node in self._nodes):
            self.graph = import_module("tests.rules.onnx_notation").as_graph(self.document)
        else:
            self.graph = from_dict(self.document)

    def inputs(self, seed=0):
        rng = np.random.default_rng(seed)
        return {name: feed(rng) for name, feed in self._feeds.items()}

    def _enter(self, given):
        if isinstance(given, Port):
            return {"node": self._enter(given.node), "port": given.index}
        if not isinstance(given, Expression):
            return _plain(given)
        if not any(node["name"] == self._names.get(given) for node in self._nodes):
            inputs = [self._enter(each) for each in given.inputs]
            if given not in self._names:
                self._names[given] = given.fields.get("name") or self._new_name(given.op)
            name = self._names[given]
            self._nodes.append({"name": name, "op": given.op, **_plain(given.fields)})
            if given.feed:
                self._feeds[name] = given.feed
            else:
                self._nodes[-1]["inputs"] = inputs
        return self._names[given]

    def _new_name(self, operation):
        stem = "x" if operation == "Parameter" else operation.lower()
        self._counts[stem] += 1
        return stem if self._counts[stem] == 1 else f"{stem}{self._counts[stem]}"


def _mentions_op(expressions):
    nodes = [each.node if isinstance(each, Port) else each for each in expressions]
    return any(
        node.fields.get("name") == "op" or _mentions_op(node.inputs)
        for node in nodes
        if isinstance(node, Expression)
    )
