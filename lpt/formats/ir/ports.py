"""How an IR spells shapes and tensor names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from lpt.errors import ModelError
from lpt.formats.limits import check_shape
from lpt.graph import DYNAMIC, Shape


@lru_cache(4096)
def parse_dimensions(texts: tuple[str | None, ...]) -> tuple[int, ...]:
    """A dimension with bounds, such as `1..8`, is dynamic."""
    try:
        return check_shape(
            tuple(DYNAMIC if t and ("?" in t or ".." in t) else int(t or "") for t in texts)
        )
    except ValueError:
        raise ModelError(f"{list(texts)!r:.80} is not a shape") from None


@lru_cache(4096)
def parse_shape(text: str) -> Shape:
    text = text.strip(" []")
    return None if text == "..." else parse_dimensions(tuple(text.split(",")) if text else ())


def format_dimensions(shape: Shape) -> str:
    return "..." if shape is None else ",".join("?" if n == DYNAMIC else str(n) for n in shape)


def split_names(text: str | None) -> tuple[str, ...]:
    if not text:
        return ()
    if "," not in text:
        return (text,)
    return tuple(name.replace("\\,", ",") for name in re.split(r"(?<!\\),", text) if name)


def join_names(names: Iterable[str]) -> str:
    """A backslash before a separator would escape it, so one such name at most fits, at the end."""
    names = list(dict.fromkeys(names))
    awkward = [name for name in names if name.endswith("\\")]
    plain = [name for name in names if not name.endswith("\\")]
    return ",".join(name.replace(",", "\\,") for name in plain + awkward[:1])
