"""A fix that has been tried, with what it gained and what it cost."""

from __future__ import annotations

from typing import NamedTuple

from lpt.analysis.fixes.edits import GraphEdit, apply_edits
from lpt.analysis.fixes.planning import Change
from lpt.graph import Graph
from lpt.graph.text import counted, percent
from lpt.targets.remedies import NO_QUANTIZER

NO_ERROR = 1e-5
"""Sums in another order differ by this much."""


class Limits(NamedTuple):
    """What a fix must keep to. Both are fractions."""

    max_error: float = 0.05
    """At the outputs, for all fixes together."""
    min_gain: float = 0.01
    """The share of the MACs that is worth any error at all."""


class Trial(NamedTuple):
    changes: tuple[Change, ...]
    """Several, where one obstacle hid another."""
    gained: tuple[str, ...] = ()
    """The layers that became int8."""
    macs: int = 0
    share: float = 0.0
    """Their MACs, and what part of the model's those are."""
    repaired: tuple[str, ...] = ()
    """The code of each hazard that it removes."""
    lost: tuple[str, ...] = ()
    """The layers that became float."""
    error: float | None = None
    """What it adds at the outputs, as relative L2. `None` if that was not measured."""
    where: str = ""
    """The output and the input shape at which the error is worst, if there are several."""
    is_partial: bool = False
    """Whether a longer input, which was not tried, may show a larger error."""
    layer_error: float = 0.0
    """The error at the worst of the layers gained."""
    objection: str | None = "gains nothing"
    """Why `fix` would not apply it."""
    to_accept: Limits | None = None
    """The limits under which it would, if they and `cpu` are the only objection."""
    cpu: str | None = None
    """The CPU that must be named too, since on others a layer could saturate."""

    @property
    def text(self) -> str:
        return "; then ".join(change.text for change in self.changes)

    @property
    def edits(self) -> list[GraphEdit]:
        return [edit for change in self.changes for edit in change.edits]

    def apply(self, graph: Graph) -> Graph:
        for change in self.changes:
            graph = apply_edits(graph, change.edits)
        return graph

    @property
    def is_finer(self) -> bool:
        """Whether all it does is to round less."""
        return all(change.remedy == NO_QUANTIZER for change in self.changes)

    @property
    def helps(self) -> int:
        return len(self.gained) + len(self.repaired)

    @property
    def result(self) -> str:
        parts = []
        for code in dict.fromkeys(self.repaired):
            count = self.repaired.count(code)
            parts.append(
                f"removes {counted(count, 'hazard') if count > 1 else 'the hazard'} {code}"
            )
        if self.gained:
            parts.append(f"+{counted(len(self.gained), 'layer')} ({percent(self.share)} of MACs)")
        if self.lost and self.repaired:
            parts.append(f"turns {counted(len(self.lost), 'layer')} to float")
        if self.error is not None:
            text = error_text(self.error)
            if self.error > NO_ERROR:
                text += f"{' or more' if self.is_partial else ''}{self.where}"
            if self.layer_error > max(3 * self.error, 10 * NO_ERROR):
                text += f" ({percent(self.layer_error)} at a layer)"
            parts.append(text)
        if self.objection:
            parts.append(f"but {self.objection}" if parts else self.objection)
        return ", ".join(parts)

    @property
    def cost(self) -> float:
        """The error that it is ranked by."""
        return max(self.error or 0, self.layer_error)

    @property
    def rank(self) -> tuple[object, ...]:
        """The least error for each gain comes first. One run tells only its first digit."""
        cost = float(f"{max(self.cost, 10 * NO_ERROR) / max(self.helps, 1):.0e}")
        refused = self.objection is not None, self.objection is not None and not self.to_accept
        return not self.helps, refused, bool(self.cpu), len(self.lost), cost, len(self.changes)


class Offer(NamedTuple):
    trials: list[Trial]
    """The best first."""
    note: str
    """How the error was measured, or why there is no fix."""
    wants_inputs: bool = False
    """Whether real inputs might make a fix possible."""

    @property
    def best(self) -> Trial | None:
        return next((trial for trial in self.trials if trial.objection is None), None)

    @property
    def to_accept(self) -> Limits | None:
        """The limits under which the first of the refused fixes would be applied."""
        return self.trials[0].to_accept if self.trials else None


def error_text(error: float) -> str:
    return f"error {percent(error)}" if error > NO_ERROR else "no error"
