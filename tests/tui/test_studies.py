"""Compare, Maps and Analysis show the library's own numbers."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import evoq
from evoq.analysis.analysis import analyze
from evoq.analysis.critics import critics_of, snapshot_of
from evoq.analysis.likeness import Clusters
from evoq.analysis.maps import Cut, picture
from evoq.analysis.space import dimensions_of
from evoq.analysis.statistics import estimate
from evoq.networks.layout import Layout
from evoq.store.folders import all_runs
from evoq.store.roster import Member, Roster
from evoq.store.run import Run
from evoq.store.writer import Checkpoint
from evoq.studies.folder import Outline, StudyWriter
from evoq.tasks.base import held_out_states
from evoq.tasks.pendulum import Pendulum
from tests.tui import samples
from tui.atlas import Subject, View, sheets_of
from tui.comparison import Comparer, Wish
from tui.episode import play
from tui.findings import dendrogram
from tui.library import Library


def test_twenty_seeds_of_unequal_length_give_one_band(runs):
    for seed in range(20):  # some were stopped, and some lengthened
        samples.save(runs, f"s{seed}", seed=seed, length=max(seed + 1, 10), done=seed + 1)
    found = Comparer().compare(Library(runs).scan(), Wish(), {})
    (group,) = found.groups
    assert group.count.tolist() == list(range(20, 0, -1))
    reaching = [samples.best(seed, 15) for seed in range(14, 20)]
    assert group.at(15) == pytest.approx((np.mean(reaching), np.std(reaching), 6))
    assert [row[0] for row in found.differences] == ["generations"]


def test_compare_counts_each_run_once_and_scores_only_finished_runs_of_one_length(runs):
    for seed in range(4):
        samples.save(runs, f"s{seed}", seed=seed)
    shutil.copytree(runs / "s0", runs / "t-copy")
    samples.save(runs, "shorter", seed=1, length=8)
    samples.save(runs, "stopped", seed=4, done=5)
    samples.save(runs, "longer", seed=5, length=40)
    (samples.save(runs, "damaged", seed=6).path / "metrics/progress.jsonl").write_text("")
    found = Comparer().compare(Library(runs).scan(), Wish(), {})
    (group,) = found.groups
    assert (found.repeats, found.left_out) == (["shorter", "t-copy"], ["damaged"])
    assert group.held_out == estimate([samples.best(seed, 20) - 5 for seed in range(4)])
    first = estimate([samples.best(seed, 1) for seed in range(6)])
    assert (group.count[0], group.low[0], group.high[0]) == pytest.approx((6, first.low, first.high))


def test_panels_of_one_task_are_held_at_one_visited_state_and_others_say_theirs(runs):
    other = replace(Pendulum.info, name="Other-v0", observation_names=("x0", "x1", "x2"))
    saved = [samples.save(runs, f"a{seed}", seed=seed, task=other) for seed in range(2)]
    samples.save(runs, "pendulum")
    first, second, third = sheets_of([Subject(entry) for entry in Library(runs).scan()], View())
    assert (first.plane.held, first.plane.dimensions.axes) == (
        second.plane.held,
        second.plane.dimensions.axes,
    )
    visited = np.concatenate([run.champion["visited"] for run in saved])
    assert second.plane.dimensions.usual[:3].tolist() in visited.tolist()
    assert (second.title, third.content.title) == ("a1", "pendulum · ω = 0")


async def test_compare_reads_off_groups_and_runs(console, study):
    async with console("3") as user:
        await user.sees("Best fitness by % of the run", "95% interval", "-455.0 ± 5.0", "not scored: eq-s2")
        await user.press("x")
        await user.sees("Best fitness by updates")
        await user.press("p", "slash", "e", "q", "enter", "enter")
        await user.sees("3 listed runs")
        await user.press("x", "left", "shift+left")
        await user.sees("by generation", "At 10")
        assert user.page.comparison.groups[0].at(10)[2] == 3
        await user.press("o", "m")
        assert [series.label for series in user.page.chart.plot.series] == ["eq-s0", "eq-s1", "eq-s2"]
        assert user.page.chart.plot.series[1].y[0] == samples.best(1, 1) - 300
        await user.press("d")
        await user.sees("Settings that differ", "seed")


async def test_groups_follow_settings_or_labels(console, study):
    samples.save(study, "large", population=64)
    async with console("3", size=(200, 50)) as user:
        await user.sees("eq population=20", "eq population=64")
        await user.press("g")
        await user.type("zero=*-s0")
        await user.press("enter", "5")
        await user.sees("zero (2), ddpg (2)")


def value(critic, theta, omega, action, signal=False):
    return critic.evaluate(np.array([[np.cos(theta), np.sin(theta), omega]]), np.array([action]))[
        signal
    ].item()


async def test_the_cursor_reads_the_critic(console, study):
    run = Run(study / "eq-s0")
    champion = critics_of(run)[0]
    async with console(*["down"] * 3, "4") as user:
        panel = user.page.panels[0]
        await user.sees("eq-s0", f"Q {value(champion, 0, 0, 0):.4g}")
        await user.press("right_square_bracket", "right_square_bracket", "shift+right", "up")
        theta, action = np.linspace(-np.pi, np.pi, 201)[panel.cursor[1]], panel.cursor[0] / 40 - 1
        assert theta > 0 < action
        await user.sees(f"ω = 2  θ = {theta:.2f}  a = {action:.2f}")
        assert panel.reading == pytest.approx(value(champion, theta, 2, action))
        await user.press("m", "comma")
        await user.sees("eq-s0 · generation 15")
        assert panel.reading == pytest.approx(value(snapshot_of(run, 15), theta, 2, action, signal=True))
        await user.press("t")
        await user.sees("─ eq-s0 ─")
        assert panel.reading == pytest.approx(value(champion, theta, 2, action, signal=True))


async def test_marked_critics_stand_side_by_side_in_step(console, study):
    async with console("space", "down", "down", "space", "4", "comma", "right") as user:
        await user.sees("ddpg-s0 · episode 30", "eq-s0 · generation 15")
        first, second = user.page.panels[:2]
        assert first.cursor == second.cursor != (40, 100)
        assert first.grid.scale != second.grid.scale
        await user.press("s")
        assert first.grid.scale == second.grid.scale
        await user.press("minus", "n")
        assert "ddpg-s0" not in user.screen


async def test_runs_without_a_critic_or_on_another_task(console, runs):
    samples.save(runs, "bare", without=["critic", "actor"])
    other = replace(Pendulum.info, name="Other-v0", observation_names=("x0", "x1", "x2"))
    critic = critics_of(samples.save(runs, "elsewhere", task=other))[0]
    async with console("a", "4", size=(200, 50)) as user:
        await user.press("x", "x", "right_square_bracket")
        await user.sees("bare has no critic", "x2 = 0.00")
        held = dimensions_of(other, critic.visited).usual[:3] + np.array([2 / 16, 0, 0])
        expected = critic.evaluate(np.array([[*held[:2], 0.0]]), np.zeros(1))[0].item()
        assert user.page.panels[1].reading == pytest.approx(expected)
        await user.press("a")
        await user.sees("bare has no actor")
        await user.press("escape", "minus", "n", "a")
        await user.sees("only the pendulum can be played back")
        samples.save(runs, "pendulum")
        await user.refresh()
        await user.press("escape", "1", "a", "5")
        await user.sees("elsewhere learned Other-v0")


async def test_any_plane_and_action_can_be_chosen(console, runs):
    arm = replace(samples.POLE, name="Arm-v0", action_low=(-1, -1), action_high=(1, 1), choices=0)
    layout = Layout.critic(3, (20, 10), 2)
    with samples.reset(runs, "arm", task=arm) as writer:
        weights = np.random.default_rng(0).uniform(-1, 1, layout.size).astype(np.float32)
        champion = {"critic": weights, "visited": np.zeros((1, 3), np.float32)}
        writer.save(Checkpoint(1, 1, {"fitness": 0.0, "held_out": 0.0}, champion, {}), writer.run.config)
        writer.publish(status="stopped")
    samples.save(runs, "pendulum")

    def shows(kind, cut):
        expected = picture(critics_of(writer.run)[0], kind, columns=201, rows=81, cut=cut).values
        return np.allclose(user.page.panels[0].grid.values, expected)

    async with console("4", "m", "A", "x") as user:
        assert "along a1" in user.screen
        assert shows("signal", Cut("x1", "a1", "a1"))
        await user.press("y")
        assert shows("signal", Cut("x1", "x0", "a1"))
        await user.press("d")
        await user.type("x9")
        await user.press("enter")
        await user.sees("unknown dimension 'x9'")
        for field, text in zip(user.page.fields, ("A0", "x2", "a0", "a1 = 0.5"), strict=True):
            field.put(text)
        await user.press("enter", "right_square_bracket")
        assert shows("signal", Cut("a0", "x2", "a0", {"a1": 0.625}))
        await user.press("m", "m")
        assert shows("greedy", Cut("x0", "x2", "a0", {"a1": 0.625}))
        await user.press("n")
        await user.sees("pendulum", "θ = 0.00  ω = 0.00")


async def test_a_study_stands_for_its_runs(console, study, commands):
    own = [Run(study / name) for name in ("eq-s0", "eq-s1")]
    outline = {"study": "s", "preset": "quick", "groups": [], "seeds": [], "on": "local", "keep_state": False}
    with StudyWriter.create(study / "a", Outline(method="study", runs=2, **outline), Pendulum.info) as writer:
        Roster([Member(run.name, "eq", run.manifest["id"]) for run in own]).write(study / "a")
        writer.publish(status="finished")
    async with console("r", "4") as user:
        assert commands[0][:2] == ["resume", str(study / "a")]
        await user.sees("─ eq-s0 ─")
        await user.press("1", "space", "3")
        await user.sees("2 marked runs")
        assert "unreadable" not in user.screen
        await user.press("1", "d")
        await user.sees("Remove 3 runs", "eq-s0, eq-s1, a?")
        await user.press("y")
    assert [run.name for run in all_runs(study)] == ["ddpg-s0", "ddpg-s1", "ddpg-s2", "eq-s2"]


async def test_each_row_of_an_import_has_a_map(console, cli):
    np.save("critics.npy", [samples.critic(seed) for seed in range(3)])
    assert cli("import", "critics.npy", "--name", "theirs").status == 0
    async with console() as user:
        await user.sees("theirs finished", "no curves")
        await user.press("4", "n", "n", "n")
        await user.sees("theirs[2]", "3 of 3")


def test_playback_earns_the_held_out_score():
    run = evoq.run("eq", population=4, generations=1, episodes=1, actor=(8, 4), fitness_episodes=2)
    returns = play(run, held_out_states(Pendulum())).reward.sum(axis=0)
    assert returns.mean() == pytest.approx(run.summary()["champion"]["held_out"], rel=1e-3)


async def test_playback_runs_and_steps(console, study):
    async with console("4", "a") as user:
        await user.sees("The actor of ddpg-s0", "Angle θ")
        while user.page.step < 2:
            await user.settle()
        await user.press(*["shift+left"] * 20, "right")
        await user.sees("start 1  step   2")
        await user.press("n")
        await user.sees("start 2")


async def test_matrices_are_the_analysis(console, study):
    expected = analyze(all_runs(study))
    async with console("5", "down", "right", "right") as user:
        for _ in ("by group", "by cluster"):
            await user.sees("ddpg-s1 with eq-s0", "Table 2")
            readings = [matrix.reading for matrix in user.page.matrices]
            assert readings == pytest.approx([expected.q.matrix[1, 3], expected.signal.matrix[1, 3]])
            await user.press("c")
        await user.press("m")
        assert user.page.matrices[1].reading == pytest.approx(expected.measures["advantage"].matrix[1, 3])
        await user.press("t", "end")
        await user.sees("Ranges over the map")


async def test_a_report_is_exported_and_never_silently_replaced(console, study, tmp_path):
    report = tmp_path / "report.md"
    report.write_text("mine")
    async with console("space", "space", "5", "e", "enter") as user:
        await user.sees("is not a report")
        assert report.read_text() == "mine"
        report.write_text(earlier := "# evoq report: report\n\nThis report was made with evoq 0.1.0.\n")
        await user.press("enter")
        await user.sees("Replace it?")
        await user.press("n")
        assert report.read_text() == earlier
        await user.press("e", "enter", "y")
        assert f"Wrote {report}" in user.told
    assert "ddpg-s1" in report.read_text()
    assert "eq-s0" not in report.read_text()


async def test_critics_can_be_set_to_teach(console, study, commands):
    async with console("space", "5", "T", "y"):
        assert commands == [["teach", str(study / "ddpg-s0"), "--runs=runs", "--detach", "--json"]]


def test_the_tree_joins_the_closest_first():
    clusters = Clusters([0, 1, 2], [[0, 2, 1.0, 2], [1, 3, 3.0, 3]], [1, 0, 2], [1, 2, 1])
    assert dendrogram(clusters) == [
        "┌" + "─" * 30,
        "└" + "─" * 19 + "┬" + "─" * 10,
        " " * 20 + "└" + "─" * 10,
    ]
