import numpy as np

from tests.rules.harness import accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, const, data, dq, fq, noise, op

MARKED = {"dequantization": True}
CHANNELS = along(1, [2, 3, 4])
DYNAMIC = [-1, 3, 4, 4]


def pair(weights=2, biases=5, source=None, *, meta=None):
    return op.Add(op.Multiply(source or data(), weights), biases, meta=meta)


def holds(weights, biases):
    def check(graph):
        found = [constant.array.tolist() for constant in graph["op"].inputs[1:]]
        return found == [np.asarray(each).tolist() for each in (weights, biases)]

    return check


def for_each_channel(value, rank=4):
    return along(1, [value] * 3, rank)


def random_term(d, operation, source, shape):
    neutral = int(operation is op.Multiply)
    wider = (2, *shape) if d.maybe(0.05) else shape
    constant = const(d.array(d.layout(wider), lambda: d.choice((neutral, d.uniform(-3, 3)))))
    operands = [source, constant][:: d.choice((1, 1, -1))]
    return d.sharable(operation(*operands, meta=MARKED if d.maybe(0.3) else None))


def random_terms(d, *operations):
    shape = d.shape(0)
    result = d.sharable(
        data(d.choice(("f32", "f32", "u8", "i32", "f16")), shape, d.declared(shape))
    )
    for operation in operations:
        result = random_term(d, operation, result, shape)
    return result


SHARED = op.Multiply(data(), 2)
SOURCE = data()

test_mul_add = cases(
    "mul-add",
    accepts(pair(), "PowerIE", attrs={"power": 1, "scale": 2, "shift": 5}),
    accepts(pair([[[[2]]]], [5], data("u8")), "PowerIE", reads="u8", type="f32"),
    accepts(op.Add(5, op.Multiply(2, data(shape=[7]))), "PowerIE"),
    accepts(pair(source=data(declared=DYNAMIC)), "PowerIE"),
    accepts(pair(CHANNELS), "ScaleShiftIE", check=holds(CHANNELS, for_each_channel(5))),
    accepts(pair(2, CHANNELS[0]), check=holds(for_each_channel(2), CHANNELS)),
    accepts(pair(for_each_channel(2)), "ScaleShiftIE"),
    accepts(pair(meta=MARKED), check=holds(for_each_channel(2), for_each_channel(5))),
    accepts(op.Add(op.Multiply(data(), 2, meta=MARKED), 5), check=lambda g: g["op"].meta == MARKED),
    accepts(
        pair([2, 3, 4], 5, data(shape=(2, 3)), meta=MARKED),
        check=holds([[2, 3, 4]], for_each_channel(5, 2)),
    ),
    accepts([op.Add(SHARED, 5), SHARED], "Multiply PowerIE"),
    accepts(pair(1, 0), ""),
    accepts(pair(1, 1e-6), "", rounds=True),
    rejects(pair(1, 0 * CHANNELS, data(declared=[1, -1, 4, 4])), "not-per-channel"),
    accepts(pair(1.000008, 0), "PowerIE"),
    accepts(pair(1, 0, data("u8")), "PowerIE"),
    accepts([pair(1, 0, SOURCE), op.Abs(SOURCE)], "PowerIE Abs"),
    ignores(op.Add(data(), 5), "no-pair"),
    ignores(op.Add(op.Multiply(data(), data()), 5), "no-pair"),
    rejects(op.Add(op.Multiply(data(), 2, type="u8"), 5), "rounded-product"),
    rejects(pair(const(2, "i32"), const(5, "i32"), data("i32")), "not-float"),
    rejects(pair(const(2, "i32")), "constant-type"),
    rejects(pair(source=data(declared=None)), "dynamic-rank"),
    rejects(pair([1, 2, 3], source=data(shape=(1, 3, 3, 3))), "not-per-channel"),
    rejects(pair(2, along(2, [1, 2, 3, 4]), meta=MARKED), "not-per-channel"),
    rejects(pair(CHANNELS, source=data(shape=(1, 1, 4, 4))), "not-per-channel"),
    rejects(pair(along(1, [2, 3, 4], 3), source=data(shape=(1, 3, 4))), "rank-below-4"),
    rejects(pair(source=data(declared=DYNAMIC), meta=MARKED), "no-static-channels"),
    rejects(pair(source=data(shape=[7]), meta=MARKED), "no-static-channels"),
    draws(lambda d: random_terms(d, op.Multiply, op.Add)),
)

CENTRED = op.Subtract(data("u8"), 9.5, name="op")

test_mul_or_add = cases(
    "mul-or-add",
    accepts(op.Multiply(data(), 2), "PowerIE", attrs={"scale": 2, "shift": 0}),
    accepts(op.Subtract(data(), 5), "PowerIE", attrs={"scale": 1, "shift": -5}),
    accepts(op.Add(CHANNELS, data()), check=holds(for_each_channel(1), CHANNELS)),
    accepts(op.Multiply(data(), 2, meta=MARKED), check=holds(*map(for_each_channel, (2, 0)))),
    accepts(op.Multiply(data(declared=DYNAMIC), 2, meta=MARKED), "PowerIE"),
    accepts(op.Abs(op.Add(data(), 0, name="op")), "Abs"),
    ignores(op.Add(data(), data()), "no-constant"),
    ignores(op.Add(data(shape=[0]), const([])), "no-constant"),
    ignores(op.Subtract(5, data()), "no-constant"),
    ignores(op.Multiply(data(), [1, 2, 3, 4]), "stays-eltwise"),
    ignores(op.Multiply(data(shape=(2, 3)), [1, 2, 3]), "stays-eltwise"),
    ignores(op.Convolution(CENTRED, noise(2, 3, 1, 1, type="i8")), "kernel-zero-point"),
    draws(lambda d: random_terms(d, d.choice((op.Multiply, op.Add, op.Subtract)))),
)

test_distribute = cases(
    "distribute",
    accepts(
        dq(CHANNELS, 10, meta=MARKED),
        "Convert Multiply Add",
        check=lambda graph: (graph["op/add"].inputs[1].array == -10 * CHANNELS).all(),
    ),
    ignores(dq(0.1, 10), "not-marked"),
    ignores(dq(0.1, meta=MARKED), "not-marked"),
    ignores(op.Add(op.Multiply(dq(None, 9), 2, name="op", meta=MARKED), 5), "is-paired"),
    rejects(dq(2.6e36, 128, meta=MARKED), "overflow"),
    draws(lambda d: op.Clamp(d.quantized() if d.maybe() else fq(-1, 2), min=-1, max=1)),
)
