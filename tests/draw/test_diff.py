"""What a patch changes, as data and as text."""

import pytest

from lpt.analysis.diff import Preview, changes
from lpt.analysis.neighbours import neighbourhood
from lptviz.draw.diff_text import MAX_CHANGES, diff_lines
from lptviz.draw.palette import DARK
from lptviz.draw.text import printable
from tests.draw import graphs
from tests.graphs import graph, node, parameter


def diff_at(model, rule, target=None):
    step = next(step for step in graphs.finished(model, target).steps if step.rule == rule)
    return [line.plain for line in diff_lines(step.before, step.patch, DARK)]


def test_the_diff_has_changed_attributes_and_inputs():
    model = graph(
        parameter("q", type="u8"),
        node("real", "Convert", "q") | {"type": "f32"},
        node("scaled", "Multiply", "real", 0.5),
        node("clamp", "Clamp", "scaled", min=0, max=6),
    )
    lines = diff_at(model, "clamp", "openvino-2020")
    assert "− scaled = Multiply(real, 0.5)  f32 1×4×6×6" in lines
    assert "    max: 6 → 12" in lines
    assert "    input 0: scaled (f32) → q (u8)" in lines
    assert not any("min:" in line for line in lines)
    assert [line[0] for line in lines if line[0] != " "] == [*"−−~+"]


def test_the_diff_has_changed_types_and_constants():
    lines = diff_at(graphs.chain(1), "decompose")
    assert "    type: f32 → u8" in lines
    assert "    input 4: 2.55 → 255" in lines
    assert not any("input 2" in line for line in lines)


def test_a_long_diff_is_cut_but_keeps_the_changed_node():
    lines = diff_at(graphs.wide_concat(80), "concat")
    assert len(lines) < 2 * MAX_CHANGES
    assert lines[0].startswith("~ join") and lines[-1].endswith("more nodes")


@pytest.mark.parametrize("name", graphs.ODD_NAMES)
def test_names_stay_text(name):
    lines = diff_at(graphs.named(["fq", name]), "max-pool")
    assert all(line.isprintable() for line in lines)
    assert any(line.startswith(f"~ {printable(name)} = MaxPool") for line in lines)


@pytest.mark.parametrize("seed", range(5))
def test_a_preview_is_the_graph_after_the_patch(seed):
    steps = graphs.finished(graphs.tangle(seed)).steps
    assert steps
    for step in steps:
        preview = Preview(step.before, step.patch)
        for each in (*step.after, *step.patch.removed):
            for value in each.outputs:
                assert preview.producer(value) is step.after.producer(value)
                assert set(preview.consumers(value)) == set(step.after.consumers(value))
        for change in changes(step.patch):
            name = (change.old or change.new).name
            assert change == (step.before.get(name), step.after.get(name))


def test_a_neighbourhood_is_the_nearest_nodes():
    model = graphs.chain(9)
    near = neighbourhood(model, model["pool4"], 5, fan=2)
    assert sorted(each.name for each in near) == [f"pool{index}" for index in range(2, 7)]
