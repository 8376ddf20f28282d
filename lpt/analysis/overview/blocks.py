"""Grouping a skeleton's leaves into blocks: by name scope, by structure, and by repetition.

A block is always a run of leaves, so no edge leaves it and comes back.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise, takewhile
from typing import Literal, TypeAlias

from lpt.analysis.overview.skeleton import Skeleton, end_name, plain_op

Kind: TypeAlias = Literal["input", "output", "node", "scope", "region", "repeat", "part"]
Scope: TypeAlias = tuple[str, ...]

MAX_CHILDREN = 13
_FEW = 6
"""So many children are drawn as they are."""
_MAX_PERIOD = 24
_MAX_NESTING = 24


class Block:
    """The leaves from `start` up to `stop`. `form` is equal for blocks that may be folded."""

    __slots__ = ("children", "form", "kind", "name", "parent", "start", "stop")

    def __init__(self, kind: Kind, name: str, children: Sequence[Block] = (), leaf: int = 0):
        self.kind, self.name, self.children = kind, name, children
        self.start: int = children[0].start if children else leaf
        self.stop: int = children[-1].stop if children else leaf + 1
        self.form: int = hash(tuple(child.form for child in children))
        self.parent: Block | None = None
        for child in children:
            child.parent = self

    @property
    def path(self) -> list[Block]:
        """The blocks from the root down to this one."""
        return [*self.parent.path, self] if self.parent else [self]

    @property
    def shifts(self) -> range:
        """How many leaves each member of a repeat lies behind the first."""
        size = self.stop - self.start
        return range(0, size, size // len(self.children) if self.kind == "repeat" else size)

    def shifted(self, leaves: int) -> Block:
        """The leaves that stand in this block's place in another member of a repeat."""
        other = Block(self.kind, self.name, leaf=self.start + leaves)
        other.stop = self.stop + leaves
        return other

    def __contains__(self, leaf: int) -> bool:
        return self.start <= leaf < self.stop

    def __repr__(self) -> str:
        return f"Block({self.kind} {self.name!r}, {self.start}:{self.stop})"


def _scope_of(name: str) -> Scope:
    """`/layer.0/query/MatMul` and `__module.layer.0.query/aten::linear/MatMul` have one scope."""
    parts = [part for part in name.split("/")[:-1] if "::" not in part]
    words = (word for part in parts for word in re.findall(r"[^.]+(?:\.\d+)*", part))
    return tuple(word for word in words if word != "__module")[:_MAX_NESTING]


def _common(one: Scope, other: Scope) -> Scope:
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return tuple(word for word, _ in alike)


