"""Q-learning's presets: that they learn, follow the task, and leave saved runs as they were."""

import tomllib

import pytest

import evoq
from evoq.analysis.neat import CAR, JOBS
from evoq.config.resolve import resolve, to_template, validate

TASKS = [CAR, JOBS, "CartPole-v1"]


def last_assessment(task, **changes):
    """The mean over networks, because the best of eight can schedule well by luck."""
    return evoq.run("qlearning", task=task, **changes).metrics[-1]["mean"]


@pytest.mark.parametrize(
    ("task", "untrained", "trained", "population"), [(CAR, -1000, -200, 8), (JOBS, -12_000, -11_000, 3)]
)
def test_the_defaults_learn(task, untrained, trained, population):
    assert last_assessment(task, learning_rate=0, episodes=1) < untrained
    assert last_assessment(task, population=population) > trained


def test_the_defaults_learn_a_gymnasium_task():
    """A random policy keeps the pole up for about 22 steps."""
    run = evoq.run("qlearning", task="CartPole-v1(max_episode_steps=60)", episodes=1500, anneal_episodes=1500)
    assert run.metrics[-1]["best"] > 45


@pytest.mark.parametrize("preset", ["quick", "paper"])
@pytest.mark.parametrize("task", TASKS)
def test_a_preset_follows_the_task_and_gives_way_to_the_user(preset, task):
    usual = resolve("qlearning", preset, {"task": task})
    assert usual.value_scale == {CAR: -200, JOBS: -20_000}.get(task, "auto")
    assert resolve("qlearning", preset, {"value_scale": 7}, {"task": task}).value_scale == 7
    for other in TASKS:
        printed = tomllib.loads(to_template("qlearning", preset, other))
        moved = resolve("qlearning", "quick", printed, {"task": task})
        assert (moved.value_scale, moved.discount) == (usual.value_scale, usual.discount)


@pytest.mark.parametrize(
    ("task", "published"), [(CAR, (4, 1, 0, -100, 0.001, 0)), (JOBS, (4, 0.95, 0.05, -1000, 0.01, 0.6))]
)
def test_a_saved_run_that_lacks_a_setting_takes_the_published_one(task, published):
    got = validate({"method": "qlearning", "task": task})
    names = ("hidden", "discount", "exploration", "value_scale", "learning_rate", "trace_decay")
    assert tuple(got[name] for name in names) == published
