from tests.rules.harness import TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, computed, const, dq, op

VALUES = [0.1, 0.2, 0.3]
CHANNELS = along(1, VALUES)


def any_reduction(reduce, type):
    def random_reduction(d):
        shape = d.shape()
        return reduce(d.quantized(shape), d.argument(d.axes(len(shape), 0)), keep_dims=d.maybe())

    return (
        accepts(reduce(dq(CHANNELS), [2, -1]), target=TODAY, type=type, scale=[VALUES]),
        accepts(reduce(dq(CHANNELS[0]), [0], keep_dims=True), scale=CHANNELS),
        accepts(reduce(dq(along(1, [2, 2, 2])), [1]), scale=2),
        rejects(reduce(dq(CHANNELS), [1]), "varies-in-reduction", says="along axis 1"),
        rejects(reduce(dq(1, CHANNELS), computed([2])), "varies-in-reduction"),
        rejects(reduce(dq(), computed([2]), keep_dims=True), "computed-argument", TODAY),
        ignores(reduce(dq(shape=(2, 0)), [1]), "not-dequantized"),
        draws(random_reduction),
    )


test_reduce_max = cases(
    "reduce-max",
    *any_reduction(op.ReduceMax, "u8"),
    rejects(op.ReduceMax(dq(-1), [2]), "negative-scale"),
)

test_reduce_min = cases(
    "reduce-min",
    *any_reduction(op.ReduceMin, "u8"),
    rejects(op.ReduceMin(dq(-1), [2]), "negative-scale"),
)

test_reduce_mean = cases(
    "reduce-mean",
    *any_reduction(op.ReduceMean, "f32"),
    accepts(op.ReduceMean(dq(-1, 7), [2]), "ReduceMean Subtract Multiply", zero_point=7),
)

test_reduce_sum = cases(
    "reduce-sum",
    *any_reduction(op.ReduceSum, "f32"),
    accepts(op.ReduceSum(dq(-1, 7), [2, 3]), zero_point=7 * 16),
    accepts(op.ReduceSum(dq(1, 7), const([], "i64")), zero_point=7),
    accepts(op.ReduceSum(dq(declared=[1, 3, -1, 4]), [2]), zero_point=None),
    rejects(op.ReduceSum(dq(1, 7, declared=[1, 3, -1, 4]), [2]), "dynamic-count"),
)
