"""An operation's attributes, from what a file says to the values that a node holds."""

from __future__ import annotations

from typing import Any

from lpt.errors import ModelError
from lpt.ops import Attr

_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "str": "a string",
    "ints": "a list of whole numbers",
    "floats": "a list of numbers",
}
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def typed(key: str, attr: Attr, given: Any) -> Any:
    """`given` is a JSON value, or text as IR writes it."""
    try:
        if attr.kind in ("ints", "floats"):
            if isinstance(given, str):
                given = given.split(",") if given.strip() else ()
            return tuple([_single(attr.kind[:-1], item) for item in _listed(given)])
        value = _single(attr.kind, given)
        return value.lower() if attr.choices else value
    except (ValueError, TypeError, KeyError, OverflowError):
        raise ModelError(
            f"the attribute {key} must be {_WANTED[attr.kind]}, not {given!r:.60}"
        ) from None


def _listed(given: Any) -> list[Any] | tuple[Any, ...]:
    if not isinstance(given, list | tuple):
        raise TypeError
    return given


def _single(kind: str, given: Any) -> Any:
    if kind == "bool":
        return _TRUTHS[str(given).strip().lower()]
    if kind == "str":
        return str.strip(given)
    number = float(given)
    if kind == "float" and number == number:
        return number
    if number.is_integer() and abs(number) <= 2**63:
        return given if type(given) is int else int(number)
    raise ValueError
