"""What the formats share: naming nodes, putting them in order, and making the outputs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from lpt.errors import ModelError
from lpt.graph import Node, Shape, Tensor
from lpt.graph.types import compatible, format_shape
from lpt.ops import cause_of

Key = TypeVar("Key", bound=Hashable)


class Names:
    """Hands out distinct names: the one that is wanted, or else that one with a number."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def take(self, name: str) -> None:
        self._counts.setdefault(name, 1)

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
        path = {} if start in done else {start: iter(its_sources)}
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


def check_stated(stated: Shape, inferred: Shape) -> None:
    if not compatible(stated, inferred):
        raise ModelError(
            f"its inputs give the shape {format_shape(inferred)}, not {format_shape(stated)}"
        )


@contextmanager
def at_node(node: Node) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        cause = cause_of(error, node.name, node.op)
        raise type(error)(f"node {node.name!r}: {cause}") from None


def result_name(output: str) -> str:
    return f"{output}/sink_port_0"


def result(name: str, output: str, tensor: Tensor, meta: Mapping[str, Any] | None = None) -> Node:
    return Node(name, "Result", (tensor,), (), {"name": output}, meta)
