"""How large a model may be. Past these limits a file is refused at once."""

import math
from functools import lru_cache
from typing import Any

from lpt.errors import ModelError
from lpt.graph.types import format_shape

MAX_NODES = 500_000
MAX_FILE_BYTES = 256 << 20
"""Of a graph file or an IR's XML, which are parsed whole. Weights have no limit."""
MAX_ITEMS = 8_000_000
"""Of tags in XML, or of lists and objects in JSON."""
MAX_NESTING = 64
MAX_RANK = 32
MAX_ELEMENTS = 10**11


def check_node_count(count: int) -> None:
    if count > MAX_NODES:
        raise ModelError(f"{count:,} nodes are over the limit of {MAX_NODES:,}")


@lru_cache(1024)
def check_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) > MAX_RANK:
        raise ModelError(f"a shape of {len(shape)} dimensions is over the limit of {MAX_RANK}")
    if min(shape, default=0) < -1:
        raise ModelError(f"the shape {list(shape)} has a negative dimension other than -1")
    if math.prod(length for length in shape if length > 0) > MAX_ELEMENTS:
        raise ModelError(
            f"the shape {format_shape(shape)} is over the limit of {MAX_ELEMENTS:,} elements"
        )
    return shape


def too_deep() -> ModelError:
    return ModelError(f"the nesting is over the limit of {MAX_NESTING} levels")


def check_nesting(data: Any) -> None:
    """`data` is JSON, as Python holds it."""
    level = [data]
    for _ in range(MAX_NESTING):
        level = [
            item
            for holder in level
            for item in (holder.values() if isinstance(holder, dict) else holder)
            if isinstance(item, dict | list | tuple)
        ]
        if not level:
            return
    raise too_deep()
