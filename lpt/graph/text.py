"""Numbers, tensors and prose as text, the same in every message and view."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from lpt.graph.types import Array, format_shape

LISTED_VALUES = 4
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def format_number(number: Any) -> str:
    whole = abs(float(number)) < 1e15 and number == int(number)
    return (str(int(number)) if whole else f"{number:.5g}").replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"


def percent(fraction: float) -> str:
    """A share or an error to two digits. Something is never 0%, and less than all never 100%."""
    if 0 < fraction < 0.0001:
        return "<0.01%"
    if 0.99 < fraction < 1:
        return ">99%"
    return f"{fraction:.0%}" if fraction >= 0.0995 else f"{100 * fraction:.2g}%"


def paragraphs_of(text: str) -> list[str]:
    """Blank lines part them. Each comes on one line."""
    return [" ".join(words) for part in text.split("\n\n") if (words := part.split())]


def subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)


def format_array(array: Array) -> str:
    """One number if all are equal, a list if they are few, else their range and shape."""
    if array.size == 0:
        return "[]"
    low, high = array.min(), array.max()
    if low == high:
        return format_number(low)
    if array.size <= LISTED_VALUES:
        return f"[{', '.join(map(format_number, array.flat))}]"
    return f"{format_number(low)} … {format_number(high)} ({format_shape(array.shape)})"


def format_value(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, np.ndarray):
        return format_array(value)
    if isinstance(value, int | float | np.number):
        return format_number(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(format_value, value))}]"
    return str(value)


def format_values(values: Mapping[str, Any]) -> str:
    """`{"zero point": 128}` reads "zero point 128"."""
    return ", ".join(f"{label} {format_value(value)}".strip() for label, value in values.items())
