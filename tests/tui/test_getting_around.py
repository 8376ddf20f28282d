import re

from tests.graphs import finished, relu_after_signed_codes
from tests.tui.driver import running, written


def shown(app):
    match = app.session.match
    return match.candidate.rule, match.candidate.node


async def test_the_tree_folds_the_steps_and_a_group_shows_what_it_changed(net):
    steps = finished(net).steps
    pools = [step for step in steps if step.rule == "max-pool"]
    async with running(net) as app:
        await app.press("y")
        assert re.search(r"▾ main +×\d+", app.pane("steps"))
        assert re.search(r"▸ max-pool +×2", app.pane("steps"))
        await app.click("convolution  ")
        assert "+2 int8 layers, 100% of MACs" in app.words("group")
        assert re.search(r"Convolution +~2", app.pane("group"))
        assert re.search(r"conv1 +conv2", app.pane("group"))
        assert app.step.startswith("0/")
        await app.click("max-pool  ")
        await app.press("down", "down")
        assert app.session.cursor == pools[1].number
        assert shown(app) == ("max-pool", "right.pool")
        await app.press("enter")
        assert "right.pool" not in app.pane("steps")
        await app.press("B", "home", ".")
        assert app.session.cursor == pools[0].number
        await app.press("y")
        assert "◆max-pool" in app.pane("rules")


async def test_continue_stops_at_a_nodes_breakpoint_in_both_directions(net):
    steps = finished(net).steps
    touching = [s.number for s in steps if "mid" in {n.name for n in s.patch.removed}]
    async with running(net) as app:
        await app.answer("/", "mid")
        await app.press("B")
        assert "◆" in app.selected and f"{len(touching)} stop" in app.text
        stops = []
        for _ in touching:
            await app.press(".")
            stops.append(app.session.cursor)
        assert stops == touching
        await app.press(".")
        assert app.session.is_at_end and "No more stops" in app.text
        await app.press("R", "home", ".", ",")
        assert app.session.cursor == 0
        await app.answer("/", "mid")
        await app.press("B", ".")
        assert app.session.is_at_end and "No breakpoint is set" in app.text


async def test_breakpoints_on_rejections_and_by_a_filter(tmp_path):
    async with running(written(tmp_path / "relu.json", relu_after_signed_codes())) as app:
        await app.press("end", "*")
        await app.click("is:rejected")
        await app.press("end", ",")
        last = shown(app)
        await app.press(",")
        assert {last, shown(app)} == {("relu", "relu"), ("relu", "relu.side")}
        await app.press("*")
        await app.click("◆ is:rejected")
        await app.press("*")
        await app.answer("enter", "is:flaot")
        assert "is:flaot is none of" in app.text
        await app.press("*")
        await app.answer("enter", "is:rejected *.side")
        await app.press("end", ",")
        assert shown(app) == ("relu", "relu.side")
        await app.press(",")
        assert "No more stops" in app.text


async def test_run_to_the_selected_node_and_step_over_the_housekeeping(net):
    async with running(net) as app:
        await app.answer("/", "conv2")
        await app.press("U")
        assert shown(app) == ("convolution", "conv2")
        await app.press("U")
        assert "No later step touches conv2" in app.text
        await app.press("home")
        visited = []
        for key in ")))(":
            await app.press(key)
            visited.append(shown(app)[1])
        assert visited == ["left.pool", "right.pool", "join", "right.pool"]


async def test_a_nodes_history_lists_its_steps_and_leads_to_them(net):
    first = next(step for step in finished(net).steps if step.node == "left.pool")
    async with running(net) as app:
        await app.answer("/", "left.pool")
        await app.press("h")
        assert re.search(r"in the file +MaxPool f32", app.text)
        assert re.search(rf"~ step +{first.number} +max-pool +MaxPool u8", app.text)
        await app.press("enter")
        assert app.session.cursor == first.number


async def test_search_takes_a_filter(tmp_path):
    async with running(written(tmp_path / "relu.json", relu_after_signed_codes())) as app:
        await app.answer("/", "is:float op:Conv*")
        assert app.session.selected.name == "conv"
        await app.answer("/", "is:rejected")
        found = {app.session.selected.name}
        await app.press("n")
        assert found | {app.session.selected.name} == {"relu", "relu.side"}


async def test_beside_the_map_a_group_shows_its_changes_and_a_step_opens_the_rows(net):
    async with running(net) as app:
        await app.press("V", "y")
        await app.click("max-pool  ")
        assert "Map" in app.text and "What max-pool changes" in app.text
        await app.press("down")
        assert "Map" not in app.text and "max-pool at left.pool" in app.pane("match")
