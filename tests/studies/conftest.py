from pathlib import Path

import pytest

from evoq.jobs.queue import Queue
from evoq.jobs.worker import work_on
from evoq.studies import report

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


@pytest.fixture
def brief(monkeypatch):
    """Reports without the figures, which take most of a tiny study's time."""
    monkeypatch.setattr(report, "SECTIONS", ())


@pytest.fixture
def inline(monkeypatch, brief):
    """Brief reports, and runs that train in this process, since a worker takes longer to start."""

    def train(queue, jobs):
        for job in jobs:
            work_on(job.writer, job.asked)

    monkeypatch.setattr(Queue, "start", train)


@pytest.fixture
def contents():
    """Every file in some folders, as bytes."""
    return lambda *folders: {
        path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()
    }
