"""Keys that arrive in a burst, as they do over a slow link, act as if typed one by one.

Textual sends each key to whatever has the focus on arrival, so the q of a quick "/eq" would quit.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual.app import App
from textual.events import Key

PATIENCE_SECONDS = 2.0
"""A widget that is removed never answers."""


class Typeahead:
    def __init__(self, app: App[Any], deliver: Callable[[Key], Awaitable[None]]) -> None:
        self._app, self._deliver = app, deliver
        self._keys: deque[Key] = deque()

    def put(self, key: Key) -> None:
        self._keys.append(key)
        if len(self._keys) == 1:
            self._app.run_worker(self._deal())

    async def _deal(self) -> None:
        while self._keys:
            await self._deliver(self._keys[0])
            await self._catch_up()  # The key reaches its binding.
            await self._catch_up()  # What the binding did takes effect.
            self._keys.popleft()

    async def _catch_up(self) -> None:
        """Wait for the messages so far, from the focused widget up to the app."""
        screen = self._app.screen
        for node in (screen.focused or screen).ancestors_with_self:
            done = asyncio.Event()
            if node.call_later(done.set):
                with suppress(TimeoutError):
                    await asyncio.wait_for(done.wait(), PATIENCE_SECONDS)
