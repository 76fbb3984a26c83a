"""The built-in tasks, beside their originals."""

import importlib.util
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.config.task_names import TASKS

SWINGUP = Path(__file__).parents[3] / "shared/cases/swingup.py"


def pump(env, observation, rng):
    """An action that mostly adds energy, so that episodes reach their ends and limits."""
    space, speed = env.action_space, observation[-1] * rng.choice([1, 1, 1, 1, -1])
    if isinstance(space, gymnasium.spaces.Discrete):
        return int(space.n - 1) * int(speed > 0)
    return np.float32(space.high * np.sign(speed) * rng.uniform(0.7, 1))


def assert_equal_steps(ours, theirs, set_state):
    """Each step begins from our state, since chaos would magnify the original's own rounding."""
    rng, endings = np.random.default_rng(0), 0
    for seed in range(4):
        observation, over = ours.reset(seed=seed)[0], False
        theirs.reset(seed=seed)
        while not over:
            set_state(np.array(ours._env.state)[:, 0])
            action = pump(ours, observation, rng)
            (observation, *result, _), (wanted, *their_result, _) = ours.step(action), theirs.step(action)
            np.testing.assert_allclose(observation, wanted, atol=2e-6)
            assert result == pytest.approx(their_result, abs=1e-6)
            over, endings = any(result[1:]), endings + result[1]
    return endings


@pytest.mark.parametrize("name", [name for name in TASKS if TASKS[name].twin])
def test_a_twin_equals_its_original_step_for_step(name):
    ours, theirs = evoq.make_env(name), gymnasium.make(TASKS[name].twin)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    np.testing.assert_allclose(ours.reset(seed=5)[0], theirs.reset(seed=5)[0], atol=1e-6)
    size = len(theirs.unwrapped.state)
    endings = assert_equal_steps(ours, theirs, lambda state: setattr(theirs.unwrapped, "state", state[:size]))
    assert bool(endings) == (name != "pendulum")


@pytest.mark.skipif(not SWINGUP.exists(), reason="the original swing-up is not in ../shared/cases")
def test_the_swing_up_equals_its_original():
    spec = importlib.util.spec_from_file_location("swingup", SWINGUP)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
    theirs = gymnasium.make(gymnasium.registry.pop("SwingUp-v0"))
    assert assert_equal_steps(
        evoq.make_env("cartpole-swingup"), theirs, lambda state: setattr(theirs.unwrapped, "s", state[:4])
    )


def test_the_reacher_keeps_its_momentum_without_motors_or_damping():
    env = evoq.make_env("reacher", damping=0)
    env.reset(seed=0)
    env.step([0.2, 0.1])
    momenta = []
    for _ in range(20):
        cos, _, w1, w2, *_ = env.step([0, 0])[0]
        momenta.append((1 + 2 * (1 + cos)) * w1 + (1 + cos) * w2)
    assert np.ptp(momenta) < 0.05 * abs(momenta[0])


def test_tasks_lists_them_with_their_parameters(cli):
    listed = {task["name"]: task for task in cli("tasks", "--json").json}
    assert list(listed) == list(TASKS)
    assert listed["pendulum"]["parameters"] == {"g": 10, "m": 1, "l": 1, "motor": 1}
    assert "cartpole-swingup" in cli("tasks").out


@pytest.mark.parametrize(
    ("typed", "usual"),
    [
        ("PENDULUM( m=1.5,g = 15.0 )", "pendulum(g=15, m=1.5)"),
        ("Cart-Pole Swing-Up", "cartpole-swingup"),
        ("CartPole", "CartPole"),
        ("Pendulum(g=3)", "Pendulum(g=3)"),
    ],
)
def test_names_take_their_usual_spelling_and_gymnasiums_stay_its_own(typed, usual):
    assert resolve("ga", "quick", {"task": typed}).task == usual
