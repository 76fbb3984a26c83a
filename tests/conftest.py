"""Fixtures for every test."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pynvml
import pytest

from evoq.cli.main import exit_status
from evoq.store.files import read_arrays

pytest_plugins = [f"tests.fixtures.{name}" for name in ("graphs", "learners", "runs", "saved", "users")]

VECTORS = Path(__file__).parents[2] / "shared" / "vectors"


def pytest_configure():
    """Under `nohup`, the processes that tests hang up on would inherit its deafness, and never end."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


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
def runs(tmp_path, monkeypatch, request):
    """Each test works in an empty folder, whose `runs` this is, and sees a GPU only if it is marked."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("EVOQ_RUNS", "")
    if not request.node.get_closest_marker("cuda"):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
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


@pytest.fixture
def gpus(monkeypatch):
    """Make NVML report GPUs of 40 GB, with these GB free and this percentage of load."""

    def install(free, busy=None):
        def known(number):
            if not 0 <= number < len(free):
                raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
            return number

        answers = {
            "nvmlInit": lambda: None,
            "nvmlShutdown": lambda: None,
            "nvmlDeviceGetCount": lambda: len(free),
            "nvmlDeviceGetHandleByIndex": known,
            "nvmlDeviceGetHandleByUUID": lambda uuid: known(int(uuid[4:]) if uuid.startswith("GPU-") else -1),
            "nvmlDeviceGetUUID": lambda n: f"GPU-{n}",
            "nvmlDeviceGetMigMode": lambda n: [0, 0],
            "nvmlDeviceGetName": lambda n: "GPU",
            "nvmlDeviceGetMemoryInfo": lambda n: SimpleNamespace(free=int(free[n] * 1e9), total=40 * 10**9),
            "nvmlDeviceGetUtilizationRates": lambda n: SimpleNamespace(gpu=busy[n] if busy else 0),
        }
        for name, answer in answers.items():
            monkeypatch.setattr(pynvml, name, answer)
        monkeypatch.setattr("torch.cuda.is_available", lambda: True)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return install


@pytest.fixture
def results():
    """All that a run computed, as bytes, so that two runs can be compared bit for bit."""

    def read(run):
        files = [
            *run.path.glob("metrics/*"),
            *run.path.glob("snapshots/*"),
            run.path / "champion.safetensors",
        ]
        state = read_arrays(run.path / "checkpoint.safetensors")[0]
        saved = {str(path.relative_to(run.path)): path.read_bytes() for path in files}
        return saved | {name: array.tobytes() for name, array in state.items()}

    return read
