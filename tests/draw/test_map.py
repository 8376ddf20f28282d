"""The map: its blocks, its layout and its picture."""

import random
from itertools import combinations

import pytest
from rich.cells import cell_len

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.overview import Overview
from lpt.formats import from_dict
from lptviz.draw.map.painting import Moment, paint
from lptviz.draw.map.view import MapView
from lptviz.draw.palette import DARK
from lptviz.export import save_picture, save_walk
from tests import corpus
from tests.corpus import SAMPLES
from tests.draw.networks import Network, language_model


def overview_of(graph):
    rewriter = lpt.Rewriter(graph)
    return Overview(rewriter.original, diagnose(rewriter))


def drawn(overview, width=72, height=34, graph=None):
    view = MapView(overview)
    layout = view.lay_out(overview.root, width - 4, height)
    sight = range(-2, width - 2), range(layout.height)
    return layout, "\n".join(x.plain for x in paint(view, layout, DARK, Moment(graph), *sight))


def titles(overview):
    view = MapView(overview)
    return [view.caption(block)[::2] for block in overview.root.children if block.children]


def test_scopes_become_blocks_and_repeats_fold():
    assert titles(overview_of(from_dict(language_model(30)))) == [("layer.0–29", 30)]


def test_blocks_come_from_the_structure_where_names_say_nothing():
    overview = overview_of(from_dict(language_model(30, is_named=False)))
    assert titles(overview) == [("transformer block", 30)]
    assert "attention" in drawn(overview)[1]


def test_blocks_with_other_verdicts_stay_apart():
    overview = overview_of(from_dict(language_model(8, unquantized=3)))
    assert titles(overview) == [("layer.0–2", 3), ("layer.3", 1), ("layer.4–7", 4)]


def test_the_map_follows_the_steps():
    rewriter = lpt.Rewriter(from_dict(language_model(2)))
    overview = Overview(rewriter.original, diagnose(rewriter))
    first, last = (drawn(overview, graph=g)[1] for g in (rewriter.graph, rewriter.run()))
    assert "■" not in first
    assert "▪" not in last
    assert first.replace("▪", "■") == last


def test_a_wire_is_heavy_only_where_codes_are_read():
    overview = overview_of(lpt.load(SAMPLES / "find-the-float-layer.json"))
    verdicts = {layer.node: layer.verdict for layer in overview.diagnosis.layers}
    for leaf, edges in zip(overview.skeleton.leaves, overview.skeleton.edges, strict=True):
        if verdict := verdicts.pop(leaf[0].name, None):
            assert bool(overview.codes_on(edges, overview.end)) == (verdict == "int8")
    assert not verdicts


def tangle(seed):
    chance, net = random.Random(seed), Network()
    values = [net.input(f"in{chr(97 + n)}") for n in range(chance.randint(1, 7))]
    for n in range(chance.randint(0, 150)):
        name = chance.choice(["", "", f"a{n // 9}/", f"層/b.{n // 5}/", "[red]\x1b/"]) + f"n{n}"
        first, second = (chance.choice(values[-chance.choice([1, 3, 40]) :]) for _ in range(2))
        is_layer = chance.random() < 0.5
        values.append(net.layer(name, first) if is_layer else net.add(name, "Add", first, second))
    return from_dict({"nodes": net.nodes})


def check(overview, width, height):
    layout, text = drawn(overview, width, height)
    closed = [box for box in layout.boxes if box.height == 1]
    shown = [
        n + leaf for b in closed for n in b.shifts for leaf in range(b.block.start, b.block.stop)
    ]
    assert sorted(shown) == list(range(len(overview.leaves)))
    for one, other in combinations(closed, 2):
        assert one.y != other.y or one.x + one.width < other.x or other.x + other.width < one.x
    assert {cell_len(line) for line in text.splitlines()} == {width}
    assert "\x1b" not in text
    return layout


@pytest.mark.parametrize("seed", range(25))
def test_every_node_of_any_graph_is_in_one_box(seed):
    check(overview_of(tangle(seed)), [50, 72, 140][seed % 3], 34)


@pytest.mark.parametrize("is_named", [True, False])
def test_a_language_model_fits_one_screen(is_named):
    layout = check(overview_of(from_dict(language_model(30, is_named))), 72, 34)
    assert layout.height <= 34
    assert layout.width <= 68


@pytest.mark.parametrize("name", corpus.names())
def test_a_real_model_fits_one_screen(name):
    layout = check(Overview(lpt.Rewriter(lpt.load(corpus.model(name))).original), 75, 34)
    assert layout.height <= 34
    assert layout.width <= 75


def test_a_large_graph_is_drawn_as_its_map(tmp_path):
    rewriter = lpt.Rewriter(from_dict(language_model(9)))
    save_picture(tmp_path / "map.svg", rewriter.original, outcome=diagnose(rewriter))
    assert "layer.0–8" in (tmp_path / "map.svg").read_text(encoding="utf-8")
    save_walk(tmp_path / "walk.html", rewriter, "model", until=1)
    assert '<img class="map"' in (tmp_path / "walk.html").read_text(encoding="utf-8")
