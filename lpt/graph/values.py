"""What flows along edges: values that nodes compute, and constants that sit in place."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from lpt.errors import MissingDataError
from lpt.graph.types import Array, Shape, cast, format_shape, type_of

KEPT_ELEMENTS = 1 << 14
"""Larger constants are read or computed anew for each use, so that weights stay on disk."""


def _read_only(array: Array) -> Array:
    """Every step shares it, so a rule that wrote into it would change the past as well."""
    view = np.asarray(array).view()
    view.setflags(write=False)
    return view


class Constant:
    """A tensor known before the model runs. It is an input in place, never a node.

    Its values come from `compute`, called on the values of `sources` when first needed.
    Without `compute` the file lacks the values.
    """

    __slots__ = ("_array", "_compute", "_sources", "known", "meta", "name", "shape", "type")

    def __init__(
        self,
        type: str,
        shape: tuple[int, ...],
        compute: Callable[..., Array] | None,
        sources: tuple[Constant, ...] = (),
        name: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        self.type = type
        self.shape = shape
        self.name = name
        self.meta = meta
        self.known: bool = compute is not None and all(source.known for source in sources)
        self._compute = compute
        self._sources = sources
        self._array: Array | None = None

    @classmethod
    def of(
        cls,
        values: Any,
        type: str | None = None,
        name: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Constant:
        """A constant from values in memory. Without `type`, floats are f32."""
        array = np.asarray(values)
        type = type or ("f32" if array.dtype.kind == "f" else type_of(array))
        constant = cls(type, array.shape, None, (), name, meta)
        constant._array = _read_only(cast(array, type))
        constant.known = True
        return constant

    @property
    def constant(self) -> Constant:
        return self

    @property
    def compute(self) -> Callable[..., Array] | None:
        return self._compute

    @property
    def is_stored(self) -> bool:
        """Whether its values are there to be read, and need not be computed from others."""
        return self._array is not None or not self._sources

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def array(self) -> Array:
        if self._array is not None:
            return self._array
        return self._evaluate() if self._sources else self._computed_from([])

    def _computed_from(self, arrays: list[Array]) -> Array:
        if self._compute is None:
            raise MissingDataError(f"the values of {self.name or 'a constant'} are missing")
        array = _read_only(self._compute(*arrays))
        if array.size <= KEPT_ELEMENTS:
            self._array = array
        return array

    @np.errstate(all="ignore")  # As at run time, overflow gives infinity.
    def _evaluate(self) -> Array:
        """Work from the sources down with a stack, since a chain can be as long as the graph."""
        arrays: dict[Constant, Array] = {}
        stack = [self]
        while stack:
            top = stack[-1]
            if top._array is not None:
                arrays[top] = top._array
            elif top not in arrays:
                if waiting := [source for source in top._sources if source not in arrays]:
                    stack += waiting
                    continue
                arrays[top] = top._computed_from([arrays[source] for source in top._sources])
            stack.pop()
        return arrays[self]

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the values, since it cannot have the recipe."""
        if self.known:
            return Constant.of, (np.asarray(self.array), self.type, self.name, self.meta)
        return Constant, (self.type, self.shape, None, (), self.name, self.meta)

    def __repr__(self) -> str:
        return f"Constant({self.name or ''} {self.type} {format_shape(self.shape)})"


class _Omitted(Constant):
    def __reduce__(self) -> Any:
        return "OMITTED"


OMITTED: Constant = _Omitted("f32", (0,), lambda: np.empty(0, np.float32))
"""Holds the place of an optional input that a composite node leaves out."""


class Value:
    """The output of a node. It outlives the node: a patch may hand it to a new producer, which
    must compute the same numbers, and so its consumers never need to change.
    """

    __slots__ = ("constant", "names", "partial", "shape", "type")

    def __init__(
        self,
        type: str,
        shape: Shape,
        constant: Constant | None = None,
        names: tuple[str, ...] = (),
        partial: tuple[int | None, ...] | None = None,
    ) -> None:
        self.type = type
        self.shape = shape
        self.constant = constant
        """What it folds to, if it depends on no input. Rules see through constant subgraphs."""
        self.names = names
        """The tensor's names in the user's file."""
        self.partial = partial
        """For shape arithmetic on a dynamic shape: the elements, `None` where not known."""

    def __repr__(self) -> str:
        return f"Value({self.type} {format_shape(self.shape)})"


Tensor: TypeAlias = Value | Constant
