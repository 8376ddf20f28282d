"""Calls of the model's own functions are replaced by the functions' nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lpt.formats.building import Names
from lpt.formats.limits import MAX_NESTING, check_node_count, too_deep
from lpt.formats.onnx.messages import (
    Operation,
    domain_of,
    nested,
    operation_of,
    operations,
    rename_in_subgraphs,
)
from lpt.formats.onnx.schema import proto
from lpt.formats.onnx.translation import TRANSLATORS

_Key = tuple[str, str, str]


def inline(found: list[Operation], functions: Sequence[proto.FunctionProto]) -> list[Operation]:
    if not functions:
        return found
    definitions = {(domain_of(f), f.name, f.overload): f for f in functions}
    bodies = {
        key: operations(function.node)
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
    return call.domain, call.op, call.message.overload if call.message else ""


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
    stated = call.message.attribute if call.message else ()
    given = {attribute.name: attribute for attribute in (*function.attribute_proto, *stated)}
    aliases = []
    for formal, actual in zip(outputs, call.outputs, strict=False):
        if actual and formal in outer:
            alias = proto.NodeProto(
                name=call.name, op_type="Identity", input=[outer[formal]], output=[actual]
            )
            aliases.append(operation_of(alias, call.place))
        elif actual:
            outer[formal] = actual

    def rename(name: str) -> str:
        if name not in outer:
            outer[name] = scopes.unique(f"{call.name}/{name}")
        return outer[name]

    for inner in body:
        node = proto.NodeProto()
        node.CopyFrom(inner.message or node)
        node.name = f"{call.name}/{inner.name}"
        node.input[:] = [rename(name) for name in inner.inputs]
        node.output[:] = [rename(name) for name in inner.outputs]
        rename_in_subgraphs(node, lambda name: rename(str(name)))
        for holder in [node, *[each for graph in nested(node) for each in graph.node]]:
            _substitute(holder, given)
        yield operation_of(node, call.place)
    yield from aliases


def _substitute(node: proto.NodeProto, given: dict[str, proto.AttributeProto]) -> None:
    """An attribute that refers to one of the caller's takes its value, or goes if there is none."""
    for index, attribute in reversed(list(enumerate(node.attribute))):
        if attribute.ref_attr_name in given:
            name = str(attribute.name)
            attribute.CopyFrom(given[attribute.ref_attr_name])
            attribute.name = name
        elif attribute.ref_attr_name:
            del node.attribute[index]
