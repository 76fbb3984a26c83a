"""A user's `Task`: one text on every back end, and one line for each mistake in it."""

import math
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import evoq
from evoq import Task, xp
from evoq.learning.lifetime import evaluate
from evoq.learning.spec import TDConfig
from evoq.tasks.base import held_out_states, random_states
from evoq.tasks.catalogue import open_task
from evoq.tasks.compiled import CompiledEnvironment

CRANE = """
import math
import numpy as np
from evoq import Task, xp

class Crane(Task):
    observations = {"x": (298.0, 302.0), "speed": (-5.0, 5.0)}
    actions = {"force": (-10.0, 10.0)}
    parameters = {"mass": 1.0}
    horizon = 40
    uniforms = 1

    @staticmethod
    def reset(u, p):
        return 2 * u[0] - 1, 0.0

    @staticmethod
    def step(state, action, p):
        x, speed = state
        speed = xp.clip(speed + 0.05 * action[0] / p.mass, -5.0, 5.0)
        x = x + 0.05 * speed
        return (x, speed), 2 - xp.abs(x), xp.abs(x) > 2.0

    @staticmethod
    def observe(state, p):
        return state[0] + 300, state[1]
"""
SPEED = "speed = xp.clip(speed + 0.05 * action[0] / p.mass, -5.0, 5.0)"


