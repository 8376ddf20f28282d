import numpy as np

from tests.rules.harness import OLD, TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, const, data, dq, op

CHANNELS = along(1, [0.1, 0.2, 0.3])
ONE_NEGATIVE = along(1, [0.1, -0.2, 0.3])

test_relu = cases(
    "relu",
    accepts(op.Relu(dq(CHANNELS, type="i8")), "Relu Convert Multiply", type="i8", scale=CHANNELS),
    accepts(op.Relu(dq(0, type="i8")), scale=0),
    ignores(op.Relu(data()), "not-dequantized"),
    rejects(op.Relu(dq(0.1, 128)), "zero-point", says="zero point 128"),
    rejects(op.Relu(dq(ONE_NEGATIVE)), "negative-scale", says="scale −0.2, in channel 1"),
    rejects(op.Relu(dq(declared=None)), "dynamic-rank", TODAY),
    rejects(op.Relu(dq(along(2, [1, 2, 3, 4]))), "not-per-channel", TODAY, says="along axis 2"),
    draws(lambda d: op.Relu(d.quantized())),
)
