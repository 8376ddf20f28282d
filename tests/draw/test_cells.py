"""Boxes and wires, read back from the characters on the screen."""

from functools import cache

import pytest

import lpt
from lptviz.course import find_sample
from lptviz.draw.cells import draw
from lptviz.draw.palette import DARK
from lptviz.draw.scene import node_scene, patch_scene
from lptviz.draw.text import printable
from tests.draw import graphs
from tests.draw.reading import grid_of, nets, wired
from tests.graphs import graph, node, parameter

SMALLEST_PANE = 45, 9
"""What a terminal of 80×24 leaves for a drawing."""
PANES = [SMALLEST_PANE, (45, 60), (80, 18), (120, 40)]


@cache
def scenes(family):
    if family == "lessons":
        return [scene for run in graphs.lessons() for scene in graphs.event_scenes(run)]
    if family == "unfolded":
        return [scene for run in graphs.lessons() for scene in graphs.event_scenes(run, False)]
    wide = [graphs.wide_concat(4), graphs.wide_concat(12), graphs.many_consumers(6)]
    models = {
        "tangles": [graphs.tangle(seed) for seed in range(6)],
        "wide": [*wide, graphs.named(graphs.ODD_NAMES)],
    }[family]
    return [
        scene
        for each in models
        for scene in (*graphs.event_scenes(graphs.finished(each)), *graphs.node_scenes(each))
    ]


def drawn(scene, width, height):
    width = (width - 1) // 2 if len(scene.sides) == 2 else width
    return width, draw(scene, width, height, DARK)


def text_of(drawing):
    return "\n".join(line.plain for line in drawing.lines)


def step_scene(sample, rule):
    run = graphs.finished(lpt.load(find_sample(sample).path))
    step = next(step for step in run.steps if step.rule == rule)
    return patch_scene(step.before, step.patch)


@pytest.mark.parametrize("pane", PANES, ids=str)
@pytest.mark.parametrize("family", ["lessons", "unfolded", "tangles", "wide"])
def test_each_wire_carries_one_value_to_the_right_ports(family, pane):
    for scene in scenes(family):
        width, drawings = drawn(scene, *pane)
        lines = {}
        for boxes, drawing in zip(scene.sides, drawings, strict=True):
            areas = {name: (columns, rows) for columns, rows, name in drawing.areas}
            assert nets(drawing) == wired(boxes, areas), text_of(drawing)
            assert {box.name for box in boxes if not box.is_context} <= set(areas)
            grid = grid_of(drawing)
            for columns, rows in areas.values():
                assert columns.stop <= width, text_of(drawing)
                assert all(grid[columns[-1], y] in "╮│╎╯])" for y in rows), text_of(drawing)
            for box in boxes:
                if box.is_context and box.name in areas:
                    top = areas[box.name][1].start
                    assert lines.setdefault(box.name, top) == top, "the sides are out of line"


def test_the_reader_notices_wires_that_merge():
    model = graph(parameter("a"), parameter("b"), node("difference", "Subtract", "a", "b"))
    scene = node_scene(model, model["difference"])
    (drawing,) = draw(scene, 24, 60, DARK)
    assert nets(drawing) == wired(scene.sides[0], [box.name for box in scene.sides[0]])
    line = next(line for line in drawing.lines if "▼1" in line.plain)
    line.plain = line.plain.replace("▼1", "▼0")
    assert nets(drawing) != wired(scene.sides[0], [box.name for box in scene.sides[0]])


def test_every_lesson_fits_the_smallest_pane():
    for scene in scenes("lessons"):
        _, drawings = drawn(scene, *SMALLEST_PANE)
        assert len(drawings[0].lines) <= SMALLEST_PANE[1], text_of(drawings[0])


def test_the_smallest_pane_keeps_the_numbers_and_the_marks():
    _, drawings = drawn(step_scene("clamp", "clamp"), *SMALLEST_PANE)
    before, after = map(text_of, drawings)
    assert "− │ (q − 100) · 0.1" in before and "~ │ Clamp 0 … 6" in before
    assert "~ │ Clamp 100 … 160" in after and "+ │ (x − 100) · 0.1" in after
    assert "f32" in after and "(y  Result" in after


@pytest.mark.parametrize("height", [3, 6, 7, 9])
def test_a_quantizer_shows_its_new_output_range_at_any_height(height):
    _, (before, after) = drawn(step_scene("fake-quantize", "decompose"), 45, height)
    assert "0…255" in text_of(after).replace(" ", "") and "255" not in text_of(before)


def test_a_box_does_not_touch_context_that_it_does_not_read():
    for scene in scenes("lessons"):
        for boxes, drawing in zip(scene.sides, drawn(scene, *SMALLEST_PANE)[1], strict=True):
            context = {box.name for box in boxes if box.is_context}
            ends = {rows.stop for _, rows, name in drawing.areas if name in context}
            fed = {name for _, consumers in nets(drawing) for name, _ in consumers}
            assert all(name in fed for _, rows, name in drawing.areas if rows.start in ends)


def test_an_add_keeps_both_operands_when_other_context_goes():
    _, drawings = drawn(step_scene("residual-add", "add"), *SMALLEST_PANE)
    assert all("▼0" in text_of(each) and "▼1" in text_of(each) for each in drawings)


@pytest.mark.parametrize("name", graphs.ODD_NAMES)
def test_names_stay_text(name):
    model = graphs.named(["fq", name])
    (drawing,) = draw(node_scene(model, model[name]), 120, 60, DARK)
    assert all(line.plain.isprintable() for line in drawing.lines)
    assert printable(name) in text_of(drawing)
    columns, rows, _ = next(area for area in drawing.areas if area[2] == name)
    assert drawing.name_at(columns[-1], rows[0]) == name


@pytest.mark.parametrize("width", [1, 5, 12])
def test_no_pane_is_too_small_to_draw_in(width):
    for scene in scenes("lessons")[:12]:
        lines = [line for drawing in draw(scene, width, 1, DARK) for line in drawing.lines]
        assert lines and max(line.cell_len for line in lines) <= width
