from tests.rules.harness import TODAY, accepts, cases, draws, rejects
from tests.rules.notation import along, computed, dq, op, per_column

CHANNELS = along(1, [0.1, -0.2, 0.3])
SIGNS = along(1, [1, -1, 1])


def random_mvn(d):
    shape = d.shape(2)
    attrs = {"eps": d.choice((1e-3, 0.5)), "normalize_variance": d.maybe(0.7)}
    if d.maybe(0.3):
        return op.MVN(d.quantized(shape), across_channels=d.maybe(), **attrs)
    mode = d.choice(("inside_sqrt", "outside_sqrt"))
    return op.MVN(d.quantized(shape), d.argument(d.axes(len(shape))), eps_mode=mode, **attrs)


test_mvn = cases(
    "mvn",
    accepts(op.MVN(dq(-0.1), [2, 3], eps=0.5), target=TODAY, attrs={"eps": 50}, scale=-1),
    accepts(op.MVN(dq(0.1, 9), [1], eps=0.5, eps_mode="outside_sqrt"), attrs={"eps": 5}),
    accepts(op.MVN(dq(CHANNELS), [2, 3], eps=0.5), target=TODAY, scale=SIGNS),
    accepts(op.MVN(dq(CHANNELS, 9), [2, 3], normalize_variance=False), scale=CHANNELS),
    rejects(op.MVN(dq(CHANNELS), across_channels=True), "varies-in-norm"),
    rejects(op.MVN(dq(0), [2, 3]), "zero-scale"),
    rejects(op.MVN(dq(), computed([2, 3])), "computed-argument", TODAY),
    rejects(op.MVN(dq(0.1, 9), [2, 3]), "zero-point", TODAY),
    draws(random_mvn),
)


def random_normalize(d):
    shape, attrs = d.shape(2), {"eps": d.choice((1e-9, 0.5)), "eps_mode": d.choice(("add", "max"))}
    axes = [1] if d.maybe() else d.axes(len(shape), 0)
    return op.NormalizeL2(d.quantized(shape), d.argument(axes), **attrs)


test_normalize_l2 = cases(
    "normalize-l2",
    accepts(op.NormalizeL2(dq(-0.1), [1], eps=0.5), target=TODAY, attrs={"eps": 50}, scale=-1),
    accepts(op.NormalizeL2(dq(CHANNELS), [2, 3], eps=0.5), scale=SIGNS),
    rejects(op.NormalizeL2(dq(), computed([1])), "no-axes"),
    rejects(op.NormalizeL2(dq(0.1, 9), [1]), "zero-point"),
    rejects(op.NormalizeL2(dq(CHANNELS), [1]), "varies-in-norm"),
    rejects(op.NormalizeL2(dq(0), [1]), "zero-scale"),
    rejects(op.NormalizeL2(dq(), [2, 3]), "norm-axes", TODAY),
    rejects(op.NormalizeL2(per_column([1, 2, 3, 4]), [1]), "not-per-tensor", TODAY),
    draws(random_normalize),
)
