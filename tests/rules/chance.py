"""Random shapes, constants, dequantizations and quantizers for the rules' property tests."""

import random

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from lpt.graph.types import limits
from tests.rules.notation import Expression, computed, const, data, op

_BASE = 7_654_321_000
"""Hypothesis also draws numbers that it finds in the imported source, which would vary the runs."""
_FRACTIONS = 1 << 12
_SETTINGS = settings(
    database=None,
    deadline=None,
    phases=(Phase.generate, Phase.shrink),
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


class Chance(random.Random):
    """Every choice is drawn by hypothesis, so that a graph that fails shrinks to a plain one."""

    def __new__(cls, below):
        return super().__new__(cls)

    def __init__(self, below):
        super().__init__(0)
        self._below = below
        self._sharable = []

    @classmethod
    def check(cls, holds, count, salt):
        """Call `holds` with so many chances, the same ones on every run."""

        @seed(salt)
        @settings(_SETTINGS, max_examples=count)
        @given(st.data())
        def test(data):
            holds(cls(lambda count: data.draw(st.integers(_BASE, _BASE + count - 1)) - _BASE))

        test()

    def _randbelow(self, count):
        return self._below(count)

    def random(self):
        return (self._randbelow(_FRACTIONS) + 0.5) / _FRACTIONS

    def maybe(self, probability=0.5):
        return self.random() > 1 - probability

    def shape(self, least=1, most=5):
        rank = 4 if least <= 4 <= most and self.maybe(0.4) else self.randint(least, most)
        return tuple(self.choice((1, 2, 2, 3, 4)) for _ in range(rank))

    def ints(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def axes(self, rank, least=1):
        chosen = self.sample(range(rank), self.randint(least, rank))
        return [axis - rank * self.maybe(0.3) for axis in chosen]

    def argument(self, values):
        """Integers as a constant, or now and then computed at run time."""
        return computed(values) if self.maybe(0.12) else const(values, "i64")

    def layout(self, shape):
        """The shape of a constant that fits `shape`: single, per channel, short or off-channel."""
        kind, rank = (
            self.choice(("scalar", "scalar", "ones", "channel", "channel", "any")),
            len(shape),
        )
        if kind == "scalar":
            return ()
        spanned = {"ones": (), "channel": (1,), "any": self.sample(range(rank), min(rank, 2))}[kind]
        spanned = spanned[: self.randint(1, 2)]
        layout = [n if axis in spanned else 1 for axis, n in enumerate(shape)]
        while layout and layout[0] == 1 and self.maybe(0.3):
            del layout[0]
        return tuple(layout)

    def array(self, layout, one):
        """Filled by calling `one`; sometimes all equal."""
        count = int(np.prod(layout))
        values = [one()] * count if self.maybe(0.25) else [one() for _ in range(count)]
        return np.reshape(values, layout)

    def scale(self, shape, layout=None):
        odd = self.choice((1, 1, 1, 1, 1, 1, -1, -1, 0))
        return self.array(
            self.layout(shape) if layout is None else layout,
            lambda: self.uniform(0.01, 0.3) * self.choice((1, odd, odd)),
        )

    def zero_point(self, shape, type, real="f32", layout=None):
        """Absent, zero, a code (perhaps behind a Convert), a fraction, or out of range."""
        kind = self.choice((None, None, None, None, "zero", "code", "stored", "fraction", "far"))
        if kind is None:
            return None
        low, high = (-9, 9) if type[0] == "f" else np.clip(limits(type), -200, 200).tolist()
        one = {
            "zero": lambda: 0,
            "fraction": lambda: self.uniform(low, high),
            "far": lambda: self.randint(-400, 400),
        }.get(kind, lambda: self.randint(low, high))
        values = self.array(self.layout(shape) if layout is None else layout, one)
        if kind == "stored" and type[0] != "f":
            return op.Convert(const(values, type), type=real)
        return const(values, real)

    def declared(self, shape):
        """`shape`, perhaps with dynamic dimensions or a dynamic rank."""
        if self.maybe(0.8):
            return shape
        return None if self.maybe(0.12) else [-1 if self.maybe(0.4) else n for n in shape]

    def dq(self, shape=None, *, type=None, of=None, layout=None, static=False):
        """A dequantization of a new input, or `of` codes of this type and shape."""
        shape = self.shape() if shape is None else shape
        type = type or self.choice(("u8", "u8", "u8", "i8", "i8", "u4", "i16", "f32", "f16"))
        real = "f16" if type not in ("f32", "u16") and self.maybe(0.08) else "f32"
        result = of or data(type, shape, shape if static else self.declared(shape))
        if type != real and (type[0] == "f" or self.maybe(0.9)):
            result = self.sharable(op.Convert(result, type=real))
        if zero_point := self.zero_point(shape, type, real, layout):
            result = self.sharable(op.Subtract(result, zero_point))
        if not zero_point or self.maybe(0.9):
            operands = [result, const(self.scale(shape, layout), real)]
            result = self.sharable(op.Multiply(*operands[:: self.choice((1, 1, 1, -1))]))
        return result

    def fq(self, shape=None, *, of=None, layout=None, levels=None):
        """A FakeQuantize of a new input, or `of` something of this shape."""
        shape = self.shape() if shape is None else shape
        levels = levels or self.choice((256, 256, 256, 256, 255, 255, 16, 100, 65536))
        layout = self.layout(shape) if layout is None else layout
        high = self.array(layout, lambda: self.uniform(0.5, 4))
        symmetric = -1 if levels % 2 else -levels / (levels - 2)
        low = high * self.choice((0, 0, symmetric, symmetric, self.uniform(-2, 0.5)))
        factor = self.choice((1, 1, 1, 1, 0.37, -1))
        source = of or data("f32", shape, self.declared(shape))
        bounds = (const(each) for each in (low, high, low * factor, high * factor))
        return self.sharable(op.FakeQuantize(source, *bounds, levels=levels))

    def quantized(self, shape=None, **options):
        """Mostly a dequantization, sometimes a FakeQuantize."""
        return self.fq(shape) if self.maybe(0.15) else self.dq(shape, **options)

    def sharable(self, expression):
        self._sharable.append(expression)
        return expression

    def with_consumers(self, outputs):
        """Give some of the nodes on the way another consumer, or make them outputs too."""
        outputs = [outputs] if isinstance(outputs, Expression) else list(outputs)
        shared = [each for each in self._sharable if self.maybe(0.12)]
        return outputs + [op.Abs(each) if self.maybe() else each for each in shared]
