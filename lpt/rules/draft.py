"""Writing a patch: a rule says what comes, and the draft works out what goes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from lpt.graph import Array, Constant, Node, Patch, Rounding, Tensor, Value
from lpt.graph.types import FLOATS
from lpt.ops import fold, make_node
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.rule import Condition, Match

MARK = "dequantization"
"""The key in `meta` with which 2020 told a dequantization from other arithmetic."""
MARKS_DEQUANTIZATIONS = "marks-dequantizations"
WIDE = 64
"""Past so many inputs or consumers, work that is done again for each would no longer be linear."""


class Draft:
    """Add nodes from producers to consumers. The last takes over an existing value through
    `output=`. Nodes that lose their value or their last consumer are removed.
    """

    def __init__(self, match: Match) -> None:
        self.match = match
        self.graph = match.graph
        self._added: dict[str, Node] = {}
        self._removed: dict[Node, None] = {}
        self._rounding: list[Rounding] = []
        self._requeue: list[str] = []

    def name(self, suffix: str, base: str | None = None) -> str:
        """An unused name, derived from the matched node's."""
        stem = name = f"{base or self.match.node.name}/{suffix}"
        count = 1
        while name in self._added or self.graph.get(name):
            count += 1
            name = f"{stem}{count}"
        return name

    def put(self, node: Node, *, requeue: bool = False) -> Node:
        """Add a finished node, in place of any that has its name or its outputs."""
        self._added[node.name] = node
        for old in (self.graph.get(node.name), *map(self.graph.producer, node.outputs)):
            if old:
                self._removed[old] = None
        if requeue:
            self._requeue.append(node.name)
        return node

    def add(
        self,
        op: str,
        inputs: Sequence[Tensor],
        attrs: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        type: str | None = None,
        output: Value | None = None,
        like: Node | None = None,
        requeue: bool = False,
    ) -> Value:
        """Add a new operation. It has the origin and `meta` of `like`, if that is given."""
        node = make_node(
            name or self.name(op.lower()),
            op,
            inputs,
            attrs,
            type=output.type if output else type,
            meta=like.meta if like else None,
            origin=(like or self.match.node).origin,
        )
        if output:
            node = node.replace(outputs=(output, *node.outputs[1:]))
        return self.put(node, requeue=requeue).output

    def change(
        self,
        node: Node,
        inputs: Mapping[int, Tensor],
        attrs: Mapping[str, Any] | None = None,
        *,
        type: str | None = None,
        requeue: bool = False,
    ) -> Node:
        """A new version of `node` with some inputs and attributes changed.

        With `type` its result is a new value of that type and the old shape, and some later node
        must take over the old value. Without, it computes what it did.
        """
        changed = node.replace(
            inputs=tuple(inputs.get(port, old) for port, old in enumerate(node.inputs)),
            attrs={**node.attrs, **attrs} if attrs else node.attrs,
        )
        if type:
            # Further outputs of another type than the first are indices, and stay as they are.
            data_type = node.output.type
            changed.outputs = tuple(
                Value(type, old.shape) if old.type == data_type else old for old in node.outputs
            )
        return self.put(changed, requeue=requeue)

    def dequantize(
        self,
        data: Tensor,
        zero_point: Array | Constant | None,
        scale: Array | None,
        output: Value | None = None,
        *,
        like: Dequantization | None = None,
        zero_point_type: str = "f32",
        base: str | None = None,
    ) -> Tensor:
        """Add (data − zero_point)·scale, with a Convert first if the data is integer.

        The nodes inherit origin and `meta` from `like`, and their names start with `base`.
        """
        like = like or Dequantization(data)
        stages: list[tuple[str, Constant | None, Node | None]] = []
        if data.type not in FLOATS:
            stages.append(("Convert", None, like.convert))
        if zero_point is not None:
            if not isinstance(zero_point, Constant):
                zero_point = Constant.of(zero_point, zero_point_type)
            stages.append(("Subtract", zero_point, like.subtract))
        if scale is not None or (output and not stages):
            factor = Constant.of(1 if scale is None else scale, "f32")
            stages.append(("Multiply", factor, like.multiply))
        marked = MARKS_DEQUANTIZATIONS in self.match.options
        for op, constant, old in stages:
            takes_over = output if op == stages[-1][0] else None
            meta = old.meta if old else None
            node = Node(
                self.name(op.lower(), base),
                op,
                (data,) if constant is None else (data, constant),
                (takes_over or Value("f32", data.shape),),
                _BROADCAST if constant else {},
                {**(meta or {}), MARK: True} if marked else meta,
                (old or like.multiply or like.subtract or self.match.node).origin,
            )
            data = self.put(node if takes_over else fold(node)).output
        return data

    def become(self, op: str, *inputs: Tensor, **attrs: Any) -> Patch:
        """End with another operation in the matched node's place, under its name."""
        node = self.match.node
        self.add(op, inputs, attrs, name=node.name, output=node.output, like=node, requeue=True)
        return self.patch()

    def hand_over(self, new: Tensor, old: Value) -> None:
        """Let the added node that computes `new` take over `old` in its place."""
        node = next(each for each in self._added.values() if each.outputs == (new,))
        self.put(node.replace(outputs=(old,)))

    def redirect(self, old: Value, new: Tensor) -> None:
        """Make all consumers of `old` read `new`, which has the same type, shape and numbers."""
        self._redirect({old: new})

    def _redirect(self, moves: Mapping[Tensor, Tensor]) -> None:
        consumers = {consumer for old in moves for consumer in self.graph.consumers(old)}
        for consumer in sorted(consumers, key=self.graph.position):
            consumer = self._added.get(consumer.name, consumer)
            self.change(
                consumer, {p: moves[t] for p, t in enumerate(consumer.inputs) if t in moves}
            )

    def bypass(self, is_idle: Condition, data: Callable[[Match], Tensor]) -> None:
        """Drop the matched node, which only gives back its `data`.

        In front of a wide consumer its idle neighbours go too, or each would copy that consumer.
        """
        graph, node = self.graph, self.match.node
        moves: dict[Tensor, Tensor] = {node.output: data(self.match)}
        for consumer in graph.consumers(node.output):
            for tensor in consumer.inputs if len(consumer.inputs) > WIDE else ():
                other = graph.producer(tensor)
                if other and other.op == node.op and graph.sole_consumer(tensor):
                    match = self.match.at(other)
                    if node.output not in other.inputs and is_idle.check(match).ok:
                        moves[tensor] = data(match)
        self._redirect(moves)

    def rounds(self, reason: str, steps: float, unit: Array | Callable[[], float]) -> None:
        """Admit an error of at most `steps` quantization steps, each worth at most `unit`."""
        if steps > 1e-4:
            worth = unit if callable(unit) else lambda: float(np.abs(unit).max())
            self._rounding.append(Rounding(reason, float(steps), worth))

    def patch(self) -> Patch:
        self._remove_unread()
        removed = sorted(self._removed, key=self.graph.position)
        self._keep_meta(removed)
        added = tuple(self._added.values())
        return Patch(tuple(removed), added, tuple(self._rounding), (), tuple(self._requeue))

    def _remove_unread(self) -> None:
        graph, removed = self.graph, self._removed
        read = {tensor for node in self._added.values() for tensor in node.inputs}
        suspects = [tensor for node in removed for tensor in node.inputs]
        while suspects:
            node = graph.producer(suspects.pop())
            if node is None or node in removed or node.op == "Parameter":
                continue
            if not any(
                value in read or any(consumer not in removed for consumer in graph.consumers(value))
                for value in node.outputs
            ):
                removed[node] = None
                suspects += node.inputs

    def _keep_meta(self, removed: list[Node]) -> None:
        """Hand the `meta` of nodes that have no successor to the node that absorbed them."""
        added = self._added
        lost: dict[str, Any] = {}
        for node in removed:
            if node.meta and node.name not in added:
                kept = [new.meta.items() for new in added.values() if new.meta]
                if not any(all(item in items for item in node.meta.items()) for items in kept):
                    lost |= node.meta
        lost.pop(MARK, None)
        if lost and added:
            heir = added.get(self.match.node.name) or next(reversed(added.values()))
            added[heir.name] = heir.replace(meta=lost | dict(heir.meta or {}))


_BROADCAST = {"auto_broadcast": "numpy"}


def sink(
    match: Match,
    *,
    keeps_integers: bool,
    move: Callable[[Array], Array] | None = None,
    inputs: Mapping[int, Tensor] | None = None,
    attrs: Mapping[str, Any] | None = None,
    draft: Draft | None = None,
) -> Patch:
    """Move the dequantization from the matched node's first input to its output.

    `move` restates a scale or zero point in the output's coordinates. `inputs` and `attrs`
    change the node on the way.
    """
    draft = draft or Draft(match)
    node, old = match.node, match.dequantization
    move = move or (lambda constant: constant)
    keeps_type = keeps_integers and old.data.type not in FLOATS
    moved = draft.change(
        node, {0: old.data, **(inputs or {})}, attrs, type=old.data.type if keeps_type else "f32"
    )
    draft.dequantize(
        moved.output,
        move(old.zero_point) if old.subtract else None,
        move(old.scale) if old.multiply else None,
        node.output,
        like=old,
        zero_point_type=old.zero_point_type if keeps_type else "f32",
    )
    return draft.patch()
