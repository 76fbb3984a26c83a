import pytest

from evoq.jobs.queue import Queue
from evoq.jobs.worker import work_on
from evoq.studies import report


@pytest.fixture(autouse=True)
def _no_run_outlives_its_test(cli):
    yield
    cli("stop", "*")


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
