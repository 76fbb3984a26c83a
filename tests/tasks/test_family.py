"""Parameters, and families of tasks, under every method."""

import itertools

import numpy as np
import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.methods import actors, generalist
from evoq.tasks.base import held_out_draws, held_out_states, random_draws
from evoq.tasks.catalogue import open_task

FAMILY = "pendulum(g=(7, 12), motor=[-1, 1])"
EQ = {"population": 4, "generations": 2, "episodes": 2, "actor": [4], "fitness_episodes": 3}


def parameters(task):
    return {name: parameter.values[0] for name, parameter in task.family.parameters.items()}


@pytest.mark.parametrize("seed", range(20))
def test_draws_cover_each_combination_of_choices_and_each_part_of_a_range(seed):
    task = open_task("pendulum(g=(7, 15), m=[1, 2, 3, 4], motor=[-1, 1])")
    drawn = [parameters(each) for each in random_draws(task, 8, np.random.default_rng(seed))]
    assert sorted(int(each["g"]) for each in drawn) == list(range(7, 15))
    assert {(each["m"], each["motor"]) for each in drawn} == set(itertools.product([1, 2, 3, 4], [-1, 1]))
    assert {each["m"] for each in drawn[:4]} == {1, 2, 3, 4}


def test_other_methods_draw_for_each_episode():
    g, _, _, motor = held_out_states(open_task(FAMILY))[:, 2:].T
    assert np.histogram2d(g, motor, bins=(5, 2), range=[[7, 12], [-1, 1]])[0].min() > 90
    assert set(motor) == {-1, 1}


def test_an_eq_draw_lasts_a_lifetime_and_the_held_out_score_teaches_on_others(monkeypatch):
    met, train, evaluate = [], generalist.train, actors.evaluate

    def spy_on_training(learner, task, *arguments):
        met.append(("train", learner.spec.members, tuple(parameters(task).values())))
        return train(learner, task, *arguments)

    def spy_on_evaluation(learner, task, states):
        (values,) = np.unique(states[:, 2:], axis=0)
        met.append(("evaluate", learner.spec.members, tuple(values)))
        return evaluate(learner, task, states)

    for module in (generalist, actors):
        monkeypatch.setattr(module, "train", spy_on_training)
    monkeypatch.setattr(actors, "evaluate", spy_on_evaluation)
    run = evoq.run("eq", "paper", task=FAMILY, **EQ)
    assert [entry[1:] for entry in met[::2]] == [entry[1:] for entry in met[1::2]]
    selecting, held_out = ([entry[2] for entry in met[::2] if entry[1] == size] for size in (4, 1))
    assert [sorted(values[3] for values in selecting[n : n + 2]) for n in (0, 2)] == [[-1, 1]] * 2
    assert len({*selecting, *held_out}) == 4 + len(held_out_draws(open_task(FAMILY)))
    assert run.summary()["updates"] == 2 * 2 * 4 * 2 * 200


@pytest.mark.parametrize(
    ("method", "task", "settings"),
    [
        ("eq", FAMILY, EQ),
        ("eq", "lander(wind=(-1, 1))", EQ | {"strategy": "elitist"}),
        (
            "td3",
            "lander(wind=(-1, 1))",
            {"population": 2, "warmup": 20, "assess_every": 3, "fitness_episodes": 3},
        ),
        ("ga", FAMILY, {"population": 4}),
        ("neatq", "cartpole(half_pole=(0.3, 1))", {"population": 4, "episodes_per_generation": 12}),
    ],
)
def test_a_resumed_run_on_a_family_equals_the_unbroken_one(results, method, task, settings):
    length = "episodes" if method == "td3" else "generations"
    part = evoq.run(method, task=task, **settings | {length: 2})
    whole = evoq.run(method, task=task, **settings | {length: 4})
    assert results(evoq.resume(part, **{length: 4})) == results(whole)
    assert np.isfinite(whole.summary()["champion"]["held_out"])


def test_neats_members_meet_the_same_draws():
    settings = {"population": 5, "generations": 1, "episodes_per_generation": 5, "initial_weights": 0}
    (row,) = evoq.run("neat", task="cartpole(force=(0.1, 20))", **settings).metrics
    assert row["best"] == row["worst"]


def test_critics_of_a_family_teach_on_it(cli):
    evoq.run("eq", task=FAMILY, name="a", **EQ)
    taught = cli("teach", "a", "--actor", 4, "--episodes", 2, "--set", "pupils=2", "--json").json
    assert taught["config"]["task"] == FAMILY
    assert -2000 < taught["champion"]["held_out"] < -500


def test_draws_follow_the_family():
    tasks = {"pendulum(g=15)": 1, "pendulum(g=(7, 12))": 2, "pendulum(g=[7, 9, 12], motor=[-1, 1])": 6}
    assert {task: resolve("eq", "quick", {"task": task}).draws for task in tasks} == tasks


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("pendulum(gravity=3)", ["unknown pendulum parameter 'gravity'", "g, m, l, motor"]),
        ("pendulum(g=(12, 7))", ["no range"]),
        ("pendulum(g=(1, 2, 3))", ["square brackets"]),
        ("pendulum(g=[])", ["g must be"]),
        ("pendulum(g='a')", ["g must be"]),
        ("pendulum(g=1e999)", ["g"]),
        ("pendulum(15)", ["pendulum(g=9.8"]),
        ("mountain-car(g=1)", ["no parameters"]),
        ("pendulum(g=[1, 2, 3])", ["draws (2) must be at least 3"]),
    ],
)
def test_a_bad_parameter_is_refused(cli, task, words):
    cli("run", "eq", "--task", task, "--set", "draws=2").refused(*words)
