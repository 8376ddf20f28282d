"""What every screen has: a table of actions, a footer, messages, questions and slow tasks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Input, Static

from lptviz.draw.palette import Palette
from lptviz.draw.text import printable
from lptviz.tui.action import Action
from lptviz.tui.background import REPORTED, in_thread
from lptviz.tui.panes.footer import Footer, Prompt, Question
from lptviz.tui.panes.pane import Pane, bar

if TYPE_CHECKING:
    from lptviz.tui.app import Lptviz

Result = TypeVar("Result")
_TICK = 0.2


class View(Screen[None], inherit_bindings=False):
    """A subclass gives `body`, and `BINDINGS` made from its `ACTIONS`."""

    ACTIONS: ClassVar[Sequence[Action]] = ()

    def __init__(self) -> None:
        super().__init__()
        self._progress: tuple[int, int] | None = None
        self._message = Static(markup=False, id="message")
        self._footer = Footer(self.available, self.perform)
        self._prompt: Prompt | None = None
        self._panes: list[Pane] = []
        self._doing: str | None = None

    @property
    def lptviz(self) -> Lptviz:
        return cast("Lptviz", self.app)

    @property
    def palette(self) -> Palette:
        return self._footer.palette

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from self.body()
        yield self._message
        yield self._footer

    def update(self) -> None:
        self._panes = self._panes or list(self.query(Pane))
        for pane in self._panes:
            with self.reporting():
                pane.update()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except REPORTED as error:
            self.say(str(error), is_error=True)

    def say(self, message: str, is_error: bool = False) -> None:
        """It stays above the footer until the next key."""
        self._message.update(printable(f"✗ {message}" if is_error else message))
        self._message.set_class(is_error, "error")
        self._message.display = True

    def hush(self) -> None:
        if self._message.display:
            self._message.display = False

    # Actions

    def available(self) -> list[Action]:
        return [action for action in self.ACTIONS if action.when(self)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While a question is open, the keys are its own, but for escape."""
        return self._prompt is None or action != "perform" or self._is_escape(parameters[0])

    def _is_escape(self, index: object) -> bool:
        return "escape" in self.ACTIONS[cast(int, index)].keys.split()

    async def action_perform(self, index: int) -> None:
        if prompt := self._prompt:
            self._close_prompt()
            self.do(prompt.question.cancelled)
            return
        self.perform(self.ACTIONS[index])

    def perform(self, action: Action) -> None:
        self._close_prompt()
        self.do(lambda: action.run(self))

    def do(self, change: Callable[[], object]) -> None:
        """Every change of what is shown goes through here."""
        self.hush()
        with self.reporting():
            change()
        self.update()

    # Questions

    def ask(self, question: Question) -> None:
        self._close_prompt()
        self._returns_to = self.focused
        self._prompt = Prompt(question)
        self._footer.display = False
        self.mount(self._prompt)
        self.set_focus(self._prompt.input)

    def _close_prompt(self) -> None:
        if self._prompt:
            self.set_focus(self._returns_to)
            self._prompt.remove()
            self._prompt = None
            self._footer.display = True

    def on_input_changed(self, event: Input.Changed) -> None:
        if (prompt := self._prompt) and event.value != prompt.question.default:
            self.do(lambda: prompt.question.typed(event.value))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if prompt := self._prompt:
            self._close_prompt()
            self.do(lambda: prompt.question.answered(event.value.strip()))

    # Slow tasks

    def slowly(
        self, doing: str, work: Callable[[], Result], then: Callable[[Result], object]
    ) -> None:
        """Do `work` in a thread, one task at a time, and hand its result to `then`."""
        if self._doing:
            self.say(f"{self._doing} is not done yet. esc abandons it.")
            return
        self._doing, self._progress = doing, None
        self.run_worker(self._await(doing, in_thread(work), then), group="slow")

    async def _await(
        self, doing: str, future: asyncio.Future[Result], then: Callable[[Result], object]
    ) -> None:
        try:
            while not (await asyncio.wait([future], timeout=_TICK))[0]:
                done = f"{bar(*self._progress, self.palette)}  " if self._progress else ""
                self.say(f"{doing}…  {done}esc abandons it")
        finally:
            self._doing = None
            future.cancel()
        self.do(lambda: then(future.result()))

    def note_progress(self, done: int, total: int) -> None:
        """For the slow task to call, from its thread."""
        self._progress = done, total

    def abandon(self) -> bool:
        self.workers.cancel_group(self, "slow")
        return self._doing is not None
