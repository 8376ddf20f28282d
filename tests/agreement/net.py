"""A graph under construction, in ONNX's vocabulary plus a few operations that only IR has."""

from typing import NamedTuple

import numpy as np


class Tensor(NamedTuple):
    name: str
    shape: tuple
    """Concrete, even where the file declares the batch dynamic."""
    reach: float
    """Roughly the largest magnitude, so that a quantizer can be fitted to it."""
    quantizer: object = None
    """The last one upstream, which the next may repeat."""

    @property
    def rank(self):
        return len(self.shape)


class Op(NamedTuple):
    kind: str
    name: str
    inputs: tuple
    """Tensors, and arrays for constants."""
    outputs: tuple
    attrs: dict


class Net:
    def __init__(self, rng, format, headroom=2.6):
        self.headroom = headroom
        """How much wider than the weights their quantizers are."""
        self.rng = rng
        self.format = format
        self.dynamic = self.chance(0.12)
        self.is_compressed = format == "ir" and self.chance(0.08)
        """Whether its float constants are saved as f16."""
        self.opset = None
        self.inputs = {}
        self.ops = []
        self.outputs = []
        self.words = ["f16 file"] * self.is_compressed
        self.sound = True

    @property
    def is_ir(self):
        return self.format == "ir"

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, options):
        """One of a sequence, or a key of a dict whose values are weights."""
        keys = list(options)
        weights = np.array([*options.values()] if isinstance(options, dict) else [1] * len(keys))
        return keys[self.rng.choice(len(keys), p=weights / weights.sum())]

    def uniform(self, low, high, shape=()):
        return np.asarray(self.rng.uniform(low, high, shape), np.float32)

    def axis(self, x):
        """Any axis but the batch, the channels more often than the others."""
        return 1 if self.chance(0.4) else self.pick(range(1, x.rank))

    def say(self, *words):
        self.words += [str(word) for word in words if word]

    def input(self, values, reach):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = values
        return Tensor(name, values.shape, reach)

    def op(self, kind, *inputs, name=None, shape=None, reach=None, outputs=1, **attrs):
        """Add an operation. Its output is like its first variable input unless told otherwise."""
        name = name or f"{kind.lower()}{len(self.ops)}"
        like = next((x for x in inputs if isinstance(x, Tensor)), Tensor("", inputs[0].shape, 1))
        shape = like.shape if shape is None else tuple(int(size) for size in shape)
        results = tuple(
            Tensor(f"{name}.{port}", shape, float(reach or like.reach), like.quantizer)
            for port in range(outputs)
        )
        self.ops.append(Op(kind, name, inputs, results, attrs))
        return results[0] if outputs == 1 else results

    def declared_shape(self, shape):
        return [-1 if self.dynamic else shape[0], *shape[1:]]


def ints(*values):
    return np.array(values, np.int64)


def floats(values):
    return np.asarray(values, np.float32)


def along(shape, axes):
    """The shape of a constant that varies along `axes` of a tensor."""
    return tuple(size if axis in axes else 1 for axis, size in enumerate(shape))


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])
