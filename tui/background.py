"""Slow work, kept off the thread that answers keys."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from textual.dom import DOMNode

from evoq.errors import Failure, Mistake

T = TypeVar("T")
Job = tuple[Callable[[], Any], Callable[[Any], object]]


def reason(error: Exception) -> str:
    """One line for the user."""
    if isinstance(error, Mistake | Failure | OSError):
        return str(error)
    return f"cannot make sense of what was saved ({type(error).__name__}: {error})"


async def attempt(
    work: Callable[[], T],
    then: Callable[[T], object],
    failed: Callable[[str], object],
    thread: ThreadPoolExecutor | None = None,
) -> None:
    """Do `work` in a thread. Runs are shared and edited, so no error that it raises may end the console."""
    try:
        result = await asyncio.get_running_loop().run_in_executor(thread, work)
    except Exception as error:
        failed(reason(error))
    else:
        then(result)


class Errand:
    """One job at a time. Of those asked for meanwhile only the last is done, so a held key queues nothing."""

    def __init__(self, owner: DOMNode, failed: Callable[[str], object]) -> None:
        self._owner, self._failed = owner, failed
        self._thread = ThreadPoolExecutor(1)
        self._next: Job | None = None
        self.busy = False

    def request(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        self._next = work, then
        if not self.busy:
            self.busy = True
            self._owner.run_worker(self._drain())

    async def _drain(self) -> None:
        while job := self._next:
            self._next = None
            await attempt(*job, self._failed, self._thread)
        self.busy = False
