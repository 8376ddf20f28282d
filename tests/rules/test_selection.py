import numpy as np

from tests.rules.harness import TODAY, accepts, cases, draws, rejects
from tests.rules.notation import along, computed, dq, op

VALUES = [0.1, 0.2, 0.3]
CHANNELS = along(1, VALUES)
LAST_TWO = along(1, VALUES[1:])


def random_bounds(d, count):
    steps = [d.choice((1, 1, 2, -1)) for _ in range(count)]
    starts = [d.choice((0, 0, 1, -1, -2)) for _ in steps]
    stops = [d.choice((9, 9, 2, -1)) if step > 0 else -9 for step in steps]
    return [d.argument(each) for each in (starts, stops, steps)]


def random_slice(d):
    shape = d.shape()
    axes = d.axes(len(shape))
    return op.Slice(d.quantized(shape), *random_bounds(d, len(axes)), d.argument(axes))


test_slice = cases(
    "slice",
    accepts(op.Slice(dq(0.1, 5), [1], [3], [1], [1]), target=TODAY, type="u8", zero_point=5),
    accepts(op.Slice(dq(CHANNELS), [1], [3], [1], [-3]), scale=LAST_TWO),
    accepts(op.Slice(dq(CHANNELS), computed([1]), [3], [1], [2]), scale=CHANNELS),
    rejects(op.Slice(dq(CHANNELS), computed([1]), [3], [1], [1]), "cannot-follow", says="axis 1"),
    rejects(op.Slice(dq(along(1, [2, 2, 2])), [1], [3], [1], [2]), "not-single", TODAY),
    draws(random_slice),
)


def random_strided_slice(d):
    shape = d.shape()
    count = d.randint(1, len(shape))
    kinds = [d.choice(("cut", "cut", "cut", "new_axis", "shrink_axis")) for _ in range(count)]
    if d.maybe(0.2):
        kinds[d.randrange(count)] = "ellipsis"
    masks = {f"{m}_mask": [int(kind == m) for kind in kinds] for m in set(kinds) - {"cut"}}
    masks |= {"begin_mask": d.ints(count, 0, 1), "end_mask": d.ints(count, 0, 1)}
    starts = d.ints(count, -1, 0)
    steps = [d.choice((1, 2, -1)) if kind == "cut" else 1 for kind in kinds]
    stops = [9 * step for step in steps]
    return op.StridedSlice(d.quantized(shape), *map(d.argument, (starts, stops, steps)), **masks)


def strided(source, begin=(0, 1), **masks):
    return op.StridedSlice(source, begin, [1, 3], [1, 1], **masks)


test_strided_slice = cases(
    "strided-slice",
    accepts(strided(dq(CHANNELS)), target=TODAY, type="u8", scale=LAST_TWO),
    accepts(strided(dq(CHANNELS), shrink_axis_mask=[1, 0]), scale=LAST_TWO[0]),
    accepts(strided(dq(along(1, [1, 2, 2]))), target=TODAY, scale=2),
    accepts(strided(dq(0.1, 5), computed([0, 1])), target=TODAY, scale=0.1),
    rejects(strided(dq(CHANNELS), computed([0, 1])), "cannot-follow"),
    rejects(strided(dq(), computed([0, 1])), "computed-argument", TODAY),
    draws(random_strided_slice),
)


def parts(node, count=2):
    return [node.port(index) for index in range(count)]


def random_split(d):
    shape, lengths = list(d.shape()), d.ints(d.randint(1, 3), 1, 2)
    axis = d.axis(len(shape))
    if d.maybe():
        shape[axis] *= len(lengths)
        node = op.Split(d.quantized(shape), d.argument(axis), num_splits=len(lengths))
    else:
        shape[axis] = sum(lengths)
        lengths[0] = d.choice((-1, lengths[0]))
        node = op.VariadicSplit(d.quantized(shape), d.argument(axis), d.argument(lengths))
    return parts(node, d.randint(1, len(lengths)))


