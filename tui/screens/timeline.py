"""Stepping through what was kept during training."""

from textual.binding import Binding, BindingType

from tui.background import Loader
from tui.screens.page import SelectionPage
from tui.session import Session

FRAME_SECONDS = 0.2

STEPPING: list[BindingType] = [
    Binding("full_stop", "moment(1)", "training", key_display=", .", tooltip="Step through training."),
    Binding("comma", "moment(-1)"),
    Binding("greater_than_sign", "moment(10)", key_display="< >", tooltip="The same, ten at a time."),
    Binding("less_than_sign", "moment(-10)"),
    Binding("t", "play", tooltip="Play through training, or pause."),
]
"""A `Timeline` puts these among its own keys, where they belong in its key bar."""


class Timeline(SelectionPage):
    """A subclass keeps `moments` up to date, and draws the one at `moment`, where None is the champion."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.moments: list[float] = []
        self.moment: float | None = None
        self.playing = False
        self.drawing = Loader(self, self.say)

    def request(self) -> None:
        """Ask `drawing` for what is to be shown now."""
        raise NotImplementedError

    def say(self, message: str) -> None:
        """Show words in place of the pictures."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self._timer = self.set_interval(FRAME_SECONDS, self._next_frame, pause=True)

    def on_screen_suspend(self) -> None:
        self._set_playing(False)

    def inputs(self) -> tuple[object, ...]:
        return *super().inputs(), self.selection.current, *self.selection.marked

    def action_moment(self, by: int) -> None:
        """Past the last snapshot comes the champion."""
        if not (moments := self.moments):
            self.session.tell("Nothing was kept during training here.")
            return
        now = moments[-1] if self.moment is None else self.moment
        place = max(min(range(len(moments)), key=lambda n: abs(moments[n] - now)) + by, 0)
        self.moment = moments[place] if place < len(moments) else None
        self.request()

    def action_play(self) -> None:
        if self.moment is None:
            self.action_moment(-len(self.moments))
        self._set_playing(bool(self.moments) and not self.playing)

    def _set_playing(self, on: bool) -> None:
        self.playing = on
        (self._timer.resume if on else self._timer.pause)()

    def _next_frame(self) -> None:
        if self.moment is None or not self.moments:
            self._set_playing(False)
        elif not self.drawing.busy:
            self.action_moment(1)
