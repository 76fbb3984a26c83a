"""A function of the user's that hears of each generation or episode, and may add metrics or stop the run."""

import numbers
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from evoq.config.plugins import their_errors
from evoq.errors import Failure, Mistake, Stopped
from evoq.jobs.executor import Executor
from evoq.jobs.job import Job
from evoq.jobs.lifecycle import Progress
from evoq.store.run import Run

Callback = Callable[[dict[str, Any]], Mapping[str, Any] | bool | None]


class CallbackProgress(Progress):
    def __init__(self, callback: Callback | None) -> None:
        if callback is not None and not callable(callback):
            raise Mistake("callback must be a function of one row of metrics")
        self._callback, self.stopped = callback, False

    def complete(self, executor: Executor, job: Job) -> Run:
        """Carry a job out. A stop that the callback asked for is no error."""
        try:
            executor.complete([job], lambda name: nullcontext(self))
        except Stopped:
            if not self.stopped:
                raise
        return job.writer.run

    def extend(self, row: dict[str, Any]) -> bool:
        with their_errors("the callback"):
            answer = self._callback(dict(row)) if self._callback else None
        if isinstance(answer, Mapping):
            row |= {str(name): _metric(name, value, row) for name, value in answer.items()}
        elif isinstance(answer, bool | np.bool_):
            self.stopped = not answer
        elif answer is not None:
            raise Failure(f"the callback gave a {type(answer).__name__}: return a dict, True, False or None")
        return not self.stopped


def _metric(name: str, value: Any, row: dict[str, Any]) -> Any:
    value = value.item() if getattr(value, "shape", None) == () else value
    if not (value is None or isinstance(value, numbers.Real | str)):
        raise Failure(f"the callback's {name} is a {type(value).__name__}: a metric is one number or a text")
    if name in row and value != row[name]:
        raise Failure(f"the callback cannot change {name}, which is evoq's own metric: choose another name")
    return value
