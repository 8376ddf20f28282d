from lpt.targets import TARGETS
from tests.rules.harness import TODAY, accepts, cases, draws, ignores
from tests.rules.notation import along, dq, op

RULE = "multiply-to-group-convolution"
CHANNELS = along(1, [0.1, 0.2, 0.3])
SWITCHED_ON = TARGETS[TODAY]._replace(patterns={})

test_multiply_to_group_convolution = cases(
    RULE,
    accepts(
        dq(CHANNELS, 128),
        "GroupConvolution Subtract Multiply",
        target=SWITCHED_ON,
        scale=CHANNELS,
        zero_point=128,
    ),
    ignores(dq(along(2, [1, 2, 3, 4])), "not-channel-codes", SWITCHED_ON),
    ignores(dq(shape=(2, 3)), "not-channel-codes", SWITCHED_ON),
    ignores(dq(type="f32"), "not-channel-codes", SWITCHED_ON),
    ignores(dq(CHANNELS), "switched-off", TODAY),
    draws(lambda d: op.Multiply(dq(None, shape=(s := d.shape(4, 5))), d.scale(s)), SWITCHED_ON),
)
