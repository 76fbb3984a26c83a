"""One run, live: its curves, settings and log."""

import re
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from evoq.config.words import as_typed, duration, score
from evoq.errors import Damaged
from evoq.store.format import LOG
from tui.background import Loader
from tui.curves import curves_of
from tui.library import Entry
from tui.terminal import MUTED, STATUS_STYLES, spell
from tui.widgets.chart import Chart, Plot, Series

LOG_BYTES = 200_000


def log_of(folder: Path) -> list[str]:
    """The last lines of a run's log."""
    try:
        with (folder / LOG).open("rb") as file:
            start = file.seek(max(file.seek(0, 2) - LOG_BYTES, 0))
            return file.read().decode(errors="replace").splitlines()[bool(start) :]
    except OSError:
        return []


class RunDetails(NamedTuple):
    plots: list[Plot]
    problem: str
    log: list[str]
    version: object = None


def details_of(entry: Entry) -> RunDetails:
    try:
        curves, problem = list(curves_of(entry).values()), ""
    except Damaged as error:
        curves, problem = [], str(error)
    plots = [
        Plot(topic, x_name, [Series(curve.label, curve.x, curve.y, n) for n, curve in enumerate(members)])
        for (topic, x_name), members in groupby(curves, lambda curve: (curve.topic, curve.x_name))
    ]
    return RunDetails(plots, problem, log_of(entry.run.path)[-30:], entry.version)


class RunView(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.entry: Entry | None = None
        self.details, self.second = RunDetails([], "", []), 0
        self.charts = Chart(), Chart()
        self.headline = Static(id="headline")
        self.settings, self.tail = Static(id="settings", classes="panel"), Static(id="log", classes="panel")
        self._loading = Loader(self, lambda problem: self._draw(RunDetails([], problem, [])))

    def compose(self) -> ComposeResult:
        self.settings.border_title, self.tail.border_title = "Settings", "Log"
        yield self.headline
        yield Horizontal(*self.charts, id="charts")
        yield Horizontal(self.settings, self.tail, id="papers")

    def show(self, entry: Entry | None) -> None:
        before, self.entry = self.entry, entry
        self.visible = entry is not None
        if entry is None or entry == before:
            return
        may_wrap = any(each and (each.error or each.reason) for each in (entry, before))
        self.headline.update(self._headline(entry), layout=may_wrap)
        if before is None or before.config != entry.config:
            self.settings.update(self._settings(entry), layout=False)
        self._loading.request(lambda: details_of(entry), self._loaded)

    def _loaded(self, details: RunDetails) -> None:
        """A long generation changes only the time left, and charts are costly to send."""
        if details[1:] != self.details[1:]:
            self._draw(details)

    def next_metric(self) -> None:
        self.second += 1
        self._draw(self.details)

    def _draw(self, details: RunDetails) -> None:
        self.details, (first, second) = details, self.charts
        second.display = len(details.plots) > 1
        if details.plots:
            first.show(details.plots[0])
        else:
            first.say(details.problem or self._why_empty(), "")
        if others := details.plots[1:]:
            second.show(others[self.second % len(others)])
        self._show_log()

    def _why_empty(self) -> str:
        if self.entry is None or not self.entry.active:
            return "This run has recorded no curves."
        if self.entry.status == "queued":
            return "Waiting in the queue. Press L to see the limits."
        return f"Waiting for the first {self.entry.unit}. A first run compiles its kernels."

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_log)

    def _show_log(self) -> None:
        lines = self.details.log[-max(self.tail.size.height, 1) :]
        if self.tail.size.width < 70:
            lines = [re.sub(r"^\d{4}-\d\d-\d\d ", "", line) for line in lines]
        self.tail.update(Text("\n".join(map(spell, lines))), layout=False)

    def _headline(self, entry: Entry) -> Text:
        name, status = spell(entry.name), spell(entry.status)
        line = Text.assemble((name, "bold"), " ", (status, STATUS_STYLES.get(status, "")))
        if entry.error:
            return line.append(f": {spell(entry.error)}", "red")
        if entry.reason and entry.status == "queued":
            return line.append(f": {spell(entry.reason)}")
        facts = (
            f"{entry.unit} {entry.done} of {entry.total}",
            entry.seconds_left is not None and f"{duration(entry.seconds_left)} left",
            entry.status in ("stopped", "crashed") and "r resumes it",
            entry.held_out is not None and f"held out {score(entry.held_out)}",
            f"{entry.method} on {entry.task}",
            entry.reason,
        )
        return line.append(spell("".join(f" · {fact}" for fact in facts if fact)), MUTED)

    def _settings(self, entry: Entry) -> Text:
        pairs = ((spell(key), spell(as_typed(v))) for key, v in entry.config.items())
        return Text("  ").join(Text.assemble((f"{key}=", MUTED), value) for key, value in pairs)
