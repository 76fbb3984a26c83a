"""A GPU that fails the kernel check, with real processes. Only the GPU is made up."""

import os

import pytest

import evoq

MADE_UP_GPU = """
import os, sys
from evoq.devices import hardware, placement
from evoq.learning.cuda import check

hardware.gpus = lambda: [hardware.Gpu(0, "GPU-0", "GPU", int(os.environ["FREE"]), 40 * 10**9, 0)]
placement._require_cuda_torch = lambda: None
placement.GPU_START = -1000.0
check.COMMAND = [sys.executable, "-S", "-c", os.environ["CHECK"]]
"""
CHECKS = {
    "failed": "raise SystemExit('the weights differ')",
    "crashed": "import os; os.kill(os.getpid(), 11)",
}
JOB = ["eq", "--preset", "paper", "--set", "generations=1", "--set", "episodes=1", "--set", "population=2"]


@pytest.fixture
def launch(tmp_path, monkeypatch, spawn, cli):
    (tmp_path / "sitecustomize.py").write_text(MADE_UP_GPU)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def start(*options, check="failed", free=30 * 10**9):
        monkeypatch.setenv("CHECK", CHECKS[check])
        monkeypatch.setenv("FREE", str(free))
        spawn("run", *JOB, "--name", "a", *options).communicate()
        return cli("watch", "a", "--json").json

    return start


@pytest.mark.parametrize(
    ("check", "options"),
    [
        ("failed", []),
        ("crashed", ["--device", "cuda"]),
        ("crashed", ["--detach"]),
        ("failed", ["--detach", "--device", "cuda:0"]),
    ],
)
def test_a_failed_or_crashed_check_ends_on_numba(launch, cli, results, check, options):
    run = launch(*options, check=check)
    assert (run["status"], run["backend"], run["device"], run["attempt"]) == ("finished", "numba", "cpu", 1)
    assert "failed their check on cuda:0" in run["reason"]
    assert ("the weights differ" if check == "failed" else "it crashed") in run["reason"]
    cli("run", *JOB, "--name", "b")
    assert results(evoq.load("a")) == results(evoq.load("b"))


def test_a_queued_run_uses_the_cores_while_the_gpu_is_full(launch):
    run = launch("--detach", free=10**6)
    assert (run["status"], run["backend"]) == ("finished", "numba")
    assert run["reason"].startswith("auto takes the CPU, as no GPU has")


def test_a_run_that_asked_for_triton_fails_in_one_line(launch):
    run = launch("--detach", "--backend", "triton")
    assert run["status"] == "failed"
    assert "the weights differ" in run["error"]
