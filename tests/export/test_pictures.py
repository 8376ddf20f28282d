"""Pictures, read back from what Graphviz draws."""

import os
import re
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

import lpt
from lptviz.draw.scene import patch_scene
from lptviz.draw.text import printable
from lptviz.export import dot, file_name, pictures, run_dot, save_match, save_picture, show
from lptviz.export.looks import INT8_FILL
from tests.corpus import SAMPLES
from tests.draw import graphs
from tests.graphs import graph, node, parameter

SVG = "{http://www.w3.org/2000/svg}"


class Shape(NamedTuple):
    texts: list[str]
    x: float
    y: float
    outlines: list[dict[str, str]]


def shapes(svg, kind):
    """The nodes or the edges, by their identifiers."""
    found = {}
    for group in ElementTree.fromstring(svg).iterfind(f".//{SVG}g[@class='{kind}']"):
        if outlines := [each.attrib for each in group.iter(f"{SVG}path")]:
            numbers = [float(each) for each in re.findall(r"-?[\d.]+", outlines[0]["d"])]
            x, y = ((min(each) + max(each)) / 2 for each in (numbers[::2], numbers[1::2]))
            found[group[0].text] = Shape(texts(group), x, y, outlines)
    return found


def texts(element):
    return [each.text.replace("\xa0", " ").strip() for each in element.iter(f"{SVG}text")]


def words(path):
    return texts(ElementTree.parse(path).getroot())


@pytest.mark.parametrize(
    ("suffix", "head"),
    [(".svg", b"<?xml"), (".PNG", b"\x89PNG"), (".pdf", b"%PDF"), (".dot", b"digraph")],
)
def test_each_format(lptviz, graphviz, tmp_path, suffix, head):
    output = tmp_path / f"é 1{suffix}"
    assert lptviz("render", SAMPLES / "clamp.json", "--step", 1, "-o", output).status == 0
    assert output.read_bytes().startswith(head)
    assert list(tmp_path.iterdir()) == [output]


def test_a_step_explains_itself_without_colour(lptviz, graphviz, tmp_path):
    lptviz("render", SAMPLES / "clamp.json", "--step", 1, "-o", output := tmp_path / "a.svg")
    found = words(output)
    assert found[0] == "Step 1: clamp at clamp"
    assert {"− removed", "+ added", "~ changed", "on integer codes", "Before", "After"} <= {*found}
    assert any("clamp(q, 100, 160)" in each for each in found)
    looks = {
        (shape.texts[0], len(shape.outlines), "stroke-dasharray" in shape.outlines[0])
        for shape in shapes(output.read_bytes(), "node").values()
        if len(shape.texts[0]) == 1
    }
    assert looks == {("−", 1, True), ("+", 1, False), ("~", 2, False)}


def test_before_and_after_are_in_order_and_in_line_with_labelled_edges(graphviz):
    runs = [*graphs.lessons(), *(graphs.finished(graphs.tangle(seed)) for seed in range(2))]
    steps = {(step.rule, len(step.patch.added)): step for run in runs for step in run.steps}
    scenes = [patch_scene(step.before, step.patch) for step in steps.values()]
    source = "".join(dot.figure(scene, "title", [], "codes", "svg") for scene in scenes)
    drawn = re.findall(rb"(?s)<svg.*?</svg>", run_dot.render(source, "svg"))
    for scene, svg in zip(scenes, drawn, strict=True):
        nodes, edges = shapes(svg, "node"), shapes(svg, "edge")
        before, after = (
            {box.name: nodes[f"{prefix}{index}"] for index, box in enumerate(side)}
            for prefix, side in zip("ab", scene.sides, strict=True)
        )
        assert max(each.x for each in before.values()) < min(each.x for each in after.values())
        for box in scene.sides[0]:
            if box.is_context:
                assert before[box.name].y == pytest.approx(after[box.name].y, abs=1.5)
        for prefix, side in zip("ab", scene.sides, strict=True):
            for index, box in enumerate(side):
                assert (nodes[f"{prefix}{index}"].outlines[0]["fill"] == INT8_FILL) == box.on_codes
        assert edges
        for edge in edges.values():
            assert re.fullmatch(r"(#\d+ )?[uif]\d+ [\d×]+( \(output \d\))?", edge.texts[0])


def test_a_rejection_has_its_reason_and_counterexample(tmp_path):
    (rejection,) = graphs.finished(lpt.load(SAMPLES / "max-pool-rejected.json")).rejections
    save_match(output := tmp_path / "a.svg", rejection.candidate)
    text = " ".join(words(output))
    assert "max-pool rejects" in text and rejection.message in text and "would become" in text


