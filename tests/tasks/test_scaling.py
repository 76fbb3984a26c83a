"""A Gymnasium task learns the same in any units, and its spaces and length are taken as they are."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import evoq
from evoq.config.resolve import resolve, to_template
from evoq.learning.rewards import reward_scaler, value_units
from evoq.learning.spec import TDConfig
from evoq.networks.forward import evaluate
from evoq.networks.layout import Layout
from evoq.tasks.base import RewardStats, TaskInfo


@pytest.fixture(autouse=True)
def short(own_code, few_held_out, monkeypatch):
    monkeypatch.setattr("evoq.methods.graphs.VISITED", 30)


PUCK = "own_code:Puck-v0"
BRIEF = {
    "eq": {"population": 6, "generations": 3},
    "ga": {"population": 6, "generations": 3},
    "ddpg": {"population": 1, "episodes": 10},
    "td3": {"population": 1, "episodes": 10},
    "neat": {"population": 8, "generations": 2, "episodes_per_generation": 30},
    "neatq": {"population": 8, "generations": 2, "episodes_per_generation": 30},
    "qlearning": {"episodes": 20},
}


def held_out(run):
    return run.summary()["champion"]["held_out"]


@pytest.mark.parametrize("method", BRIEF)
def test_every_method_scores_the_same_in_other_units(method):
    continuous = method in ("eq", "ga", "ddpg", "td3")
    common = f"bounded={method in ('eq', 'td3', 'neat')}, actions={'box' if continuous else 'discrete'!r}"
    plain, other = (
        evoq.run(method, task=f"{PUCK}({common}, {units})", **BRIEF[method])
        for units in ("", "gain=1e-3, offset=300.0, pay=1e4")
    )
    assert held_out(other) == pytest.approx(1e4 * held_out(plain), rel=1e-3)
    assert other.metrics[-1]["mean"] == pytest.approx(1e4 * plain.metrics[-1]["mean"], rel=1e-3)


def test_saved_networks_take_and_give_the_tasks_own_units():
    task = f"{PUCK}(gain=10.0, offset=300.0, pay=1e3, bonus=5.0)"
    run = evoq.run("ddpg", task=task, population=1, episodes=300, discount=0.5)
    assert held_out(run) / 1e3 - 50 > -1
    assert abs(run.champion["visited"] - 300).max() <= 20
    layout = Layout.critic(1, run.config["critic"], 1)
    q, _ = evaluate(layout, run.critic, np.array([[300.0], [308.0]]), np.zeros(1))
    # From 0.8 it waits a step and then moves in: 0.8 + 0.6 / 2 + 0.4 / 4 + 0.2 / 8.
    assert q[:, 0] == pytest.approx([10_000, 10_000 - 1225], abs=200)


@pytest.mark.parametrize("discount", [0.0, 0.9, 1.0])
def test_scaled_rewards_sum_to_the_scaled_value_of_an_episode_that_terminates(discount):
    info = TaskInfo("", (), (), (), (), (), 9, rewards=RewardStats(shift=-7.0, scale=3.0))
    td, rewards = TDConfig(discount), np.random.default_rng(0).normal(size=9)
    weights, (shift, scale) = discount ** np.arange(9), value_units(info, td)
    scaled = reward_scaler(info, td)(rewards, np.arange(9) == 8)
    assert shift + scale * (weights @ scaled) == pytest.approx(weights @ rewards)


def test_a_resume_uses_the_recorded_scaling(monkeypatch, results):
    options = {"task": f"{PUCK}(bounded=False)", "population": 1}
    run, longer = (evoq.run("ddpg", episodes=episodes, **options) for episodes in (3, 6))
    recorded = json.loads((run.path / "run.json").read_text())["task"]
    assert 0.5 < recorded["input_scale"][0] < 2
    assert recorded["rewards"]["shift"] < 0
    monkeypatch.setattr("evoq.tasks.gym.scaled_to", None)
    assert results(evoq.resume(run.name, episodes=6)) == results(longer)


def test_presets_scale_only_a_gymnasium_task_and_a_printed_file_follows_the_task():
    printed = tomllib.loads(to_template("ddpg"))
    assert not resolve("ddpg").scaling
    assert resolve("ddpg", "paper", {"task": PUCK}).scaling
    assert resolve("ddpg", "quick", printed, {"task": PUCK}).scaling
    run = evoq.run("ddpg", task=PUCK, scaling=False, **BRIEF["ddpg"])
    assert (run.task.input_scale, run.task.rewards) == ((), None)


@pytest.mark.parametrize("by", ["statistics", "own", "clip"])
def test_wrappers_that_scale_or_clip_give_way_to_ours(by):
    units = "offset=300.0, bounded=False"
    run = evoq.run("ddpg", task=f"own_code:wrapped-v0(by={by!r}, {units})", **BRIEF["ddpg"])
    plain = evoq.run("ddpg", task=f"{PUCK}({units})", **BRIEF["ddpg"])
    assert (run.metrics, run.actor.tobytes()) == (plain.metrics, plain.actor.tobytes())
    assert ("stands in for" in (run.path / "log.txt").read_text()) == (by != "clip")


OWN_TASK = """
from evoq import Task, xp

