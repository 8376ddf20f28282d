from lpt.ops import OPS
from tests.rules.harness import TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, computed, const, dq, op

CHANNELS = along(1, [0.1, 0.2, 0.3])
ROWS = along(2, [1, 2, 3, 4])
PADS = [0, 0, 1, 0]


def resize(source, mode="nearest", sizes=(6, 6), **attrs):
    return op.Interpolate(source, sizes, [2, 3], mode=mode, **attrs)


def random_resize(d, *modes):
    shape = d.shape(4, 4)
    axes = [2, 3] if d.maybe(0.7) else sorted(d.sample(range(4), 2))
    known = OPS["Interpolate"].attrs
    attrs = {"mode": d.choice(modes), "antialias": d.maybe(0.2)}
    for key in ("coordinate_transformation_mode", "nearest_mode"):
        attrs[key] = d.choice(known[key].choices)
    if d.maybe(0.15):
        attrs["pads_begin"] = d.ints(4, 0, 1)
    if d.maybe():
        return op.Interpolate(d.quantized(shape), d.argument(d.ints(2, 1, 6)), axes, **attrs)
    scales = const([d.choice((1, 1.2, 1.5, 2)) for _ in axes])
    return op.Interpolate(
        d.quantized(shape), scales, axes, shape_calculation_mode="scales", **attrs
    )


test_interpolate = cases(
    "interpolate",
    accepts(resize(dq(CHANNELS, 9)), target=TODAY, type="u8", scale=CHANNELS, zero_point=9),
    accepts(resize(dq(), pads_begin=PADS), type="u8"),
    accepts(resize(dq(CHANNELS, declared=[1, -1, -1, -1])), scale=CHANNELS),
    rejects(resize(dq(), "linear"), "not-nearest", says="mode linear"),
    rejects(resize(dq(ROWS)), "varies-in-resize"),
    rejects(resize(dq(0.1, 9), pads_begin=PADS), "padded-zero-point"),
    rejects(resize(dq(), sizes=computed([6, 6])), "computed-argument", TODAY),
    rejects(resize(dq(), coordinate_transformation_mode="align_corners"), "resize-options", TODAY),
    rejects(resize(dq(), pads_begin=PADS), "resize-options", TODAY),
    draws(lambda d: random_resize(d, "nearest")),
)

test_interpolate_in_float = cases(
    "interpolate-in-float",
    accepts(resize(dq(CHANNELS, 9), "cubic"), reads="u8 i64 i64", type="f32", zero_point=9),
    ignores(resize(dq()), "nearest"),
    rejects(resize(dq(ROWS), "linear"), "varies-in-resize"),
    rejects(resize(dq(0.1, 9), "linear", pads_begin=PADS), "padded-zero-point"),
    rejects(resize(dq(0.1, 9), "linear", (2, 10), antialias=True), "blurred-zero-point"),
    accepts(resize(dq(0.1, 9), "linear", (2, 3), antialias=True), zero_point=9),
    draws(lambda d: random_resize(d, *OPS["Interpolate"].attrs["mode"].choices[1:])),
)
