"""The rows of OpenVINO's own test tables, restated as graphs, under the target `ideal`."""

import json

import numpy as np
import pytest

from lpt import ModelError, Rewriter
from lpt.formats import from_dict
from lpt.graph import DYNAMIC
from lpt.rules import Dequantization
from tests.corpus import SHARED
from tests.rules.checks import check_step
from tests.rules.harness import IDEAL, OLD
from tests.rules.notation import data

ROWS = [
    json.loads(line)
    for path in sorted((SHARED / "upstream-cases").glob("*.jsonl"))
    for line in path.read_text("utf-8").splitlines()
]


def rows(wanted):
    return pytest.mark.parametrize("row", list(filter(wanted, ROWS)), ids=lambda row: row["id"])


def step_at_op(row, target, stage="main"):
    """Upstream runs only the rule of the node under test."""
    rewriter = Rewriter(from_dict(row["graph"]), target)
    for candidate in rewriter.candidates():
        if candidate.node == "op" and candidate.definition.stage == stage and candidate.accepted:
            return rewriter.step(candidate)
    return None


def inputs_for(row):
    """A row with dynamic dimensions gets the lengths of a row in its table that states them."""
    table = row["id"].split("-")[0].removesuffix("_2023").removesuffix("_2020")
    for other in (each for each in (row, *ROWS) if each["id"].startswith(table)):
        shapes = {node["name"]: node["shape"] for node in parameters(other)}
        if all(fits(shapes.get(node["name"]), node["shape"]) for node in parameters(row)):
            nodes = row["graph"]["nodes"]
            sized = [n | {"shape": shapes[n["name"]]} if n["name"] in shapes else n for n in nodes]
            if is_valid(row["graph"] | {"nodes": sized}):
                break
    else:
        shapes = {
            node["name"]: [n if n > 0 else 3 for n in node["shape"]] for node in parameters(row)
        }
    rng = np.random.default_rng(0)
    return {n["name"]: data(n["type"], shapes[n["name"]]).feed(rng) for n in parameters(row)}


def parameters(row):
    return [node for node in row["graph"]["nodes"] if node["op"] == "Parameter"]


def fits(shape, declared):
    if shape is None or DYNAMIC in shape or len(shape) != len(declared):
        return False
    return all(wanted in (DYNAMIC, length) for length, wanted in zip(shape, declared, strict=True))


def is_valid(document):
    try:
        from_dict(document)
    except ModelError:
        return False
    return True


def assert_broadcasts_alike(found, expected):
    values = np.array(expected["values"])
    values = values.reshape(expected["shape"]) if values.size > 1 else values[0]
    np.testing.assert_allclose(*np.broadcast_arrays(found, values), rtol=1e-5)


@rows(lambda row: row["expected"].get("moved") and not row.get("unsound"))
def test_a_sound_row_moves_to_the_same_constants(row):
    graph, expected = Rewriter(from_dict(row["graph"]), IDEAL).run(), row["expected"]
    after = Dequantization.ending_in(graph, graph.outputs["y"])
    assert after.data is graph["op"].output
    assert after.data.type == expected["output_type"]
    assert_broadcasts_alike(after.scale, expected["multiply_after"])
    if graph["op"].op != "MatMul":  # Its zero point may go on either side.
        assert_broadcasts_alike(after.zero_point, expected.get("subtract_after", {"values": [0]}))


@rows(lambda row: "moved" in row["expected"])
def test_whatever_moves_keeps_the_numbers(row):
    if step := step_at_op(row, IDEAL):
        check_step(step, inputs_for(row))
    else:
        assert not row["expected"]["moved"]


@rows(lambda row: row["year"] == 2020 and not row.get("unsound"))
def test_the_rows_of_2020_hold_under_its_target(row):
    assert bool(step_at_op(row, OLD)) == row["expected"]["moved"]


@rows(lambda row: "becomes" in row["expected"])
def test_a_pair_becomes_what_upstream_expects(row):
    step = step_at_op(row, OLD, "fold-pairs")
    assert step.after["op"].op == row["expected"]["becomes"] + "IE"
    check_step(step, inputs_for(row))
