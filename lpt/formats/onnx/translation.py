"""Translators, which expand one ONNX node into operations of `lpt.ops`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias, TypeVar

from lpt.errors import ModelError
from lpt.formats.limits import MAX_RANK
from lpt.formats.onnx.messages import Operation
from lpt.formats.onnx.schema import proto
from lpt.formats.onnx.tensors import Tensors, element_type
from lpt.formats.spelling import refuse_typo
from lpt.graph import Array, Constant, Node, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE, size
from lpt.ops import cause_of, make_node
from lpt.ops.definition import MANY

_MAX_VALUES = 64
"""The size of the largest constant that is read while the file is opened."""

Operand: TypeAlias = Tensor | int | Sequence[int] | None
"""Integers stand for an i64 constant, and `None` for a last input that is left out."""
Translator: TypeAlias = Callable[..., Tensor | Sequence[Tensor]]
"""A function from a `Translation` and the node's inputs to its outputs."""
_T = TypeVar("_T")
_Translator = TypeVar("_Translator", bound=Translator)

OPENVINO_DOMAIN = "org.openvinotoolkit"
"""OpenVINO's importer defines its operations, so an attribute that it skips means nothing."""
TRANSLATORS: dict[str, Translator] = {}
_TENSORS = (Value, Constant)


class InexpressibleError(Exception):
    """The node may be valid, but the operations of `lpt` cannot say what it computes."""


def translates(*kinds: str) -> Callable[[_Translator], _Translator]:
    """Register a translator. Its parameters say which inputs the node must and may have."""

    def register(translator: _Translator) -> _Translator:
        TRANSLATORS.update(dict.fromkeys(kinds, translator))
        return translator

    return register


@cache
def _input_counts(translator: Translator) -> tuple[int, int]:
    """The least and the most inputs that it takes."""
    _, *parameters = inspect.signature(translator).parameters.values()
    named = [p for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    least = sum(p.default is p.empty for p in named)
    return least, MANY if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(named)


@cache
def input_names(kind: str) -> tuple[str, ...]:
    """Those of its translator's parameters, as words."""
    if kind not in TRANSLATORS:
        return ()
    _, *parameters = inspect.signature(TRANSLATORS[kind]).parameters.values()
    names = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    return tuple(name.replace("zero", "zero point").replace("_", " ") for name in names)


class Translation:
    """The attributes of one ONNX node, and the nodes made for it so far."""

    def __init__(self, operation: Operation, opset: int, tensors: Tensors) -> None:
        self.operation = operation
        self.opset = opset
        self.tensors = tensors
        self.nodes: list[Node] = []
        self.primary: Node | None = None
        """The node that takes the ONNX node's name; by default the last."""
        self._asked: set[str] = set()

    def translate(self, inputs: list[Tensor | None]) -> Sequence[Tensor]:
        if (translator := TRANSLATORS.get(self.operation.kind)) is None:
            if self.operation.domain or not (kind := _meant(self.operation.op)):
                raise InexpressibleError("the operation is not known")
            domain, _, op = kind.rpartition(".")
            translator = TRANSLATORS[kind]
            self.operation = self.operation._replace(domain=domain, op=op)
        while inputs and inputs[-1] is None:
            inputs.pop()
        _check_inputs(translator, inputs)
        for tensor in inputs:
            if type(tensor) is Constant and not tensor.known:
                raise InexpressibleError("a constant is of an unknown type")
        result = translator(self, *inputs)
        outputs = [result] if isinstance(result, _TENSORS) else result
        attrs = self.operation.attrs
        if not self._asked.issuperset(attrs) and self.operation.domain != OPENVINO_DOMAIN:
            unread = min(attrs.keys() - self._asked)
            refuse_typo("attribute", unread, sorted(self._asked.difference(attrs)))
            raise InexpressibleError(f"the attribute {unread} is not known")
        if self.wants(len(outputs)):
            raise InexpressibleError(f"only {len(outputs)} of its outputs can be computed")
        return outputs

    def wants(self, index: int) -> bool:
        """Whether the node has an output at `index` or after it."""
        return any(self.operation.outputs[index:])

    def add(self, op: str, *operands: Operand, type: str | None = None, **attrs: Any) -> Value:
        """Make a node, and give its first output."""
        inputs = [
            operand if isinstance(operand, _TENSORS) else Constant.of(operand, "i64")
            for operand in operands
            if operand is not None
        ]
        name = self.operation.name
        try:
            node = make_node(name, op, inputs, attrs, type=type)
        except ModelError as error:
            raise ModelError(cause_of(error, name, op)) from None
        self.nodes.append(node)
        return node.outputs[0]

    def add_primary(self, op: str, *operands: Operand, **attrs: Any) -> Value:
        output = self.add(op, *operands, **attrs)
        self.primary = self.nodes[-1]
        return output

    def add_many(self, op: str, *operands: Operand, **attrs: Any) -> tuple[Value, ...]:
        self.add_primary(op, *operands, **attrs)
        return self.nodes[-1].outputs

    def convert(self, x: Tensor, to: str) -> Tensor:
        return x if to in (x.type, UNKNOWN_TYPE) else self.add("Convert", x, type=to)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        """Lay out a parameter. A constant stays in place."""
        target = tuple(shape)
        if x.shape == target:
            return x
        if type(x) is Constant and min(target, default=0) >= 0 and size(target) == x.size:
            return Constant(x.type, target, lambda array: array.reshape(target), (x,), x.name)
        return self.add("Reshape", x, target, special_zero=False)

    def axes_from(self, x: Tensor, first: int) -> Operand:
        """The axes of `x` from `first` to the last."""
        if x.shape is not None:
            return range(axis_of(x, first) if first else 0, len(x.shape))
        if -MAX_RANK <= first < 0:
            return range(first, 0)
        count = self.add("Squeeze", self.add("ShapeOf", self.add("ShapeOf", x)), [0])
        return self.add("Range", first, count, 1, output_type="i64")

    def per_channel(self, vector: Tensor, rank: int) -> Tensor:
        """Lay `vector` along axis 1 of a tensor of `rank`."""
        return self.reshape(vector, (1, size(vector.shape) or -1, *[1] * (rank - 2)))

    def integer(self, name: str, default: int | None = None) -> int:
        return self._attribute(name, int, "an integer", default)

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.integer(name, int(default)))

    def number(self, name: str, default: float | None = None) -> float:
        number = self._attribute(name, float, "a float", default)
        if number != number and not name.startswith("value"):
            raise ModelError(f"the attribute {name} must be a number, not nan")
        return number

    def text(self, name: str, default: str | None = None) -> str:
        return self._attribute(name, str, "text", default)

    def integers(self, name: str, default: tuple[int, ...] | None = None) -> tuple[int, ...]:
        return self._list(name, int, "a list of integers", default)

    def numbers(self, name: str, default: tuple[float, ...] | None = None) -> tuple[float, ...]:
        return self._list(name, float, "a list of floats", default)

    def texts(self, name: str, default: tuple[str, ...] | None = None) -> tuple[str, ...]:
        return self._list(name, str, "a list of texts", default)

    def tensor(self, name: str) -> Constant:
        if name.startswith("sparse"):
            sparse = self._attribute(name, proto.SparseTensorProto, "a sparse tensor", None)
            return self.tensors.constant(sparse)
        return self.tensors.constant(self._attribute(name, proto.TensorProto, "a tensor", None))

    def subgraph(self, name: str) -> proto.GraphProto:
        return self._attribute(name, proto.GraphProto, "a graph", None)

    def choice(self, name: str, default: str, meanings: dict[str, _T]) -> _T:
        if (found := self.text(name, default)) not in meanings:
            raise InexpressibleError(f"{name} is {found}")
        return meanings[found]

    def element_type(self, name: str, default: str | None = None) -> str:
        code = self.integer(name, None if default is None else 0)
        if not code and default is not None:
            return default
        if (found := element_type(code)) == UNKNOWN_TYPE:
            raise InexpressibleError(f"lpt has no type for {name} = {code}")
        return found

    def only(self, name: str, value: int) -> None:
        """Insist on an attribute's default."""
        if (found := self.integer(name, value)) != value:
            raise InexpressibleError(f"{name} is {found}")

    def has(self, name: str) -> bool:
        return name in self.operation.attrs

    def ignore(self, *names: str) -> None:
        """These attributes do not change the result. Any other that is not read is a surprise."""
        self._asked.update(names)

    def _attribute(self, name: str, kind: type[_T], noun: str, default: _T | None) -> _T:
        self._asked.add(name)
        value = self.operation.attrs.get(name, default)
        if not isinstance(value, kind):
            if self.has(name):
                raise ModelError(f"the attribute {name} must be {noun}")
            for stated in self.operation.attrs:
                refuse_typo("attribute", stated, [name])
            raise ModelError(f"the attribute {name} is missing")
        return value

    def _list(
        self, name: str, kind: type[_T], noun: str, default: tuple[_T, ...] | None
    ) -> tuple[_T, ...]:
        values = self._attribute(name, tuple, noun, default)
        if values and not isinstance(values[0], kind):
            raise ModelError(f"the attribute {name} must be {noun}")
        return values


