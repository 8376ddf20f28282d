"""A fix that has been tried, with what it gained and what it cost."""

from __future__ import annotations

from typing import NamedTuple

from lpt.analysis.causes.suggestions import NEW_QUANTIZER
from lpt.analysis.fixes.changes import Change
from lpt.graph import Graph
from lpt.graph.text import counted, percent

NO_ERROR = 1e-5
"""Sums in another order differ by this much."""


class Trial(NamedTuple):
    changes: tuple[Change, ...]
    """Several, where one obstacle hid another."""
    text: str
    gained: tuple[str, ...] = ()
    """The layers that became int8."""
    macs: int = 0
    share: float = 0.0
    """Their MACs, and what part of the model's those are."""
    error: float | None = None
    """What it adds at the outputs, as relative L2. `None` if that was not measured."""
    layer_error: float = 0.0
    """The same of the worst of the layers gained, on its own."""
    is_drowned: bool = False
    """Whether the model's own rounding is so coarse that any change would show such an error."""
    clips_less: bool = False
    """Whether it lets larger values through than before, which noise may not have shown."""
    saturates: bool = False
    """Whether it multiplies two activations of 8 bits, whose sums some CPUs clip."""
    objection: str | None = "gains nothing"
    """Why `fix` would not apply it."""

    def apply(self, graph: Graph) -> Graph:
        for change in self.changes:
            graph = change.apply(graph)
        return graph

    @property
    def result(self) -> str:
        parts = []
        if count := len(self.gained):
            parts += [f"+{counted(count, 'layer')} ({percent(self.share)} of MACs)"]
        if self.error is not None:
            parts.append(error_text(self.error))
            is_hidden = self.layer_error > max(3 * self.error, 10 * NO_ERROR)
            if self.is_drowned or is_hidden:
                parts[-1] += f" ({percent(self.layer_error)} at the layer{'s' * (count > 1)})"
        if self.clips_less and not self.objection:
            parts.append("perhaps more on values that the old ranges clipped")
        if self.saturates and not self.objection:
            parts.append("perhaps much more on a CPU without VNNI")
        if self.objection:
            parts.append(f"but {self.objection}" if parts else self.objection)
        return ", ".join(parts)

    @property
    def adds_quantizer(self) -> bool:
        return any(change.remedy == NEW_QUANTIZER for change in self.changes)

    @property
    def doubts(self) -> int:
        """In how many ways the error may be larger than was measured."""
        return self.clips_less + self.saturates

    @property
    def cost(self) -> float:
        """The error that it is judged by."""
        return max(0 if self.is_drowned else self.error or 0, self.layer_error)

    @property
    def rank(self) -> tuple[bool, bool, int, float, int]:
        """The least error for each layer gained comes first. One run tells only its first digit."""
        cost = float(f"{max(self.cost, 10 * NO_ERROR) / max(len(self.gained), 1):.0e}")
        return not self.gained, self.objection is not None, self.doubts, cost, len(self.changes)


class Offer(NamedTuple):
    trials: list[Trial]
    """The best first."""
    note: str
    """How the error was measured, or why there is no fix."""

    @property
    def best(self) -> Trial | None:
        return next((trial for trial in self.trials if trial.objection is None), None)


def error_text(error: float) -> str:
    return f"error {percent(error)}" if error > NO_ERROR else "no error"
