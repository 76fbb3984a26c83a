"""Fixtures for every test."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from evoq.cli.main import exit_status

VECTORS = Path(__file__).parents[2] / "shared" / "vectors"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Assert that the command was turned down as a mistake, in one line that holds these words."""
        assert (self.status, self.out) == (2, ""), self
        assert self.err.count("\n") == 1, self.err
        assert all(word in self.err for word in words), self.err


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """Each test works in an empty folder, whose `runs` this is."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVOQ_RUNS", "")
    return tmp_path / "runs"


@pytest.fixture
def cli(capsys):
    """Run an `evoq` command in this process."""

    def call(*arguments):
        capsys.readouterr()
        return Result(exit_status([str(argument) for argument in arguments]), *capsys.readouterr())

    return call


@pytest.fixture
def spawn():
    """Start an `evoq` command as a process of its own, which does not outlive the test."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        started.append(subprocess.Popen([sys.executable, "-m", "evoq", *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def eventually():
    """Wait until a condition holds. The limit only keeps a broken test from hanging."""

    def wait(condition, limit=120):
        deadline = time.monotonic() + limit
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.01)
        return result

    return wait


@pytest.fixture
def vectors():
    """Outputs of the eQ authors' code."""
    if not VECTORS.is_dir():
        pytest.skip("the authors' test vectors are not in ../shared/vectors")
    return VECTORS
