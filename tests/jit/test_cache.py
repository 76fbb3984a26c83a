"""Compiled kernels on disk: kept by content, and compiled again if they are damaged."""

import ctypes
import errno
import subprocess
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from numba.core import event

from evoq import Task
from evoq.evolution.selection import choose
from evoq.jit import compiler
from evoq.jit.fingerprint import fingerprint
from evoq.learning.cpu.dynamics import compile_dynamics
from evoq.learning.discrete.fused import FusedQLearner
from evoq.learning.discrete.learner import EpisodeSchedule, QConfig
from evoq.tasks import scheduling
from evoq.tasks.base import TaskInfo, held_out_states
from evoq.tasks.compiled import CompiledEnvironment
from evoq.tasks.discrete import DiscreteDynamics

INFO = TaskInfo("line", ("x",), (-9.0,), (9.0,), (-1.0,), (1.0,), horizon=3, n_actions=2)
GAIN = 1.0


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOQ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(compiler, "_compiled", {})
    return tmp_path / "cache"


def line(pay):
    """Every task made here has the same module, names and code."""

    class Line(Task):
        observations, actions, horizon = {"x": (-9.0, 9.0)}, {"push": (-1.0, 1.0)}, 3
        reset = staticmethod(lambda u, p: (0.0,))
        step = staticmethod(lambda state, action, p: ((state[0] + action[0],), GAIN * pay, False))

    return CompiledEnvironment(Line, "line", {})


def one_step(task):
    """The reward, and whether getting it took a compilation, as in a new process."""
    compiler._compiled.clear()
    with event.install_recorder("numba:run_pass") as passes:
        address = compile_dynamics.__wrapped__(task.dynamics, 1)
    arrays = np.zeros(3), np.zeros(1, np.float32), np.zeros(1, np.float32)
    kind = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, ctypes.c_int64, ctypes.c_bool)
    kind(address)(*(array.ctypes.data for array in arrays), 1, True)
    return arrays[0][1], bool(passes.buffer)


def entries(cache):
    return [path for path in cache.glob("numba/*/*") if path.name != "lock"]


DAMAGE = {
    "empty": lambda stored: b"",
    "truncated": lambda stored: stored[: len(stored) // 2],
    "zeroed block": lambda stored: stored[:512] + bytes(1024) + stored[1536:],
    "one bit": lambda stored: stored[:700] + bytes([stored[700] ^ 1]) + stored[701:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_kernel_is_compiled_again_and_mended(cache, damage):
    assert one_step(line(2.0)) == (2.0, True)
    (entry,) = entries(cache)
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert one_step(line(2.0)) == (2.0, True)
    assert one_step(line(2.0)) == (2.0, False)


def test_a_full_disk_costs_only_a_compilation(cache, monkeypatch):
    def fill(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert one_step(line(2.0)) == (2.0, True)
    assert entries(cache) == []


def test_a_cache_that_cannot_be_made_costs_only_a_compilation(cache):
    cache.touch()
    assert one_step(line(2.0)) == (2.0, True)


def test_continuous_tasks_in_one_file_keep_their_own_dynamics(cache, monkeypatch):
    assert [one_step(line(pay)) for pay in (2.0, 3.0, 2.0)] == [(2.0, True), (3.0, True), (2.0, False)]
    monkeypatch.setitem(globals(), "GAIN", 10.0)
    assert one_step(line(2.0)) == (20.0, True)


def test_discrete_tasks_in_one_file_keep_their_own_rules(cache):
    def total(pay):
        def reset(state, initial_state):
            state[0] = 0.0

        def observe(state, inputs, values, action_mask):
            inputs[0], values[0] = 0, 1.0

        compiler._compiled.clear()
        transitions = DiscreteDynamics(1, float, 1, reset, lambda state, action: (pay, False), observe)
        task = scheduling.JobScheduling()
        task.info, task.transitions = INFO, transitions
        learner = FusedQLearner(task, choose, lambda: None)
        return learner.run(EpisodeSchedule.equal(1, np.zeros((1, 1))), QConfig()).means[0]

    assert [total(1.0), total(2.0), total(1.0)] == [3.0, 6.0, 3.0]
    assert len(entries(cache)) == 2


@pytest.mark.parametrize(
    "edit",
    [
        ("0.5", "0.25"),
        ("[1.0, 2.0]", "[1.0, 3.0]"),
        ("scale=2", "scale=3"),
        ("x + scale", "x - scale"),
        ("9.8", "1.6"),
        ("np.sin", "np.cos"),
    ],
)
def test_a_fingerprint_follows_all_that_a_function_uses(edit):
    source = """
world.G, TABLE = 9.8, np.array([1.0, 2.0])
def helper(x, scale=2): return helper(x + scale) if x < 0 else TABLE[0] * world.G
def step(x): return [0.5 * np.sin(helper(x)) for _ in range(2)]
"""

    def of(text):
        names = {"np": np, "world": ModuleType("world")}
        exec(text, names)
        return fingerprint(names["step"])

    assert of(source) == of(f"\n# moved down\n{source}") != of(source.replace(*edit))


def test_a_fingerprint_is_the_same_in_another_process():
    code = (
        "from evoq.jit.fingerprint import fingerprint; from evoq.tasks import scheduling as s;"
        "print(fingerprint(s.reset, s.step, s.observe))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == fingerprint(scheduling.reset, scheduling.step, scheduling.observe)


def test_held_out_starts_have_any_size_and_keep_their_first_six_dimensions():
    initial_states = held_out_states(SimpleNamespace(uniforms=40, initial_states=lambda uniform: uniform))
    assert initial_states.shape == (1000, 40)
    six = np.outer(np.arange(1.0, 1001), np.sqrt([2.0, 3.0, 5.0, 7.0, 11.0, 13.0])) % 1.0
    np.testing.assert_array_equal(initial_states[:, :6], six)
    np.testing.assert_allclose(initial_states.mean(axis=0), 0.5, atol=0.02)
    assert np.linalg.matrix_rank(initial_states) == 40
