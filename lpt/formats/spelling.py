"""Names as people and programs spell them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache

from lpt.errors import ModelError
from lpt.graph.types import INTEGERS, TYPES, UNKNOWN_TYPE
from lpt.ops import OPS

_TYPES = {
    **{name: name for name in (*TYPES, UNKNOWN_TYPE)},
    **{f"{word}{bits}": f"f{bits}" for word in ("fp", "float") for bits in (16, 32, 64)},
    **{f"{'uint' if name[0] == 'u' else 'int'}{name[1:]}": name for name in INTEGERS},
    **{"float": "f32", "double": "f64", "half": "f16", "bfloat16": "bf16"},
    **{"bool": "boolean", "bin": "u1", "undefined": UNKNOWN_TYPE, "unspecified": UNKNOWN_TYPE},
}


_OPS = {name.lower(): name for name in OPS} | {"const": "Constant", "constant": "Constant"}


@lru_cache(256)
def known_op(spelling: str) -> str | None:
    return spelling if spelling in OPS else _OPS.get(spelling.lower())


@lru_cache(64)
def known_type(spelling: str) -> str | None:
    return _TYPES.get(spelling.lower())


@lru_cache(64)
def element_type(spelling: str) -> str:
    if found := known_type(spelling):
        return found
    raise unknown("type", spelling, _TYPES)


def opaque_op(op: str, format: str) -> str:
    """What to call an operation in a form that lptviz does not know, so that no rule takes it
    for the known one.
    """
    return f"{format}.{op}" if op in OPS or op == "Constant" else op


def refuse_typo(what: str, name: str, choices: Iterable[str]) -> None:
    """For names from an open set: one that is a single slip of the hand from a choice is wrong."""
    for choice in choices if len(name) > 3 else ():
        if abs(len(name) - len(choice)) < 2 and _one_typo(name.lower(), choice.lower()):
            raise unknown(what, name, [choice])


def _one_typo(first: str, second: str) -> bool:
    """Whether a letter was added, dropped or changed, or two were swapped."""
    at = next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    if at is None:
        return True
    first, second = first[at:], second[at:]
    swapped = second[1::-1] + second[2:]
    return first in (second[1:], swapped) or first[1:] in (second, second[1:])


def nearest(name: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {choice.lower(): choice for choice in choices}
    found = get_close_matches(name.lower()[:200], folded, 1, likeness)
    return folded[found[0]] if found else None


def unknown(what: str, name: str, choices: Collection[str]) -> ModelError:
    """The error for a name that is none of `choices`, offering the nearest."""
    containing = (each for each in choices if len(name) > 2 and name.lower() in each.lower())
    if found := nearest(name, choices) or min(containing, key=len, default=None):
        hint = f"; did you mean {found!r}?"
    elif 0 < len(choices) <= 12:
        hint = f"; the choices are {', '.join(map(repr, choices))}"
    else:
        hint = ""
    return ModelError(f"unknown {what} {name[:200]!r}{hint}")
