"""Graphs that are hard to draw."""

import random
from itertools import pairwise

from lpt.engine import Step
from lptviz.course import samples
from lptviz.draw.scene import match_scene, node_scene, patch_scene
from tests.graphs import convolution, finished, graph, node, parameter, pool, quantizer

ODD_NAMES = [
    "[bold red]x[/]",
    "\x1b[31mred\x07\r\n",
    'say "a" \\N \\G \\',
    "a:b:n -> c; }",
    "<script>alert(1)</script>",
    "&lt; &amp; &foo; &#60; ]]>",
    "$title ${style}",
    "量子化された層",
    "é\u0301 \u202e 😀",
    "\ndigraph x {",
]


def named(names):
    """A quantizer and a chain of pools with the given names, then a convolution."""
    first, *rest = names
    pools = [pool(name, source) for name, source in zip(rest, names, strict=False)]
    return graph(
        parameter(shape=(1, 4, 16, 16)),
        quantizer(first, "x"),
        pools,
        convolution("conv", names[-1]),
        title=names[-1],
        description=" ".join(names),
    )


def many_consumers(count):
    pools = [pool(f"pool{index}", "fq") for index in range(count)]
    return graph(parameter(), quantizer("fq", "x"), pools)


def wide_concat(count):
    branches = [quantizer(f"fq{index}", "x", high=2 + index / count) for index in range(count)]
    join = node("join", "Concat", *(each["name"] for each in branches), axis=1)
    return graph(parameter(), branches, join, pool("pool", "join"))


def chain(count):
    names = ["fq", *(f"pool{index}" for index in range(count))]
    pools = [node(b, "MaxPool", a, kernel=[1, 1]) for a, b in pairwise(names)]
    return graph(parameter(), quantizer("fq", "x"), pools)


def tangle(seed, count=10):
    """Wires that cross, skip rows, enter one node twice, and leave one node by several outputs."""
    rng = random.Random(seed)
    nodes, values = [parameter(shape=(1, 4, 2, 2)), quantizer("fq", "x")], ["x", "fq"]
    for index in range(count):
        name, kind = f"{rng.choice(['n', '層', 'block/branch/'])}{index}", rng.random()
        if kind < 0.25:
            width = rng.randint(2, 5)
            nodes.append(node(f"{name}.join", "Concat", *rng.choices(values, k=width), axis=1))
            nodes.append(node(name, "Split", f"{name}.join", 1, num_splits=width))
            values += [{"node": name, "port": port} for port in range(width)]
            continue
        if kind < 0.6:
            op = rng.choice(["Add", "Subtract", "Multiply"])
            nodes.append(node(name, op, *rng.choices(values, k=2)))
        elif kind < 0.85:
            nodes.append(quantizer(name, rng.choice(values), high=rng.uniform(1, 9)))
        else:
            nodes.append(node(name, "Relu", rng.choice(values)))
        values.append(name)
    return graph(*nodes)


def lessons():
    return [finished(sample.path) for sample in samples()]


def event_scenes(rewriter, fold=True):
    for event in (*rewriter.steps, *rewriter.rejections):
        if isinstance(event, Step):
            yield patch_scene(event.before, event.patch, fold)
        else:
            yield match_scene(event.candidate, fold)


def node_scenes(graph, fold=True):
    return (node_scene(graph, each, fold) for each in graph)
