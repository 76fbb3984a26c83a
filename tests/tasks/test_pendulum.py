import hashlib

import gymnasium
import numpy as np
import pytest

from evoq.learning.lifetime import evaluate
from evoq.learning.spec import TDConfig
from evoq.tasks.base import TaskInfo, held_out_states
from evoq.tasks.catalogue import open_task

TASK = open_task("pendulum")


def gymnasium_at(state):
    env = gymnasium.make("Pendulum-v1")
    env.reset(seed=0)
    env.unwrapped.state = np.array(state, float)
    return env


@pytest.mark.parametrize("push", ["random", "to the speed limit"])
def test_it_equals_gymnasiums_step_for_step(push):
    rng = np.random.default_rng(0)
    start = TASK.initial_states(rng.random((1, 2)))
    ours, theirs, fastest = TASK.reset(start), gymnasium_at(start[0, :2]), 0
    for step in range(200):
        action = np.float32(rng.uniform(-1, 1) if push == "random" else np.sign(ours.observations[0, 2]))
        result = ours.step(np.array([[action]]), np.ones(1, bool))
        seen, reward, terminated, truncated, _ = theirs.step(TASK.info.scale(np.array([action])))
        np.testing.assert_allclose(result.observations[0], seen, atol=1e-6)
        assert result.rewards[0] == pytest.approx(reward, abs=1e-8)
        assert (result.terminated[0], result.truncated[0]) == (terminated, truncated) == (False, step == 199)
        fastest = max(fastest, abs(seen[2]))
    assert push == "random" or fastest == 8


def test_every_stored_row_reproduces_under_one_step_of_gymnasium(backend, born, lifetime):
    learner = born(backend, members=1, td=TDConfig())
    lifetime(learner, TASK, episodes=range(2))
    rows = learner.state()["replay"][0]
    assert len(rows) == 400
    env = gymnasium_at([0, 0]).unwrapped
    for cos, sin, omega, action, reward, continues, *following in rows:
        env.state = np.array([np.arctan2(sin, cos), omega], float)
        seen, earned, *_ = env.step(np.array([2 * action]))
        np.testing.assert_allclose([*following, reward, continues], [*seen, earned, 1], atol=1e-5)


def test_assessment_equals_playing_the_actor_in_gymnasium(backend, born):
    learner, start = born(backend, members=1), np.array([[2.0, -0.5]])
    env, seen, total = gymnasium_at(start[0]), np.float32([np.cos(2), np.sin(2), -0.5]), 0
    for _ in range(200):
        seen, reward, *_ = env.step(2 * learner.act(seen[None, None])[0, 0])
        total += reward
    assert evaluate(learner, TASK, np.append(start, [[10, 1, 1, 1]], axis=1)).item() == pytest.approx(
        total, rel=1e-5
    )


def test_actions_are_scaled_to_the_bounds_once():
    info = TaskInfo("t", ("x",), (0.0,), (1.0,), action_low=(1.0,), action_high=(5.0,), horizon=1)
    assert info.scale(np.float32([[-1], [0], [1]])).ravel().tolist() == [1, 3, 5]


def test_the_held_out_starts_never_change():
    initial_states = held_out_states(TASK)[:, :2].copy()
    assert initial_states.shape == (1000, 2)
    assert np.histogram2d(*initial_states.T, bins=4, range=[[-np.pi, np.pi], [-1, 1]])[0].min() > 55
    assert hashlib.sha256(initial_states.tobytes()).hexdigest()[:16] == "9d80f826386ba4cf"
