"""What a pane, a page or a command can ask of the app. `Lptviz.handle` acts on each at once."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lpt.graph import Tensor

if TYPE_CHECKING:
    from lpt.analysis.fixes import Trial


class Redraw(NamedTuple):
    """Draw the screen again, since work in the background has a result."""


class Say(NamedTuple):
    """Show a line of text until the next key."""

    text: str
    is_error: bool = False


class Press(NamedTuple):
    """Do what a key does. It is written as the footer shows it."""

    key: str


class ClosePages(NamedTuple):
    """Uncover the panes."""


class AskWhy(NamedTuple):
    """Open the explanation of a node."""

    node: str


class ShowTensor(NamedTuple):
    """Open the values of one of the selected node's tensors."""

    tensor: Tensor


class ApplyFix(NamedTuple):
    """Replay the run with a fix."""

    fix: Trial


class OpenModel(NamedTuple):
    """Replace the open model, after asking if that would discard changes."""

    path: Path
    in_scenes: bool = False


class OpenGallery(NamedTuple):
    """Show the list of lessons."""


class SwitchTheme(NamedTuple):
    """Go from the dark theme to the light one, or back."""


class Quit(NamedTuple):
    """Leave the app, after asking if that would discard changes."""


Message: TypeAlias = (
    Redraw
    | Say
    | Press
    | ClosePages
    | AskWhy
    | ShowTensor
    | ApplyFix
    | OpenModel
    | OpenGallery
    | SwitchTheme
    | Quit
)
