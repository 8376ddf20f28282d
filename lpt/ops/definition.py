"""What an operation is, and the catalogue of them all."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from lpt.graph import Array, Node, Shape, Tensor

Attrs: TypeAlias = Mapping[str, Any]
Inputs: TypeAlias = Sequence[Tensor]
Arrays: TypeAlias = Sequence[Array]
Inferred: TypeAlias = "list[tuple[str, Shape]]"
Infer: TypeAlias = "Callable[[Inputs, Attrs], Inferred]"
Evaluate: TypeAlias = "Callable[[Node, Arrays], list[Array]]"
Complete: TypeAlias = "Callable[[Inputs, dict[str, Any]], None]"
Indices: TypeAlias = "tuple[int, ...] | Callable[[int, Attrs], tuple[int, ...]]"
Flow: TypeAlias = Literal["moves", "elementwise"]
Trait: TypeAlias = Literal["elementwise", "curve", "selects", "reshapes", "averages", "quantizes"]
"""What the analyses may assume of an operation.

elementwise: each result depends only on the elements at its own place.
curve: it is a function of one number that is monotonic outside −8 to 8.
selects: each result is an element of input 0. reshapes: they are those elements, in their order.
averages: each result is a mean of elements of input 0, and perhaps of zeros.
quantizes: it is a quantizer or a dequantizer.
"""

MANY = 1 << 30
"""The most inputs of an operation that takes any number."""

ATTR_ALIASES = {"exclude_pad": "exclude-pad", "pythondiv": "m_pythondiv"}
"""OpenVINO's Python functions spell these attributes differently from its files."""


class Attr(NamedTuple):
    kind: Literal["int", "float", "bool", "str", "ints", "floats"]
    default: Any = None
    """With `None`, a node has the attribute only if it is given or follows from the inputs."""
    choices: tuple[str, ...] = ()
    required: bool = False


def choice(*choices: str) -> Attr:
    """One of some words; the first is the default."""
    return Attr("str", choices[0], choices)


class Op(NamedTuple):
    name: str
    arity: tuple[int, int]
    """The least and the most inputs."""
    infer: Infer
    """The type and shape of each output. Raises `ModelError` where the inputs do not fit."""
    evaluate: Evaluate
    """Call it through `run`, which gives it a node whose shapes are those of these arrays."""
    attrs: Mapping[str, Attr]
    defaults: Attrs
    required: tuple[str, ...]
    indices: Indices
    """The inputs that are shapes, axes or indices; it may depend on their count and the attrs."""
    version: int | Callable[[Node], int] | None
    """OpenVINO's operation set, or the first that can express a given node. `None`: it has none."""
    complete: Complete | None
    """Fills in the attributes whose defaults depend on the inputs."""
    flow: Flow | None
    """How the known elements of a partly known shape pass through it, if they do."""
    traits: Collection[Trait]
    bounds: tuple[float, float] | None
    """The interval that its result never leaves."""
    roles: tuple[str, ...]
    """What its first inputs are for, in the words that the views use."""

    def index_inputs(self, count: int, attrs: Attrs) -> tuple[int, ...]:
        return self.indices(count, attrs) if callable(self.indices) else self.indices


OPS: dict[str, Op] = {}


def define(
    name: str,
    arity: int | tuple[int, int],
    infer: Infer,
    evaluate: Evaluate,
    attrs: Mapping[str, Attr] | None = None,
    *,
    indices: Indices = (),
    version: int | Callable[[Node], int] | None = 1,
    complete: Complete | None = None,
    flow: Flow | None = None,
    traits: Collection[Trait] = (),
    bounds: tuple[float, float] | None = None,
    roles: tuple[str, ...] = (),
) -> None:
    attrs = attrs or {}
    OPS[name] = Op(
        name,
        (arity, arity) if isinstance(arity, int) else arity,
        infer,
        evaluate,
        attrs,
        {key: attr.default for key, attr in attrs.items() if attr.default is not None},
        tuple(key for key, attr in attrs.items() if attr.required),
        indices,
        version,
        complete,
        flow,
        traits,
        bounds,
        roles,
    )


def having(trait: Trait) -> frozenset[str]:
    """The names of the operations with this trait."""
    return frozenset(name for name, op in OPS.items() if trait in op.traits)


def roles(node: Node) -> tuple[str, ...]:
    """What a node's first inputs are for, if they are constants. In `2·x` the constant is first."""
    if node.composite and not node.opaque:
        return node.composite.roles
    found = OPS[node.op].roles if node.op in OPS and not node.opaque else ()
    return found[::-1] if "constant" in found and not node.inputs[1].constant else found


def role(node: Node, port: int) -> str:
    found = roles(node)
    return found[port] if port < len(found) else f"input {port}"


def opset(node: Node) -> str | None:
    """The operation set under which IR holds `node`; `None` if OpenVINO lacks the operation."""
    version = OPS[node.op].version
    if version is None:
        return None
    number = (node.version or "").removeprefix("opset")
    stated = int(number) if number.isdecimal() else 0
    return f"opset{max(stated, version(node)) if callable(version) else stated or version}"
