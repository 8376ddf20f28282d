"""Writes keys.md from the app's own tables: python -m docs.keys"""

# ruff: noqa: E501

from pathlib import Path

from lpt.analysis.filters import TERMS
from lptviz.tui.keys import GROUPS
from lptviz.tui.pages.help import SIGNS

PAGE = Path(__file__).with_name("keys.md")
_HEAD = """\
# The debugger's keys

<!-- Made by `python -m docs.keys`. -->

![The debugger](images/debugger.svg)

| Pane | Shows |
|---|---|
| Status line | The step, the timeline with its rejections and hazards, and the layers that are int8 at this step |
| Rules | Each rule's ready and rejected matches at this step |
| Steps | In place of the rules: the run by stage, rule and step. `⏎` opens a group; choosing one shows what it changes |
| Map, Findings | The whole network in blocks, and its hazards and causes: see [the map](map.md) |
| Graph | One row for each node, with the selected rule's matches highlighted |
| Before, After | The selected match, which need not be applied, with a worked example if there is room |
| Match | Its identity, its numeric check or counterexample, and its conditions |
| Inspector | The selected node, from 150 columns up; `i` opens it at any width |
| Note | A lesson's words for this step |

`?` lists the keys in the app, and the last line and the frames name those that matter now.
On a page, a key that has no meaning there closes the page and acts as usual.

Step N is the graph after N steps. `→` previews the step that comes next. `:`, `--step` and every link to a
step show that step itself. `⏎` on a match that is not next starts an order of your own, and the status
line says so until `O`. Reports, explanations and hazards are always those of the runtime's order.
"""
_FILTERS = """\
`/` and the breakpoints take terms with spaces between, which must all hold: `op:MatMul is:float layer.3*`.
Case does not matter, and what is in double quotes is taken literally. A search finds nodes. A breakpoint
stops at each step or rejection that touches such a node, so `is:rejected op:MatMul` stops where a MatMul
is rejected. In Python it is `lpt.analysis.filters.Filter`.

Housekeeping is every step that only rearranges constants, quantizers, scales or float operations.
"""
_TAIL = """\
## Tensors

![A layer's weights](images/tensor.svg)

`I` shows a tensor of the selected node: a histogram over its quantizer's levels, with what that clips in
red at the sides, a bar for each channel, and all of the values. On a match that is rejected for a scale
or a zero point, it opens at the channel at fault. With `--input FILE.npz` it shows activations too.

## The mouse

A click selects a row, a box, a rule or a link, goes to a place on the timeline, or presses a key
that the last line or a frame names. A double click on a row inspects it. The wheel scrolls.
To select text, hold the key that your terminal has for that, usually Shift.

## Questions

The default answer is replaced by typing, or edited after `←`, `→` or `⌫`. `tab` completes a path.
Saving never replaces the model or its weights, and asks before it replaces any other file.

## Colour

The theme is dark, unless `COLORFGBG` tells of a light terminal. With `NO_COLOR` set there is no
colour at all, and the active pane has a heavy frame.
"""


def _table(title: str, heading: str, rows: list[tuple[list[str], str]]) -> str:
    lines = [f"| {' '.join(f'`{key}`' for key in keys)} | {text} |" for keys, text in rows]
    return "\n".join([f"## {title}", "", heading, "|---|---|", *lines, ""])


def page() -> str:
    keys = [
        _table(title, "| Key | Does |", [(action.spelt, action.help) for action in actions])
        for title, actions in GROUPS.items()
    ]
    signs = _table("Signs", "| Sign | Means |", [(each.split(), text) for each, text in SIGNS])
    terms = _table("Filters", "| Term | Picks |", [([each], text) for each, text in TERMS.items()])
    return "\n".join([_HEAD, *keys, terms, _FILTERS, signs, _TAIL])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
