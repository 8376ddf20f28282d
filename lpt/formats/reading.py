"""What every reader does: name the nodes, put them in order, and check their scales."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Constant, Node, Shape, Tensor
from lpt.graph.values import KEPT_ELEMENTS

Key = TypeVar("Key", bound=Hashable)


class Names:
    """Hands out distinct names: the one that is wanted, or else that one with a number."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def unique(self, wanted: str) -> str:
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._counts[name] = 1
        return name


def in_order(
    sources: Mapping[Key, Iterable[Key]], names: Mapping[Key, str] | None = None
) -> list[Key]:
    """The keys with each after its sources, and otherwise in the order given.

    Every source must be a key. `names` is for the message about a cycle.
    """
    done: dict[Key, None] = {}
    for start, its_sources in sources.items():
        if start in done:
            continue
        path = {start: iter(its_sources)}
        while path:
            key, waiting = path.popitem()
            for source in waiting:
                if source not in done:
                    path[key] = waiting
                    if source in path:
                        raise _cycle(list(path), source, names)
                    path[source] = iter(sources[source])
                    break
            else:
                done[key] = None
    return list(done)


def _cycle(path: list[Key], start: Key, names: Mapping[Key, str] | None) -> ModelError:
    members = [repr(names[key] if names else key) for key in [*path[path.index(start) :], start]]
    if len(members) > 8:
        members[5:-2] = ["…"]
    return ModelError(f"the graph has a cycle: {' ← '.join(members)}")


def compatible(first: Shape, second: Shape) -> bool:
    """Whether one tensor could have both shapes."""
    if first == second or first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or DYNAMIC in (a, b) for a, b in zip(first, second, strict=True)
    )


def result_name(output: str) -> str:
    return f"{output}/sink_port_0"


def result(name: str, output: str, tensor: Tensor, meta: Mapping[str, Any] | None = None) -> Node:
    return Node(name, "Result", (tensor,), (), {"name": output}, meta)


_QUANTIZERS = {
    "FakeQuantize": ("input_low", "input_high", "output_low", "output_high"),
    "QuantizeLinear": ("scale", "zero point"),
    "DequantizeLinear": ("scale", "zero point"),
}


def check_scales(nodes: Iterable[Node]) -> None:
    """Refuse a NaN or an infinity in a quantizer's range, a scale or a zero point.

    Other constants may hold them, as an attention mask does. Large ones are left on disk.
    """
    roles: dict[Constant, tuple[Node, str]] = {}
    codes: set[Tensor] = set()
    for node in nodes:
        op, inputs = node.op, node.inputs
        if node.opaque:
            continue
        if op in _QUANTIZERS:
            operands = list(zip(inputs[1:], _QUANTIZERS[op], strict=False))
        elif op == "Convert" and inputs[0].type[0] in "ui":
            codes.add(node.output)
            continue
        elif op == "Subtract" and (inputs[0] in codes or inputs[0].type[0] in "ui"):
            codes.add(node.output)
            operands = [(inputs[1], "zero point")]
        elif op == "Multiply":
            operands = [(tensor, "scale") for tensor in inputs]
        else:
            continue
        for tensor, role in operands:
            constant = tensor.constant
            if constant and constant.known and constant.type[0] not in "ui" and tensor not in codes:
                roles.setdefault(constant, (node, role))
    small = [constant for constant in roles if constant.size <= KEPT_ELEMENTS]
    for constant in small:
        if not np.isfinite(array := constant.array).all():
            node, role = roles[constant]
            value = array[~np.isfinite(array)].flat[0]
            raise ModelError(f"node {node.name!r}: its {role} holds {value}, and must be finite")
