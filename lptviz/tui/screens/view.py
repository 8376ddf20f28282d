"""What every screen has: a table of actions, a footer, messages, questions and slow tasks."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen
from textual.worker import Worker

from lptviz.draw.palette import DARK, LIGHT, Palette
from lptviz.tui.action import Action
from lptviz.tui.background import REPORTED, Task
from lptviz.tui.panes.footer import Footer, Message, choices
from lptviz.tui.panes.lines import bar, plain
from lptviz.tui.panes.pane import Framed, Pane
from lptviz.tui.question import Answer, Question

if TYPE_CHECKING:
    from lptviz.tui.app import Lptviz

Result = TypeVar("Result")
_AT_ONCE = 0.05
"""Seconds. A task that ends within them is done before the next key."""
_TICK = 0.2


class View(Screen[None], inherit_bindings=False):
    """A subclass gives `body`, `panes` and `actions`."""

    def __init__(self) -> None:
        super().__init__()
        self.active: Framed | None = None
        self.answer: Answer | None = None
        self.message = Message(self)
        self._footer = Footer(self)
        self._slow: tuple[str, Worker[None]] | None = None

    @property
    def lptviz(self) -> Lptviz:
        return cast("Lptviz", self.app)

    @property
    def palette(self) -> Palette:
        return DARK if self.app.current_theme.dark else LIGHT

    @property
    def actions(self) -> Sequence[Action]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def panes(self) -> Sequence[Pane]:
        """Those in sight."""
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
        pass

    def update(self) -> None:
        self.lay_out()
        for pane in (*self.panes(), self.message, self._footer):
            pane.update()

    def on_resize(self) -> None:
        self.lay_out()

    def do(self, change: Callable[[], object]) -> None:
        """Every change that the user asks for goes through here."""
        self.message.text = Text()
        with self.reporting():
            change()
        self.update()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except REPORTED as error:
            self.say(str(error) or "out of memory", is_error=True)

    def say(self, message: str, is_error: bool = False) -> None:
        self.message.text, self.message.is_error = plain(message), is_error

    # Keys

    def press(self, key: str, character: str | None) -> bool:
        """False if the key means nothing here."""
        if answer := self.answer:
            self.do(lambda: self._type(answer, key, character))
            return True
        found = [each for each in self.actions if {key, character} & {*each.keys.split()}]
        if found:
            self.perform(max(found, key=lambda each: bool(each.when(self))))
        return bool(found)

    def press_as_shown(self, shown: str) -> None:
        keys = {"⏎": "enter", "esc": "escape"}
        keys |= {action.shown: action.keys.split()[0] for action in self.actions}
        self.press(keys.get(shown, shown), shown if self.answer and shown in "yn" else None)

    def perform(self, action: Action) -> None:
        self.do(lambda: action.run(self))

    # Questions

    def ask(self, question: Question) -> None:
        self.answer = Answer(question)

    def paste(self, text: str) -> None:
        if self.answer and not self.answer.question.is_yes_or_no:
            self.press("paste", "".join(filter(str.isprintable, text)))

    def _type(self, answer: Answer, key: str, character: str | None) -> None:
        question, before = answer.question, answer.text
        if question.is_yes_or_no:
            key = "enter" if character in ("y", "Y") else "escape"
        if key in ("enter", "escape"):
            self.answer = None
            question.answered(answer.text.strip()) if key == "enter" else question.cancelled()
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
                self.wait_for(doing, task.result, then, lambda: task.progress)

    def wait_for(
        self,
        doing: str,
        work: Callable[[], Awaitable[Result]],
        then: Callable[[Result], object],
        progress: Callable[[], tuple[int, int] | None] = lambda: None,
    ) -> None:
        """One at a time, with its progress in sight. Escape stops it."""

        async def wait() -> None:
            future, began = asyncio.ensure_future(work()), time.monotonic()
            try:
                while not (await asyncio.wait([future], timeout=_TICK))[0]:
                    self._show_progress(doing, progress(), time.monotonic() - began)
            finally:
                future.cancel()
            self._slow = None
            self.do(lambda: then(future.result()))

        if self._is_free():
            self._slow = doing, self.run_worker(wait)  # type: ignore[arg-type]

    def _is_free(self) -> bool:
        if self._slow:
            self.say(f"{self._slow[0]} is not done yet. esc stops it.")
        return self._slow is None

    def _show_progress(self, doing: str, progress: tuple[int, int] | None, seconds: float) -> None:
        so_far = bar(*progress, self.palette) if progress else f"{seconds:.0f} s"
        self.say(f"{doing}…  ")
        self.message.text += Text.assemble(so_far, "  esc stops it")
        self.update()

    def abandon(self) -> bool:
        """False if there was no task to stop."""
        slow, self._slow = self._slow, None
        if slow:
            slow[1].cancel()
        return slow is not None
