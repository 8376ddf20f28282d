"""Making a node, folding it, and running it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, OMITTED, Array, Composite, Constant, Expansion, Node, Tensor, Value
from lpt.graph.types import INTEGERS, TYPES, UNKNOWN_TYPE, cast, size, static
from lpt.ops.definition import ATTR_ALIASES, MANY, OPS, Attrs, Inputs, Op
from lpt.ops.inference import MAX_ELEMENTS, check_size, elements
from lpt.ops.state import STATE

_MAX_PARTIAL = 64
_WHOLE_TYPES = INTEGERS | {"boolean"}


def make_node(
    name: str,
    op: str,
    inputs: Sequence[Tensor],
    attrs: Attrs | None = None,
    *,
    type: str | None = None,
    meta: Mapping[str, Any] | None = None,
    origin: tuple[str, ...] | None = None,
    version: str | None = None,
) -> Node:
    """A node with its attributes completed and its outputs inferred.

    `type` overrides the type of the first output; Convert needs it.
    """
    definition = OPS[op]
    try:
        attrs = _completed(definition, inputs, attrs)
        outputs = tuple([Value(*inferred) for inferred in definition.infer(inputs, attrs)])
    except ModelError as error:
        raise _at(name, op, error) from None
    if type:
        outputs[0].type = type
    return fold(Node(name, op, tuple(inputs), outputs, attrs, meta, origin, version))


def make_composite(
    name: str, op: str, composite: Composite, inputs: Sequence[Tensor], attrs: Attrs
) -> Node:
    """A composite node, with the outputs that its expansion gives."""
    inputs = tuple(inputs)
    nodes, results = expanded = composite.expand(name, inputs, attrs)
    made = {value for part in nodes for value in part.outputs}
    outputs = []
    for result in results:
        if isinstance(result, Value) and result in made:
            made.remove(result)
            outputs.append(result)
        else:
            partial = result.partial if isinstance(result, Value) else None
            outputs.append(Value(result.type, result.shape, result.constant, partial=partial))
    opaque = nodes[0].opaque if nodes else None
    node = Node(name, op, inputs, tuple(outputs), attrs, None, None, None, opaque, composite)
    node.expansion = expanded
    return node


def remade(node: Node, inputs: Sequence[Tensor], attrs: Attrs) -> Node:
    """The operation of `node` on these inputs and attributes, with new, inferred outputs."""
    if node.composite is None:
        return make_node(node.name, node.op, inputs, attrs)
    try:
        return make_composite(node.name, node.op, node.composite, inputs, attrs)
    except ModelError as error:
        raise _at(node.name, node.op, error) from None


def expansion(node: Node) -> Expansion:
    """`node` in the operations of `OPS`, reading its inputs and producing its very outputs."""
    if node.composite is None:
        return Expansion([node], node.outputs)
    if node.expansion is None:
        fresh = remade(node, node.inputs, node.attrs)
        nodes, results = expansion(fresh)
        own: dict[Any, Any] = dict(zip(fresh.outputs, node.outputs, strict=False))
        for part in nodes:
            part.inputs = tuple([own.get(tensor, tensor) for tensor in part.inputs])
            part.outputs = tuple([own.get(value, value) for value in part.outputs])
            part.origin, part.meta = node.origin, node.meta if part.name == node.name else None
        node.expansion = Expansion(nodes, tuple([own.get(each, each) for each in results]))
    return node.expansion


def primary(node: Node) -> Node:
    """The node of its expansion that does the main work, such as the Convolution of a Conv."""
    return next((part for part in expansion(node).nodes if part.name == node.name), node)


def _at(name: str, op: str, error: Exception) -> ModelError:
    kind = type(error) if isinstance(error, ModelError) else ModelError
    return kind(f"{name} ({op}): {error}")


def cause_of(error: ModelError, name: str, op: str) -> str:
    """A node's error without the node, for a caller that names it in its own way."""
    return str(error).removeprefix(f"{name} ({op}): ")


def _completed(definition: Op, inputs: Inputs, given: Attrs | None) -> Attrs:
    least, most = definition.arity
    if not least <= len(inputs) <= most:
        wanted = f"{least} or more" if most == MANY else f"{least} to {most}"
        raise ModelError(
            f"takes {least if least == most else wanted} input{'s' * (most != 1)}, "
            f"not {len(inputs)}"
        )
    attrs = dict(definition.defaults)
    if given:
        for key, value in given.items():
            attr = definition.attrs.get(key)
            if attr and attr.choices and value not in attr.choices:
                raise ModelError(f"{key} is {value!r}, not one of {', '.join(attr.choices)}")
            attrs[ATTR_ALIASES.get(key, key)] = value
    for key in definition.required:
        if key not in attrs:
            raise ModelError(f"needs the attribute {key}")
    if definition.complete:
        definition.complete(inputs, attrs)
    return attrs


def run(node: Node, arrays: Sequence[Array]) -> list[Array]:
    """The outputs of one node, in the types that it declares.

    The arrays may have other shapes than the node declares, as long as they fit each other.
    """
    if node.opaque:
        raise ModelError(f"{node.name}: cannot evaluate the unknown operation {node.op}")
    arrays = [np.asarray(array) for array in arrays]
    if node.composite:
        return _run_expansion(node, arrays)
    try:
        fitted = _fitted(node, arrays)
    except ModelError as error:
        raise _at(node.name, node.op, error) from None
    return _compute(fitted, arrays)


