"""Every key. The footer, the help, the palette and docs/keys.md are made from these tables."""

# ruff: noqa: E501

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from lptviz.tui.action import Action
from lptviz.tui.commands import (
    breakpoints,
    changes,
    comparing,
    files,
    lessons,
    maps,
    moves,
    tensors,
    views,
)
from lptviz.tui.commands.maps import in_rows
from lptviz.tui.messages import OpenGallery, Quit, SwitchTheme
from lptviz.tui.panes.findings import KEYS as FINDING_KEYS
from lptviz.tui.panes.graph import GraphPane
from lptviz.tui.panes.rules import Rules
from lptviz.tui.screens.debugger import Debugger, Keymap
from lptviz.tui.screens.view import View
from lptviz.tui.session import END

if TYPE_CHECKING:
    from lptviz.tui.screens.gallery import Gallery

# fmt: off
THEME: Action[View] = Action("T", "Switch between the light and the dark theme", lambda ui: ui.post(SwitchTheme()), "theme", 30)
PALETTE: Action[View] = Action("ctrl+p", "Find a command by name", lambda ui: ui.app.action_command_palette(), "commands", 31)
HELP: Action[Debugger] = Action("? f1", "List the keys", lambda ui: views.keys(ui, {_IN_SCENES: _SCENES, **GROUPS} if ui.state.is_in_scenes else GROUPS), "help")
QUIT: Action[View] = Action("q ctrl+c", "Quit", lambda ui: ui.post(Quit()), "quit")
OPEN: Action[View] = Action("o", "Open a file", files.open_file, "open a file", 32)
REPORT: Action[Debugger] = Action("r", "Report: coverage, causes, fixes and hazards", views.report, "report", 6)
FIX_ALL: Action[Debugger] = Action("A", "Apply the best fixes, until nothing more is gained", changes.fix_all)
UNDO: Action[Debugger] = Action("u", "Take back the last fix or edit", changes.undo, "undo", 3, lambda ui: ui.state.setup.edits)
EDIT: Action[Debugger] = Action("=", "Edit a constant or an attribute, and replay", changes.edit)
EXTRACT: Action[Debugger] = Action("E", "Extract a small model with this node's verdict", files.extract)
PLAYING: Sequence[Action[Debugger]] = (
    Action("space", "Play the steps and rejections", lambda ui: ui.player.play(), "play", 14, lambda ui: not ui.player.is_playing, pauses=False),
    Action("space", "Pause", lambda ui: ui.player.pause(), "pause", 1, lambda ui: ui.player.is_playing, pauses=False),
    Action("+", "Play faster", lambda ui: ui.player.hasten(2), "faster", 2, lambda ui: ui.player.is_playing, pauses=False),
    Action("-", "Play slower", lambda ui: ui.player.hasten(0.5), "slower", 2, lambda ui: ui.player.is_playing, pauses=False),
)
MOVES: Sequence[Action[View]] = (
    Action("up k", "Up: select the row above, and preview its match", lambda ui: ui.active.move(-1)),
    Action("down j", "Down", lambda ui: ui.active.move(1)),
    Action("pageup", "A page up", lambda ui: ui.active.move(-ui.active.inside.height)),
    Action("pagedown", "A page down", lambda ui: ui.active.move(ui.active.inside.height)),
)
_ENDS: Sequence[Action[View]] = (
    Action("home", "To the top", lambda ui: ui.active.move(-END)),
    Action("end", "To the bottom", lambda ui: ui.active.move(END)),
)

