"""Where the user is in a lesson's scenes, and how its knobs are turned."""

from __future__ import annotations

from lptviz.course.dials import Dial
from lptviz.course.slides import Slide
from lptviz.course.staircase import Stage
from lptviz.tui.session import Session


class Talk:
    """The scenes of a session's run. Moving through them takes the session along."""

    def __init__(self, session: Session, index: int = 0) -> None:
        self.session = session
        self.slides = list(session.run.slides())
        self.index = min(index, len(self.slides) - 1)
        self._left_at: object = None

    @property
    def slide(self) -> Slide:
        return self.slides[self.index]

    @property
    def is_at_end(self) -> bool:
        return self.index == len(self.slides) - 1

    def go_to(self, index: int) -> None:
        self.index = min(max(index, 0), len(self.slides) - 1)
        session, event, cursor = self.session, self.slide.event, self.slide.cursor
        session.run.restore_order()
        if event and event.cursor == cursor:
            session.show(event)
        elif event:
            session.seek(cursor, event.candidate.node, event.candidate.rule)
        else:
            session.seek(cursor)
        self._left_at = session.bookmark

    def catch_up(self) -> None:
        """Go to the scene that is nearest to where the session has been moved."""
        session = self.session
        if session.bookmark == self._left_at:
            return
        places = [(each.cursor, each.event and each.event.record) for each in self.slides]
        here = session.cursor, session.event and session.event.record
        later = (n for n, (cursor, _) in enumerate(places) if cursor >= session.cursor)
        same = (n for n, place in enumerate(places) if place[0] == here[0] and place[1] is here[1])
        self.go_to(next(same, next(later, len(places))))

    @property
    def can_turn(self) -> bool:
        return isinstance(self.slide.figure, Stage | Dial)

    @property
    def has_knobs(self) -> bool:
        return isinstance(self.slide.figure, Stage) and len(self.slide.figure.knobs) > 1

    def turn(self, by: int) -> None:
        match figure := self.slide.figure:
            case Stage():
                self._show(figure._replace(stairs=figure.stairs.turned(figure.knob, by)))
            case Dial():
                self._show(figure.turned(by))

    def next_knob(self, by: int) -> None:
        if isinstance(stage := self.slide.figure, Stage):
            index = (stage.knobs.index(stage.knob) + by) % len(stage.knobs)
            self._show(stage._replace(knob=stage.knobs[index]))

    def _show(self, figure: Stage | Dial) -> None:
        self.slides[self.index] = self.slide._replace(figure=figure)
