"""A quantizer as a staircase over the number line, and the scenes that explain one."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias, get_args

from lpt.graph import Graph
from lpt.graph.text import format_number

Knob: TypeAlias = Literal["x", "low", "high", "levels"]
Idea: TypeAlias = Literal["rounding", "clipping", "code", "scale", "zero point", "formula"]
_LEVELS = 2, 3, 4, 5, 6, 7, 8, 12, 16, 32, 64, 128, 256


class Staircase(NamedTuple):
    """A quantizer with `levels` levels from `low` to `high`, and one value on its way through."""

    low: float
    high: float
    levels: int
    x: float
    window: tuple[float, float] = (-2, 4)
    """The part of the number line that is drawn."""

    @classmethod
    def of(cls, graph: Graph) -> Staircase | None:
        """That of a graph which is nothing but one FakeQuantize with one range."""
        nodes = [node for node in graph if node.op not in ("Parameter", "Constant", "Result")]
        if [node.op for node in nodes] != ["FakeQuantize"]:
            return None
        ends = [each.constant for each in nodes[0].inputs[1:]]
        values = [float(f"{c.array.item():.6g}") for c in ends if c and c.known and c.size == 1]
        if len(values) < len(ends) or values[:2] != values[2:] or values[0] >= values[1]:
            return None
        low, high = values[:2]
        margin = (high - low) / 3
        window = (-2, 4) if -2 <= low < high <= 4 and margin > 0.3 else None
        x = float(f"{high - margin:.3g}") + 0.004 * bool(window)
        levels = nodes[0].attrs["levels"]
        return cls(low, high, levels, x, window or (low - margin, high + margin))

    @property
    def scale(self) -> float:
        return (self.high - self.low) / (self.levels - 1)

    @property
    def zero_point(self) -> float:
        return round(-self.low / self.scale, 9) + 0.0

    def code(self, x: float) -> int:
        return round((min(max(x, self.low), self.high) - self.low) / self.scale)

    def level(self, code: int) -> float:
        return round(self.low + code * self.scale, 9) + 0.0

    def clips(self, x: float) -> bool:
        return not self.low <= x <= self.high

    def turned(self, knob: Knob, by: int) -> Staircase:
        """With one knob a notch further. The range stays in sight, and never closes."""
        if knob == "levels":
            further = [each for each in _LEVELS[::by] if (each - self.levels) * by > 0]
            return self._replace(levels=next(iter(further), self.levels))
        left, right = self.window
        notch = (right - left) / (60 if knob == "x" else 12)
        value = round(getattr(self, knob) + by * notch, 9) + 0.0
        new = self._replace(**{knob: value})
        return new if left <= value <= right and new.high - new.low >= notch else self


class Stage(NamedTuple):
    """One scene of the staircase. It adds an idea to those before it, and offers a knob."""

    idea: Idea
    knob: Knob
    heading: str
    text: str
    stairs: Staircase

    def has(self, idea: Idea) -> bool:
        """Whether that idea has been explained by now."""
        ideas = get_args(Idea)
        return ideas.index(idea) <= ideas.index(self.idea)

    @property
    def knobs(self) -> tuple[Knob, ...]:
        return ("x", "low", "high", "levels") if self.has("clipping") else ("x",)

    @property
    def facts(self) -> list[tuple[Idea, str]]:
        """What becomes of x, and the numbers that have been explained."""
        stairs = self.stairs
        code = stairs.code(stairs.x)
        level = stairs.level(code)
        x, y, s, z = map(short, (stairs.x, level, stairs.scale, stairs.zero_point))
        verb = "clipped" if stairs.clips(stairs.x) and self.has("clipping") else "rounded"
        outcome = f"x = {x} is {verb} to {y}, off by {short(round(abs(level - stairs.x), 9))}"
        gap = f"{short(stairs.high - stairs.low)} / {stairs.levels - 1}"
        zero = f"z = {z}"
        if stairs.clips(0) or not stairs.zero_point.is_integer():
            zero += ": 0 is no level"
        facts: list[tuple[Idea, str]] = [
            ("clipping" if verb == "clipped" else "rounding", outcome),
            ("code", f"q = {code}"),
            ("scale", f"s = {gap} = {s}"),
            ("zero point", zero),
            ("formula", f"({code} − {f'({z})' if stairs.zero_point < 0 else z}) · {s} = {y}"),
        ]
        return [each for each in facts if self.has(each[0])]


def short(number: float) -> str:
    return format_number(float(f"{number:.4g}"))


_FEW = Staircase(-1, 2.5, 8, 0.8)
_STAGES = (
    Stage(
        "rounding",
        "x",
        "Rounding",
        "To quantize is to allow only a few values, the levels: the dots on this number line. "
        "Any number x is rounded to the nearest one. So as x grows, the result climbs a staircase.",
        _FEW,
    ),
    Stage(
        "clipping",
        "high",
        "Clipping",
        "The levels span a range, from low to high. A number beyond it is clipped: it becomes the "
        "nearest end. A wider range clips less, but its levels lie further apart.",
        _FEW._replace(x=3.4),
    ),
    Stage(
        "code",
        "levels",
        "Codes",
        "Number the levels from 0. Now a small whole number, the code q, can stand for x. "
        "More levels round more finely, and need more bits.",
        _FEW,
    ),
    Stage(
        "scale",
        "high",
        "The scale",
        "The scale s is the gap between two levels: the width of the range, divided by the "
        "number of gaps. One code more is s more.",
        _FEW,
    ),
    Stage(
        "zero point",
        "low",
        "The zero point",
        "The zero point z is the code that stands for 0. It is 0 only where the range begins at 0.",
        _FEW,
    ),
    Stage(
        "formula",
        "x",
        "Back from a code",
        "To dequantize is to turn a code back into its level: count the gaps from the zero point, "
        "and multiply by the scale. That is (q − z) · s, the one formula of this course.",
        _FEW,
    ),
)


def stages(real: Staircase) -> list[Stage]:
    """The ideas one by one on a few levels, and then all of them on the `real` quantizer."""
    text = f"What quantizes is a quantizer, and this lesson's has {real.levels} levels."
    if real.levels == 256:
        text += " One byte holds their codes, 0 to 255. The stairs are now too fine to see."
    return [*_STAGES, Stage("formula", "levels", "A real quantizer", text, real)]