_DEBUGGER: dict[str, Sequence[Action[Debugger]]] = {
    "Steps": (
        Action("right", "Make the next step", moves.forward, "step", 1),
        Action("left", "Take the last step back", lambda ui: ui.session.back(), "back", 1),
        Action("home", "Go to the start", lambda ui: ui.session.seek(0), "start", 22),
        Action("end", "Go to the end", lambda ui: ui.session.seek(END), "finish", 10),
        Action(":", "Go to a step by its number", moves.go_to_step),
        Action("enter", "Apply the selected match now, even out of order", moves.apply, "apply", 2, lambda ui: moves.can_apply(ui) and not ui.state.is_on_map),
        Action("O", "Return to the runtime's order", moves.restore_order, "runtime's order", 0, lambda ui: ui.session.run.is_own_order),
        Action("f", "Finish the selected rule: go to its last step", moves.finish_rule),
        Action("F", "Finish this stage", lambda ui: ui.session.finish_stage()),
        Action("x", "Go to the next rejection", in_rows(partial(moves.rejection, direction=1)), "rejection", 4, lambda ui: ui.session.rewriter.rejections),
        Action("X", "Go to the previous rejection", in_rows(partial(moves.rejection, direction=-1))),
        Action("!", "Go to the next hazard", in_rows(breakpoints.next_hazard), "hazard", 1, lambda ui: ui.session.run.runtime.events.hazards),
    ),
    "Getting around": (
        Action("y", "Show the tree of steps, or the rules", views.steps, "steps", 9),
        Action(") shift+right", "Step over the housekeeping", partial(breakpoints.step_over, direction=1), "step over", 8, lambda ui: not ui.session.run.is_small),
        Action("( shift+left", "Step back over the housekeeping", partial(breakpoints.step_over, direction=-1)),
        Action("U", "Run until a step touches the selected node", in_rows(breakpoints.until_selected)),
        Action("h", "List each step that touched the node", views.history, "history", 15),
        Action("B", "Set or clear a breakpoint on the selected node, rule or stage", breakpoints.toggle, "break", 13),
        Action("*", "List the breakpoints, or add one by a filter", breakpoints.manage),
        Action(".", "Continue to the next breakpoint", in_rows(partial(breakpoints.resume, direction=1)), "continue", 2, lambda ui: ui.state.breakpoints),
        Action(",", "Continue backwards", in_rows(partial(breakpoints.resume, direction=-1))),
    ),
    "Map": (
        Action("V", "Switch between the map and the rows", maps.switch, "map", 3, lambda ui: not (ui.state.is_on_map or ui.session.run.is_small)),
        Action("backspace", "Go up: from the rows to the map, or out of a block", maps.go_up, when=maps.can_go_up),
        Action("Z", "Open or close the selected block in its place", maps.fold),
        Action(" ".join(FINDING_KEYS), "Go to the step of the finding with this number", maps.go_to_finding),
    ),
    "Graph": (
        *MOVES,
        Action("{ ctrl+home", "Select the first node", in_rows(lambda ui: ui.get(GraphPane).move_to_end(-1))),
        Action("} ctrl+end", "Select the last node", in_rows(lambda ui: ui.get(GraphPane).move_to_end(1))),
        Action("< shift+up", "Follow an edge up", in_rows(partial(moves.follow_edge, direction=-1))),
        Action("> shift+down", "Follow an edge down", in_rows(partial(moves.follow_edge, direction=1))),
        Action("/", "Find a node by its name, or by a filter", moves.search, "find", 7),
        Action("n", "Find the next", partial(moves.find_again, direction=1), "next", 8, lambda ui: ui.state.query.terms),
        Action("N", "Find the previous", partial(moves.find_again, direction=-1)),
        Action("]", "Select the next rule, and highlight its matches", lambda ui: ui.get(Rules).move(1)),
        Action("[", "Select the previous rule", lambda ui: ui.get(Rules).move(-1)),
        Action("m", "Go to that rule's next match", in_rows(partial(moves.match, direction=1))),
        Action("M", "Go to its previous match", in_rows(partial(moves.match, direction=-1))),
    ),
    "Why, prove, fix": (
        Action("w", "Why? Trace the selected node back to its cause", views.why, "why", 5),
        REPORT,
        Action("backspace", "Return to the last report or explanation", lambda ui: ui.reader.go_back(), "return", 3, lambda ui: ui.reader.can_return),
        Action("v", "Verify the numbers of every step", views.verify, "verify", 18),
        Action("D", "Diff: compare with another model, another target, or the file before its fixes", comparing.diff, "diff", 23),
        Action("K", "Run it in the installed runtime, and colour the map by time", comparing.time, "time", 24),
        Action("Q", "Accuracy: name the quantizers to blame, and colour the map by error", comparing.accuracy, "accuracy", 10, lambda ui: ui.state.setup.samples),
        FIX_ALL,
        EDIT,
        UNDO,
        EXTRACT,
    ),
    "Views": (
        Action("i", "Inspect the node: its tensors and attributes", views.inspect),
        Action("I", "Show the values: the weights, an activation, or the channel at fault", tensors.show, "values", 17),
        Action("d", "Show the change as a text diff, or as boxes", in_rows(partial(views.show_change, form="diff"))),
        Action("e", "Show a worked example, or the boxes", in_rows(partial(views.show_change, form="example"))),
        Action("l", "Read the rule's source", views.source),
        Action("W", "Read what your rules wrote with print()", views.printout, "printed", 1, lambda ui: ui.state.setup.printed),
        Action("c", "Unfold or fold Convert → Subtract → Multiply", in_rows(views.fold)),
        Action("C", "Unfold or collapse the constant subgraphs", in_rows(views.unfold_constants)),
        Action("tab", "Give ↑ and ↓ to the next pane", lambda ui: ui.next_pane(1)),
        Action("shift+tab", "Give them to the previous pane", lambda ui: ui.next_pane(-1)),
        Action("z", "Zoom that pane to the whole screen, or back", views.zoom, "zoom", 20),
    ),
    "Teaching": (
        Action("J", "Jump between a lesson's scenes and the debugger, at the same place", lessons.switch, "scenes", 1, lambda ui: ui.state.is_lesson and ui.session.run.has_scenes),
        *PLAYING,
        Action("p", "Present: only before, after and the note; or go back", views.present, "present", 16),
        Action("L", "Open the next lesson", lessons.next_lesson, "next lesson", 2, lambda ui: ui.state.is_lesson and ui.session.is_at_end),
        Action("b", "Browse the lessons", lambda ui: ui.post(OpenGallery()), "lessons", 21),
    ),
    "Files": (
        Action("g", "Draw this step with Graphviz and open it", partial(files.graphviz, is_whole=False), "Graphviz", 12),
        Action("G", "Draw the whole graph with Graphviz and open it", partial(files.graphviz, is_whole=True)),
        Action("t", "Switch the target", changes.switch_target, "target", 11),
        Action("s", "Save the graph as it stands", files.save_graph, "save", 19),
        Action("S", "Save the model before any step, with its fixes and edits", files.save_model),
        Action("P", "Export this step's picture", files.export_picture),
        Action("H", "Export the walk-through so far, as HTML", files.export_walk),
        Action("R f5", "Reload the model and the rules, and return here", changes.reload, "reload", 3, lambda ui: ui.state.setup.rules),
        OPEN,
    ),
    "App": (
        Action("escape", "Stop or cancel; leave the zoom or the presentation", views.escape, "leave", 1, lambda ui: ui.is_zoomed or ui.state.is_presenting),
        THEME,
        PALETTE,
        HELP,
        Action("ctrl+z", "Suspend, until the shell's fg", lambda ui: ui.app.action_suspend_process()),
        QUIT,
    ),
}
_PAGE: Sequence[Action[Debugger]] = (
    Action("enter", "Follow the chosen line", lambda ui: ui.reader.listing.follow()),
    Action("a", "Apply the best of the tried fixes", changes.apply_best_fix, "apply the best fix", 1, lambda ui: ui.reader.page and ui.reader.page.best_fix),
    Action("escape backspace", "Close the page", views.escape, "close"),
)
_TENSOR: Sequence[Action[Debugger]] = (
    Action("right ]", "Choose the next channel", lambda ui: tensors.page(ui).step_channel(1), "channel", 1),
    Action("left [", "Choose the previous channel", lambda ui: tensors.page(ui).step_channel(-1)),
    Action(":", "Go to a channel, or to a value by its index", tensors.go_to, "go to", 3),
    Action("tab", "Show the node's next tensor", partial(tensors.turn, tensors=1), "next tensor", 2, lambda ui: tensors.page(ui).sources[1:]),
    Action("shift+tab", "Show its previous tensor", partial(tensors.turn, tensors=-1)),
    Action("n", "Take the next sample of --input", partial(tensors.turn, samples=1), "next sample", 4, lambda ui: len(ui.state.setup.samples or ()) > 1 and not tensors.page(ui).source.tensor.constant),
    Action("N", "Take the previous sample", partial(tensors.turn, samples=-1)),
)
_IN_SCENES = "In a lesson's scenes"
_SCENES: Sequence[Action[Debugger]] = (
    Action("right space pagedown enter", "Show the next scene", partial(lessons.go, by=1), "next", 1, lambda ui: not ui.state.talk.is_at_end),
    Action("right", "After the last scene, open the next lesson", partial(lessons.go, by=1), "next lesson", 1, lambda ui: ui.state.talk.is_at_end),
    Action("left pageup backspace", "Show the scene before", partial(lessons.go, by=-1), "back", 2, lambda ui: ui.state.talk.index),
    Action("home", "Show the first scene", partial(lessons.go, by=-END)),
    Action("end", "Show the last scene", partial(lessons.go, by=END)),
    Action("up + k", "Turn the lit number up", lambda ui: ui.state.talk.turn(1), "more", 1, lambda ui: ui.state.talk.can_turn),
    Action("down - j", "Turn it down", lambda ui: ui.state.talk.turn(-1), "less", 1, lambda ui: ui.state.talk.can_turn),
    Action("tab", "Light the staircase's next number", lambda ui: ui.state.talk.next_knob(1), "another number", 2, lambda ui: ui.state.talk.has_knobs),
    Action("shift+tab", "Light the one before", lambda ui: ui.state.talk.next_knob(-1)),
    Action("escape J", "Leave for the debugger, as each of its own keys does too", lessons.switch, "debugger", 3),
)

