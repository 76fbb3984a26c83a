"""Slow work, kept off the thread that answers keys."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from textual.dom import DOMNode

from evoq.errors import Failure, Mistake

T = TypeVar("T")


def reason(error: Exception) -> str:
    """One line for the user."""
    if isinstance(error, Mistake | Failure | OSError):
        return str(error)
    return f"cannot make sense of what was saved ({type(error).__name__}: {error})"


async def attempt(
    work: Callable[[], T],
    then: Callable[[T], object],
    failed: Callable[[Exception], object],
    thread: ThreadPoolExecutor | None = None,
) -> None:
    """Do `work` in a thread. Runs are shared and edited, so no error that it raises may end the console."""
    try:
        result = await asyncio.get_running_loop().run_in_executor(thread, copy_context().run, work)
    except Exception as error:
        failed(error)
    else:
        then(result)


class Loader:
    """Serves one request at a time. Of those made meanwhile it keeps the last, so a held key queues none."""

    def __init__(self, owner: DOMNode, failed: Callable[[str], object]) -> None:
        self._owner, self._failed = owner, failed
        self._thread = ThreadPoolExecutor(1)
        self._next: tuple[Callable[[], Any], Callable[[Any], object]] | None = None
        self.busy = False

    def request(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        self._next = work, then
        if not self.busy:
            self.busy = True
            self._owner.run_worker(self._drain())

    def refuse(self, message: str) -> None:
        """Fail with this message, after any request that is being served."""
        self.request(lambda: message, self._failed)

    async def _drain(self) -> None:
        while request := self._next:
            self._next = None
            await attempt(*request, lambda error: self._failed(reason(error)), self._thread)
        self.busy = False