def test_the_graph_as_it_is_as_it_ends_and_rewritten(lptviz, tmp_path):
    def drawn(*options):
        assert lptviz("render", SAMPLES / "convolution.json", "-o", output, *options).status == 0
        return output.read_text(encoding="utf-8")

    output = tmp_path / "a.dot"
    plain, outcome, rewritten = drawn("--step", 0), drawn(), drawn("--rewritten")
    assert f'fillcolor="{INT8_FILL}"' not in plain and "verdict" not in plain
    assert f'fillcolor="{INT8_FILL}"' in outcome and "verdict: int8" in outcome
    assert "<b>u8 " in rewritten and "<b>u8 " not in outcome
    assert "after step 1" in drawn("--rewritten", "--step", 1)


def test_around_a_node(lptviz, tmp_path):
    lpt.save(graphs.chain(60), model := tmp_path / "chain.json")
    lptviz("render", model, "--around", "pool30", "--step", 5, "-o", output := tmp_path / "a.svg")
    found = words(output)
    assert {"chain.json, after step 5", "▶", "pool29", "pool30", "pool31"} <= {*found}
    assert "pool5" not in found and any(each.startswith("Cut to 16 of") for each in found)


@pytest.mark.parametrize(
    ("make", "count"),
    [(graphs.chain, 800), (graphs.many_consumers, 300), (graphs.wide_concat, 300)],
)
def test_a_large_graph_is_mapped_before_graphviz_sees_it(make, count, tmp_path):
    save_picture(output := tmp_path / "a.dot", make(count))
    source = output.read_text(encoding="utf-8")
    assert "int8 layer" in source
    assert source.count(" -> ") <= 60


def test_a_graph_that_takes_too_long_is_mapped(monkeypatch, tmp_path):
    monkeypatch.setattr(pictures, "WHOLE_GRAPH_SECONDS", 0)
    save_picture(output := tmp_path / "a.svg", graphs.chain(60))
    assert any("int8 layer" in each for each in words(output))


def test_names_stay_text(graphviz, tmp_path):
    save_picture(output := tmp_path / "a.svg", graphs.named(graphs.ODD_NAMES))
    assert {printable(name) for name in graphs.ODD_NAMES} <= {*words(output)}
    assert "<script" not in output.read_text(encoding="utf-8")


def test_so_do_operations_attributes_and_outputs(graphviz, tmp_path):
    odd = "<b>\\N&\x1b"
    unknown = node("n", odd, "x", **{odd: odd}) | {"type": "f32", "shape": [1]}
    save_picture(output := tmp_path / "a.svg", graph(parameter(), unknown, outputs={odd: "n"}))
    assert " ".join(words(output)).count(printable(odd)) == 4


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["-o", "a.jpg"], "must end in .svg, .png, .pdf, .dot or .html"),
        (["-o", "a.svg", "--step", 99], "there is no step 99"),
        (["-o", "a.svg", "--around", "clam"], "clamp"),
        (["-o", "a.html", "--around", "clamp"], "not for the walk-through"),
        (["-o", "missing/a.svg"], "its folder does not exist"),
    ],
)
def test_mistakes_get_one_line(lptviz, monkeypatch, tmp_path, options, complaint):
    monkeypatch.chdir(tmp_path)
    status, _, err = lptviz("render", SAMPLES / "clamp.json", *options)
    assert status == 2 and complaint in err and err.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["link.svg", "link.html"])
def test_the_model_is_never_written_over(lptviz, tmp_path, name):
    (model := tmp_path / "model.json").write_bytes(text := (SAMPLES / "clamp.json").read_bytes())
    os.link(model, tmp_path / name)
    assert lptviz("render", model, "-o", tmp_path / name).status == 2
    assert (tmp_path / name).read_bytes() == text


@pytest.mark.parametrize("name", ["old.svg", "old.html"])
def test_without_any_graphviz_it_says_how_to_get_one(lptviz, monkeypatch, tmp_path, name):
    (tmp_path / "pygraphviz.py").write_text(
        "raise ImportError('libglib is missing')", encoding="utf-8"
    )
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (output := tmp_path / name).write_text("old", encoding="utf-8")
    status, _, err = lptviz("render", SAMPLES / "clamp.json", "-o", output)
    assert status == 2 and "libglib is missing" in err and "install Graphviz" in err
    assert output.read_text(encoding="utf-8") == "old"


@pytest.mark.parametrize("name", [*graphs.ODD_NAMES, "../../up", "CON", "", "層" * 300])
def test_a_file_name_is_safe_everywhere(name):
    found = file_name(name, suffix=".svg")
    assert re.fullmatch(r"\w[\w-]*\.svg", found) and len(found.encode()) < 100
    assert found.lower() != "con.svg"


def test_nothing_is_opened_over_ssh(monkeypatch, tmp_path):
    monkeypatch.setenv("SSH_CONNECTION", "1")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert show(tmp_path / "a.svg") is False
