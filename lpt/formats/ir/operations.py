"""Which layers of an IR lptviz models, and their attributes."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from lpt.formats.attributes import typed
from lpt.formats.spelling import nearest, unknown
from lpt.ops import OPS

_NEWEST_OPSET = 17
_LEFT_OVER = {
    ("MaxPool", 8): ("dilations", "index_element_type", "axis"),
    ("AvgPool", 16): ("dilations",),
}
"""Converters left these attributes on layers of earlier operation sets, where they mean nothing."""


@lru_cache(4096)
def attributes(
    op: str, version: str, data: tuple[tuple[str, str], ...], outputs: int
) -> dict[str, Any] | None:
    """What `<data>` says, or `None` for a form of the operation that lptviz does not model.

    Like OpenVINO, this passes over attributes that the operation does not have.
    """
    definition = OPS[op]
    digits = version.removeprefix("opset")
    if definition.version is None or not digits.isdecimal() or len(digits) > 3:
        return None
    number, given, attrs = int(digits), dict(data), {}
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
        elif key not in ("destination_type", "output_padding") and nearest(
            key, absent := definition.attrs.keys() - given.keys(), 0.85
        ):
            raise unknown("attribute", key, absent)
    if op == "MaxPool" and outputs > 1:
        attrs.setdefault("index_element_type", "i64")
    elif op == "MaxPool":
        attrs.pop("index_element_type", None)
    if op == "Interpolate" and (number < 4) != ("axes" in attrs):
        return None
    if op == "GatherND" and number < 8 and attrs.get("batch_dims", 0) > 1:
        return None  # It flattens the batch axes.
    return attrs
