"""How long the runtime takes for a model, beside the same in float, and where the time goes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from lpt.analysis.causes import Cause, Diagnosis
from lpt.analysis.compare.outputs import samples_for
from lpt.analysis.compare.unquantized import unquantized
from lpt.analysis.inputs import Inputs
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.graph import Graph
from lpt.ops import bind_inputs
from lpt.targets.runtime import Arrays, Kernel, Role, Runtime, RuntimeFailure

SAME_SPEED = 0.05
"""Two times that differ by less than this share are not told apart."""


class Timing(NamedTuple):
    quantized_ms: float
    float_ms: float | None
    kernels: list[Kernel]
    has_reference: bool = False
    """Whether the float model is the user's. Otherwise it is the file without its quantizers."""
    why_no_float: str = ""
    """Why there is no time in float."""

    def share(self, kernels: Iterable[Kernel]) -> float:
        """Of all that the counters count."""
        return sum(each.ms for each in kernels) / (sum(each.ms for each in self.kernels) or 1)

    @property
    def by_role(self) -> dict[Role, list[Kernel]]:
        """The costliest first, the roles and the kernels of each."""
        groups: dict[Role, list[Kernel]] = {}
        for kernel in sorted(self.kernels, key=lambda each: -each.ms):
            groups.setdefault(kernel.role, []).append(kernel)
        return dict(sorted(groups.items(), key=lambda group: -self.share(group[1])))

    @property
    def layer_shares(self) -> dict[str, float]:
        """By a layer's name, the share of its kernel, with whatever is fused into that."""
        layers = (
            each for each in self.kernels if each.role not in ("quantizer", "reorder", "other")
        )
        total = sum(each.ms for each in self.kernels) or 1
        return {name: ms / total for name, ms in _by_node(layers).items()}

    def causes(self, diagnosis: Diagnosis) -> list[tuple[Cause, float]]:
        """Each with the share of its layers, the costliest in time first."""
        shares = self.layer_shares
        pairs = [(c, sum(shares.get(name, 0) for name in c.layers)) for c in diagnosis.causes]
        return sorted(pairs, key=lambda pair: -pair[1])

    def as_json(self, diagnosis: Diagnosis) -> dict[str, Any]:
        return {
            "quantized_ms": self.quantized_ms,
            "float_ms": self.float_ms,
            "shares": {role: self.share(kernels) for role, kernels in self.by_role.items()},
            "causes": [
                {"code": cause.code, "layers": cause.layers, "share_of_time": share}
                for cause, share in self.causes(diagnosis)
            ],
        }


def measure_time(
    graph: Graph, runtime: Runtime, path: Path, sample: Arrays, reference: Graph | None
) -> Timing:
    kernels = runtime.kernels(path, sample)
    try:
        in_float = unquantized(graph) if reference is None else reference
        with runtime.file(in_float) as other:
            times = runtime.latencies([(path, sample), (other, fitted(in_float, sample))])
    except (ModelError, RuntimeFailure) as error:
        if reference is not None:
            raise ModelError(f"the reference cannot be timed: {error}") from None
        return Timing(
            runtime.latencies([(path, sample)])[0], None, kernels, why_no_float=str(error)
        )
    return Timing(times[0], times[1], kernels, reference is not None)


def time_by_node(rewriter: Rewriter, inputs: Inputs | None = None) -> dict[str, float]:
    """The milliseconds of one run in the installed runtime, by the name of a node of the file.

    A layer has the time of what is fused into it, and a reorder counts for the node that reads it.
    Raises `RuntimeFailure` or `ModelError` if the model cannot be run.
    """
    graph = rewriter.source
    sample = samples_for(rewriter.expanded, inputs)[0]
    with rewriter.target.runtime() as runtime, runtime.file(graph) as path:
        kernels = runtime.kernels(path, sample)
    times: dict[str, float] = defaultdict(float)
    for name, ms in _by_node(kernels).items():
        # The two layers of a fused attention are one node.
        times[name if name in graph else name.rpartition("/")[0]] += ms
    return {name: ms for name, ms in times.items() if name in graph}


def latencies(
    rewriter: Rewriter, others: Sequence[Graph], inputs: Inputs | None = None
) -> list[float]:
    """The milliseconds of one run of the model, and of each of `others`, on the same inputs."""
    sample = samples_for(rewriter.expanded, inputs)[0]
    with rewriter.target.runtime() as runtime, ExitStack() as files:
        graphs = rewriter.source, *others
        return runtime.latencies(
            [(files.enter_context(runtime.file(each)), fitted(each, sample)) for each in graphs]
        )


def _by_node(kernels: Iterable[Kernel]) -> dict[str, float]:
    times: dict[str, float] = defaultdict(float)
    for kernel in kernels:
        for name in kernel.nodes:
            times[name] += kernel.ms / len(kernel.nodes)
    return times


def fitted(graph: Graph, sample: Arrays) -> Arrays:
    """The sample for another form of the model, whose inputs may only be in the same order."""
    names = [node.name for node in graph.parameters]
    if len(names) == len(sample) and set(names) != sample.keys():
        sample = dict(zip(names, sample.values(), strict=True))
    bound = bind_inputs(graph, sample)
    return {node.name: bound[node.output] for node in graph.parameters}
