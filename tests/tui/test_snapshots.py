"""Whole screens. After a change that is meant, look at them and run `pytest tests/tui --snapshot-update`."""

import pytest

from evoq.config.actor_critic import EqSettings
from evoq.config.catalogue import METHODS
from tests.tui import samples
from tui.screens import new_run

TOUR = {
    "runs": ["end"],
    "help": ["question_mark"],
    "compare": ["escape", "3", "left", "shift+left"],
    "q": ["4", "plus"],
    "signal": ["m"],
}


@pytest.mark.parametrize("keys", [["end"], ["3", "left"], ["4", "m"]], ids=["runs", "compare", "maps"])
def test_in_colour(snap_compare, make_console, pressing, study, keys):
    assert snap_compare(make_console(), run_before=pressing(*keys))


@pytest.mark.parametrize("ascii_only", [False, True], ids=["no-colour", "ascii"])
async def test_without_colour(snapshot, console, study, ascii_only):
    async with console(colours="none", ascii_only=ascii_only) as user:
        for name, keys in TOUR.items():
            await user.press(*keys)
            assert user.screen == snapshot(name=name)
        await user.press("5")
        assert user.screen.splitlines()[:13] == snapshot(name="matrices")


async def test_a_neat_run(snapshot, console, runs):
    samples.save_discrete(runs, "car")
    async with console("6", colours="none") as user:
        assert user.screen == snapshot(name="all")
        await user.press("m", "down")
        assert user.screen == snapshot(name="unit")


async def test_the_first_screens(snapshot, console, monkeypatch):
    monkeypatch.setattr(new_run, "METHODS", {name: METHODS[name] for name in ("eq", "ddpg")})
    monkeypatch.setattr(new_run, "TASKS", ["pendulum"])
    monkeypatch.setattr(EqSettings, "presets", {"quick": {}, "paper": {}})
    async with console() as user:
        assert user.screen == snapshot(name="empty")
        await user.press("n", *["down"] * 7, "0")
        # The scroll bar is left out, because it changes with the number of settings.
        assert "\n".join(line[:78].rstrip() for line in user.screen.splitlines()) == snapshot(name="form")