@pytest.fixture
def crane(monkeypatch):
    """Write crane.py, with some text replaced."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(old="", new=""):
        assert old in CRANE
        Path("crane.py").write_text(CRANE.replace(old, new))
        sys.modules.pop("crane", None)
        return "crane:Crane"

    yield write
    sys.modules.pop("crane", None)


def everything(x, y):
    """It uses each operator and function, and runs on plain numbers too."""
    near = (abs(x - y) < 0.5) | ~(x >= 0) & (y != 2)
    return (
        xp.sin(x) * xp.cos(y) - xp.tanh(x / 3) + xp.exp(-(y**2)) + xp.log(2 + xp.abs(x)) ** 1.7,
        xp.sqrt(x * x + 1) ** -3 + 2**y + xp.floor(3 * x) + x % 0.7 + y // 0.3 + (1 + y * y) ** 1.5,
        xp.where(near, xp.minimum(x, 0.1), xp.maximum(y, -0.1)) + xp.clip(x, -0.3, y + 2) + 3 * (x > y),
        np.float64(0.1) * np.sin(x) + xp.where(xp.where(x <= y, near, True), 0.1, xp.pi) - +x,
    )


class Everything(Task):
    observations = dict.fromkeys("abcd", (-math.inf, math.inf))
    actions, horizon, uniforms = {"a": (1.0, 5.0)}, 1, 2
    reset = staticmethod(lambda u, p: [2 * each - 1 for each in u])
    observe = staticmethod(lambda state, p: everything(*state))
    step = staticmethod(lambda state, action, p: (state, sum(everything(*state)) + action[0], False))


def test_traced_arithmetic_is_pythons_own(backend, born):
    task = CompiledEnvironment(Everything, "everything", {})
    states = random_states(task, 300, np.random.default_rng(0))
    wanted = np.array([everything(*state) for state in states])
    np.testing.assert_allclose(task.reset(states).observations, wanted, rtol=1e-6)
    learner = born(backend, members=1, observations=4)
    learner.reset(np.zeros(learner.spec.actor.size))
    np.testing.assert_allclose(evaluate(learner, task, states)[0], wanted.sum(axis=1) + 3, rtol=1e-12)


@pytest.mark.parametrize("name", ["cartpole-swingup(pole=(0.4, 0.8))", "lander(g=40)", "reacher"])
def test_numba_trains_and_evaluates_as_the_reference_does(born, lifetime, name):
    task = open_task(name).cut_to(12)
    sizes = {"observations": task.info.observations, "actions": task.info.actions}
    learners = [born(each, td=TDConfig(), warmup=5, batch=8, **sizes) for each in ("numba", "reference")]
    returns = [lifetime(learner, task, streams=3, episodes=range(4)) for learner in learners]
    np.testing.assert_allclose(*returns, rtol=1e-4)
    ours, theirs = (learner.state() for learner in learners)
    for array in theirs:
        np.testing.assert_allclose(ours[array], theirs[array], rtol=1e-3, atol=1e-4, err_msg=array)
    if "lander" in name:  # it falls to the ground within the time limit
        assert ours["steps"].max() < 30
        assert (ours["replay"][0, : ours["steps"][0], 9] == 0).sum() == 4
    states = random_states(task, 150, np.random.default_rng(0))
    np.testing.assert_allclose(*(evaluate(learner, task, states) for learner in learners), rtol=1e-4)


def test_noise_is_standard_normal_and_independent():
    class Noisy(Task):
        observations = dict.fromkeys("abc", (-math.inf, math.inf))
        actions, horizon, noises = {"a": (-1.0, 1.0)}, 100, 3
        reset = staticmethod(lambda u, p: (0, 0, 0))
        step = staticmethod(lambda state, action, p: (p.noise, 0, False))

    task = CompiledEnvironment(Noisy, "noisy", {})
    env = task.reset(held_out_states(task))
    noise = np.array([env.step(np.zeros((1000, 1)), np.ones(1000, bool)).observations for _ in range(100)])
    series = np.concatenate([noise[1:, 1:], noise[:-1, 1:], noise[1:, :-1]], axis=-1).reshape(-1, 9)
    np.testing.assert_allclose(np.cov(series.T), np.eye(9), atol=0.02)
    assert [noise.mean(), (noise**4).mean()] == pytest.approx([0, 3], abs=0.05)


def test_a_users_task_is_learned_and_its_saved_networks_take_raw_observations(crane):
    name = f"{crane()}(mass=2)"
    run = evoq.run("td3", task=name, population=2, episodes=120, actor=[16], critic=[16, 16], warmup=200)
    held_out = run.summary()["champion"]["held_out"]
    assert held_out > 72  # doing nothing gives 60
    assert abs(run.champion["visited"][:, 0] - 300).max() < 2.5
    assert evoq.evaluate(run)["mean"] == pytest.approx(held_out, abs=0.01)
    np.testing.assert_array_equal(run.snapshot(120)["critic"], run.critic)


def test_a_class_is_taken_and_its_edit_is_noticed(crane):
    crane()
    open_task("crane:Crane")
    run = evoq.run("ga", task=sys.modules["crane"].Crane, generations=1, population=4)
    assert run.config.task == "crane:Crane"
    crane("def reset", "# a comment\n    def reset")
    evoq.resume(run, generations=2)
    crane('"mass": 1.0', '"mass": 3.0')
    with pytest.raises(evoq.Mistake, match="--repaired"):
        evoq.resume(run, generations=3)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (SPEED, "speed = 1.0 if x > 0 else -1.0", ["Crane.step", "crane.py, line 20", "xp.where"]),
        (SPEED, "speed = max(speed, 0.0)", ["line 20", "xp.maximum"]),
        (SPEED, "speed = math.sin(x)", ["line 20", "functions of xp"]),
        (SPEED, "speed = np.arctan2(x, speed)", ["line 20", "arctan2"]),
        (SPEED, "speed = [1, 2][action[0]]", ["line 20", "xp.where"]),
        (SPEED, "speed = xp.where(x > 0 & speed > 0, 1, 2)", ["line 20", "(a < b) & (c < d)"]),
        (SPEED, "speed = p.weight", ["line 20", "no parameter 'weight'"]),
        (SPEED, "speed = p.noise[0]", ["line 20", "`noises`"]),
        (SPEED, "speed = action[1]", ["line 20", "IndexError"]),
        (SPEED, "speed = xp.arcsin(x)", ["line 20", "arcsin"]),
        (SPEED, "speed = speed + np.random.normal()", ["Crane.step", "p.noise"]),
        (", xp.abs(x) > 2.0", "", ["Crane.step", "line 17", "(state, reward, terminated)"]),
        ("return (x, speed),", "return (x, speed, x),", ["3 numbers", "`reset` gives 2"]),
        ("state[0] + 300, state[1]", "state[0]", ["Crane.observe", "`observations` names 2"]),
        ("return 2 * u[0] - 1, 0.0", "pass", ["Crane.reset", "not None"]),
        ("    @staticmethod\n    def reset(u", "    def reset(self, u", ["Crane.reset", "@staticmethod"]),
        ("horizon = 40", "", ["Crane (crane.py, line 6)", "`horizon`"]),
        ("horizon = 40", "horizon = 10**9", ["horizon", "100,000"]),
        ("(-10.0, 10.0)", "(-10.0, math.inf)", ["force", "finite"]),
        ("(298.0, 302.0)", "5", ["x in `observations`"]),
        ('"mass": 1.0', '"mass": (1, 2)', ["mass", "one finite number"]),
    ],
)
def test_a_mistake_gets_one_line_with_its_place(cli, crane, runs, old, new, words):
    cli("run", "ga", "--task", crane(old, new)).refused(*words)
    assert not runs.exists()


@pytest.mark.parametrize("name", ["pendulum(g=(7, 12))", "lander", "cartpole", "acrobot"])
@pytest.mark.filterwarnings("ignore:.*(Box|spec)")
def test_a_task_is_a_gymnasium_environment(name):
    check_env(evoq.make_env(name))


def test_built_in_tasks_have_gymnasium_ids():
    env = gymnasium.make("evoq.tasks.as_gymnasium:evoq/pendulum-v0", g=0.0, motor=-1)
    before = env.reset(seed=1)[0]
    assert env.step(np.float32([5.0]))[0][2] == pytest.approx(before[2] - 0.05 * 3 * 2)


def test_a_discrete_task_of_the_users_is_learned_alike_on_both_back_ends(crane):
    name = crane('{"force": (-10.0, 10.0)}', '("coast", "push")')
    settings = {"task": name, "population": 6, "generations": 2, "episodes_per_generation": 12}
    rows = [evoq.run("neatq", **settings, fitness_episodes=3).metrics]
    rows.append(evoq.run("neatq", **settings, fitness_episodes=3, backend="reference").metrics)
    assert rows[0] == [pytest.approx(row, rel=1e-9) for row in rows[1]]
