"""Calls of the model's own functions are replaced by the functions' nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lpt.formats.building import Names
from lpt.formats.limits import MAX_NESTING, check_node_count, too_deep
from lpt.formats.onnx.expansion import TRANSLATORS
from lpt.formats.onnx.messages import Operation, Reference, attributes, domain_of, operations
from lpt.formats.onnx.opaque import with_captures
from lpt.formats.onnx.schema import proto

_Key = tuple[str, str, str]


def inline(found: list[Operation], functions: Sequence[proto.FunctionProto]) -> list[Operation]:
    if not functions:
        return found
    definitions = {(domain_of(f), f.name, f.overload): f for f in functions}
    bodies = {
        key: [with_captures(inner) for inner in operations(function.node)]
        for key, function in definitions.items()
        if f"{key[0]}.{key[1]}".lstrip(".") not in TRANSLATORS
    }
    scopes = Names(name for outer in found for name in outer.outputs)
    for _ in range(_depth(found, bodies)):
        callers, found = found, []
        for outer in callers:
            key = _key(outer)
            found += (
                _call(outer, definitions[key], bodies[key], scopes) if key in bodies else [outer]
            )
    return found


def _key(call: Operation) -> _Key:
    return call.domain, call.op, call.overload


def _depth(found: list[Operation], bodies: dict[_Key, list[Operation]]) -> int:
    """How deeply calls nest. They are counted first: a small file can stand for 2⁶⁴ nodes."""
    total, level = 0, [(found, 1)]
    for depth in range(MAX_NESTING):
        calls: dict[_Key, int] = {}
        for nodes, times in level:
            total += len(nodes) * times
            for key in filter(bodies.__contains__, map(_key, nodes)):
                calls[key] = calls.get(key, 0) + times
        check_node_count(total)
        if not calls:
            return depth
        level = [(bodies[key], times) for key, times in calls.items()]
    raise too_deep()


def _call(
    call: Operation, function: proto.FunctionProto, body: list[Operation], scopes: Names
) -> Iterator[Operation]:
    inputs, outputs = list(map(str, function.input)), list(map(str, function.output))
    outer = dict.fromkeys(["", *inputs], "") | dict(zip(inputs, call.inputs, strict=False))
    given = attributes(function.attribute_proto) | call.attrs
    aliases = []
    for formal, actual in zip(outputs, call.outputs, strict=False):
        if actual and formal in outer:
            aliases.append(Operation(call.name, "", "Identity", [outer[formal]], [actual], {}))
        elif actual:
            outer[formal] = actual

    def rename(name: str) -> str:
        if name not in outer:
            outer[name] = scopes.unique(f"{call.name}/{name}")
        return outer[name]

    for inner in body:
        attrs = {
            name: given[value.name] if isinstance(value, Reference) else value
            for name, value in inner.attrs.items()
            if not isinstance(value, Reference) or value.name in given
        }
        yield inner._replace(
            name=f"{call.name}/{inner.name}",
            inputs=[rename(name) for name in inner.inputs],
            outputs=[rename(name) for name in inner.outputs],
            attrs=attrs,
        )
    yield from aliases
