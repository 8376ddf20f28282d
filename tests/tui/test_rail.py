"""The rail's wires are read back off its characters, as a person would follow them."""

import random

import pytest

import lpt
from lpt.graph.text import counted
from lptviz.draw.palette import DARK
from lptviz.draw.rail.lanes import Lanes
from lptviz.draw.rail.rows import RowIndex, Rows, shown_slots
from lptviz.draw.rail.window import Columns, Rail, Remarks
from lptviz.draw.words import abridged, share
from tests.corpus import SAMPLES
from tests.graphs import graph, node, parameter

STARTING, ENDING, PASSING = "┿┯", "┿╰╯┕┷┙", "├┤┝╪┥"


def tangle(seed, size=30):
    chance, names, nodes = random.Random(seed), ["x"], [parameter()]
    for index in range(size):
        inputs = chance.choices(names[-6:], k=chance.randint(1, 3))
        nodes.append(node(f"n{index}", "Concat", *inputs, axis=0))
        names.append(f"n{index}")
    return graph(*nodes)


def all_rows(model, start=None, fold=True, constants=False):
    rows = Rows(model, shown_slots(start or model), fold, constants, None)
    return rows, list(rows.downwards(RowIndex(0, 0)))


def followed(rows, lines):
    """For each row, the names of the nodes whose wires are seen to reach it."""
    carried = {}
    for row, line in zip(rows, lines, strict=True):
        joints = [x for x, glyph in enumerate(line) if glyph in ENDING + PASSING]
        seen = {carried[x] for x in joints}
        carried = {
            x: name for x, name in carried.items() if line[x : x + 1] in tuple("│" + PASSING)
        }
        carried |= {x: row.node.name for x, glyph in enumerate(line) if glyph in STARTING}
        yield row, seen


@pytest.mark.parametrize("seed", range(20))
def test_following_the_wires_leads_to_each_nodes_inputs_and_to_nothing_else(seed):
    model = tangle(seed)
    _, rows = all_rows(model)
    lanes = Lanes(model, rows, 30, {})
    lines = ["".join(cell.glyph for cell in lanes.draw(index)) for index in range(len(rows))]
    for row, seen in followed(rows, lines):
        assert seen == {model.source(each).name for each in row.inputs}, "\n".join(lines)


def test_a_wire_without_a_lane_is_marked_at_both_ends():
    model = tangle(0)
    _, rows = all_rows(model)
    lanes = Lanes(model, rows, 2, {})
    glyphs = {cell.glyph for index in range(len(rows)) for cell in lanes.draw(index)}
    assert glyphs & set("↑↕") and glyphs & set("↓↕")


def test_at_every_step_each_node_has_one_row_when_all_is_unfolded():
    rewriter = lpt.Rewriter(lpt.load(SAMPLES / "small-network.xml"))
    rewriter.run()
    start = rewriter.timeline.start
    for model in [start, *(step.after for step in rewriter.steps)]:
        _, unfolded = all_rows(model, start, fold=False, constants=True)
        assert sorted(row.node.name for row in unfolded) == sorted(each.name for each in model)
        folded, _ = all_rows(model, start)
        assert all(folded.row_of(each) for each in model)


@pytest.mark.parametrize("width", [40, 55, 80, 140])
def test_no_line_is_wider_than_asked(width):
    model = tangle(1)
    rows, _ = all_rows(model)
    rail = Rail(rows, RowIndex(5, 0))
    lines = rail.draw(width, 12, Columns.needed_by(model), DARK, lambda row: Remarks())
    assert [line.cell_len for line in lines] == [width] * 12


def test_words():
    assert abridged("/layer.0/Add_output_0_QuantizeLinear", 16) == "/layer.0/Add…_Q"
    assert abridged("x_QuantizeLinear", 16) == "x_QuantizeLinear"
    assert [share(1, 1000), share(999, 1000), share(0, 0)] == ["0.1%", ">99%", "0%"]
    assert [counted(1, "layer"), counted(2, "fix")] == ["1 layer", "2 fixes"]
