"""The real app, driven by its keys and read off its screen."""

import asyncio
import json
import re
from contextlib import asynccontextmanager

from textual import events

from lptviz.tui.app import Lptviz
from lptviz.tui.setup import Options
from tests.corpus import SAMPLES


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def session(self):
        return self.app.debugger.session

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def step(self):
        return re.search(r"step (\d+/(\d+|…))", self.text)[1]

    @property
    def int8(self):
        return re.search(r"int8 (\d+/\d+)", self.text)[1]

    @property
    def selected(self):
        """The row of the graph that has the pointer."""
        return next(line for line in self.pane("graph").splitlines() if "▸" in line)

    def pane(self, name):
        """What the screen shows where that pane is."""
        region = self.app.screen.named(name).region
        strips = self.strips[region.y : region.bottom]
        return "\n".join(strip.crop(region.x, region.right).text for strip in strips)

    def words(self, name=None):
        """The same without frames and line breaks."""
        text = self.pane(name) if name else self.text
        return " ".join(re.sub("[│┃]", " ", text).split())

    def send(self, *keys):
        """All at once, as a fast typist or a slow link would."""
        for key in keys:
            character = key if len(key) == 1 else " " if key == "space" else None
            self.app.post_message(events.Key("space" if key == " " else key, character))

    async def press(self, *keys):
        self.send(*keys)
        await self.settle()

    async def answer(self, key, text):
        await self.press(key)
        await self.press(*text, "enter")

    async def click(self, text, times=1):
        y = next(y for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(self.lines[y].index(text), y), times=times)
        await self.settle()

    async def draw(self):
        await self.pilot.pause(0)
        await self.pilot.pause(0)

    async def settle(self):
        """Until nothing is being worked out in the background."""
        await self.draw()
        while self.is_busy:
            await self.until(lambda: not self.is_busy)
            await self.draw()

    @property
    def is_busy(self):
        has_work = self.app.debugger and self.session.has_work
        is_working = not all(each.is_finished for each in self.app.workers)
        return self.app.is_running and (has_work or is_working)

    @property
    def has_opened(self):
        debugger = self.app.debugger
        is_drawn = debugger and ("→ next" if debugger.state.is_in_scenes else "step ") in self.text
        return not self.app.is_running or is_drawn

    async def until(self, condition):
        async with asyncio.timeout(120):
            while not condition():
                await asyncio.sleep(0.01)

    async def see(self, text):
        await self.until(lambda: text in self.text)


@asynccontextmanager
async def running(model, size=(120, 40), step=0, settle=True, in_scenes=False, **options):
    """`model` is a path, the name of a sample, or `None` for the gallery."""
    path = SAMPLES / f"{model}.json" if isinstance(model, str) else model
    async with Lptviz(path, Options(**options), step, in_scenes).run_test(size=size) as pilot:
        driver = Driver(pilot)
        if path and settle:
            # A model that opens slowly comes after a loading screen, with an idle moment between.
            await driver.until(lambda: driver.has_opened)
        await (driver.settle() if settle else driver.draw())
        yield driver


def written(path, document):
    path.write_text(json.dumps(document), encoding="utf-8")
    return path
