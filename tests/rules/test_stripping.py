from tests.rules.harness import TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import data, dq, fq, op


def pair(source):
    codes = op.FakeQuantize(source, -32, 32 - 2**-10, 0, 65535, levels=65536, name="op")
    return dq(2**-10, 32768, of=op.Convert(codes, type="u16"))


def clamped(low, high):
    return op.Clamp(data(), min=low, max=high)


test_strip_quantizer = cases(
    "strip-quantizer",
    accepts(fq(0, 6, 65536, of=clamped(0, 6)), "Clamp Identity", rounds=True),
    accepts(pair(op.Tanh(data())), "Tanh Identity", rounds=True),
    accepts(op.Multiply(fq(0, 6, 65536, of=clamped(0, 6), name="op"), 1000), rounds=True),
    ignores(fq(of=clamped(0, 1)), "not-16-bit"),
    ignores(op.FakeQuantize(clamped(0, 1), 0, 1, 0, 2, levels=65536), "rescales"),
    rejects(fq(0, 6, 65536, of=clamped(0, 7)), "clips", says="range [0, 6], input [0, 7]"),
    rejects(pair(op.Relu(data())), "clips", TODAY),
    draws(lambda d: fq(-d.uniform(0, 3), d.uniform(0, 3), 65536, of=clamped(-1, 1))),
)
