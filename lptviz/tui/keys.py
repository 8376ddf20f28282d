"""Every key of the debugger."""

from __future__ import annotations

from functools import partial

from lptviz.tui.action import Action
from lptviz.tui.commands import files, moves, views
from lptviz.tui.screens.page import QUIT, THEME
from lptviz.tui.session import END

# fmt: off
GROUPS = {
    "Steps": (
        Action("right", "Make the next step", lambda ui: ui.session.forward(), "step", 1),
        Action("left", "Take the last step back", lambda ui: ui.session.back(), "back", 1),
        Action("home", "Go to the start", lambda ui: ui.session.seek(0), "start", 22),
        Action("end", "Go to the end", lambda ui: ui.session.seek(END), "finish", 10),
        Action(":", "Go to a step by its number", moves.go_to_step),
        Action("enter", "Apply the selected match now, even out of order", moves.apply,
               "apply", 2, lambda ui: ui.can_apply),
        Action("f", "Finish the selected rule: go to its last step", moves.finish_rule),
        Action("F", "Finish this stage", lambda ui: ui.session.finish_stage()),
        Action("x", "Go to the next rejection", partial(moves.rejection, direction=1),
               "rejection", 4, lambda ui: ui.session.rewriter.rejections),
        Action("X", "Go to the previous rejection", partial(moves.rejection, direction=-1)),
        Action("space", "Play the steps and rejections, or pause", lambda ui: ui.play(), "play", 14),
    ),
    "Graph": (
        Action("up k", "Select the row above, and preview its match", lambda ui: ui.move(-1)),
        Action("down j", "Select the row below", lambda ui: ui.move(1)),
        Action("pageup", "A page up", lambda ui: ui.move(-ui.pane.size.height)),
        Action("pagedown", "A page down", lambda ui: ui.move(ui.pane.size.height)),
        Action("{ ctrl+home", "Select the first node", lambda ui: ui.graph.move_to_end(-1)),
        Action("} ctrl+end", "Select the last node", lambda ui: ui.graph.move_to_end(1)),
        Action("< shift+up", "Follow an edge up", partial(moves.follow_edge, direction=-1)),
        Action("> shift+down", "Follow an edge down", partial(moves.follow_edge, direction=1)),
        Action("/", "Find a node by name or operation", moves.search, "find", 7),
        Action("n", "Find the next", partial(moves.find_again, direction=1),
               "next", 8, lambda ui: ui.state.query),
        Action("N", "Find the previous", partial(moves.find_again, direction=-1)),
        Action("]", "Select the next rule, and highlight its matches", lambda ui: ui.rules.move(1)),
        Action("[", "Select the previous rule", lambda ui: ui.rules.move(-1)),
        Action("m", "Go to that rule's next match", partial(moves.match, direction=1)),
        Action("M", "Go to its previous match", partial(moves.match, direction=-1)),
    ),
    "Why, prove, fix": (
        Action("w", "Why? Trace the selected node back to its cause", views.why, "why", 5),
        Action("r", "Report: coverage, causes and hazards", views.report, "report", 6),
        Action("backspace", "Return to the last report or explanation", lambda ui: ui.revisit(),
               "return", 3, lambda ui: ui.can_revisit),
        Action("v", "Verify the numbers of every step", views.verify, "verify", 18),
    ),
    "Views": (
        Action("i", "Inspect the node, with the values of its constants", views.inspect),
        Action("d", "Show the change as a text diff, or as boxes", partial(views.show_change, form="diff")),
        Action("e", "Show a worked example, or the boxes", partial(views.show_change, form="example")),
        Action("l", "Read the rule's source", views.source),
        Action("c", "Unfold or fold Convert → Subtract → Multiply", views.fold),
        Action("C", "Unfold or tuck away the constant subgraphs", views.unfold_constants),
        Action("p", "Presentation: only before, after and the note", lambda ui: ui.present(), "present", 16),
        Action("tab", "Give ↑ and ↓ to the next pane", lambda ui: ui.focus_next()),
        Action("shift+tab", "Give them to the previous pane", lambda ui: ui.focus_previous()),
        Action("z", "Zoom that pane to the whole screen, or back", views.zoom, "zoom", 20),
        THEME,
    ),
    "Files": (
        Action("g", "Draw this step with Graphviz and open it", partial(files.graphviz, is_whole=False), "Graphviz", 12),
        Action("G", "Draw the whole graph with Graphviz and open it", partial(files.graphviz, is_whole=True)),
        Action("t", "Switch the target", files.switch_target, "target", 11),
        Action("s", "Save the graph as it stands", files.save_graph, "save", 19),
        Action("P", "Export this step's picture", files.export_picture),
        Action("H", "Export the walk-through so far, as HTML", files.export_walk),
        Action("R f5", "Reload the model and the rules, and return here", files.reload,
               "reload", 3, lambda ui: ui.state.source.rules),
        Action("o", "Open a file", files.open_file),
        Action("b", "Browse the lessons and samples", lambda ui: ui.lptviz.open_gallery(), "lessons", 21),
    ),
    "App": (
        Action("escape", "Cancel, or leave the zoom or the presentation", views.escape),
        Action("ctrl+p", "Find a command by name", lambda ui: ui.app.action_command_palette()),
        Action("? f1", "List the keys", views.keys, "help"),
        QUIT,
    ),
}
# fmt: on
