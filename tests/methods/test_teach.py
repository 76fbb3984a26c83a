"""`evoq teach`."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import evoq
from evoq.analysis.teaching import teaching_result
from evoq.methods.teach import Teach
from evoq.networks.layout import Layout
from evoq.reports import tables
from evoq.store.files import read_arrays
from evoq.tasks.catalogue import open_task


@pytest.fixture
def teach(cli):
    def run(name, *arguments, episodes=4):
        small = "--set", "pupils=2", "--set", "assess_every=2", "--episodes", episodes
        result = cli("teach", "--name", name, "--device", "cpu", "--json", *small, *arguments)
        assert result.status == 0, result.err
        return evoq.load(name)

    return run


def pushing(direction):
    """Q = direction × a."""
    weights = np.zeros(311, np.float32)
    weights[[280, 290, 300]] = 1, 2, direction
    return weights


def state(run):
    return {
        name: array.tobytes() for name, array in read_arrays(run.path / "checkpoint.safetensors")[0].items()
    }


def play(run):
    """The champion's actions and mean return from the paper's grid of starts, in plain NumPy."""
    layers = Layout.actor(3, run.champion["hidden"].tolist(), 1).split(run.actor)
    starts = np.array([(t, w) for t in np.linspace(-np.pi, np.pi, 20) for w in np.linspace(-1, 1, 5)])
    episodes, total = open_task("pendulum").reset(np.column_stack([starts, [[10, 1, 1, 1]] * 100])), 0
    for _ in range(200):
        x = episodes.observations
        for matrix, bias in layers[:-1]:
            x = np.maximum(x @ matrix + bias, 0)
        actions = np.tanh(x @ layers[-1][0] + layers[-1][1])
        total += episodes.step(actions, np.ones(100, bool)).rewards.mean()
    return actions, total


@pytest.mark.parametrize("direction", [1, -1])
def test_pupils_do_as_their_critic_says_and_are_assessed_on_the_grid(save, teach, direction):
    save("a", critic=pushing(direction))
    run = teach("t", "a", "--actor", "20,10", "--set", "actor_rate=0.01")
    summary, (actions, total) = run.summary(), play(run)
    assert (direction * actions > 0.99).all()
    assert summary["champion"]["fitness"] == pytest.approx(total, abs=0.5)
    assert (summary["backend"], summary["updates"]) == ("numba", 2 * 4 * 200)
    np.testing.assert_array_equal(run.critic, pushing(direction))


def test_a_critic_teaches_the_same_in_any_company(save, teach):
    save("a"), save("b", hidden=(6, 5)), save("c")
    alone = teaching_result(teach("alone", "c", "--actor", "5"))
    together = teaching_result(teach("all", "a", "b", "c", "--actor", "8,4", "--actor", "5"))
    assert [(course.actor, course.episodes) for course in together.courses] == [
        ("8,4", [2, 4]),
        ("5", [2, 4]),
    ]
    np.testing.assert_array_equal(together.courses[1].fitness[:, 2], alone.courses[0].fitness[:, 0])
    assert len(np.unique(together.courses[1].fitness[-1])) == 6


def test_stopped_or_lengthened_it_ends_with_the_same_bits_without_its_sources(cli, save, teach, monkeypatch):
    sources = save("a"), save("b", hidden=(6, 5))
    arguments = "a", "b", "--actor", "5", "--actor", "8,4", "--set", "checkpoint_seconds=0"
    unbroken, short = teach("unbroken", *arguments, episodes=6), teach("short", *arguments, episodes=2)

    def interrupted(self, number, step=Teach.step):
        report = step(self, number)
        if number == 3:
            raise KeyboardInterrupt
        return report

    with monkeypatch.context() as patch:
        patch.setattr(Teach, "step", interrupted)
        stop = cli("teach", "a", "b", "--name", "stopped", "--config", unbroken.path / "config.toml")
    assert (stop.status, "stopped at episode 3" in stop.err) == (130, True)
    for source in sources:
        shutil.rmtree(source.path)
    for run in evoq.resume("stopped"), evoq.resume(short, episodes=6):
        assert state(run) == state(unbroken)
        assert (run.metrics, run.rows("pupils")) == (unbroken.metrics, unbroken.rows("pupils"))


def test_large_actors_can_stop_early(save, teach):
    save("a")
    run = teach("t", "a", "--actor", "5", "--actor", "100,100", "--set", "large_episodes=1", episodes=3)
    assert [course.episodes for course in teaching_result(run).courses] == [[1], [2, 3]]
    assert run.summary()["updates"] == 2 * (3 + 1) * 200


def test_the_table_counts_critics_not_pupils(cli, save, teach):
    for n in range(3):
        save(f"e{n}"), save(f"d{n}", "ddpg")
    run = teach("t", "e*", "d*", "--actor", "5")
    means = np.reshape([row["fitness"] for row in run.rows("pupils")[-12:]], (2, 3, 2)).mean(axis=2)
    found = cli("analyze", "t", "--json").json
    last = found["teaching"][0]["periods"][-1]
    assert [(each["group"], each["n"]) for each in last["groups"]] == [("eq", 3), ("ddpg", 3)]
    assert [each["std"] for each in last["groups"]] == pytest.approx(means.std(axis=1))
    assert last["tests"][0]["welch_p"] == pytest.approx(stats.ttest_ind(*means, equal_var=False).pvalue)
    assert found["q"] == cli("analyze", "e*", "d*", "t", "--json").json["q"]
    assert "Table 1" in cli("teach", "t", "--actor", "5", "--episodes", 1).out


def test_mistakes_leave_no_run(cli, save, runs):
    save("a"), save("b", world="Other-v0"), save("graph", "neat", critic=False)
    cli("teach", "a", "b").refused("one task")
    cli("teach", "graph").refused("no critic")
    cli("teach", "a", "--actor", "0").refused("actors")
    cli("teach", "a", "--actor", "wide").refused("actors")
    cli("teach", "a", "--episodes", 0).refused("episodes")
    cli("teach", "a", "--preset", "papr").refused("paper")
    cli("teach", "a", "--set", "task=mountain-car").refused("pendulum")
    cli("teach", "a", "--actor", "900000,900000").refused("memory")
    assert sorted(path.name for path in runs.iterdir() if path.name[0] != ".") == ["a", "b", "graph"]


@pytest.mark.parametrize("unlike", [("--preset", "quick"), ("--preset", "paper", "--set", "batch=8")])
def test_published_figures_stand_apart_from_actors_that_learn_otherwise(save, teach, unlike):
    save("a")
    ours, _, theirs = tables.teaching(teaching_result(teach("t", "a", "--actor", "5", *unlike, episodes=1)))
    assert np.shape([ours.header, *ours.rows]) == (2, 3)
    assert theirs.rows[0] == ["5", "50", "-1129.5 ± 194.5 *", "-1347.2 ± 176.8 *"]


def test_only_finished_critics_teach_and_each_once(cli, save, teach, runs):
    shutil.copytree(save("a").path, runs / "copy")
    save("b", seed=1), save("early", seed=2, status="stopped"), save("broken", seed=3)
    for path in (runs / "broken").glob("*.safetensors"):
        path.write_bytes(b"cut")
    assert [critic.name for critic in teaching_result(teach("t", "*", "--actor", "5")).critics] == ["a", "b"]
    assert teaching_result(teach("u", "early", "--actor", "5")).members == {"unfinished eq": [0]}
    teach("again", "a", "b", "--actor", "5")
    found = cli("analyze", "t", "again", "--json")
    assert [lesson["name"] for lesson in found.json["teaching"]] == ["t"]
    assert "repeats of it: again" in found.err


def test_a_teaching_run_that_holds_repeats_counts_them_once(save, teach, monkeypatch):
    """Version 0.1.0 saved such runs."""
    monkeypatch.setattr("evoq.jobs.derived._teachers", lambda gathered: gathered)
    save("a", critic=pushing(1)), save("b", critic=pushing(1)), save("c", critic=pushing(-1), seed=1)
    lesson = teaching_result(teach("t", "*", "--actor", "5"))
    assert (len(lesson.critics), lesson.periods()[-1].groups["eq"].n) == (3, 2)
    assert lesson.notes == ["a counts once. Left out as repeats of it: b."]


def test_published_figures_stand_only_beside_their_own_task(save, teach):
    save("a")
    lesson = teaching_result(teach("t", "a", "--actor", "5", "--preset", "paper", episodes=1))
    assert tables.teaching(lesson)[0].header[3:] == ["published DDPG", "published eQ"]
    critics = [replace(critic, task=replace(critic.task, name="Other-v0")) for critic in lesson.critics]
    table = tables.teaching(replace(lesson, critics=critics))[0]
    assert np.shape([table.header, *table.rows]) == (2, 3)
