"""Twins, parameters and families in an analysis."""

import numpy as np
import pytest

import evoq
from evoq.analysis.critics import common_task, gather
from evoq.analysis.optimal import solve
from evoq.analysis.space import held_out_angles_and_speeds, space_of
from evoq.analysis.tasks import equivalent_name
from evoq.reports import published, sections, tables
from evoq.reports.data import read_report_data
from evoq.reports.document import Table
from evoq.tasks.base import held_out_states
from evoq.tasks.catalogue import open_task

FAMILY = "pendulum(g=(7, 12), motor=[-1, 1])"


@pytest.mark.parametrize(
    ("name", "equivalent"),
    [
        ("Pendulum-v1", "pendulum"),
        ("Pendulum(g=10.0)", "pendulum"),
        ("Pendulum-v1(g=3.7)", "pendulum(g=3.7)"),
        ("pendulum(g=10, m=2)", "pendulum(m=2)"),
        ("MountainCarContinuous-v0", "mountain-car-continuous"),
        ("CartPole-v1", "cartpole"),
        ("Acrobot-v1", "acrobot"),
        ("CartPole-v1(sutton_barto_reward=True)", None),
        ("CartPole-v0", None),
        ("Reacher", None),
        ("MountainCar-v0", None),
        ("mine:Pendulum(g=10)", None),
    ],
)
def test_equal_tasks_have_one_name(name, equivalent):
    assert equivalent_name(name) == (equivalent or name)


def test_a_twin_and_its_original_go_together_as_two_groups(save):
    runs = [save(f"g{seed}", task="Pendulum-v1", seed=seed) for seed in range(2)]
    runs += [save(f"p{seed}", seed=seed, curve=(-seed,)) for seed in range(2)]
    data = read_report_data(runs, {"*": "eq"})
    assert data.analysis.members == {"eq on Pendulum-v1": [0, 1], "eq on pendulum": [2, 3]}
    tests = [block for block in sections.scores(data) if isinstance(block, Table)][1]
    assert [row[:3] for row in tests.rows] == [["pendulum", "eq on Pendulum-v1", "eq on pendulum"]]
    assert common_task(gather(runs)).name == "pendulum"


def test_other_parameters_are_compared_but_do_not_teach_together(cli, save, weights):
    for name, task in {"a": "pendulum", "b": "pendulum(g=3.7)", "c": "Pendulum-v1(g=3.7)"}.items():
        save(name, task=task, critic=weights()[0])
    found = evoq.analyze("*")
    usual, ours, theirs = (critic["regret"] for critic in found["critics"])
    assert ours == theirs != pytest.approx(usual, rel=0.01)
    assert any("different parameters: pendulum, pendulum(g=3.7)." in note for note in found.notes)
    cli("teach", "a", "b").refused("a learned pendulum", "b learned pendulum(g=3.7)")


def test_the_true_q_is_that_of_the_tasks_own_dynamics():
    task = open_task("pendulum(g=15, m=0.5, motor=-1)")
    optimum, env = solve(space_of(task.info), 0.9), task.reset(held_out_states(task)[:50])
    actions, returns = np.linspace(-1, 1, 21), 0
    promised = optimum.q(*held_out_angles_and_speeds()[:50].T, actions).max(axis=1)
    for step in range(100):
        best = actions[optimum.q(*optimum.grid.locate(env.observations), actions).argmax(axis=1)]
        returns += 0.9**step * env.step(best[:, None], np.ones(50, bool)).rewards
    assert np.median(np.abs(promised - returns)) < 0.01 * np.abs(returns).mean()


def test_an_import_visits_the_states_of_its_own_pendulum(cli, imported, weights):
    imported("usual", weights())
    imported("weightless", weights(), "--task", "pendulum(g=0)")
    fastest = [np.abs(evoq.load(name).champion["visited"][:, 2]).max() for name in ("usual", "weightless")]
    assert fastest[1] < 4 < 7 < fastest[0]
    assert "g=9.5, motor=-1" in cli("import", "critics.npy", "--name", "f", "--task", FAMILY).err
    cli("import", "critics.npy", "--name", "x", "--task", "lander").refused("only for the pendulum")


@pytest.mark.parametrize("task", ["pendulum(g=15)", FAMILY])
def test_published_values_stand_only_beside_the_papers_pendulum(save, imported, weights, task):
    run = save("a", preset="paper", task=task)
    imported("rows", weights(2), "--group", "ddpg", "--task", task)
    alone = evoq.analyze("*")
    assert not published.follows_paper(run.config)
    assert "the paper" not in repr(tables.all_tables(alone))
    assert any("one member, pendulum(g=9.5, motor=-1)" in note for note in alone.notes) == (task == FAMILY)
    save("usual", "ddpg")
    rows = tables.correlations(evoq.analyze("*"), "q").rows
    assert {row[-1] for row in rows if not row[0].startswith("the paper")} == {"-"}
