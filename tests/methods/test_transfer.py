"""`evoq teach --task` and `--as-evolved`."""

import csv
import shutil
from functools import partial

import gymnasium
import numpy as np
import pytest
from scipy import stats

import evoq
from evoq.analysis.teaching import teaching_result
from evoq.config.task_lists import passing_tasks
from evoq.reports import figures, sections
from evoq.reports.data import read_report_data
from evoq.reports.document import Figure
from evoq.store.files import read_arrays
from evoq.tasks.builtin.pendulum import Pendulum
from evoq.teaching import report, teach
from tui.curves import curves_of
from tui.library import Entry

SMALL = {"pupils": 2, "assess_every": 2, "device": "cpu"}
LIGHT, HEAVY = "pendulum(g=5)", "pendulum(g=15)"
small = partial(teach, actors=[[5]], episodes=2, **SMALL)


def fitness(run, task=None, critic=None):
    rows = (row for row in run.rows("pupils") if row.get("task") == task and critic in (None, row["critic"]))
    return [(row["episode"], row["actor"], row["fitness"]) for row in rows]


def state(run):
    arrays = read_arrays(run.path / "checkpoint.safetensors")[0]
    return {name: array.tobytes() for name, array in arrays.items()}


def test_each_task_gets_the_result_that_it_would_alone_and_nothing_pools_them(save):
    save("a"), save("b", task=HEAVY)
    family = "pendulum(g=(7, 12))"
    together = small("[ab]", task=[LIGHT, "pendulum(g=15.0)", HEAVY, family])
    alone = {task: small("[ab]", task=task) for task in (LIGHT, HEAVY, family)}
    for task, run in alone.items():
        assert fitness(together, task) == fitness(run)
    assert len({tuple(fitness(run)) for run in alone.values()}) == 3
    assert [row["mean"] for row in together.metrics[1:]] == [alone[LIGHT].metrics[1]["mean"]]
    assert together.summary()["champion"] == alone[LIGHT].summary()["champion"]
    curves = curves_of(Entry.of(together))
    assert "pupils fitness" not in curves
    assert curves[f"pupils fitness on {HEAVY}"].y == pytest.approx(alone[HEAVY].metrics[1]["mean"])


def test_as_evolved_is_each_critics_own_lifetime(save, imported, weights, cli):
    own = {
        "actor_rate": 0.02,
        "batch": 8,
        "replay": 150,
        "warmup": 20,
        "noise_sigma": 0.7,
        "noise_theta": 2.0,
    }
    save("a", actor=[4], episodes=1, **own | {"actor_rate": 0.04, "rate_spread": 4})
    save("b", actor=[6], episodes=3, **own)
    imported("c", weights())
    run = teach("[ab]", as_evolved=True, **SMALL)
    assert fitness(run, critic=0) == fitness(teach("a", actors=[[4]], episodes=1, **own, **SMALL))
    assert fitness(run, critic=1) == fitness(teach("b", actors=[[6]], episodes=3, **own, **SMALL))
    assert [(row.actor, row.episodes) for row in teaching_result(run).transfer.rows] == [("4", 1), ("6", 3)]
    assert fitness(teach(run, as_evolved=True, **SMALL)) == fitness(run)
    assert fitness(small(["a", "c"], as_evolved=True), critic=1) == fitness(small("c"))
    assert "no actor or lifetime on record" in cli("teach", "c", "--as-evolved", "--episodes", 1).err


@pytest.mark.parametrize("method", ["ddpg", "td3"])
def test_a_critic_that_learned_goes_on_learning_only_as_evolved(save, method):
    critic = save("d", method, actor=[4], episodes=1, batch=8).critic
    np.testing.assert_array_equal(small("d").critic, critic)
    moved = np.abs(teach("d", as_evolved=True, **SMALL).critic - critic)
    assert moved.max() > 0.01 and np.corrcoef(moved + critic, critic)[0, 1] > 0.5


def test_stopped_or_lengthened_it_ends_bit_identically_without_its_sources(save):
    sources = [save("a", actor=[4], episodes=2, batch=8), save("d", "td3", actor=[5], episodes=3, batch=8)]
    begin = partial(teach, sources, task=[LIGHT, HEAVY], as_evolved=True, **SMALL)
    unbroken, usual, short = begin(episodes=5), begin(), begin(episodes=1)
    stopped = begin(episodes=5, callback=lambda row: row["episode"] < 3)
    assert (stopped.status, usual.config.episodes) == ("stopped", 3)
    for source in sources:
        shutil.rmtree(source.path)
    for run in (evoq.resume(each, episodes=5) for each in (usual, short, stopped)):
        assert state(run) == state(unbroken)
        assert (run.metrics, run.rows("pupils")) == (unbroken.metrics, unbroken.rows("pupils"))


