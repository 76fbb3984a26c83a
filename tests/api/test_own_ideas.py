"""Objects, fitness functions, callbacks and warm starts, as a notebook would use them."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import evoq
from evoq import Task, xp

EQ = {"population": 6, "generations": 3, "episodes": 2, "actor": [4], "fitness_episodes": 5, "batch": 8}
GA = {"population": 6, "generations": 3, "actor": [4], "fitness_episodes": 5}


def local_objects(pull=1.0):
    class Puck(Task):
        observations, actions, horizon, uniforms = {"x": (-2, 2)}, {"push": (-1, 1)}, 10, 1
        reset = staticmethod(lambda u, p: (2 * u[0] - 1,))
        step = staticmethod(
            lambda state, action, p: ((state[0] + 0.2 * action[0],), -xp.abs(state[0]), False)
        )

    class Climber:
        settings = {"step": 0.5, "tries": 2}

        def __init__(self, first, settings):
            self.best, self.shape, self.step = first[0], first.shape, settings.step

        def ask(self, rng):
            self.asked = self.best + self.step * rng.normal(size=self.shape)
            return self.asked

        def tell(self, fitness):
            self.best = self.asked[np.nanargmax(fitness)]

        def state(self):
            return {"best": self.best}

        def restore(self, state):
            self.best = state["best"]

    return {"task": Puck, "strategy": Climber, "fitness": lambda result: pull * result.returns.mean(axis=1)}


def test_a_run_on_objects_says_what_to_pass_to_resume_it(cli, results):
    objects = local_objects()
    whole = evoq.run("ga", **objects, **GA, step=0.3)
    part = evoq.run("ga", **objects, **GA | {"generations": 1}, step=0.3)
    assert (
        part.config.step,
        part.config["tries"],
        cli("show", part.name, "--json").json["config"]["step"],
    ) == (0.3, 2, 0.3)
    for role in objects:
        with pytest.raises(evoq.Mistake, match=rf"evoq.resume\(run, {role}=\.\.\.\)"):
            evoq.resume(part, generations=3, **{key: objects[key] for key in objects if key != role})
    with pytest.raises(evoq.Mistake, match="has changed"):
        evoq.resume(part, generations=3, **local_objects(pull=2.0))
    assert results(evoq.resume(part, generations=3, **local_objects())) == results(whole)


@pytest.mark.parametrize(
    ("given", "words"), [({"stepp": 1}, "did you mean step"), ({"tries": 0.5}, "tries cannot be 0.5")]
)
def test_a_strategys_own_settings_are_checked(given, words):
    with pytest.raises(evoq.Mistake, match=words):
        evoq.run("ga", **local_objects(), **GA, **given)


def test_a_strategys_own_settings_are_set_and_swept_from_the_command_line(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("wide.py").write_text(
        "from evoq.evolution.distributions import RandomSearch\n"
        "class Wide(RandomSearch):\n    settings = {'width': 1.0}\n"
        "    def __init__(self, first, settings):\n"
        "        super().__init__(first, settings)\n        self._sigma = settings.width\n"
    )
    options = [
        "--set",
        "strategy=wide:Wide",
        "--set",
        "generations=1",
        "--set",
        "population=4",
        "--set",
        "width=0",
    ]
    run = evoq.load(cli("run", "ga", *options, "--json").json["name"])
    assert run.metrics[0]["median"] == pytest.approx(run.metrics[0]["worst"], rel=0.01)
    assert cli("run", "ga", "--config", run.path / "config.toml", "--json").json["config"]["width"] == 0
    Path("sweep.toml").write_text(
        'methods = ["ga"]\n[settings]\nstrategy = "wide:Wide"\n[grid]\nwidth = [0.1, 0.2]'
    )
    groups = cli("study", "sweep.toml", "--dry-run", "--set", "generations=1", "--json").json["groups"]
    assert [group["group"] for group in groups] == ["ga width=0.1", "ga width=0.2"]


@pytest.mark.parametrize(
    "make", [lambda: gymnasium.make("Pendulum-v1", max_episode_steps=3), lambda: evoq.make_env("lander")]
)
def test_a_function_that_makes_a_gymnasium_environment_is_a_task(monkeypatch, make):
    monkeypatch.setattr("evoq.tasks.base.HELD_OUT", 4)
    run = evoq.run("ga", task=make, **GA | {"generations": 1, "fitness_episodes": 1})
    assert (run.status, run.task.horizon) == ("finished", 3 if run.task.observations == 3 else 1000)


def test_a_fitness_function_sees_the_generation_and_decides_the_champion():
    seen = []

    def smallest(result):
        seen.append(result)
        return -np.abs(result.genomes).sum(axis=1)

    run = evoq.run("eq", task="pendulum(motor=[-1, 1])", fitness=smallest, fresh_actors=False, **EQ)
    last = seen[-1]
    assert (last.returns.shape, last.training_returns.shape, len(last.by_draw)) == ((6, 5), (6, 2), 2)
    np.testing.assert_allclose(last.returns, (last.by_draw[0].returns + last.by_draw[1].returns) / 2)
    np.testing.assert_array_equal(run.critic, last.genomes[np.abs(last.genomes).sum(axis=1).argmin()])
    assert run.summary()["champion"]["fitness"] == pytest.approx(-np.abs(run.critic).sum())


@pytest.mark.parametrize(
    ("name", "task", "same"),
    [
        ("final", "pendulum", lambda result: result.returns.mean(axis=1)),
        ("area", "pendulum", lambda result: result.training_returns.mean(axis=1)),
        ("worst", "pendulum", lambda result: result.returns.min(axis=1)),
        (
            "worst",
            "pendulum(g=[2, 15])",
            lambda result: np.minimum(*(draw.returns.mean(1) for draw in result.by_draw)),
        ),
    ],
)
def test_the_built_in_fitness_functions(name, task, same):
    assert (
        evoq.run("eq", task=task, fitness=name, **EQ).metrics
        == evoq.run("eq", task=task, fitness=same, **EQ).metrics
    )


@pytest.mark.parametrize(
    ("fitness", "words"),
    [(lambda result: 1 / 0, "raised ZeroDivisionError"), (lambda result: result.returns, r"shape \(6, 5\)")],
)
def test_a_faulty_fitness_function_fails_in_one_line(fitness, words):
    with pytest.raises(evoq.Failure, match=words):
        evoq.run("ga", fitness=fitness, **GA)


def test_ga_has_no_learning_curve(cli):
    cli("run", "ga", "--set", "fitness=area").refused("ga does not learn")
    cli("run", "eq", "--set", "fitness=wrost").refused("did you mean worst")


def test_a_callback_adds_metrics_and_stops_a_run_that_can_be_resumed(results):
    def watch(row):
        return {"spread": np.float64(row["best"] - row["worst"])}

    whole = evoq.run("ga", callback=watch, **GA)
    assert [row["spread"] for row in whole.metrics] == [row["best"] - row["worst"] for row in whole.metrics]
    stopped = evoq.run("ga", callback=lambda row: row["generation"] < 2, **GA)
    assert (stopped.status, len(stopped.metrics)) == ("stopped", 2)
    assert results(evoq.resume(stopped)) == results(evoq.run("ga", **GA))


@pytest.mark.parametrize(
    ("answer", "words"),
    [(lambda: 1 / 0, "raised"), (lambda: {"best": 0}, "own metric"), (lambda: {"a": [1]}, "one number")],
)
def test_a_faulty_callback_loses_no_work(answer, words):
    with pytest.raises(evoq.Failure, match=words):
        evoq.run("ga", name="a", callback=lambda row: answer() if row["generation"] == 2 else None, **GA)
    assert evoq.load("a").summary()["progress"]["done"] == 2
    assert [row["generation"] for row in evoq.resume("a").metrics] == [1, 2, 3]


@pytest.mark.parametrize("method", ["ga", "td3", "eq"])
def test_a_warm_start_begins_at_the_champion_and_outlives_its_source(cli, method):
    task, widths = "cartpole-swingup", {"actor": [4], "critic": [6, 5]}
    source = evoq.run("td3", task=task, name="source", episodes=3, population=1, warmup=10, **widths)
    wanted, seen = source.champion, []
    settings = {
        "ga": GA | {"strategy": "elitist", "fitness": lambda result: -np.arange(6.0)},
        "eq": EQ | widths | {"strategy": "elitist", "fitness": lambda result: -np.arange(6.0)},
        "td3": widths | {"episodes": 1, "population": 1},
    }[method]
    run = evoq.run(method, task=task, start_from=source, callback=seen.append, **settings)
    for name in {"ga": ["actor"], "eq": ["critic"], "td3": ["actor", "critic"]}[method]:
        np.testing.assert_allclose(run.champion[name], wanted[name], atol=1e-6)
    cli("rm", "source", "-y")
    objects = {"fitness": settings["fitness"]} if "fitness" in settings else {}
    assert evoq.resume(run, **objects, **{f"{run.config.unit}s": 4}).status == "finished"


def test_a_warm_start_that_does_not_fit_is_refused(cli):
    evoq.run("ga", name="source", **GA)
    cli("run", "eq", "--set", "start_from=source").refused("no critic")
    cli("run", "ga", "--set", "start_from=source").refused("set actor=4")
    cli("run", "ga", "--set", "start_from=source", "--set", "actor=4", "--task", "lander").refused(
        "other sizes"
    )
    cli("run", "ga", "--set", "start_from=sorce").refused("did you mean source")
