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


def nearest(name: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {choice.lower(): choice for choice in choices}
    found = get_close_matches(name.lower()[:200], folded, 1, likeness)
    return folded[found[0]] if found else None


def unknown(what: str, name: str, choices: Collection[str]) -> ModelError:
    """The error for a name that is none of `choices`, offering the nearest."""
    if found := nearest(name, choices):
        hint = f"; did you mean {found!r}?"
    elif 0 < len(choices) <= 12:
        hint = f"; the choices are {', '.join(map(repr, choices))}"
    else:
        hint = ""
    return ModelError(f"unknown {what} {name[:200]!r}{hint}")
