"""What the walk-through holds. The tests in test_browser.py use it."""

import html
import re

import pytest

import lpt
from lpt.graph import Hazard
from lptviz.course import intro, notes_for, with_numbers
from lptviz.export import run_dot, save_walk
from tests import corpus
from tests.draw import graphs
from tests.graphs import from_dict, graph, parameter, two_branches
from tests.rules.harness import BUILT_IN


def articles(path):
    """The text of each, by its address."""
    found = re.findall(
        r'(?s)<article id="(.+?)".*?>(.*?)</article>', path.read_text(encoding="utf-8")
    )
    return {key: flat(html.unescape(re.sub("<.*?>", " ", body))) for key, body in found}


def flat(text):
    return " ".join(text.split())


@pytest.fixture
def walk(tmp_path):
    def write(rewriter, **options):
        save_walk(tmp_path / "walk.html", rewriter, "model", **options)
        return articles(tmp_path / "walk.html")

    return write


@pytest.mark.parametrize("name", ["mat-mul", "max-pool-rejected", "find-the-float-layer"])
def test_every_step_and_rejection_has_all_that_the_app_shows(walk, name):
    run = graphs.finished(lpt.load(corpus.SAMPLES / f"{name}.json"))
    pages = walk(run)
    events = {f"step-{step.number}": step for step in run.steps}
    events |= {f"rejection-{at}": each for at, each in enumerate(run.rejections, 1)}
    assert set(pages) == {"summary", *events}
    assert flat(intro(run.graph)) in pages["summary"]
    for key, event in events.items():
        candidate = event.candidate
        expected = [candidate.definition.identity, *notes_for(candidate)]
        expected += [check.condition.requirement for check in candidate.checklist()]
        if candidate.accepted:
            expected += ["Before", "After", "Numeric check exact", "Worked example"]
            expected += with_numbers(event.before, event.patch)
        else:
            expected += [event.message, "but would become"]
        assert [text for text in expected if flat(text) not in pages[key]] == []


def test_the_summary_has_the_verdicts_and_causes(lptviz, graphviz, tmp_path):
    lptviz(
        "render", corpus.SAMPLES / "find-the-float-layer.json", "-o", path := tmp_path / "a.html"
    )
    summary = articles(path)["summary"]
    assert "int8 1/2" in summary and "relu was rejected" in summary and "zero point 128" in summary


def test_choices_out_of_order_are_included_as_far_as_stepped(walk):
    rewriter = lpt.Rewriter(from_dict(two_branches()))
    rewriter.step(next(each for each in rewriter.candidates() if each.node == "last"))
    rewriter.step()
    told = []
    pages = walk(rewriter, until=rewriter.cursor, progress=lambda *each: told.append(each))
    assert list(pages) == ["summary", "step-1", "step-2"]
    assert "chosen out of order" in pages["step-1"] and "at last" in pages["step-1"]
    assert "chosen" not in pages["step-2"] and "a part of the run" in pages["summary"]
    assert told == [(1, 2), (2, 2)] and rewriter.cursor == 2


def test_a_wrong_step_is_named(walk):
    def without_its_scale(match):
        patch = BUILT_IN["max-pool"].rewrite(match)
        *rest, last = patch.added
        wrong = last.replace(inputs=(last.inputs[0], lpt.graph.Constant.of(1.0)))
        return patch._replace(added=(*rest, wrong))

    own = BUILT_IN["max-pool"]._replace(rewrite=without_its_scale)
    pages = walk(lpt.Rewriter(graphs.chain(1), rules=[own]))
    assert "WRONG" in pages["step-2"] and "WRONG" not in pages["step-1"]
    assert "step 2 (max-pool at pool0) is WRONG" in pages["summary"]


def test_a_hazard_is_at_its_step_and_in_the_summary(walk):
    def with_hazard(match):
        hazard = Hazard(match.node.name, "planted", "the runtime is 13% off")
        return BUILT_IN["max-pool"].rewrite(match)._replace(hazards=(hazard,))

    own = BUILT_IN["max-pool"]._replace(rewrite=with_hazard)
    pages = walk(lpt.Rewriter(graphs.chain(1), rules=[own]))
    assert [key for key, text in pages.items() if "13% off" in text] == ["summary", "step-2"]


def test_like_steps_share_one_layout(walk, monkeypatch):
    sources, render = [], run_dot.render
    monkeypatch.setattr(
        run_dot, "render", lambda *given: sources.append(given[0]) or render(*given)
    )
    pages = walk(lpt.Rewriter(graphs.chain(90)))
    assert "pool41" in pages["step-43"] and len(pages) > 90
    assert sum(each.count("digraph") for each in sources) < 30


def test_no_lesson_names_a_key_of_the_app():
    notes = (str(lpt.load(path).info.get("notes")) for path in corpus.SAMPLES.glob("*.json"))
    assert [each for each in notes if re.search(r"(?i)\bpress\b|in the app|⏎", each)] == []


def test_a_graph_without_steps_has_a_summary(walk):
    assert list(walk(lpt.Rewriter(graph(parameter())))) == ["summary"]


def test_resnet_50_stays_small(lptviz, tmp_path):
    model, path = corpus.model("resnet50-nncf.xml"), tmp_path / "a.html"
    assert lptviz("render", model, "-o", path).status == 0
    assert path.stat().st_size < 5_000_000
    pages = articles(path)
    assert len(pages) > 100 and "int8 54/54" in pages["summary"]
