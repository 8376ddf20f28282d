"""The map in the app."""

import pytest

from tests import corpus
from tests.draw.networks import language_model
from tests.tui.driver import running, written


@pytest.fixture
def model(tmp_path):
    return written(tmp_path / "model.json", language_model(8, unquantized=3))


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
async def test_a_large_model_opens_on_its_map_one_key_from_its_trouble(model, size):
    async with running(model, size) as app:
        assert "layer.4–7 ×4" in app.pane("map")
        assert "▽ tokens" in app.pane("map")
        assert "□ logits" in app.pane("map")
        assert "1 no-quantizer" in app.pane("findings")
        await app.press("1")
        assert app.app.debugger.state.main == "graph"
        assert "layer.0" in app.session.selected.name
        await app.press("backspace")
        assert "layer.0–2" in app.pane("map")


async def test_a_step_that_is_asked_for_opens_in_the_rows(model):
    async with running(model, step=3) as app:
        assert "Graph" in app.pane("graph")


async def test_going_down_to_a_node_and_up_again(model):
    async with running(model, (80, 24)) as app:
        await app.click("layer.3", times=2)
        assert "Map › layer.3" in app.pane("map")
        await app.press("backspace")
        assert "›" not in app.pane("map")
        for _ in range(4):
            if app.app.debugger.state.is_on_map:
                await app.press("enter")
        assert "layer.3" in app.session.selected.name
        assert "MatMul" in app.selected
        assert app.session.cursor == 0


async def test_a_block_opens_and_closes_in_its_place(model):
    async with running(model, (80, 24)) as app:
        await app.click("layer.4–7")
        await app.press("Z")
        assert "▾ layer.4–7" in app.pane("map")
        await app.press("Z")
        assert "▸ layer.4–7" in app.pane("map")


async def test_the_map_follows_steps_searches_and_rules(model):
    async with running(model) as app:
        assert "■" not in app.pane("map")
        await app.press("]")
        assert "▷" in app.pane("map")
        await app.press("end")
        assert "▪" not in app.pane("map")
        assert "▷" not in app.pane("map")
        pane = app.app.debugger.named("map")
        await app.answer("/", "layer.6/mlp/down/MatMul")
        assert "layer.4–7" in [pane.view.caption(block).title for block in pane.box.block.path]


@pytest.mark.parametrize("name", ["minilm-qdq-u8.onnx", "shufflenet-qdq-s8.onnx"])
async def test_a_real_model_is_whole_on_one_screen(name):
    async with running(corpus.model(name)) as app:
        assert "▽" in app.pane("map")
        assert "□" in app.pane("map")


async def test_a_diff_is_marked_on_the_map_and_leads_to_where_the_runs_part(model, tmp_path):
    other = written(tmp_path / "other.json", language_model(8))
    async with running(model) as app:
        await app.press("D", "enter")
        await app.press(*str(other), "enter")
        assert "→ int8: 1 layer" in app.words()
        await app.press("escape")
        assert app.pane("map").count("≠") == 1
        await app.press("1")
        assert "layer.3" in app.session.selected.name
        await app.press("V", "escape")
        assert "≠" not in app.pane("map")


async def test_a_fix_can_be_compared_with_the_file():
    async with running(corpus.SAMPLES / "find-the-float-layer.json") as app:
        await app.press("A")
        await app.press("D", "enter")
        assert "int8 → float: 1 layer" in app.words()


async def test_the_map_is_coloured_by_the_measured_time():
    pytest.importorskip("openvino")
    async with running(corpus.model("squeezenet-nncf.xml")) as app:
        await app.press("K")
        await app.press("escape")
        assert "coloured by time" in app.pane("map")
        assert app.session.run.survey.heat.totals.whole > 0
