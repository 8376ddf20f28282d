"""How a notebook shows lpt's objects: by the package that registers itself to draw them."""

from __future__ import annotations


def as_html(thing: object) -> str | None:
    """`None` if no package has an entry point in the group `lpt.display`."""
    from importlib.metadata import entry_points

    drawn = (each.load()(thing) for each in entry_points(group="lpt.display"))
    return next(drawn, None)
