from pathlib import Path

import pytest

TINY = """
methods = ["ddpg"]
seeds = "0-1"

[settings]
population = 2
actor = [8]
episodes = 4
assess_every = 2
fitness_episodes = 3
"""


@pytest.fixture(autouse=True)
def _no_run_outlives_its_test(cli):
    yield
    cli("stop", "*")


@pytest.fixture
def spec():
    """Write tiny.toml: a study that takes a moment, with lines before and after it."""

    def write(before="", after="", text=TINY):
        Path("tiny.toml").write_text(f"{before}\n{text}\n{after}\n", encoding="utf-8")
        return "tiny.toml"

    return write


@pytest.fixture
def statuses(cli):
    return lambda: {run["name"]: run["status"] for run in cli("list", "--json").json}
