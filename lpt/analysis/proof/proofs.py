"""What a check finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from lpt.analysis.proof.provenance import Numbers
from lpt.graph.text import format_number

Outcome: TypeAlias = Literal["exact", "ties", "rounds", "wrong", "unchecked"]


@dataclass(frozen=True)
class Worst:
    node: str
    index: tuple[int, ...]
    before: float
    after: float
    inputs: dict[str, Numbers]
    """What the element is computed from: q, z, s and so on."""

    @property
    def place(self) -> str:
        return f"{self.node}[{', '.join(map(str, self.index))}]" if self.index else self.node

    @property
    def pair(self) -> tuple[str, str]:
        """Before and after as text, with as many digits as it takes to tell them apart."""
        before, after = format_number(self.before), format_number(self.after)
        return (before, after) if before != after else (f"{self.before:.9g}", f"{self.after:.9g}")


class Proof(NamedTuple):
    """The result of a numeric check. It rests on samples, and is no proof in the strict sense."""

    outcome: Outcome
    text: str
    values: int = 0
    """How many output elements were compared."""
    steps: float = 0
    """The largest difference, in quantization steps, where it rounds or ties."""
    worst: Worst | None = None

    @property
    def passed(self) -> bool:
        return self.outcome not in ("wrong", "unchecked")

    @classmethod
    def unchecked(cls, reason: object) -> Proof:
        return cls("unchecked", f"not checked: {reason}")

    @classmethod
    def wrong(cls, defect: object) -> Proof:
        return cls("wrong", f"WRONG: {defect}")
