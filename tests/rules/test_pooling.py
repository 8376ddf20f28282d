from tests.rules.harness import OLD, TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, data, dq, fq, noise, op

CHANNELS = along(1, [0.1, 0.2, 0.3])
ROWS = along(2, [1, 2, 3, 4])
PADDED = {"pads_begin": [1, 1], "pads_end": [0, 0]}
PAST_THE_END = {"kernel": [1, 1], "strides": [2, 2], "rounding_type": "ceil"}


def max_pool(source, kernel=(2, 2), **attrs):
    return op.MaxPool(source, kernel=kernel, **attrs)


def avg_pool(source, kernel=(2, 2), **attrs):
    return op.AvgPool(source, kernel=kernel, **attrs)


def with_indices(source):
    pool = max_pool(source, index_element_type="i64")
    return [pool.port(0), pool.port(1)]


def random_window(d):
    count = d.choice((1, 2, 2, 3))
    shape = (*d.ints(2, 1, 3), *d.ints(count, 3, 5))
    attrs = {"kernel": d.ints(count, 1, 2), "strides": d.ints(count, 1, 3)}
    attrs["rounding_type"] = d.choice(("floor", "floor", "ceil", "ceil_torch"))
    if d.maybe(0.2):
        attrs["dilations"] = d.ints(count, 1, 2)
    if d.maybe(0.2):
        attrs["auto_pad"] = d.choice(("same_upper", "same_lower", "valid"))
    elif d.maybe():
        attrs |= {"pads_begin": d.ints(count, 0, 1), "pads_end": d.ints(count, 0, 1)}
    return d.quantized(shape), attrs


def random_max_pool(d):
    source, attrs = random_window(d)
    if d.maybe(0.8):
        return op.MaxPool(source, **attrs)
    pool = op.MaxPool(source, index_element_type="i32", **attrs)
    return [pool.port(0), pool.port(1)]


test_max_pool = cases(
    "max-pool",
    accepts(
        max_pool(dq(CHANNELS, 128), **PADDED),
        "MaxPool Convert Subtract Multiply",
        target=OLD,
        type="u8",
        scale=CHANNELS,
        zero_point=128,
    ),
    accepts(max_pool(dq(0.1, -3, type="i8"), **PADDED), target=OLD, type="i8"),
    accepts(max_pool(fq()), "FakeQuantize MaxPool Convert Multiply", target=OLD, after="decompose"),
    accepts(max_pool(dq(along(2, [2, 2, 2, 2]))), scale=[[[[2]]]]),
    accepts(max_pool(dq(along(1, [0, 1, 2]))), target=OLD, type="u8"),
    accepts(max_pool(dq(), dilations=[2, 2]), type="u8"),
    accepts(with_indices(dq(0.1, 7)), type="u8"),
    rejects(max_pool(dq(along(1, [1, 1, -1]))), "negative-scale", OLD, says="in channel 2"),
    rejects(max_pool(dq(ROWS)), "varies-in-window", says="along axis 2"),
    rejects(max_pool(dq(1, ROWS)), "varies-in-window", says="zero point"),
    rejects(with_indices(dq(0)), "zero-scale"),
    rejects(max_pool(dq(), **PAST_THE_END), "empty-window"),
    rejects(max_pool(dq(), pads_begin=[2, 0]), "empty-window"),
    rejects(max_pool(dq(), dilations=[2, 2]), "dilated", TODAY),
    rejects(with_indices(dq()), "indices-used", TODAY),
    rejects(max_pool(dq(), rounding_type="ceil_torch"), "torch-rounding", TODAY),
    draws(random_max_pool),
)


def random_avg_pool(d):
    source, attrs = random_window(d)
    pool = op.AvgPool(source, exclude_pad=d.maybe(), name="op", **attrs)
    return op.Clamp(pool, min=-5, max=5) if d.maybe() else pool


def convolved(source):
    return op.Convolution(source, dq(of=noise(2, 3, 1, 1, type="i8")))


test_avg_pool = cases(
    "avg-pool",
    accepts(avg_pool(dq(-CHANNELS, 5)), "AvgPool Subtract Multiply", type="f32", scale=-CHANNELS),
    accepts(convolved(avg_pool(dq(), name="op")), target=TODAY, type="u8", rounds=True),
    accepts(avg_pool(dq(0.1, 100), exclude_pad=True, **PADDED), reads="u8", zero_point=100),
    accepts(avg_pool(dq(0.1, 100), exclude_pad=False, **PADDED), reads="f32", zero_point=None),
    accepts(convolved(avg_pool(dq(0.1, 9), name="op", exclude_pad=False, **PADDED)), rounds=True),
    accepts(avg_pool(dq(0.1, 100), **PAST_THE_END), reads="f32"),
    rejects(avg_pool(dq(ROWS)), "varies-in-window"),
    rejects(avg_pool(dq(), dilations=[2, 2]), "dilated", TODAY),
    rejects(avg_pool(dq(), rounding_type="ceil_torch"), "torch-rounding", TODAY),
    draws(random_avg_pool),
)


test_avg_pool_leaves_its_own_result = cases(
    "avg-pool",
    ignores(
        op.AvgPool(op.Subtract(data(), 3), kernel=[2, 2], pads_begin=[1, 1], exclude_pad=False),
        "centred",
    ),
)
