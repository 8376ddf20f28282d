"""How far float arithmetic alone can move each element, carried through a region node by node.

Every float is taken to be off by a few units in its last place. A sum is then off in proportion
to the magnitudes of its terms, however small the result. A quantizer ignores such noise, unless
its input lies that close to a rounding boundary: that element is a tie, and may jump a step.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lpt.analysis.proof.region import Subgraph
from lpt.graph import Array, Constant, Node, Tensor, Value
from lpt.graph.types import FLOATS, cast
from lpt.ops import OPS, run
from lpt.ops.layers import LAYERS
from lpt.rules.main.operands import WHOLE_WITHIN

_F32 = 2.0**-21
"""Four units in the last place."""
_RELATIVE = {"f16": 2.0**-10, "bf16": 2.0**-7}
_QUIET: Array = np.zeros((), np.float32)
_STEPPING = ("FakeQuantize", "Round", "Floor", "Ceiling", "Sign")
_MIXING = (
    *("Softmax", "LogSoftmax", "MVN", "NormalizeL2", "GroupNormalization", "Interpolate"),
    *("GridSample", "Einsum", "ScaledDotProductAttention"),
)
"""Nudges may cancel in these: they get random signs, and the largest effect counts for all."""
_SUMMING = ("ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "Softmax", "MVN", "NormalizeL2")
_MAX_TERMS = 4096
_SEPARATE_INPUTS = 5


def evaluate_side(side: Subgraph, given: Mapping[Value, Array]) -> dict[Tensor, Array]:
    """The array of every tensor on one side."""
    arrays: dict[Tensor, Array] = dict(given.items())
    for tensor in (*(tensor for node in side.nodes for tensor in node.inputs), *side.outputs):
        if isinstance(tensor, Constant) and tensor not in arrays:
            arrays[tensor] = tensor.array
    for node in side.nodes:
        arrays.update(zip(node.outputs, run(node, [arrays[t] for t in node.inputs]), strict=False))
    return arrays


def relative_noise(element_type: str) -> float:
    return _RELATIVE.get(element_type, _F32) if element_type in FLOATS else 0


def noise_bounds(side: Subgraph, arrays: Mapping[Tensor, Array], *, ties: bool) -> list[Array]:
    """For each output, how far each element may be off. With `ties`, jumps count too."""
    inherited: dict[Tensor, Array] = {}

    def bound(tensor: Tensor) -> Array:
        noise = inherited.get(tensor, _QUIET)
        if relative := relative_noise(tensor.type):
            own = np.abs(arrays[tensor], dtype=np.result_type("f4", arrays[tensor]))
            own *= relative
            return np.asarray(own if noise is _QUIET else own + noise)
        return noise

    for node in side.nodes:
        inputs = [arrays[tensor] for tensor in node.inputs]
        outputs = [arrays[value] for value in node.outputs]
        is_fresh = inherited.keys().isdisjoint(node.inputs)
        if is_fresh and (_only_scales(node) or _centres_codes(node, inputs)):
            continue
        found = _through(node, inputs, [bound(tensor) for tensor in node.inputs], outputs, ties)
        inherited.update(zip(node.outputs, found, strict=False))
    return [finite(bound(tensor)) for tensor in side.outputs]


def _only_scales(node: Node) -> bool:
    """Such a node adds no more than the noise that every float has, which spares the weights."""
    fine = all(relative_noise(tensor.type) <= _F32 for tensor in node.inputs)
    return fine and node.op in ("Convert", "Multiply") and node.output.type in FLOATS


def _centres_codes(node: Node, inputs: list[Array]) -> bool:
    """A code minus a whole zero point is exact, above all where the two are equal."""
    if node.op != "Subtract" or node.output.type != "f32" or inputs[1].size > inputs[0].size:
        return False
    return _are_codes(inputs[1]) and _are_codes(inputs[0])


def _are_codes(array: Array) -> bool:
    return bool(np.abs(array).max(initial=0) <= 2**16 and (array == np.rint(array)).all())


def _through(
    node: Node, inputs: list[Array], noises: list[Array], outputs: list[Array], ties: bool
) -> list[Array]:
    if node.op in LAYERS and node.output.type in FLOATS:
        return [_of_sums(node, inputs, noises)]
    if node.op in ("Add", "Subtract") and node.output.type in FLOATS:
        noise = noises[0] + noises[1]
        if node.op == "Subtract" and _are_codes(inputs[0]):
            # A zero point this close to a whole one is that one, but for the noise of its making.
            miss = distance(inputs[1], np.rint(inputs[1]))
            noise = noise + np.where(miss <= WHOLE_WITHIN, miss, 0)
        return [np.asarray(noise)]
    if node.op == "FakeQuantize":
        return [_of_quantizer(node, inputs, noises, outputs[0], ties)]
    if not ties and (node.op in _STEPPING or node.output.type not in FLOATS):
        return []
    found = _by_nudging(node, inputs, noises, outputs)
    if node.op == "Convert" and node.output.type not in FLOATS:
        # Codes are meant to be whole: one that noise truncates to the next is an error, no tie.
        fraction = distance(inputs[0], np.rint(inputs[0]))
        is_code = (fraction == 0) | (fraction <= noises[0]).all()
        found[0] = np.where(is_code, np.rint(noises[0]), found[0])
    if node.op in _SUMMING and node.output.type in FLOATS:
        # Terms may be added one by one, and each addition rounds.
        terms = max(inputs[0].size // max(outputs[0].size, 1), 1)
        terms = terms if node.op.startswith("Reduce") else max(inputs[0].shape, default=1)
        own = _F32 * min(terms, _MAX_TERMS) / 16 * np.abs(outputs[0], dtype=np.float32)
        found[0] = found[0] + own
    if node.op in _MIXING:
        largest = np.abs(finite(outputs[0])).max(initial=0)
        found[0] = found[0] + 8 * (relative_noise(node.output.type) * largest + found[0].max())
    return found


def _of_sums(node: Node, inputs: Sequence[Array], noises: Sequence[Array]) -> Array:
    """The layer on magnitudes. The additions themselves err more, the more terms there are."""
    a, b = (np.abs(array, dtype=np.float32) for array in inputs[:2])
    wide = node.replace(outputs=(Value("f32", node.output.shape),))
    terms = b.size // max(b.shape[:1] or (1,)) if node.op != "MatMul" else max(a.shape[-2:])
    relative = relative_noise(node.output.type) + _F32 * math.sqrt(terms) / 4
    # Bare codes may have had a zero point that was 0 but for the noise of working it out.
    of_a, of_b = (np.float32(WHOLE_WITHIN) if each is _QUIET else each for each in noises[:2])
    terms_of_a = [a * relative + of_a, b, *inputs[2:]]
    terms_of_b = [a, np.broadcast_to(of_b, b.shape), *inputs[2:]]
    return np.asarray(run(wide, terms_of_a)[0] + run(wide, terms_of_b)[0])


def _of_quantizer(
    node: Node, inputs: Sequence[Array], noises: Sequence[Array], output: Array, ties: bool
) -> Array:
    noise = _QUIET
    if node.output.type in FLOATS:
        step = distance(inputs[4], inputs[3]) / (node.attrs["levels"] - 1)
        noise = np.maximum(noises[3] + noises[4], WHOLE_WITHIN * step)
    if ties:
        data = inputs[0].astype(np.result_type("f4", inputs[0]))
        slack = noises[0] + noises[1] + noises[2]
        moved = [run(node, [data + sign * slack, *inputs[1:]])[0] for sign in (-1, 1)]
        noise = noise + np.maximum(*(distance(each, output) for each in moved))
    return noise


def _by_nudging(
    node: Node, inputs: list[Array], noises: list[Array], outputs: list[Array]
) -> list[Array]:
    """Move each input down and up by its noise, and add up how far the outputs follow."""
    fixed = OPS[node.op].index_inputs(len(inputs), node.attrs)
    ports = [port for port, noise in enumerate(noises) if port not in fixed and noise.any()]
    if node.op == "Interpolate":
        ports = [port for port in ports if port == 0]
    groups = [ports] if len(ports) > _SEPARATE_INPUTS else [[port] for port in ports]
    found = [_QUIET for _ in outputs]
    for group in groups:
        results = []
        for direction in -1, 1:
            nudged = list(inputs)
            for port in group:
                sign = direction * (_signs(inputs[port].shape) if node.op in _MIXING else 1)
                moved = np.asarray(inputs[port] + sign * noises[port])
                nudged[port] = cast(moved, node.inputs[port].type)
            results.append(run(node, nudged))
        for index, (output, down, up) in enumerate(zip(outputs, *results, strict=False)):
            found[index] = found[index] + np.maximum(distance(down, output), distance(up, output))
    return found


def _signs(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), shape)


def finite(array: Array) -> Array:
    """The array with 0 for each NaN and infinity."""
    is_finite = np.isfinite(array)
    return array if is_finite.all() else np.where(is_finite, array, 0)


def distance(a: Array, b: Array) -> Array:
    """|a − b|, in a float type that holds both. Equal infinities are 0 apart."""
    gap = np.abs(np.subtract(a, b, dtype=np.result_type("f4", a, b)))
    return np.where(a == b, 0, gap)
