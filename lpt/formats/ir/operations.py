"""Which layers of an IR lptviz models, and their attributes."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from lpt.formats.attributes import typed
from lpt.formats.spelling import refuse_typo
from lpt.ops import OPS

_NEWEST_OPSET = 17
_LEFT_OVER = {
    ("MaxPool", 8): ("dilations", "index_element_type", "axis"),
    ("AvgPool", 16): ("dilations",),
}
"""Converters left these attributes on layers of earlier operation sets, where they mean nothing."""


def _opset(version: str) -> int | None:
    digits = version.removeprefix("opset")
    return int(digits) if digits.isdecimal() and len(digits) < 4 else None


@lru_cache(256)
def check_unknown_type(spelling: str, version: str) -> None:
    """An extension or a later operation set may have any operation."""
    if (number := _opset(version)) is not None and number <= _NEWEST_OPSET:
        refuse_typo("operation", spelling, (*OPS, "Const"))


@lru_cache(4096)
def attributes(
    op: str, version: str, data: tuple[tuple[str, str], ...], outputs: int
) -> dict[str, Any] | None:
    """What `<data>` says, or `None` for a form of the operation that lptviz does not model.

    Like OpenVINO, this passes over attributes that the operation does not have.
    """
    definition = OPS[op]
    if definition.version is None or (number := _opset(version)) is None:
        return None
    given, attrs = dict(data), {}
    for (affected, since), keys in _LEFT_OVER.items():
        if affected == op and number < since:
            given = {key: text for key, text in given.items() if key not in keys}
    for key, text in given.items():
        if attr := definition.attrs.get(key):
            attrs[key] = typed(key, attr, text)
            if attr.choices and attrs[key] not in attr.choices:
                return None
        elif number > _NEWEST_OPSET:
            return None
        else:
            refuse_typo("attribute", key, sorted(definition.attrs.keys() - given.keys()))
    if op == "MaxPool" and outputs > 1:
        attrs.setdefault("index_element_type", "i64")
    elif op == "MaxPool":
        attrs.pop("index_element_type", None)
    if op == "Interpolate" and (number < 4) != ("axes" in attrs):
        return None
    if op in ("LSTMCell", "LSTMSequence") and number < 4:
        return None  # It has peepholes, and its gates in any order.
    if op == "GatherND" and number < 8 and attrs.get("batch_dims", 0) > 1:
        return None  # It flattens the batch axes.
    return attrs
