"""A console to press keys on, with no clock, machine or training in what it shows."""

import asyncio
import inspect
import shutil
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from textual import events
from textual.keys import _character_to_key

import tui.app
import tui.session
from tests.tui import samples
from tests.tui.terminal import TERMINALS
from tui.app import Console
from tui.machine import Gauge


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run the tests that are coroutines."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def page(self):
        return self.app.screen

    @property
    def screen(self):
        """All the text in view."""
        return "\n".join(strip.text.rstrip() for strip in self.page._compositor.render_strips())

    @property
    def told(self):
        return " ".join(notice.message for notice in self.app._notifications)

    async def settle(self):
        """Wait until work in the background, and whatever that leads to, is done."""
        calm = 0
        while calm < 2:
            await self.pilot.pause(0.005)
            working = any(not worker.is_finished for worker in self.app.workers)
            widgets = self.page.walk_children(with_self=True)
            unsettled = any(widget.message_queue_size or widget._layout_required for widget in widgets)
            calm = 0 if working or unsettled else calm + 1

    async def press(self, *keys):
        for key in keys:
            self.app.simulate_key(key)
            await self.settle()

    async def type(self, text):
        for character in text:
            self.app.post_message(events.Key(_character_to_key(character), character))
        await self.settle()

    async def refresh(self):
        """What the console does by itself every second."""
        self.app.session.poll()
        await self.settle()

    async def sees(self, *texts, limit=60):
        """The limit only keeps a broken test from hanging."""
        deadline = time.monotonic() + limit
        while not all(text in self.screen for text in texts):
            assert time.monotonic() < deadline, f"{texts} not in\n{self.screen}"
            await self.settle()


@pytest.fixture
def make_console(monkeypatch):
    monkeypatch.setattr(tui.app, "POLL_SECONDS", 3600)
    monkeypatch.setattr(tui.session, "gauges", lambda: [Gauge("CPU", 0.5, "50%", "50% of 8")])

    def make(colours="truecolor", ascii_only=False):
        monkeypatch.delenv("NO_COLOR", raising=False)
        for name, value in TERMINALS[colours].items():
            monkeypatch.setenv(name, value)
        return Console(Path("runs"), ascii_only)

    return make


@pytest.fixture
def console(make_console):
    """`async with console(*keys) as user` opens it on the test's runs, and presses those keys."""

    @asynccontextmanager
    async def open_console(*keys, size=(80, 24), **options):
        async with make_console(**options).run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            await user.press(*keys)
            yield user

    return open_console


@pytest.fixture
def pressing():
    """Keys as a `run_before` for `snap_compare`."""

    def prepare(*keys):
        async def before(pilot):
            await User(pilot).settle()
            await User(pilot).press(*keys)

        return before

    return prepare


@pytest.fixture(scope="session")
def saved_study(tmp_path_factory):
    samples.save_study(root := tmp_path_factory.mktemp("study"))
    return root


@pytest.fixture
def study(saved_study, runs):
    """ddpg-s0 to s2 and eq-s0 to s2, as the test's own runs."""
    shutil.copytree(saved_study, runs)
    return runs


@pytest.fixture
def commands(monkeypatch):
    """The `evoq` commands that the console asks for. None is run."""
    asked = []

    def evoq(arguments):
        asked.append(list(arguments))
        return '{"name": "new"}'

    monkeypatch.setattr("tui.actions.evoq", evoq)
    return asked
