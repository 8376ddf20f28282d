"""Whole networks, as graph files."""

WIDTH = 8


class Network:
    def __init__(self, is_named=True):
        self.nodes, self.is_named = [], is_named

    def add(self, name, op, *inputs, **fields):
        name = name if self.is_named or op == "Parameter" else f"node_{len(self.nodes)}"
        self.nodes.append({"name": name, "op": op, "inputs": list(inputs), **fields})
        return name

    def input(self, name):
        return self.add(name, "Parameter", type="f32", shape=[1, WIDTH, WIDTH])

    def quantized(self, name, x):
        return self.add(f"{name}_q", "FakeQuantize", x, *[-1.28, 1.27] * 2, attrs={"levels": 256})

    def layer(self, name, x, is_quantized=True):
        weights = {"type": "f32", "shape": [WIDTH, WIDTH], "values": len(self.nodes) % 90 / 100}
        bounds = [-1.27, 1.27] * 2
        weights = self.add(f"{name}_w", "FakeQuantize", weights, *bounds, attrs={"levels": 255})
        return self.add(name, "MatMul", self.quantized(name, x) if is_quantized else x, weights)


def language_model(blocks, is_named=True, unquantized=None):
    """Every block reads one mask, and has a cache of its own."""
    net = Network(is_named)
    x, mask, outputs = net.add("embed", "Tanh", net.input("tokens")), net.input("mask"), {}
    for n in range(blocks):
        at = f"/model/layer.{n}/"
        q, k, v = (net.layer(f"{at}attention/{part}/MatMul", x) for part in ("q", "k", "v"))
        k = net.add(f"{at}attention/Cache", "Maximum", k, net.input(f"past.{n}.key"))
        outputs[f"present.{n}.key"] = k
        scores = net.add(f"{at}attention/Scores", "MatMul", q, k)
        scores = net.add(f"{at}attention/Masked", "Add", scores, mask)
        scores = net.add(f"{at}attention/Softmax", "Softmax", scores, attrs={"axis": 2})
        x = net.add(f"{at}Add", "Add", x, net.add(f"{at}attention/Mix", "MatMul", scores, v))
        up = net.layer(f"{at}mlp/up/MatMul", x, n != unquantized)
        x = net.add(f"{at}Add_1", "Add", x, net.layer(f"{at}mlp/down/MatMul", up))
    return {"nodes": net.nodes, "outputs": {"logits": x, **outputs}}
