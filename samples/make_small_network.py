"""Train a small network to read digits, quantize it with NNCF, and write small-network.xml.

    pip install . openvino nncf scikit-learn
    python make_small_network.py

The data are the 8×8 handwritten digits that come with scikit-learn (E. Alpaydin and C. Kaynak,
"Optical Recognition of Handwritten Digits", UCI Machine Learning Repository).
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import nncf
import numpy as np
import openvino as ov
import openvino.opset13 as ops
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_digits

import lpt
from lpt.graph import Array

OUTPUT = Path(__file__).with_name("small-network.xml")
CHANNELS, HELD_OUT, EPOCHS, BATCH, RATE = 8, 360, 30, 32, 0.02
LESSON = {
    "title": "A whole small network",
    "description": (
        "The same few rules carry the codes through a real network, from its first "
        "quantizer to its last layer."
    ),
    "notes": {
        "intro": (
            "This network was trained in float to read handwritten digits. Then a tool "
            "measured the range of each tensor, and put in the quantizers. Do our rules "
            "get all of it into int8?\n\n"
            "Only two things are new. An Add of a constant is a layer's bias, and a Relu "
            "turns negative values into 0."
        ),
        "rules": {
            "clamp-into-quantizer": (
                "The quantizer's range begins at 0. Is the Relu above it needed?\n\n"
                "No: the quantizer clips the negative values by itself."
            ),
            "convolution": (
                "The numbers are no longer round, since they were measured on real "
                "pictures. Does the rule still apply?\n\n"
                "It does. Each of the eight filters has a scale, so the picture gives "
                "only the least and the greatest."
            ),
            "add": (
                "Two branches with different scales meet. What happens?\n\n"
                "One is restated in the units of the other, as in the lesson on the Add."
            ),
            "max-pool": ("Can the codes pass the MaxPool?\n\nYes, since the scale is positive."),
            "reshape": ("And the Reshape?\n\nOne scale for the whole tensor fits any shape."),
            "mat-mul": (
                "The dequantization has reached the last layer. Where does it end?\n\n"
                "Behind it, where it gives the ten digits' scores as real numbers."
            ),
        },
    },
}

Weights = dict[str, Array]


def windows(x: Array) -> Array:
    return sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))


def convolve(x: Array, filters: Array) -> Array:
    return np.einsum("nchwij,ocij->nohw", windows(x), filters, optimize=True)


def gradients(w: Weights, x: Array, labels: Array) -> Weights:
    """Of the cross-entropy, for the network that `build` makes."""
    first = np.maximum(convolve(x, w["conv1"]) + w["bias1"], 0)
    second = np.maximum(convolve(first, w["conv2"]) + w["bias2"] + first, 0)
    blocks = second.reshape(-1, CHANNELS, 4, 2, 4, 2)
    pooled = blocks.max((3, 5), keepdims=True)
    flat = pooled.reshape(len(x), -1)
    scores = flat @ w["dense"]
    odds = np.exp(scores - scores.max(1, keepdims=True))

    d_scores = (odds / odds.sum(1, keepdims=True) - np.eye(10)[labels]) / len(x)
    d_blocks = (d_scores @ w["dense"].T).reshape(pooled.shape) * (blocks == pooled)
    d_second = d_blocks.reshape(second.shape) * (second > 0)
    turned = w["conv2"].transpose(1, 0, 2, 3)[:, :, ::-1, ::-1]
    d_first = (convolve(d_second, turned) + d_second) * (first > 0)
    found = {"dense": flat.T @ d_scores}
    for number, source, d in (1, x, d_first), (2, first, d_second):
        found[f"conv{number}"] = np.einsum("nchwij,nohw->ocij", windows(source), d, optimize=True)
        found[f"bias{number}"] = d.sum((0, 2, 3), keepdims=True)
    return found


def train(pictures: Array, labels: Array, random: np.random.Generator) -> Weights:
    """Gradient descent with momentum."""
    weights = {
        "conv1": random.normal(0, 0.4, (CHANNELS, 1, 3, 3)),
        "bias1": np.zeros((1, CHANNELS, 1, 1)),
        "conv2": random.normal(0, 0.1, (CHANNELS, CHANNELS, 3, 3)),
        "bias2": np.zeros((1, CHANNELS, 1, 1)),
        "dense": random.normal(0, 0.05, (CHANNELS * 16, 10)),
    }
    speeds = {name: np.zeros_like(array) for name, array in weights.items()}
    for _ in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(labels)), len(labels) // BATCH):
            for name, gradient in gradients(weights, pictures[batch], labels[batch]).items():
                speeds[name] = 0.9 * speeds[name] - RATE * gradient
                weights[name] += speeds[name]
    return weights


def build(weights: Weights) -> ov.Model:
    w = {name: ops.constant(each, np.float32, f"{name}_values") for name, each in weights.items()}

    def layer(x: ov.Node, number: int) -> ov.Node:
        name, ones = f"conv{number}", [1, 1]
        sums = ops.convolution(x, w[name], ones, ones, ones, ones, name=name)
        return ops.add(sums, w[f"bias{number}"], name=f"bias{number}")

    picture = ops.parameter([1, 1, 8, 8], np.float32, name="picture")
    first = ops.relu(layer(picture, 1), name="relu1")
    second = ops.relu(ops.add(layer(first, 2), first, name="sum"), name="relu2")
    pooled = ops.max_pool(second, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2], name="pool")
    flat = ops.reshape(pooled.output(0), [1, -1], False, name="flat")
    scores = ops.matmul(flat, w["dense"], False, False, name="dense")
    scores.output(0).set_names({"scores"})
    return ov.Model([ops.result(scores, name="result")], [picture], "digits")


def accuracy(model: ov.Model, pictures: Array, labels: Array) -> float:
    compiled = ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return float(np.mean([compiled(each[None])[0].argmax() for each in pictures] == labels))


def main() -> None:
    digits, random = load_digits(), np.random.default_rng(0)
    order = random.permutation(len(digits.target))
    pictures, labels = (digits.images[order, None] / 16).astype(np.float32), digits.target[order]
    model = build(train(pictures[HELD_OUT:], labels[HELD_OUT:], random))
    quantized = nncf.quantize(model, nncf.Dataset(list(pictures[HELD_OUT:, None])))
    for name, each in ("float", model), ("int8", quantized):
        right = accuracy(each, pictures[:HELD_OUT], labels[:HELD_OUT])
        print(f"{name}: {right:.1%} of {HELD_OUT} unseen digits are read right")
    with tempfile.TemporaryDirectory() as folder:
        ov.save_model(quantized, Path(folder, OUTPUT.name), compress_to_fp16=False)
        graph = lpt.load(Path(folder, OUTPUT.name))
        lpt.save(lpt.Graph(graph, graph.info | LESSON), OUTPUT)
        del graph  # Windows cannot remove the weights while they are mapped.


if __name__ == "__main__":
    main()
