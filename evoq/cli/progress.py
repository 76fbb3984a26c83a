"""Progress on standard error: a bar on a terminal, sparse lines in a log file."""

import math
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from evoq.cli.output import say
from evoq.config.words import duration, printable, score
from evoq.errors import Failure, Stopped
from evoq.jobs.lifecycle import Progress
from evoq.store.status import Status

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


class Lines(Progress):
    """A line at the start, for each reason to wait, after the first unit and each tenth, or in 5 minutes."""

    def __init__(self, name: str) -> None:
        self._name, self._said, self._stage = name, 0.0, (False, False, -1)
        self._first: int | None = None
        self._waiting = ""

    def update(self, status: Status) -> None:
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


class Bar(Progress):
    def __init__(self, name: str) -> None:
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(24),
            progress.TextColumn("{task.fields[text]}", markup=False),
        )
        self.bar = progress.Progress(
            *columns, console=Console(stderr=True), transient=True, refresh_per_second=5
        )
        self._task = self.bar.add_task(printable(name), total=None, text="preparing kernels")

    def update(self, status: Status) -> None:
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
    def showing(self) -> Iterator[Progress]:
        self.bar.start()
        try:
            yield self
        finally:
            with suppress(OSError):  # the terminal may have gone
                self.bar.stop()


class Watcher:
    """Shows runs in turn and says how they end. `status` is the command's exit status."""

    def __init__(self) -> None:
        self.status = 0

    @contextmanager
    def watch(self, name: str, quietly: bool = False) -> Iterator[Progress]:
        shown = Bar(name).showing() if sys.stderr.isatty() else nullcontext(Lines(name))
        try:
            with nullcontext(Progress()) if quietly else shown as progress:
                yield progress
        except Stopped as stop:
            say(str(stop))
            self.status = 130
        except Failure as failure:
            say(f"evoq: {name} failed: {failure}")
            self.status = self.status or 1