test_split = cases(
    "split",
    accepts(
        parts(op.VariadicSplit(dq(CHANNELS), 1, [-1, 1])),
        "VariadicSplit Convert Multiply Convert Multiply",
        target=TODAY,
        scale=along(1, VALUES[:2]),
    ),
    accepts(parts(op.VariadicSplit(dq(along(1, [2, 2, 1])), 1, [2, 1])), target=TODAY, scale=2),
    accepts(parts(op.Split(dq(CHANNELS, 3), -1, num_splits=2)), type="u8", scale=CHANNELS),
    rejects(parts(op.VariadicSplit(dq(CHANNELS), 1, computed([2, 1]))), "cannot-follow"),
    rejects(parts(op.VariadicSplit(dq(), 1, computed([2, 1]))), "computed-argument", TODAY),
    draws(random_split),
)


def random_gather(d):
    shape = d.shape()
    axis = d.axis(len(shape))
    batches = d.randint(0, axis % len(shape)) if d.maybe(0.3) else 0
    layout = (*shape[:batches], *d.ints(d.randint(0, 2), 1, 3))
    indices = d.array(layout, lambda: d.randrange(-shape[axis], shape[axis]))
    return op.Gather(d.quantized(shape), d.argument(indices), d.argument(axis), batch_dims=batches)


test_gather = cases(
    "gather",
    accepts(op.Gather(dq(CHANNELS), [-1, 0], 1), target=TODAY, scale=along(1, [0.3, 0.1])),
    accepts(op.Gather(dq(CHANNELS), computed(0), 0), type="u8", scale=CHANNELS[0]),
    accepts(op.Gather(dq(CHANNELS), [[0], [2]], 1), scale=along(1, [0.1, 0.3], 5)),
    rejects(op.Gather(dq(CHANNELS), computed([0]), 1), "cannot-follow"),
    rejects(op.Gather(dq(CHANNELS), [[0], [2]], 1), "indices-rank", TODAY),
    draws(random_gather),
)


def random_broadcast(d):
    shape, mode = d.shape(1, 4), d.choice(("numpy", "bidirectional", "explicit"))
    wide = [d.randint(1, 3) if n == 1 else n for n in shape]
    if mode != "explicit":
        wide = [2, *wide][d.randint(0, 1 if mode == "numpy" else len(shape)) :]
        return op.Broadcast(d.quantized(shape), d.argument(wide), mode=mode)
    new = d.randint(0, len(shape))
    wide.insert(new, 2)
    mapping = [axis for axis in range(len(wide)) if axis != new]
    return op.Broadcast(d.quantized(shape), d.argument(wide), d.argument(mapping), mode=mode)


def explicit(source, shape, mapping):
    return op.Broadcast(source, shape, mapping, mode="explicit")


test_broadcast = cases(
    "broadcast",
    accepts(
        explicit(dq(CHANNELS), [2, 3, 4, 4], range(4)), target=TODAY, type="u8", scale=CHANNELS
    ),
    accepts(op.Broadcast(dq(CHANNELS), [2, 1, 3, 4, 4]), scale=CHANNELS[None]),
    rejects(explicit(dq(CHANNELS), [2, 3, 4, 4], computed([0, 1, 2, 3])), "cannot-follow"),
    rejects(explicit(dq(CHANNELS), [1, 2, 3, 4, 4], [0, 2, 3, 4]), "channels-broadcast", TODAY),
    draws(random_broadcast),
)

test_tile = cases(
    "tile",
    accepts(op.Tile(dq(CHANNELS), [2, 2, 1]), type="u8", scale=along(1, np.tile(VALUES, 2))),
    rejects(op.Tile(dq(CHANNELS), computed([2, 2, 1])), "cannot-follow"),
    draws(lambda d: op.Tile(d.quantized(d.shape(1, 4)), d.argument(d.ints(d.randint(1, 5), 1, 2)))),
)
