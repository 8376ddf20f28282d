"""Fused attention and Einsum become MatMuls, and recurrent layers read codes."""

import numpy as np

from tests.rules.harness import TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import computed, const, data, dq, fq, noise, op

HEADS = (1, 2, 3, 4)
TRIANGLE = np.tri(3, 3, -1, bool)
"""Its first query attends to nothing."""


def attention(*extras, declared=..., **attrs):
    operands = [data(shape=HEADS, declared=declared) for _ in range(3)]
    return op.ScaledDotProductAttention(*operands, *extras, **attrs)


def cached(width=4):
    state = op.ReadValue(type="f32", shape=[1, 2, 1, width], variable_id="cache")
    return op.Concat(op.Gather(state, computed([0]), 0), data(shape=HEADS), axis=2)


def random_attention(d):
    mask = d.choice((0, data(shape=(3, 3)), computed(TRIANGLE, "boolean")))
    extras = [mask, d.uniform(-1, 1), noise(2, 1, 1)][: d.choice(range(4))]
    declared = d.choice((HEADS, (-1, 2, -1, 4), (-1,) * 4))
    return attention(*extras, declared=declared, causal=d.maybe())


test_decompose_attention = cases(
    "decompose-attention",
    accepts(
        attention(),
        "MatMul Multiply Softmax MatMul",
        check=lambda graph: "op/scores" in graph and "op/values" in graph,
    ),
    accepts(attention(0, 0.3), "MatMul Multiply Softmax MatMul"),
    accepts(attention(computed(TRIANGLE, "boolean"))),
    accepts(attention(0, 0.3, noise(2, 1, 1))),
    accepts(attention(causal=True, declared=(-1,) * 4)),
    rejects(attention(declared=None), "dynamic-rank"),
    rejects(op.ScaledDotProductAttention(data(shape=HEADS), cached(), cached()), "kv-cache", TODAY),
    draws(random_attention),
)


def einsum(equation, *shapes):
    return op.Einsum(*(data(shape=shape) for shape in shapes), equation=equation)


def random_einsum(d):
    lengths = {label: d.choice((1, 2, 3)) for label in "abcde"}
    terms = [d.sample("abcde", d.choice((1, 2, 3, 4))) for _ in range(2)]
    labels = sorted({*terms[0], *terms[1]})
    result = d.sample(labels, d.choice(range(len(labels))))
    shapes = [[lengths[label] for label in term] for term in terms]
    operands = [data(shape=s, declared=[d.choice((n, n, -1)) for n in s]) for s in shapes]
    first, second, result = map("".join, (*terms, result))
    return op.Einsum(*operands, equation=f"{first},{second}->{result}")


test_decompose_einsum = cases(
    "decompose-einsum",
    accepts(einsum("bik,bkj->bij", (2, 3, 4), (2, 4, 5)), "MatMul"),
    accepts(einsum("...qd,...kd", (2, 3, 4), (1, 5, 4)), "MatMul Transpose"),
    accepts(einsum("abc,cde->abde", (2, 3, 4), (4, 2, 5)), "Reshape Reshape MatMul Reshape"),
    accepts(einsum("ab,bc->a", (2, 3), (3, 4)), "ReduceSum Reshape MatMul Reshape"),
    ignores(einsum("i,j->ij", (2,), (3,)), "no-product"),
    ignores(einsum("ii,ij->j", (2, 2), (2, 3)), "no-product"),
    ignores(einsum("ij,jk", (2, 1), (3, 4)), "no-product"),
    ignores(einsum("ij,jk,kl", (2, 2), (2, 2), (2, 2)), "no-product"),
    draws(random_einsum),
)

X, STATE = (1, 3, 4), (1, 1, 4)


def stored(rows=12, zero_point=None, scale=0.005):
    return dq(scale, zero_point, of=noise(1, rows, 4, type="i8"))


def gru(x=None, state=None, w=None, r=None, lengths=3, **attrs):
    x, state = x or dq(0.01, 128, shape=X), state or const(np.zeros(STATE))
    bias = noise(1, 16 if attrs.get("linear_before_reset") else 12)
    weights = w or stored(), r or stored()
    return op.GRUSequence(x, state, [lengths], *weights, bias, hidden_size=4, **attrs)


def reordered(weights):
    gates = op.Split(weights, 1, num_splits=3)
    return op.Concat(*map(gates.port, (1, 0, 2)), axis=1)


def random_gru(d):
    weights = [d.choice((stored(), fq(-1.27, 1.27, 255, of=noise(1, 12, 4)))) for _ in range(2)]
    return gru(d.quantized(X), d.choice((None, d.quantized(STATE))), *weights)


RNN = dq(shape=X), noise(*STATE), [3], stored(4), stored(4), noise(1, 4)
test_recurrent = cases(
    "recurrent",
    accepts(gru(), target=TODAY, check=lambda graph: graph["op"].meta == {"reads_codes": True}),
    accepts(gru(state=dq(0.01, 128, shape=STATE)), target=TODAY),
    ignores(gru(data(shape=X), w=noise(1, 12, 4), r=noise(1, 12, 4)), "not-dequantized"),
    rejects(gru(r=noise(1, 12, 4)), "float-weights"),
    rejects(gru(data(shape=X)), "float-activations"),
    rejects(gru(state=data(shape=STATE)), "float-state"),
    rejects(op.RNNSequence(*RNN, hidden_size=4), "no-int8-kernel", TODAY),
    rejects(gru(lengths=2), "runs-as-loop", TODAY),
    rejects(gru(clip=1), "runs-as-loop", TODAY),
    rejects(gru(activations="relu,tanh"), "runs-as-loop", TODAY),
    rejects(gru(dq(type="i8", shape=X)), "activations-type", TODAY),
    rejects(gru(state=dq(of=noise(*STATE, type="i8"))), "quantized-state", TODAY),
    rejects(gru(w=reordered(fq(-1.27, 1.27, 255, of=noise(1, 12, 4)))), "split-weights", TODAY),
    accepts(gru(w=reordered(stored())), target=TODAY),
    rejects(gru(w=stored(zero_point=3)), "weights-zero-point", TODAY),
    rejects(
        gru(dq(0.01, op.Convert(const(128, "u8"), type="f32"), shape=X)),
        "integer-zero-point",
        TODAY,
    ),
    draws(random_gru),
)
