"""Auto-play: each step and rejection stays for as long as its note takes to read."""

from __future__ import annotations

from collections.abc import Callable

from textual.timer import Timer

from lptviz.tui.screens.view import View
from lptviz.tui.state import State

BEAT = 1.2
WORDS_A_SECOND = 5
_SPEEDS = 0.25, 16


class Player:
    def __init__(self, view: View, state: State, words: Callable[[], int]) -> None:
        self._view, self._state, self._words = view, state, words
        self._speed = 1.0
        self._timer: Timer | None = None

    @property
    def is_playing(self) -> bool:
        return self._timer is not None

    def play(self) -> None:
        """The first beat comes at once, since what is on the screen has been read."""
        if self._state.session.is_at_end:
            self._state.session.seek(0)
            self._wait()
        else:
            self._beat()

    def pause(self) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = None

    def hasten(self, factor: float) -> None:
        self._speed = min(max(self._speed * factor, _SPEEDS[0]), _SPEEDS[1])
        self._view.say(f"Playing at {self._speed:g}× the usual speed.")
        if self.is_playing:
            self._wait()

    def _beat(self) -> None:
        self.pause()
        if self._state.session.tell_on():
            self._wait()

    def _wait(self) -> None:
        self.pause()
        seconds = (BEAT + self._words() / WORDS_A_SECOND) / self._speed
        self._timer = self._view.set_timer(seconds, lambda: self._view.do(self._beat))