GROUPS: dict[str, Sequence[Action[Debugger]]] = {**_DEBUGGER, _IN_SCENES: _SCENES, "On a page, such as the report": _PAGE, "On the page of a tensor": _TENSOR}
DEBUGGER = tuple(action for group in _DEBUGGER.values() for action in group)
_LESSON_RANKS = {"present": 2, "report": 3, "why": 3, "play": 4, "target": 5, "apply": 6, "rejection": 6}
LESSON = tuple(action._replace(rank=_LESSON_RANKS.get(action.label, action.rank)) for action in DEBUGGER)
PAGE: Sequence[Action[Debugger]] = (
    *_PAGE, *MOVES, *_ENDS,
    FIX_ALL._replace(label="fix all", rank=2, when=lambda ui: ui.reader.page and ui.reader.page.best_fix),
    EXTRACT._replace(label="extract", rank=4, when=lambda ui: ui.reader.page and ui.reader.page.is_kept and ui.reader.page.node),
    EDIT._replace(label="edit", rank=4, when=lambda ui: ui.reader.page and ui.reader.page.node and not ui.reader.page.is_kept),
    UNDO, REPORT, THEME, PALETTE, HELP, QUIT,
)
TENSOR: Sequence[Action[Debugger]] = (*_TENSOR, *MOVES[:3], MOVES[3]._replace(label="more", rank=2), *_ENDS, _PAGE[-1], THEME, PALETTE, HELP, QUIT)
_KEPT_IN_SCENES = "L", "b", "R", "t", "w", "r", "o", "T", "?", "ctrl+p", "ctrl+z"
SCENES: Sequence[Action[Debugger]] = (*_SCENES, *(each._replace(label="") for each in DEBUGGER if each.shown in _KEPT_IN_SCENES), QUIT)
KEYMAP = Keymap(DEBUGGER, LESSON, SCENES, {"page": PAGE, "tensor": TENSOR})
GALLERY: Sequence[Action[Gallery]] = (
    Action("enter right", "Open the chosen lesson", lambda ui: ui.listing.follow(), "open", 1),
    Action("up k", "Up", lambda ui: ui.active.move(-1)), *MOVES[1:], *_ENDS,
    OPEN._replace(rank=1),
    Action("escape", "Return to the debugger", lambda ui: ui.close(), "back", 2, lambda ui: ui.can_return),
    THEME, PALETTE, Action(HELP.keys, HELP.help, lambda ui: ui.list_keys(), HELP.label), QUIT,
)
# fmt: on
