"""What every screen has: a table of actions, a footer, messages, questions and slow tasks."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.worker import Worker

from lptviz.draw.text import shorten
from lptviz.tui.action import Action
from lptviz.tui.background import Abandoned, Task, explained
from lptviz.tui.panes.footer import Footer, MessageBar, choices
from lptviz.tui.panes.lines import bar, plain
from lptviz.tui.panes.pane import Framed, Pane
from lptviz.tui.question import Answer, Question
from lptviz.tui.state import ScreenState

Result = TypeVar("Result")
_AT_ONCE = 0.05
"""Seconds. A task that ends within them is done before the next key."""
_TICK = 0.2
_MAX_DOING = 38


class Slow(NamedTuple):
    doing: str
    worker: Worker[None]
    task: Task[Any] | None


class View(Screen[None], inherit_bindings=False):
    """A screen of the app. A subclass gives `body`, `panes` and `actions`."""

    def __init__(self, state: ScreenState) -> None:
        super().__init__()
        self.state = state
        self.last_key = ""
        self.post = state.post
        self.message = MessageBar(state)
        self._footer = Footer(state, lambda: [a for a in self.actions if a.label and a.when(self)])
        self._slow: Slow | None = None

    @property
    def active(self) -> Framed:
        """The pane that ↑ and ↓ go to."""
        assert isinstance(self.state.active, Framed)
        return self.state.active

    @property
    def actions(self) -> Sequence[Action[Self]]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def panes(self) -> Sequence[Pane]:
        """The panes in sight."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self.lay_out()
        yield from self.body()
        yield self.message
        yield self._footer

    def lay_out(self) -> None:
        """Give the panes their sizes. It costs nothing where they stay the same."""
        lines = len(self.message.lines(self.app.size.width))
        self.message.display = bool(lines)
        self.message.styles.height = lines

    def activate(self, pane: Framed) -> None:
        """Give ↑ and ↓ to a pane that was clicked."""

    def on_click(self, event: events.Click) -> None:
        pane, region = self.get_widget_at(*event.screen_offset)
        if not isinstance(pane, Pane):
            return
        x, y = event.screen_offset - region.offset

        def click() -> None:
            if isinstance(pane, Framed):
                self.activate(pane)
            pane.click_at(x, y, event.chain)

        if key := pane.key_at(x, y):
            self.press_as_shown(key)
        else:
            self.do(click)

    def update(self) -> None:
        with self.reporting():
            self.lay_out()
        for pane in (*self.panes(), self.message, self._footer):
            pane.update()

    def on_resize(self) -> None:
        self.lay_out()

    def do(self, change: Callable[[], object]) -> None:
        """Make a change that the user asked for, report any error, and redraw."""
        self.message.text = Text()
        with self.reporting():
            change()
        self.update()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.say(explained(error), is_error=True)

    def say(self, message: str, is_error: bool = False) -> None:
        self.message.text, self.message.is_error = plain(message), is_error

    # Keys

    def press(self, key: str, character: str | None) -> None:
        self.last_key = key
        if answer := self.state.answer:
            self.do(lambda: self._type(answer, key, character))
        elif action := self.action_for(key, character):
            self.perform(action)

    def action_for(self, key: str, character: str | None) -> Action[Self] | None:
        found = [each for each in self.actions if each.is_on(key, character)]
        return max(found, key=lambda each: bool(each.when(self)), default=None)

    def press_as_shown(self, shown: str) -> None:
        keys = {"⏎": "enter", "esc": "escape"}
        keys |= {action.shown: action.keys.split()[0] for action in self.actions}
        self.press(keys.get(shown, shown), shown if self.state.answer and shown in "yn" else None)

    def perform(self, action: Action[Self]) -> None:
        self.do(lambda: action.run(self))

    # Questions

    def ask(self, question: Question) -> None:
        self.state.answer = Answer(question)

    def paste(self, text: str) -> None:
        if self.state.answer and not self.state.answer.question.is_yes_or_no:
            self.press("paste", "".join(filter(str.isprintable, text)))

    def _type(self, answer: Answer, key: str, character: str | None) -> None:
        question, before = answer.question, answer.text
        if question.is_yes_or_no:
            key = "enter" if character in ("y", "Y") else "escape"
        if key in ("enter", "escape"):
            self.state.answer = None
            if key == "enter":
                question.answered(answer.text.strip())
            else:
                question.cancelled()
            return
        if character and character.isprintable():
            answer.insert(character)
        else:
            answer.edit(key)
        if found := answer.completions:
            self.say(choices(found))
        if answer.text != before:
            question.typed(answer.text)

    # Slow tasks

    def in_background(
        self, work: Callable[[], Awaitable[None]], group: str | None = None
    ) -> Worker[None]:
        """Start `work` on the event loop, in place of what its `group` was doing."""
        return self.run_worker(work, group=group or "default", exclusive=bool(group))  # type: ignore[arg-type]

    def slowly(
        self,
        doing: str,
        work: Callable[[], Result],
        then: Callable[[Result], object],
        writes: bool = False,
    ) -> None:
        """Do `work` on a thread, and hand its result to `then`."""
        if self._is_free():
            task = Task(work, writes)
            task.join(_AT_ONCE)
            if task.future.done():
                then(task.future.result())
            else:
                self.wait_for(doing, task.result, then, task)

    def wait_for(
        self,
        doing: str,
        work: Callable[[], Awaitable[Result]],
        then: Callable[[Result], object],
        task: Task[Result] | None = None,
    ) -> None:
        """Await `work`, with its progress in sight, unless other work is under way."""

        async def wait() -> None:
            future, began = asyncio.ensure_future(work()), time.monotonic()
            try:
                while not (await asyncio.wait([future], timeout=_TICK))[0]:
                    stage, progress = (task.stage, task.progress) if task else (None, None)
                    self._show_progress(stage or doing, progress, time.monotonic() - began)
            finally:
                future.cancel()
            self._slow = None
            is_stopped = isinstance(future.exception(), Abandoned)
            self.do(lambda: self.say("Stopped.") if is_stopped else then(future.result()))

        if self._is_free():
            self._slow = Slow(doing, self.in_background(wait), task)

    def _is_free(self) -> bool:
        if self._slow:
            self.say(f"{self._slow.doing} is not done yet. esc stops it.")
        return self._slow is None

    def _show_progress(self, doing: str, progress: tuple[int, int] | None, seconds: float) -> None:
        so_far = (
            bar(progress[0] / (progress[1] or 1), self.state.palette)
            if progress
            else f"{seconds:.0f} s"
        )
        self.say(f"{shorten(doing, _MAX_DOING)}…  ")
        self.message.text += Text.assemble(so_far, "  esc stops it")
        self.update()

    def abandon(self) -> bool:
        """Stop the slow task. False if there is none."""
        if not (slow := self._slow):
            return False
        if slow.task:
            slow.task.is_abandoned = True
        # A file may get written all the same, and then the user has to hear of it.
        if not slow.task or slow.task.daemon:
            slow.worker.cancel()
            self._slow = None
            self.say("Stopped.")
        return True
