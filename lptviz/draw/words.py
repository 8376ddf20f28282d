"""Counts, shares and lists of names, as every view words them."""

from collections.abc import Sequence


def listing(names: Sequence[str], most: int = 3) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + f" and {rest} more" if rest > 1 else ", ".join(names)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"


def share(part: int, whole: int) -> str:
    """Never 0% of something, nor 100% of less than all."""
    percent = 100 * part / whole if whole else 0
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"
