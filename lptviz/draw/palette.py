"""The colours of every view. Nothing is told by colour alone."""

from __future__ import annotations

from typing import NamedTuple

from lpt.graph.types import is_code


class Palette(NamedTuple):
    background: str
    text: str
    muted: str
    integer: str
    """Tensors of quantized codes, and the nodes that work on them."""
    real: str
    removed: str
    added: str
    changed: str
    focus: str

    def of_type(self, element_type: str) -> str:
        return self.integer if is_code(element_type) else self.real

    def tint(self, colour: str, strength: float) -> str:
        """The background with so much of `colour` mixed in."""
        mixed = zip(bytes.fromhex(self.background[1:]), bytes.fromhex(colour[1:]), strict=True)
        return f"#{bytes(round(a + (b - a) * strength) for a, b in mixed).hex()}"

    def of_mark(self, mark: str) -> str:
        marks = {"−": self.removed, "✗": self.removed, "+": self.added, "~": self.changed}
        return marks.get(mark, self.focus)


LIGHT = Palette(
    background="#ffffff",
    text="#1f2430",
    muted="#737b8a",
    integer="#0969da",
    real="#57606e",
    removed="#c62839",
    added="#1a7f37",
    changed="#a86500",
    focus="#8250df",
)
DARK = Palette(
    background="#14171f",
    text="#e3e7ee",
    muted="#838c9c",
    integer="#58b4ff",
    real="#aab2c0",
    removed="#ff7b80",
    added="#5fd38d",
    changed="#f0b84f",
    focus="#c49bff",
)