def _as_constants(node: Node, arrays: Sequence[Array]) -> tuple[Constant, ...]:
    return tuple(
        OMITTED if tensor is OMITTED else Constant(tensor.type, array.shape, array.view)
        for tensor, array in zip(node.inputs, arrays, strict=True)
    )


def _run_expansion(node: Node, arrays: Sequence[Array]) -> list[Array]:
    """It is expanded anew, since an expansion holds only for the shapes that it was made for."""
    nodes, results = expansion(remade(node, _as_constants(node, arrays), node.attrs))
    computed: dict[Tensor, Array] = {}

    def arrays_of(tensors: Sequence[Tensor]) -> list[Array]:
        return [each.array if isinstance(each, Constant) else computed[each] for each in tensors]

    for part in nodes:
        computed.update(zip(part.outputs, run(part, arrays_of(part.inputs)), strict=False))
    for value in (value for part in nodes for value in part.outputs):
        value.constant = None  # Its recipe refers to its node, and that cycle holds the arrays.
    return arrays_of(results)


def _compute(node: Node, arrays: Sequence[Array]) -> list[Array]:
    """`arrays` are the values of the node's inputs, which are all constants."""
    if len(node.outputs) == 1 and size(node.output.shape) == 0 and node.output.type in TYPES:
        return [np.empty(node.output.shape or (), TYPES[node.output.type].dtype)]
    try:
        with np.errstate(all="ignore"):
            results = OPS[node.op].evaluate(node, arrays)
            return [
                np.asarray(array) if value.type == UNKNOWN_TYPE else cast(array, value.type)
                for array, value in zip(results, node.outputs, strict=False)
            ]
    except MemoryError:
        raise ModelError(f"{node.name} ({node.op}): not enough memory to evaluate it") from None
    except (ModelError, ValueError, TypeError, IndexError, ArithmeticError) as error:
        raise _at(node.name, node.op, error) from error


def _fitted(node: Node, arrays: Sequence[Array]) -> Node:
    """`node` inferred again with all its inputs known, which checks them and sizes the outputs."""
    definition = OPS[node.op]
    inputs = _as_constants(node, arrays)
    attrs = _completed(definition, inputs, node.attrs)
    outputs = []
    for value, (_, shape) in zip(node.outputs, definition.infer(inputs, attrs), strict=False):
        check_size(static(shape) or ())
        outputs.append(Value(value.type, value.shape if shape is None else shape))
    return node.replace(inputs=inputs, outputs=tuple(outputs), attrs=attrs)


def fold(node: Node) -> Node:
    """Tell the outputs of a new node what they fold to, if anything.

    Nothing is computed yet, except arithmetic on a shape of which only a part is known.
    """
    if node.opaque or not node.inputs or not node.outputs or node.op in STATE:
        return node
    if node.composite:
        fresh = remade(node, node.inputs, node.attrs)
        for value, inferred in zip(node.outputs, fresh.outputs, strict=False):
            value.constant, value.partial = inferred.constant, inferred.partial
        return node
    if node.op == "ShapeOf":
        if (shape := node.inputs[0].shape) is not None:
            _set_elements(node.output, [None if n == DYNAMIC else n for n in shape])
        return node
    sources = []
    for tensor in node.inputs:
        if tensor.constant is None:
            if (shape := node.outputs[0].shape) is not None and len(shape) < 2:
                _fold_partly(node)
            return node
        sources.append(tensor.constant)
    for index, value in enumerate(node.outputs):
        if (shape := static(value.shape)) is not None and math.prod(shape) <= MAX_ELEMENTS:
            value.constant = Constant(value.type, shape, _output(node, index), tuple(sources))
    return node


def _output(node: Node, index: int) -> Callable[..., Array]:
    return lambda *arrays: _compute(node, arrays)[index]


def _set_elements(value: Value, found: list[Any]) -> None:
    if None in found:
        value.partial = tuple(found) if any(n is not None for n in found) else None
    else:
        value.constant = Constant.of(np.reshape(found, value.shape or ()), value.type)


def _fold_partly(node: Node) -> None:
    """Run the node with 1 for each unknown element, and see which results depend on none."""
    definition = OPS[node.op]
    if definition.flow is None:
        return
    for tensor in (*node.inputs, *node.outputs):
        count = size(tensor.shape)
        if count is None or count > _MAX_PARTIAL or tensor.type not in _WHOLE_TYPES:
            return
    arrays, known = [], []
    for tensor in node.inputs:
        found, shape = elements(tensor) or (), tensor.shape or ()
        arrays.append(np.array([1 if n is None else n for n in found], np.int64).reshape(shape))
        known.append(np.array([n is not None for n in found], np.int64).reshape(shape))
    for index in definition.index_inputs(len(arrays), node.attrs):
        if index < len(arrays):
            if not known[index].all():
                return
            known[index] = arrays[index]
    if definition.flow == "moves":
        masks = run(node, known)
    else:
        masks = [np.all(np.broadcast_arrays(*known), axis=0)]
    if any(mask.any() for mask in masks):
        for value, array, mask in zip(node.outputs, run(node, arrays), masks, strict=False):
            pairs = zip(array.flat, mask.flat, strict=True)
            _set_elements(value, [int(n) if is_known else None for n, is_known in pairs])
