"""Reads a drawing back as the eye does: from its characters, knowing nothing of the layout."""

import re

from rich.cells import cell_len

UP, DOWN, LEFT, RIGHT = (0, -1), (0, 1), (-1, 0), (1, 0)
ARMS = {
    "│": {UP, DOWN},
    "─": {LEFT, RIGHT},
    "╭": {DOWN, RIGHT},
    "╮": {DOWN, LEFT},
    "╰": {UP, RIGHT},
    "╯": {UP, LEFT},
    "├": {UP, DOWN, RIGHT},
    "┤": {UP, DOWN, LEFT},
    "┬": {LEFT, RIGHT, DOWN},
    "┴": {LEFT, RIGHT, UP},
    "┼": {UP, DOWN, LEFT, RIGHT},
}


def grid_of(drawing):
    grid = {}
    for y, line in enumerate(drawing.lines):
        x = 0
        for char in line.plain:
            if cell_len(char):
                grid[x, y] = char
                x += cell_len(char)
    return grid


def nets(drawing):
    """For each wire that leaves a box: that box, and the boxes and ports at which it arrives."""
    grid, found = grid_of(drawing), []
    for columns, lines, name in drawing.areas:
        for x in columns[2:]:
            start = x, lines.stop
            has_border = len(lines) > 1
            if grid.get((x, lines[-1])) == "┬" if has_border else _goes_up(grid.get(start)):
                found.append((name, sorted(_follow(drawing, grid, start), key=str)))
    arrows = sum(char == "▼" for char in grid.values())
    assert arrows == sum(len(ends) for _, ends in found), "an arrow without a wire, or with two"
    return sorted(found, key=str)


def _goes_up(char):
    return char == "▼" or UP in ARMS.get(char, ())


def _follow(drawing, grid, start):
    waiting, seen = [(start, DOWN)], set()
    for (x, y), (dx, dy) in waiting:
        if ((x, y), dx != 0) in seen:
            continue
        seen.add(((x, y), dx != 0))
        char = grid.get((x, y), " ")
        if char == "▼":
            assert (dx, dy) == DOWN
            port = re.match(r"\d*", "".join(grid.get((x + at, y), " ") for at in range(1, 7)))[0]
            yield drawing.name_at(x, y) or drawing.name_at(x, y + 1), int(port) if port else None
            continue
        assert drawing.name_at(x, y) is None or char != " ", "a wire runs into a box"
        # An upright wire is crossed without a joint.
        arms = {LEFT, RIGHT} if char == "│" and dx else ARMS.get(char, set())
        assert (-dx, -dy) in arms, f"a wire ends at {x}, {y}"
        waiting += [((x + ax, y + ay), (ax, ay)) for ax, ay in arms - {(-dx, -dy)}]


def wired(boxes, names):
    """What `nets` must find if the boxes with these names are drawn."""
    ends = {}
    for box in boxes:
        for wire in box.inputs:
            if box.name in names and wire.source in names:
                ends.setdefault((wire.source, wire.output), []).append((box.name, wire.port))
    return sorted(((name, sorted(each, key=str)) for (name, _), each in ends.items()), key=str)
