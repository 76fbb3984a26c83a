"""Stopping runs. The request is a file in the run's folder, so it reaches any host and signals no process."""

import time

from evoq.errors import Failure
from evoq.store.folders import is_live
from evoq.store.format import STOP
from evoq.store.run import Run

PATIENCE_SECONDS = 60.0


def request_stop(run: Run) -> bool:
    """Ask a queued or running run to stop, and return at once. False if it is neither."""
    live = is_live(run)
    if live:
        (run.path / STOP).touch()
    return live


def await_stop(run: Run) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while is_live(run):
        if time.monotonic() > deadline:
            state = run.last_word()
            raise Failure(
                f"{run.name} has not stopped yet: its worker is process {state['pid']} on {state['host']}"
            )
        time.sleep(0.05)