class Grouping:
    def __init__(self, skeleton: Skeleton, outcomes: Sequence[Hashable]) -> None:
        """Leaves with different `outcomes` are never folded into one."""
        self._skeleton = skeleton
        self._last_use = list(range(len(skeleton.leaves)))
        for edge in (edge for edges in skeleton.edges for edge in edges):
            self._last_use[edge.source] = edge.target
        self._scopes = self._find_scopes()
        self.leaves = []
        for index, nodes in enumerate(skeleton.leaves):
            ends: dict[str, Kind] = {"Parameter": "input", "Result": "output"}
            leaf = Block(ends.get(nodes[0].op, "node"), end_name(nodes[0]), leaf=index)
            leaf.form = hash((plain_op(nodes[0]), outcomes[index]))
            self.leaves.append(leaf)
        self.root = Block("scope", "", self._arranged(self._by_scope(self.leaves, 0)))

    def _find_scopes(self) -> list[Scope]:
        """A leaf that a converter has renamed takes the scope that its neighbours share."""
        scopes = [
            ()
            if nodes[0].op in ("Parameter", "Result")
            else next(filter(None, (_scope_of(node.name) for node in nodes)), ())
            for nodes in self._skeleton.leaves
        ]
        named = [index for index, scope in enumerate(scopes) if scope]
        for left, right in pairwise(named):
            scopes[left + 1 : right] = [_common(scopes[left], scopes[right])] * (right - left - 1)
        return scopes

    def _by_scope(self, leaves: list[Block], depth: int) -> list[Block]:
        blocks = []
        for word, group in groupby(leaves, lambda b: self._scopes[b.start][depth : depth + 1]):
            run = list(group)
            if not word or len(run) == 1:
                for leaf in run:
                    self._shorten_name(leaf, depth)
                blocks += run
                continue
            shared = self._scopes[run[0].start]
            for leaf in run:
                shared = _common(shared, self._scopes[leaf.start])
            children = self._by_scope(run, len(shared))
            if not depth and 4 * len(run) > 3 * len(self.leaves) and len(children) > 1:
                blocks += children  # A scope around nearly everything would only hide it.
            else:
                children = self._arranged(children)
                name = "/".join(shared[depth:])
                is_bare = len(children) == 1 and children[0].children[0].kind == "scope"
                blocks.append(children[0] if is_bare else Block("scope", name, children))
        return blocks

    def _shorten_name(self, leaf: Block, depth: int) -> None:
        if leaf.kind == "node":
            own = self._scopes[leaf.start][depth:]
            leaf.name = (
                "/".join(own) or leaf.name.rpartition("/")[2].removeprefix("node_") or leaf.name
            )

    def _arranged(self, blocks: list[Block], nesting: int = 0) -> list[Block]:
        """The children of one block: few enough to draw."""
        if len(blocks) > _FEW and nesting < _MAX_NESTING:
            blocks = list(self._regions(blocks, nesting))[::-1]
        return self._parts(self._repeats(blocks))

    def _sources(self, block: Block) -> list[int]:
        """The leaf at the start of each edge that enters `block`, but for the shared ones."""
        edges, shared = self._skeleton.edges[block.start : block.stop], self._skeleton.shared
        sources = (edge.source for each in edges for edge in each)
        return [leaf for leaf in sources if leaf < block.start and leaf not in shared]

    def _regions(self, blocks: list[Block], nesting: int) -> Iterator[Block]:
        """From last to first, with each fork's branches and their join as one block."""
        sources = list(map(self._sources, blocks))
        last_use = [max(self._last_use[block.start : block.stop]) for block in blocks]
        last = len(blocks) - 1
        while last >= 0:
            first, entering = last, Counter(sources[last])
            while len(entering) > 1 and first and last_use[first - 1] < blocks[last].stop:
                first -= 1
                if blocks[first].kind in ("input", "output"):
                    break
                for leaf in [leaf for leaf in entering if leaf >= blocks[first].start]:
                    del entering[leaf]
                entering.update(sources[first])
            is_fork = len(entering) == 1 and entering.total() > 1
            if first < last and is_fork and min(entering) >= blocks[0].start:
                yield Block("region", "", self._arranged(blocks[first : last + 1], nesting + 1))
                last = first
            else:
                yield blocks[last]
            last -= 1

    def _repeats(self, blocks: list[Block]) -> list[Block]:
        """With neighbours of the same form as one block, the shortest patterns first."""
        for period in range(1, _MAX_PERIOD + 1):
            forms, folded, start = [block.form for block in blocks], [], 0
            while start < len(blocks):
                unit, end = forms[start : start + period], start + period
                while end < len(blocks) and forms[end : end + period] == unit:
                    end += period
                units = [blocks[index : index + period] for index in range(start, end, period)]
                if len(units) > 1 and self._is_worth_folding(units, len(blocks)):
                    folded.append(Block("repeat", "", list(map(self._as_one, units))))
                    start = end
                else:
                    folded.append(blocks[start])
                    start += 1
            blocks = folded
        return blocks

    def _as_one(self, run: list[Block]) -> Block:
        return Block("part", "", self._parts(run)) if len(run) > 1 else run[0]

    def _is_worth_folding(self, units: list[list[Block]], siblings: int) -> bool:
        """Query, key and value are alike, but stand side by side and tell more one by one."""
        first, second = units[:2]
        if first[0].kind in ("input", "output"):
            return False
        sources = (leaf for block in second for leaf in self._sources(block))
        if not any(first[0].start <= leaf < first[-1].stop for leaf in sources):
            return len(units) > 4
        return siblings > MAX_CHILDREN or any(block.children for block in first)

    def _parts(self, blocks: list[Block]) -> list[Block]:
        """A long list cut into parts, where few edges cross and the tensors change their size."""
        head = next((n for n, block in enumerate(blocks[:5]) if block.kind != "input"), 0)
        tail = len(blocks) - (blocks[-1].kind == "output") if blocks else 0
        inner = blocks[head:tail]
        if len(inner) <= MAX_CHILDREN:
            return blocks
        first, stop = inner[0].start, inner[-1].stop
        changes = Counter[int]()
        for leaf in set(range(first, stop)) - self._skeleton.shared:
            changes.update({leaf + 1: 1})
            changes.subtract({self._last_use[leaf] + 1: 1})
        crossing = list(accumulate(changes[leaf] for leaf in range(first, stop)))

        def cost(cut: int, wish: float) -> tuple[int, bool, float]:
            keeps_size = self._size(inner[cut - 1]) == self._size(inner[cut])
            return crossing[inner[cut].start - first], keeps_size, abs(cut - wish)

        count = min(MAX_CHILDREN - 3, max(3, round(len(inner) / 5)))
        step, cuts = len(inner) / count, [0]
        for number in range(1, count):
            wish = number * step
            near = range(max(cuts[-1] + 1, round(wish - step / 2)), round(wish + step / 2))
            cuts.append(min(near, key=lambda cut: cost(cut, wish)))
        parts = [self._as_one(inner[start:stop]) for start, stop in pairwise([*cuts, len(inner)])]
        return [*blocks[:head], *parts, *blocks[tail:]]

    def _size(self, block: Block) -> tuple[int, ...]:
        outputs = self._skeleton.leaves[block.stop - 1][-1].outputs
        return (outputs[0].shape or ())[2:] if outputs else ()
