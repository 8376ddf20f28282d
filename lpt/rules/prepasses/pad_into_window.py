"""A Pad before a sliding window becomes the window's own padding."""

from __future__ import annotations

from lpt.graph import Node, Patch
from lpt.ops import integers
from lpt.rules.draft import Draft
from lpt.rules.main.padding import fill_of, margins
from lpt.rules.rule import Match, condition, pattern

_ENDS = ("pads_begin", "pads_end")


@pattern("no-window", "is read by just one convolution or AvgPool, whose padding can grow")
def window_after(match: Match) -> Node | None:
    padded = match.node.output
    window = match.graph.sole_consumer(padded)
    if not window or padded.shape is None or padded in window.inputs[1:]:
        return None
    if window.op == "AvgPool":
        return window if _can_count_padding(window) else None
    is_static = min(padded.shape[2:], default=1) > 0
    has_known_pads = is_static or "same" not in window.attrs.get("auto_pad", "")
    return window if window.op in ("Convolution", "GroupConvolution") and has_known_pads else None


def _can_count_padding(pool: Node) -> bool:
    """A last window that overhangs must not depend on where the padding begins."""
    attrs = pool.attrs
    leaves_out_pads = attrs["exclude-pad"] and any(any(attrs[end]) for end in _ENDS)
    return (
        not leaves_out_pads
        and attrs["rounding_type"] == "floor"
        and "same" not in attrs["auto_pad"]
    )


@condition(
    "no-zero-border",
    "no-rule",
    "adds zeros along the spatial axes",
    "it does something else than add zeros along the spatial axes",
)
def adds_zero_border(match: Match) -> bool:
    node = match.node
    if node.attrs["pad_mode"] != "constant" or not all(each.constant for each in node.inputs[1:]):
        return False
    pads = [integers(each) or () for each in node.inputs[1:3]]
    return all(min(each) >= 0 and not any(each[:2]) for each in pads) and fill_of(match) == 0


@window_after.rule("pad-into-window", at="Pad", then=[adds_zero_border])
def pad_into_window(match: Match, window: Node) -> Patch:
    """convolve(pad(x, 0)) = convolve(x) with more padding

    The same goes for an AvgPool, which then counts its padding. Before a MaxPool the Pad stays,
    since that pads with −∞.
    """
    draft = Draft(match)
    attrs: dict[str, object] = {"auto_pad": "explicit"}
    for end, added in zip(_ENDS, zip(*margins(match)[2:], strict=True), strict=True):
        attrs[end] = tuple(a + b for a, b in zip(window.attrs[end], added, strict=True))
    if window.op == "AvgPool":
        attrs["exclude-pad"] = False
    draft.change(window, {0: match.node.inputs[0]}, attrs)
    return draft.patch()
