"""Whatever happens to a run on the way, it ends as the unbroken run does, and no other file changes."""

import os
import random
import shutil
import signal
import threading
from functools import cache
from itertools import count
from pathlib import Path

import pytest

import evoq
from evoq.config.catalogue import METHODS
from evoq.errors import Stopped
from evoq.store.run import Run
from evoq.store.writer import FolderGone
from tests.fixtures.runs import TINY

EVENTS = ["stop", "kill", "copy", "move", "rm"]
NOTES = {
    "metrics/progress_backup.jsonl": b'{"mine": 1}\n',
    "snapshots/2.safetensors": b"mine",
    "a.txt": b"mine",
}


class Killed(BaseException):
    """No handler of evoq's catches it, so the run is left as a killed process leaves it."""


class History:
    """A run that meets an event at a chosen write to the disk. Another run takes each name that it leaves."""

    def __init__(self, stranger):
        self.path, self.stranger, self.copies = Path("runs/a"), stranger, []
        self.event, self.writes_left, self.numbers = None, 0, count()
        self.strangers, self.met = [], []

    def fsync(self, descriptor):
        if self.event and self.path.exists() and threading.current_thread() is threading.main_thread():
            self.writes_left -= 1
            if self.writes_left < 0:
                self.met.append(self.event)
                event, self.event = self.event, None
                getattr(self, event)()

    def stop(self):
        signal.raise_signal(signal.SIGINT)

    def kill(self):
        raise Killed

    def copy(self):
        self.copies.append(shutil.copytree(self.path, Path(f"runs/copy{next(self.numbers)}")))

    def move(self):
        self._leave(lambda old, new: old.rename(new))

    def rm(self):
        """As `mv` does between file systems."""
        self._leave(lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old)))

    def _leave(self, carry):
        old, self.path = self.path, Path(f"runs/moved{next(self.numbers)}")
        carry(old, self.path)
        self.strangers.append(shutil.copytree(self.stranger.path, old))


def test_every_method_has_a_history():
    assert {method for method, _ in TINY.values()} == {*METHODS, "teach"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("EVOQ_HISTORIES", 1))))
def test_any_history_ends_as_the_unbroken_run(tiny, kind, seed, cli, monkeypatch, results, contents):
    rng, length = random.Random(f"{kind} {seed}"), 1
    unbroken = cache(lambda length: results(tiny(kind, runs="unbroken", **tiny.length(kind, length))))
    history = History(tiny(kind, "stranger", seed=1, **tiny.length(kind, 2)))
    stranger = contents(history.stranger.path)
    monkeypatch.setattr(os, "fsync", history.fsync)

    def own_results(folder):
        return {name: content for name, content in results(Run(folder)).items() if name not in NOTES}

    for step, event in enumerate(rng.sample(EVENTS, len(EVENTS))):
        length += rng.randint(1, 2)
        history.event, history.writes_left = event, rng.randrange(7 if step else 4, 20)
        every = {"checkpoint_seconds": rng.choice([0, 1000])}
        try:
            if step:
                evoq.resume(history.path, **tiny.length(kind, length), **every)
            else:
                tiny(kind, "a", **tiny.length(kind, length), **every)
        except (Stopped, Killed, FolderGone):
            assert history.met[-1] == event
        else:
            history.event = None
            assert own_results(history.path) == unbroken(length)
        for name, content in NOTES.items() if not step else []:
            (history.path / name).write_bytes(content)
    assert len(history.met) >= 3

    for folder in [history.path, *history.copies]:
        assert evoq.resume(folder, **tiny.length(kind, length)).status == "finished"
        assert own_results(folder) == unbroken(length)
    assert cli("rm", history.path, "--yes").status == 0
    assert contents(history.path) == NOTES
    assert all(contents(folder) == stranger for folder in [history.stranger.path, *history.strangers])