@lru_cache(256)
def _meant(spelling: str) -> str | None:
    """The kind of a node that has no domain and is not spelt as in the standard.

    Older exports leave out OpenVINO's domain, and its importer allows that.
    """
    if (kind := f"{OPENVINO_DOMAIN}.{spelling}") in TRANSLATORS:
        return kind
    if op := next((op for op in TRANSLATORS if op.lower() == spelling.lower()), None):
        return op
    refuse_typo("operation", spelling, TRANSLATORS)
    return None


def _check_inputs(translator: Translator, inputs: list[Tensor | None]) -> None:
    least, most = _input_counts(translator)
    if not least <= len(inputs) <= most:
        allowed = f"{least} or more" if most == MANY else f"{least} to {most}"
        if least == most:
            allowed = str(most)
        raise ModelError(f"it has {len(inputs)} inputs, but takes {allowed}")
    if None in inputs[:least]:
        raise ModelError(f"input {inputs.index(None)} is missing")


def given(*tensors: Tensor | None) -> list[Tensor]:
    if None in tensors:
        raise ModelError("an input is missing")
    return [tensor for tensor in tensors if tensor is not None]


def like(x: Tensor, value: Any) -> Constant:
    """A constant of the type of `x`."""
    return Constant.of(value, "f32" if x.type == UNKNOWN_TYPE else x.type)


def shape_of(x: Tensor) -> tuple[int, ...]:
    if x.shape is None:
        raise InexpressibleError("the rank of an input is not known")
    return x.shape


def rank(x: Tensor, least: int = 0) -> int:
    if (found := len(shape_of(x))) < least:
        raise ModelError(f"an input has rank {found}, but needs at least {least}")
    return found


def axis_of(x: Tensor, axis: int) -> int:
    """`axis`, counted from the front."""
    if not -rank(x) <= axis < rank(x):
        raise ModelError(f"there is no axis {axis} at rank {rank(x)}")
    return axis % rank(x)


def values_of(x: Tensor) -> Array:
    """The few values of a parameter, as a vector."""
    if x.constant is None or not x.constant.known or x.constant.size > _MAX_VALUES:
        raise InexpressibleError("one of its inputs is known only at run time")
    return x.constant.array.reshape(-1)
