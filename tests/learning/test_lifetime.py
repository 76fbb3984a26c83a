"""Learning on tasks so small that the right answer is known."""

import numpy as np
import pytest
import torch

from evoq.learning.draws import BLOCK, Noise, RandomStream
from evoq.learning.lifetime import evaluate
from evoq.learning.reference.rules import q_value
from evoq.learning.spec import TDConfig
from evoq.tasks.base import Environment, StepResult, TaskInfo
from evoq.tasks.catalogue import open_task


class Probe(Environment):
    """One observation, always 1. An initial state is the length of its episode."""

    info, uniforms = TaskInfo("probe", ("one",), (1.0,), (1.0,), (-1.0,), (1.0,), horizon=10), 1

    def __init__(self, reward, ending, length=4.0):
        self.reward, self.ending, self.length = reward, ending, length

    def initial_states(self, uniform):
        return np.full_like(uniform, self.length)

    def reset(self, states):
        self.left, self.observations = states[:, 0].copy(), np.ones((len(states), 1), np.float32)
        return self

    def step(self, actions, active):
        self.left -= 1
        over, rewards = self.left <= 0, np.where(active, self.reward(actions[:, 0]), np.nan)
        return StepResult(
            self.observations, rewards, over & (self.ending == "death"), over & (self.ending == "time")
        )


def q_of(learner):
    one = torch.ones(1, 1, 1)
    action = torch.tensor(learner.act(one.numpy()))
    return q_value(learner.spec.critic, torch.tensor(learner.weights("critic")), one, action).item()


@pytest.mark.parametrize(
    ("ending", "as_released", "value"), [("death", False, 1), ("time", False, 2), ("time", True, 1)]
)
def test_the_target_bootstraps_at_a_time_limit_and_not_at_a_true_end(
    backend, born, lifetime, ending, as_released, value
):
    rule = TDConfig(discount=0.5, tau=0.2, time_limit_terminal=as_released)
    learner = born(backend, members=1, observations=1, td=rule, batch=8)
    learner.reset(learner.weights("actor"), learner.weights("critic"), 0.0, 1e-2)
    lifetime(learner, Probe(np.ones_like, ending, 1), episodes=range(250))
    assert q_of(learner) == pytest.approx(value, abs=0.05)


def test_the_actor_climbs_to_the_rewarded_action(born, lifetime):
    learner = born("numba", members=15, observations=1, td=TDConfig(discount=0.0), warmup=300)
    learner.reset(learner.weights("actor"), learner.weights("critic"), 1e-3, 1e-2)
    lifetime(learner, Probe(lambda action: -((action - 0.4) ** 2), "death"), episodes=range(500))
    assert np.median(learner.act(np.ones((15, 1, 1), np.float32))) == pytest.approx(0.4, abs=0.1)


def test_members_whose_episodes_end_early_keep_their_own_clock(backend, born, lifetime):
    lengths = [2.0, 7.0, 3.0]
    tasks = [Probe(np.ones_like, "death", length) for length in lengths]
    together, in_step = (born(backend, observations=1, td=TDConfig()) for _ in range(2))
    returns = lifetime(together, tasks, streams=3, episodes=range(3))
    assert returns.tolist() == [[2] * 3, [7] * 3, [3] * 3]
    assert together.steps.tolist() == [6, 21, 9]
    states = np.repeat(lengths, 2).reshape(3, 2, 1)
    assert evaluate(together, tasks[0], states).tolist() == [[2, 2], [7, 7], [3, 3]]
    lifetime(in_step, tasks[2], streams=3, episodes=range(3))
    np.testing.assert_allclose(together.weights("actor", 2), in_step.weights("actor", 2), atol=1e-6)


def test_a_nan_member_changes_no_other(backend, born, lifetime):
    sound, poisoned = (born(backend, td=TDConfig(), batch=50) for _ in range(2))
    poisoned.arrays["critic"][0] = np.nan
    returns = [lifetime(learner, open_task("pendulum"), episodes=range(1)) for learner in (sound, poisoned)]
    assert np.isnan(returns[1][0]).all()
    np.testing.assert_array_equal(returns[0][1:], returns[1][1:])
    np.testing.assert_array_equal(sound.weights("actor")[1:], poisoned.weights("actor")[1:])


def test_draws_do_not_depend_on_how_they_are_asked_for(born):
    spec = born("numba", capacity=700, warmup=30).spec
    whole = RandomStream(spec, Noise(0.99, 0.1), 3).steps(0, 4 * BLOCK)
    late = RandomStream(spec, Noise(0.99, 0.1), 3).steps(2 * BLOCK + 17, 600)
    for all_of_it, part in zip(whole, late, strict=True):
        np.testing.assert_array_equal(all_of_it[2 * BLOCK + 17 :][:600], part)
    replay_indices = whole[1]
    assert (replay_indices.max(axis=1) <= np.minimum(np.arange(4 * BLOCK), 699)).all()
    assert np.unique(replay_indices[700:]).tolist() == list(range(700))


def test_the_papers_noise_is_one_unbroken_path(born):
    noise = Noise.ornstein_uhlenbeck(theta=0.15, sigma=0.2, dt=0.01)
    assert (noise.keep, noise.scale) == pytest.approx((0.9985, 0.02))
    path = RandomStream(born("numba").spec, noise, 0).steps(0, 40 * BLOCK)[0][:, 0]
    kicks = path[1:] - 0.9985 * path[:-1]
    assert kicks.std() == pytest.approx(0.02, rel=0.02)
    assert np.abs(kicks).max() < 0.1
