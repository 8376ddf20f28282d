"""A runtime as a table: its rules in order, its judge, its tracer and its known bugs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lpt.formats.importing import imported
from lpt.graph import Graph, Hazard, Node, Patch
from lpt.rules import Condition, Match, Rule
from lpt.rules.log import Log
from lpt.rules.markup import Markup
from lpt.targets.answers import Judgement, Tracer, Verdict
from lpt.targets.cpu import SATURATES, Pairing, find_cpu
from lpt.targets.remedies import SHARED, Remedies

if TYPE_CHECKING:
    from lpt.targets.runtime import Runtime

MAIN_STAGE = "main"
"""The stage that gives the layers their integer inputs. A user's rule joins it by default."""

Fault: TypeAlias = Callable[[Match, Patch | None], Hazard | None]
"""Given a match and our patch (`None` if we reject it), says what the runtime gets wrong there."""
MarkUp: TypeAlias = Callable[[Graph, Sequence[Rule], Callable[[Graph, Node], Match]], Markup]
"""Makes the markup of a graph, given the rules that will use it and a way to make a match."""


class Ending(NamedTuple):
    """What the runtime's kernels are given: the last graph, and how each layer in it runs."""

    graph: Graph
    layers: list[tuple[Match, Verdict]]


class Stage(NamedTuple):
    name: str
    passes: Sequence[Sequence[Rule]]
    """Each goes once from producers to consumers. Its first rule to accept a node wins."""
    rounds: int = 1
    """The passes repeat until they change nothing, at most so many times."""
    mark_up: MarkUp | None = None
    """Runs as the stage begins."""

    @property
    def rules(self) -> list[Rule]:
        return [rule for each in self.passes for rule in each]


class Target(NamedTuple):
    name: str
    description: str
    stages: tuple[Stage, ...]
    judge: Callable[[Match], Judgement]
    """Tells how a layer runs, in the graph as it stands."""
    tracer: Callable[[Log], Tracer]
    runtime: Callable[[], Runtime]
    """Starts the installed runtime that it is compared with."""
    imports: Callable[[Graph], Graph] = imported
    """Makes step 0 from the file's graph. `Graph.detached` keeps the file's own operations."""
    judges_opaque: Collection[str] = ()
    """The layers that it can judge even where lptviz cannot tell what they compute."""
    kernels: Mapping[str, tuple[Condition, ...]] = {}
    """For the reference: what each kind of layer must meet, once rewritten, to run in int8."""
    options: frozenset[str] = frozenset()
    """The named ways of rewriting that it picks, and the traits of the processor."""
    faults: Mapping[str, tuple[Fault, ...]] = {}
    """The runtime's known bugs, by the name of the rule at which it goes astray."""
    faults_without_vnni: Mapping[str, tuple[Fault, ...]] = {}
    """Those that it has only on such a CPU."""
    pairing: Callable[[Node, str], Pairing | None] = lambda layer, activations: None
    """Which products an int8 layer adds in 16 bits on such a CPU, given its activations' type."""
    file_faults: Callable[[Graph], list[Hazard]] = lambda source: []
    """Its bugs and gaps that show in the file's own graph, before any rule."""
    kernel_faults: Sequence[Callable[[Ending], Iterable[Hazard]]] = ()
    """Those that show only in the last graph."""
    hazard_codes: Collection[str] = ()
    remedies: Remedies = SHARED
    """What may remove each of its causes and hazards."""
    notes: Mapping[str, str] = {}
    """What more there is to say of the layers that are `weights-only`, whose weights are
    `expanded`, or that are a `fused-attention`."""
    without_limits: str | None = None
    """The target that makes the same rewrites wherever the maths allows."""

    def on(self, cpu: str | None) -> Target:
        """This runtime on the named processor."""
        if cpu is None:
            return self
        traits = {SATURATES} if find_cpu(cpu).saturates else set()
        return self._replace(options=self.options - {SATURATES} | traits)

    def bound(self, own: Iterable[Rule] = ()) -> list[Stage]:
        """The stages, with each rule's limits among its conditions.

        An `own` rule replaces the built-in one of its name. A new one gets the first turn.
        """
        listed = {rule.name: (stage.name, rule) for stage in self.stages for rule in stage.rules}
        custom = {}
        for rule in own:
            home, old = listed.get(rule.name, (MAIN_STAGE, rule))
            custom[rule.name] = rule._replace(stage=rule.stage or home, limits=old.limits)
        stages = []
        for stage in self.stages:
            here = {name: rule for name, rule in custom.items() if rule.stage == stage.name}
            passes = [
                [here.get(r.name, r) for r in each if r.name in here or r.name not in custom]
                for each in stage.passes
            ]
            built_in = {rule.name for rule in stage.rules}
            passes[0][:0] = [rule for name, rule in here.items() if name not in built_in]
            stages.append(stage._replace(passes=[[_bind(r, stage) for r in p] for p in passes]))
        return stages

    def rules(self, own: Iterable[Rule] = ()) -> list[Rule]:
        """The rules of `bound` in order, each once."""
        found: dict[str, Rule] = {}
        for stage in self.bound(own):
            for rule in stage.rules:
                found.setdefault(rule.name, rule)
        return list(found.values())


def _bind(rule: Rule, stage: Stage) -> Rule:
    limits = rule.limits
    return rule._replace(
        stage=stage.name,
        pattern=rule.pattern + limits.pattern,
        requires=limits.first + rule.requires + limits.requires,
    )