def test_the_matrix_counts_each_critic_once_and_marks_what_it_learned(cli, save, runs):
    for n in range(3):
        save(f"a{n}", seed=n), save(f"b{n}", seed=n, task=HEAVY)
    shutil.copytree(runs / "a0", runs / "b9")
    tasks = "--task", HEAVY, "--task", "pendulum", "--task", LIGHT
    printed = cli("teach", "[ab]*", *tasks, "--actor", 5, "--episodes", 1, "--set", "pupils=2", "--name", "t")
    assert all(text in printed.out for text in ("Transfer in t", "Return against g", "upright line"))
    run = evoq.load("t")
    found = teaching_result(run).to_dict()["transfer"]
    assert [(row["learned"], row["learned_value"]) for row in found["rows"]] == [
        ("pendulum", 10),
        (HEAVY, 15),
    ]
    cells = found["rows"][1]["returns"]
    assert [(cell["value"], cell["own_task"]) for cell in cells] == [(15, True), (10, False), (5, False)]
    means = np.reshape([value for *_, value in fitness(run, LIGHT)], (2, 3, 2)).mean(axis=2)[1]
    interval = stats.ttest_1samp(means, 0).confidence_interval()
    assert [cells[2][key] for key in ("n", "mean", "low", "high")] == pytest.approx(
        [3, means.mean(), *interval]
    )
    blocks = [block for block in sections.teaching(read_report_data([run])) if isinstance(block, Figure)]
    assert [block.stem for block in blocks] == ["transfer", "transfer-curve", "teaching"]
    assert all(figures.render(block, "svg") for block in blocks[:2])


@pytest.mark.parametrize(
    ("learned", "tasks", "parameter", "value"),
    [
        ("pendulum(g=(7, 12))", [LIGHT, HEAVY], "g", {"low": 7, "high": 12}),
        ("Pendulum-v1", ["pendulum(m=2)", "pendulum(m=3)", "pendulum(m=(1, 2))"], "m", 1),
        ("pendulum(l=2)", [LIGHT, HEAVY], "g", None),
        ("pendulum", [LIGHT, "pendulum(m=2)"], None, None),
    ],
)
def test_a_curve_needs_tasks_that_differ_in_one_parameter(save, learned, tasks, parameter, value):
    found = teaching_result(small(save("a", task=learned), task=tasks, episodes=1)).transfer
    assert (found.parameter, found.rows[0].learned_value) == (parameter, value)


def test_critics_of_different_tasks_teach_on_objects_and_are_reported(cli, save):
    class Own(Pendulum):
        pass

    save("a", world="Other-v0"), save("b", world="Third-v0")
    makers = [lambda g=g: gymnasium.make("Pendulum-v1", g=g, max_episode_steps=10) for g in (1, 20)]
    run = small("[ab]", task=["pendulum", makers[0], makers[1]], pupils=1, episodes=1, name="t")
    found = cli("analyze", "t", "--json")
    rows = found.json["teaching"][0]["transfer"]["rows"]
    assert [row["learned"] for row in rows] == ["Other-v0", "Third-v0"]
    assert len({cell["mean"] for row in rows for cell in row["returns"]}) == 6
    assert "leaves out: b" in found.err
    with (report(run, "r.md", figures="svg").parent / "r_files/transfer.csv").open() as file:
        assert [float(cell["mean"]) for cell in csv.DictReader(file)][:3] == [
            cell["mean"] for cell in rows[0]["returns"]
        ]
    with passing_tasks({"task": [Own, Own, *makers]}) as named:
        assert len({named["task"], *named["other_tasks"]}) == 3 == 1 + len(named["other_tasks"])


def test_mistakes_leave_no_run(cli, save, runs):
    save("a"), save("b", task=HEAVY)
    cli("teach", "a", "b").refused("--task")
    cli("teach", "a", "--task", "reacher").refused("a learned pendulum", "same sizes")
    cli("teach", "a", "--task", HEAVY, "--task", "cartpole").refused("cartpole", "discrete")
    cli("teach", "a", "--task", HEAVY, "--task", "pendulum(gravity=3)").refused("gravity")
    cli("teach", "a", "--task", HEAVY, "--task", "pendulum(g=").refused("cannot read")
    cli("teach", "a", "--task", "").refused("task")
    cli("teach", "a", *(f"--task=pendulum(g={g})" for g in range(41))).refused("at most 40")
    cli("teach", "a", "--as-evolved", "--actor", 5).refused("its own actors")
    for chosen, task in [("a", []), ("a", 3), ("a", [HEAVY, 3]), ([], None), (3, None)]:
        with pytest.raises(evoq.Mistake):
            teach(chosen, task=task)
    assert sorted(path.name for path in runs.iterdir() if path.name[0] != ".") == ["a", "b"]
