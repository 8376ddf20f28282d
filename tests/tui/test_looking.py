import re

from textual import events

from lptviz.draw.palette import DARK, LIGHT
from lptviz.tui import background, keys
from tests.graphs import document, node, parameter, pool, quantizer
from tests.tui.driver import running, written

FAULT = background._fault


def backgrounds(app):
    return {each.style.bgcolor.name for strip in app.strips for each in strip}


async def test_search_finds_as_one_types_by_name_or_operation(net):
    async with running(net) as app:
        await app.press(*"/maxp")
        assert "left.pool" in app.selected
        await app.press("escape")
        assert app.session.selected.name == "left"
        await app.press(*"/Convx", "backspace", "enter", "n")
        assert app.session.selected.name == "conv1"
        await app.answer("/", "conv2")
        assert app.session.selected.name == "conv2"
        await app.answer("/", "nothing")
        assert "No node matches 'nothing'" in app.text


async def test_a_key_without_meaning_on_a_page_closes_it_and_acts(net):
    async with running(net) as app:
        await app.press("r")
        await app.press(*"/last", "enter")
        assert "last" in app.selected
        await app.press("?", "right")
        assert app.step.startswith("1/")
        assert "Before" in app.text


async def test_edges_are_followed_with_a_choice_where_they_fork(net):
    async with running(net) as app:
        await app.press(">")
        assert "left.pool" in app.selected
        await app.press(">")
        assert "Consumers of left.pool" in app.text
        await app.press("down", "enter")
        assert "sum" in app.selected
        await app.press("<", "enter")
        assert "mid" in app.selected


async def test_a_dequantization_folds_and_a_change_reads_as_a_diff():
    async with running("clamp") as app:
        assert "Subtract" not in app.pane("graph")
        await app.press("c")
        assert all(op in app.pane("graph") for op in ("Convert", "Subtract", "Multiply"))
        await app.press("d")
        assert "min: 0 → 100" in app.pane("change")
        await app.press("d", "c")
        assert "Before" in app.pane("change")


async def test_the_inspector_lists_attributes_and_constants_and_links_to_neighbours(net):
    async with running(net, (160, 50)) as app:
        await app.answer("/", "join")
        assert "axis 1" in app.pane("inspector")
        await app.answer("/", "right")
        await app.press("i")
        assert re.search(r"levels +256", app.text)
        assert "1.27" in app.text
        await app.press("end", "enter")
        assert "right.pool" in app.selected


async def test_a_rules_source_can_be_read():
    async with running("max-pool") as app:
        await app.press("l")
        assert re.search(r"\d+ +def max_pool\(", app.text)


async def test_a_cut_off_pane_is_the_next_to_get_the_arrows_and_can_be_zoomed():
    async with running("convolution", (80, 24), step=1) as app:
        assert re.search(r"tab ↓\d+", app.pane("match"))
        top = app.pane("match")
        await app.press("tab", "pagedown")
        assert app.pane("match").splitlines()[1] != top.splitlines()[1]
        await app.press("z")
        assert "Graph " not in app.text
        assert app.pane("match").startswith("╭") and len(app.pane("match").splitlines()) == 22
        await app.press("escape")
        assert "Graph " in app.text


async def test_the_mouse_selects_seeks_and_presses_the_keys_that_are_shown(net):
    async with running(net) as app:
        await app.click("join ")
        assert "join" in app.selected
        await app.click("right.pool", times=2)
        assert re.search(r"kernel +\[2, 2\]", app.text)
        await app.click("esc close")
        await app.click("→ step")
        assert app.step.startswith("1/")
        await app.click("d diff")
        assert "Difference" in app.text
        await app.pilot.click(offset=(app.lines[1].index(" int8") - 1, 1))
        await app.settle()
        assert app.int8 == "2/2"
        await app.click("recompose")
        assert app.session.rule == "recompose"


async def test_the_wheel_scrolls_the_graph_and_leaves_the_selection(net):
    async with running(net, (80, 24)) as app:
        assert "Parameter" in app.pane("graph")
        app.app.post_message(events.MouseScrollDown(None, 50, 4, 0, 0, 0, False, False, False))
        await app.until(lambda: "Parameter" not in app.pane("graph"))
        assert app.session.selected.name == "left"


async def test_help_lists_every_key():
    async with running("clamp", (90, 200)) as app:
        await app.press("?")
        for action in (each for group in keys.GROUPS.values() for each in group):
            assert f"{action.shown} {action.help}" in app.words()
        await app.press("?")
        assert "Before" in app.text


async def test_the_palette_runs_a_command_by_name():
    async with running("clamp") as app:
        await app.press("ctrl+p")
        await app.press(*"to the end")
        await app.see("Go to the end")
        await app.press("enter")
        await app.see("step 1/1")


async def test_the_theme_switches_and_follows_a_light_terminal(monkeypatch):
    monkeypatch.setenv("COLORFGBG", "0;15")
    async with running("clamp") as app:
        assert LIGHT.background in backgrounds(app)
        await app.press("T")
        assert DARK.background in backgrounds(app)
        assert LIGHT.background not in backgrounds(app)


async def test_without_colour_the_signs_tell_everything(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with running("clamp", (80, 24)) as app:
        colours = {
            c for s in app.strips for each in s for c in (each.style.color, each.style.bgcolor)
        }
        assert all(colour is None or colour.is_default for colour in colours)
        assert app.pane("graph").startswith("┏")
        assert "▸" in app.selected
        await app.press("tab")
        assert app.pane("graph").startswith("╭")


async def test_a_fault_of_its_own_is_shown_and_the_app_lives_on(monkeypatch):
    monkeypatch.setattr(background, "_fault", FAULT)
    async with running("clamp") as app:
        monkeypatch.setattr("lptviz.tui.panes.change.diff_lines", lambda *_: 1 / 0)
        await app.press("d")
        assert "a fault in lptviz itself: ZeroDivisionError" in app.words("change")
        await app.press("d", "right")
        assert app.step == "1/1"


async def test_hostile_names_stay_text_on_every_page(tmp_path):
    names = ["[bold red]a[/]", "\x1b[2Jb\n", "[/c] [@click=app.quit]", "日本語\u202e"]
    nodes = [parameter(names[0]), quantizer(names[1], names[0], -1.28, 1.27)]
    nodes += [node(names[2], "Relu", names[1]), pool(names[3], names[2])]
    notes = {"intro": "[blink]\x1b]0;x\x07"}
    model = written(tmp_path / "[i]net.json", document(*nodes, title="[u]\x1b[0m", notes=notes))
    async with running(model, (160, 50)) as app:
        assert all(each in app.text for each in ("[bold red]a[/]", r"\x1b[2Jb\n", "[i]net.json"))
        for pressed in "d", "right", "i", "w", "r", "v", "=", "p", "down", ">", "s":
            await app.press(pressed)
            assert app.text.replace("\n", "").isprintable(), pressed
            assert {strip.cell_length for strip in app.strips} == {160}
            await app.press("escape")


async def test_the_inspector_names_constants_by_their_roles():
    async with running("fake-quantize", (160, 50)) as app:
        assert "input low −1 input high 1.55 output low −1" in app.words("inspector")


async def test_the_inspector_abridges_a_long_name_and_its_page_does_not(tmp_path):
    name = "/encoder/layer.0/attention/self/Add_output_0_QuantizeLinear"
    model = written(tmp_path / "long.json", document(parameter(name), node("abs", "Abs", name)))
    async with running(model, (160, 50)) as app:
        await app.answer("/", "abs")
        assert "Add…_Q" in app.pane("inspector")
        await app.press("i")
        assert name in app.text
