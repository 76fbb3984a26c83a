"""A run's task steps. These tasks pay 1 for each step, so the returns say how many steps there were."""

import gymnasium
import numpy as np
import pytest

import evoq
from evoq import Task
from evoq.errors import Failure


class Fuse(Task):
    """An episode lasts from 1 step to the horizon."""

    observations = {"left": (-1.0, 9.0)}
    actions = {"blow": (-1.0, 1.0)}
    parameters = {"speed": 1.0}
    horizon = 6
    uniforms = 1

    @staticmethod
    def reset(u, p):
        return (8 * u[0],)

    @staticmethod
    def step(state, action, p):
        left = state[0] - p.speed - 0.3 * action[0]
        return (left,), 1.0, left < 0

    @staticmethod
    def observe(state, p):
        return state


class GymFuse(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, bool(self.np_random.random() < 0.3), False, {}


gymnasium.register("Fuse-v0", GymFuse, max_episode_steps=6)
SMALL = {"population": 4, "actor": [4], "critic": [4, 3], "batch": 8, "warmup": 2, "fitness_episodes": 19}
CARTPOLE = {"population": 4, "fitness_episodes": 19}


@pytest.fixture(autouse=True)
def quick(monkeypatch, cores):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr("evoq.tasks.base.HELD_OUT", 4)
    cores(1)


def steps(run):
    return run.summary()["task_steps"]


def paid(run):
    """All members' returns, in training and in evaluation."""
    returns = sum(row["return_mean"] + 19 * row.get("mean", 0) for row in run.metrics)
    return round(run.config.population * returns)


@pytest.mark.parametrize(
    ("task", "backend"), [(Fuse, "numba"), (Fuse, "reference"), (f"{__name__}:Fuse-v0", "numba")]
)
def test_ddpg_counts_training_and_evaluation_and_a_lengthened_run_drops_its_conclusion(task, backend):
    run = evoq.run("ddpg", task=task, backend=backend, episodes=3, assess_every=2, **SMALL)
    assert steps(run) == paid(run) < 4 * 6 * (3 + 2 * 19)
    assert steps(evoq.resume(run, episodes=5)) == paid(run)
    (run.path / "status.json").unlink()
    assert steps(evoq.resume(run)) == paid(run)


@pytest.mark.parametrize("task", [Fuse, f"{__name__}:Fuse(speed=[1, 2])"])
def test_eq_counts_every_draw_but_not_the_held_out_score(task):
    totals = []

    def fitness(result):
        totals.extend(each.returns.sum() + each.training_returns.sum() for each in result.by_draw)
        return result.returns.mean(axis=1)

    run = evoq.run("eq", task=task, fitness=fitness, generations=2, episodes=3, strategy="elitist", **SMALL)
    assert steps(run) == sum(totals) > 0


def test_graphs_count_their_episodes():
    run = evoq.run("qlearning", task="cartpole", episodes=3, assess_every=2, **CARTPOLE)
    assert steps(run) == paid(run)
    run = evoq.run("neat", task="cartpole", generations=1, finalists=1, episodes_per_generation=9, **CARTPOLE)
    assert steps(run) == run.metrics[0]["steps"] + round(19 * run.metrics[0]["champion"])


def test_work_that_a_failure_loses_is_counted_once(tiny, monkeypatch):
    def fail_in_the_second(row):
        if row["generation"] == 2:
            raise Failure("no")

    with pytest.raises(Failure):
        tiny("ga", "a", generations=3, callback=fail_in_the_second)
    assert steps(evoq.resume("a")) == 3 * 6 * 2 * evoq.load("a").task.horizon
