"""Progress on standard error: a bar on a terminal, sparse lines in a log file."""

import math
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evoq.cli.output import say
from evoq.config.words import duration, printable, score
from evoq.store.status import Status
from evoq.worker.loop import Audience

LONGEST_SILENCE = 300.0


def describe(status: Status) -> str:
    progress = status.progress
    if status.status == "queued":
        return f"queued: {status.reason}" if status.reason else "queued"
    parts = [f"{progress.unit} {progress.done}/{progress.total}"]
    if status.best is not None:
        parts.append(f"best {score(status.best)}")
    if progress.seconds_left is not None:
        parts.append(f"{duration(progress.seconds_left)} left")
    return ", ".join(parts)


def _gist(status: Status) -> str:
    """Why a run waits, without the amounts, which change all the time."""
    return re.sub(r"[0-9.,]+", "", status.reason or "")


class Lines(Audience):
    """A line at the start, for each reason to wait, after the first unit and each tenth, or in 5 minutes."""

    def __init__(self, name: str) -> None:
        self._name, self._said, self._stage = name, 0.0, (False, False, -1)
        self._first: int | None = None
        self._waiting = ""

    def progress(self, status: Status) -> None:
        done, total = status.progress.done, status.progress.total
        self._first = done if self._first is None else self._first
        stage = status.status != "queued", done > self._first, 10 * done // max(total, 1)
        if status.status == "queued" and _gist(status) != self._waiting:
            self._waiting, self._said = _gist(status), -math.inf
        if stage > self._stage or time.monotonic() - self._said > LONGEST_SILENCE:
            self._stage, self._said = stage, time.monotonic()
            say(f"{self._name}: {describe(status)}")

    def notice(self, line: str) -> None:
        say(f"{self._name}: {line}")


class Bar(Audience):
    def __init__(self, name: str) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(24),
            TextColumn("{task.fields[text]}", markup=False),
        )
        self.bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5)
        self._task = self.bar.add_task(printable(name), total=None, text="preparing kernels")

    def progress(self, status: Status) -> None:
        progress = status.progress
        if status.status == "queued" or not status.seconds.train:
            text = describe(status) if status.status == "queued" else "preparing kernels"
            self.bar.update(self._task, text=printable(text))
        else:
            completed = progress.done + progress.fraction
            self.bar.update(self._task, total=progress.total, completed=completed, text=describe(status))

    def notice(self, line: str) -> None:
        with suppress(OSError):
            self.bar.console.print(printable(line), markup=False, highlight=False)


@contextmanager
def showing_progress(name: str) -> Iterator[Audience]:
    if not sys.stderr.isatty():
        yield Lines(name)
        return
    audience = Bar(name)
    audience.bar.start()
    try:
        yield audience
    finally:
        with suppress(OSError):
            audience.bar.stop()