class Puck(Task):
    observations, actions, parameters = {"x": (-2.0, 2.0)}, ("left", "stay", "right"), {"pay": 1.0}
    horizon, uniforms = 10, 1
    reset = staticmethod(lambda u, p: (2 * u[0] - 1,))
    observe = staticmethod(lambda state, p: state)

    @staticmethod
    def step(state, action, p):
        x = xp.clip(state[0] + 0.2 * (action[0] - 1), -2.0, 2.0)
        return (x,), -p.pay * xp.abs(x), False
"""


@pytest.mark.parametrize("task", [f"{PUCK}(actions='discrete', pay=500.0)", "paid_puck:Puck(pay=500.0)"])
def test_the_value_scale_follows_the_rewards_unless_it_is_set(task):
    Path("paid_puck.py").write_text(OWN_TASK)
    run = evoq.run("qlearning", task=task, population=2, episodes=600, anneal_episodes=600)
    assert -2 * 10 * 500 < run.champion["value_scale"] < -10 * 500 / 2
    assert held_out(run) / 500 > -2.5  # doing nothing gives -5
    assert evoq.run("neatq", task=task, **BRIEF["neatq"]).champion["value_scale"] < -1000
    assert evoq.run("neatq", task=task, value_scale=7, **BRIEF["neatq"]).champion["value_scale"] == 7


@pytest.mark.parametrize(
    ("actions", "names"),
    [
        ("discrete", ()),
        ("levers", ("[-1, 0]",)),
        ("integers", ("[-1]",)),
        ("named", ("{'push': -1, 'light': [0]}",)),
    ],
)
def test_any_small_set_of_actions_reaches_the_task_as_its_space_would_give_it(actions, names):
    run = evoq.run("neat", task=f"{PUCK}(actions={actions!r})", generations=2)
    assert run.task.action_names[:1] == names
    assert held_out(run) > -3.5  # doing nothing gives -5


def test_a_task_that_ends_itself_is_not_cut_short(monkeypatch):
    monkeypatch.setattr("evoq.tasks.base.HELD_OUT", 2)
    run = evoq.run("ddpg", task="own_code:Year-v0", population=1, episodes=1, fitness_episodes=1)
    assert (run.task.horizon, held_out(run)) == (1200, 1)
    assert held_out(evoq.resume(run, episodes=2)) == 1


@pytest.mark.parametrize(("method", "actions"), [("ddpg", "box"), ("qlearning", "discrete")])
def test_a_rare_nan_spoils_no_weight_and_no_score_and_is_named(method, actions):
    run = evoq.run(method, task=f"own_code:RareNan-v0(actions={actions!r})", population=1, episodes=80)
    assert None in [row.get("return_mean") for row in run.metrics]
    assert -15 < held_out(run) < 0
    assert "of 50 episodes, which are left out" in (run.path / "log.txt").read_text()
