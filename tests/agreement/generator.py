"""Seeded small graphs: a quantizer, up to three steps, then the layer `target`.

A case depends only on its seed and its index. Even ones are ONNX and odd ones IR.
"""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tests.agreement.idioms  # noqa: F401  It adds to the steps.
from tests.agreement.layers import layer
from tests.agreement.net import Net
from tests.agreement.quantizers import float_input, integer_input, quantize
from tests.agreement.steps import arithmetic, random_step, relu

SUFFIXES = {"onnx": ".onnx", "ir": ".xml"}

# In each table the numbers say how often.
SPACES = {(): 7, (8,): 10, (16,): 5, (6, 6): 30, (8, 8): 28, (4, 6): 8, (1, 1): 2, (4, 4, 4): 9}
CHANNELS = {8: 10, 4: 4, 16: 4, 3: 1, 6: 1, 1: 0.3}
HEADS = {"input": 78, "codes": 4, "layer": 9, "Relu": 6, "arithmetic": 3}
OPSETS = {13: 3, 17: 2, 19: 1, 21: 4}
STEP_COUNTS = {0: 20, 1: 40, 2: 25, 3: 15}
TAILS = {"nothing": 55, "Relu": 8, "quantizer": 20, "Relu, quantizer": 7, "layer": 6, "step": 8}


class Case(NamedTuple):
    name: str
    """Of its file."""
    net: Net

    @property
    def recipe(self):
        return " ".join(self.net.words)

    @property
    def inputs(self):
        return self.net.inputs

    @property
    def sound(self):
        """Whether it has none of the quantizers that OpenVINO gets wrong even with LPT off."""
        return self.net.sound

    def save(self, folder):
        path = Path(folder, self.name)
        import_module(f"tests.agreement.as_{self.net.format}").save(self.net, path)
        return path


def case(seed, index, **options):
    net = Net(np.random.default_rng([seed, index]), list(SUFFIXES)[index % 2], **options)
    x = _head(net)
    count = net.pick(STEP_COUNTS)
    for _ in range(count):
        net.say("→")
        x = random_step(net, x)
    if count and net.chance(0.3):
        net.say("→")
        x = quantize(net, x, x.quantizer if net.chance(0.5) else None)
    net.say("→")
    y = _tail(net, layer(net, x, "target"))
    net.outputs = list({output.name: output for output in [y, *net.outputs]}.values())
    if not net.is_ir:
        net.opset = net.pick(OPSETS)
        net.say(f"(opset {net.opset} if it can be)" * (net.opset != max(OPSETS)))
    return Case(f"{seed}-{index}{SUFFIXES[net.format]}", net)


def cases(seed, count):
    return (case(seed, index) for index in range(count))


def _head(net):
    shape = (net.pick({1: 4, 2: 1}), net.pick(CHANNELS), *net.pick(SPACES))
    net.say(str(net.declared_shape(shape)).replace(" ", ""))
    head = net.pick(HEADS)
    if head == "codes":
        return integer_input(net, shape)
    x = float_input(net, shape)
    if head == "layer":
        x = layer(net, quantize(net, x), "before", healthy=True)
    elif head != "input":
        x = {"Relu": relu, "arithmetic": arithmetic}[head](net, x)
    return quantize(net, x)


def _tail(net, y):
    tail = net.pick(TAILS)
    net.say("→" * (tail != "nothing"))
    if tail == "step":
        return arithmetic(net, y) if net.chance(0.5) else random_step(net, y)
    if "Relu" in tail:
        y = relu(net, y)
    if "quantizer" in tail or tail == "layer":
        y = quantize(net, y)
    return layer(net, y, "after", healthy=True) if tail == "layer" else y
