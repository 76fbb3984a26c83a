"""An actor at work."""

from functools import partial
from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from evoq.analysis.space import held_out_angles_and_speeds
from tui.background import Loader
from tui.library import Entry
from tui.models.playback import Trajectories, play
from tui.screens.dialogs import Dialog
from tui.terminal import plain
from tui.widgets.chart import Chart, Plot, Series
from tui.widgets.pendulum import PendulumView

STEP_SECONDS = 0.05
STARTS = np.vstack([[np.pi, 0.0], held_out_angles_and_speeds()[:19]])


class Playback(Dialog[None]):
    """The champion's actor, in real time and without noise, from hanging and then from held-out states."""

    CSS_PATH = "playback.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pause", "pause", tooltip="Pause, or play."),
        Binding("right", "step(1)", "step", key_display="← →", tooltip="Step; ten at a time with Shift."),
        Binding("left", "step(-1)"),
        Binding("shift+right", "step(10)"),
        Binding("shift+left", "step(-10)"),
        Binding("n", "start(1)", "next start", tooltip="Play from the next start; N is the previous."),
        Binding("N", "start(-1)"),
        Binding("a", "dismiss"),
    ]

    def __init__(self, entry: Entry) -> None:
        super().__init__(f"The actor of {entry.name}")
        self.entry, self.start, self.step, self.playing = entry, 0, 0, False
        self.last = 0
        self.episodes: Trajectories | None = None
        self.pendulum, self.status = PendulumView(), Static(classes="line")
        self.charts = {"Angle θ": Chart(), "Speed ω": Chart(), "Action a": Chart()}

    def body(self) -> ComposeResult:
        yield self.status
        yield Horizontal(self.pendulum, Vertical(*self.charts.values(), id="charts"))

    def on_mount(self) -> None:
        self._clock = self.set_interval(STEP_SECONDS, self._tick, pause=True)
        Loader(self, self._refuse).request(partial(play, self.entry.run, STARTS), self._loaded)

    def _refuse(self, message: str) -> None:
        self.query_one("#charts").display = False
        self.pendulum.say(message)

    def _loaded(self, episodes: Trajectories) -> None:
        self.episodes, self.last = episodes, len(episodes.reward) - 1
        if episodes.task != "pendulum":
            self.query_one("#window").border_title = plain(f"{self.heading}, on {episodes.task}")
        self.action_start(0)

    def action_start(self, by: int) -> None:
        if self.episodes:
            self.start = (self.start + by) % len(STARTS)
            steps = np.arange(1.0, self.last + 2)
            for n, (title, chart) in enumerate(self.charts.items()):
                chart.show(
                    Plot(title, "step", [Series(title, steps, self.episodes[:3][n][:, self.start], 2 - n)])
                )
            self._go_to(0)
            self._play(True)

    def _play(self, on: bool) -> None:
        self.playing = on
        (self._clock.resume if on else self._clock.pause)()

    def _tick(self) -> None:
        if self.playing:
            self._go_to(self.step + 1)
            self._play(self.step < self.last)

    def _go_to(self, step: int) -> None:
        if self.episodes:
            self.step = min(max(step, 0), self.last)
            theta, omega, action = (values[self.step, self.start] for values in self.episodes[:3])
            rewards = self.episodes.reward[:, self.start]
            self.pendulum.show(theta, action)
            for chart in self.charts.values():
                chart.point_at(self.step + 1)
            where = f"start {self.start + 1}  step {self.step + 1:3}"
            state = f"θ {theta:z5.2f}  ω {omega:z5.2f}  a {action:z5.2f}"
            total = f"return {rewards[: self.step + 1].sum():z.0f} of {rewards.sum():z.0f}"
            self.status.update(plain(f"{where}  {state}  {total}"), layout=False)

    def action_pause(self) -> None:
        if self.step == self.last:
            self.action_start(0)
        else:
            self._play(not self.playing)

    def action_step(self, by: int) -> None:
        self._play(False)
        self._go_to(self.step + by)
