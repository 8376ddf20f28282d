"""Whatever is pressed, clicked or resized, the app lives on and its screen stays whole.

LPTVIZ_MONKEY=20000 makes the runs that long.
"""

import os
import random
import re

import pytest
from textual import events

from lptviz.tui import keys
from lptviz.tui.screens.debugger import Debugger
from tests.corpus import SAMPLES
from tests.tui.driver import running

MOVES = int(os.environ.get("LPTVIZ_MONKEY", 100))
TABLES = (*keys.DEBUGGER, *keys.PAGE, *keys.GALLERY)
KEYS = sorted({key for action in TABLES for key in action.keys.split()} - {"q", "ctrl+c"})
COMMON = ["right", "left", "down", "up", "enter", "escape"]
SLOW = {"g", "G", "H", "P", "A", "ctrl+p", "b", "L", "T"}
WORDS = ["conv", "3", "0", "-1", "[1, 2]", "[red]", "out.json", "out.xml", "nan", "日本", "\x1b[2J"]
SIZES = [(80, 24), (110, 32), (160, 50), (60, 16), (30, 8), (5, 3)]


async def make_a_move(driver, chance):
    app, dice = driver.app, chance.random()
    width, height = app.size
    x, y = chance.randrange(width), chance.randrange(height)
    if hasattr(app.screen, "state") and app.screen.state.answer:
        edits = chance.choices(["left", "home", "backspace", "delete", "tab", "ctrl+w"], k=2)
        typed = [*chance.choice(WORDS), *edits[: chance.randrange(3)]] * (dice < 0.8)
        if app.screen.state.answer.question.is_yes_or_no:
            driver.send(chance.choice("yn"))
        else:
            driver.send(*typed, chance.choice(["enter", "enter", "escape"]))
    elif dice < 0.03:
        await driver.pilot.resize_terminal(*chance.choice(SIZES))
    elif dice < 0.1 and y < height - 1:
        for event in events.MouseDown, events.MouseUp:
            app.post_message(event(None, x, y, 0, 0, 1, False, False, False))
    elif dice < 0.14:
        wheel = chance.choice([events.MouseScrollUp, events.MouseScrollDown])
        app.post_message(wheel(None, x, y, 0, 0, 0, False, False, False))
    elif dice < 0.45:
        driver.send(*chance.choices(COMMON, k=chance.randrange(1, 4)))
    elif (key := chance.choice(KEYS)) not in SLOW or chance.random() < 0.15:
        driver.send(key, *["escape"] * (key == "ctrl+p"))


async def monkey(model, seed, moves):
    chance = random.Random(seed)
    async with running(model, (80, 24)) as driver:
        for _ in range(moves):
            await make_a_move(driver, chance)
            await driver.draw()
            if chance.random() < 0.05:
                await driver.settle()
            assert driver.app.is_running
            width, _ = driver.app.screen.size
            if isinstance(driver.app.screen, Debugger) and width >= 60 and driver.text.strip():
                assert driver.session.selected in driver.session.graph
                status = re.search(r"step \d+/(\d+|…).*int8 \d+/\d+", driver.text)
                assert status or driver.app.screen.state.is_in_scenes
                assert {strip.cell_length for strip in driver.strips} == {width}
                assert "\x1b" not in driver.text


@pytest.mark.parametrize(
    ("seed", "name"), [(0, "find-the-float-layer.json"), (1, "small-network.xml")]
)
async def test_random_keys_clicks_and_sizes(seed, name):
    await monkey(SAMPLES / name, seed, MOVES)
