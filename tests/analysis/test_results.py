"""Which runs count: each result once, finished runs only, and like only with like."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import evoq
from evoq.analysis.critics import common_task, gather
from evoq.analysis.groups import groups_of, members_of
from evoq.config.resolve import resolve
from evoq.reports import figures, published, sections, tables
from evoq.reports.data import read_report_data
from evoq.reports.document import Figure, Table
from evoq.store.run import Run


def amend(run, file, **changes):
    path = run.path / file
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return Run(run.path)


def score_tables(runs, labels=None):
    blocks = sections.scores(read_report_data(runs, labels))
    return [block.rows for block in blocks if isinstance(block, Table)]


def statistics(runs, labels=None):
    found = evoq.analyze(runs, groups=labels)
    numbers = [
        value
        for measure in found.measures.values()
        for row in [*measure.groups, *measure.tests, *measure.controls]
        for value in row[2:]
    ]
    return pytest.approx([*numbers, *found.estimates("regret")["eq"]], abs=1e-4)


@pytest.fixture
def four(save):
    return [
        save(f"{method}{seed}", method, seed=seed, curve=(-900.0, top))
        for method, tops in {"eq": (-300.0, -420.0), "ddpg": (-200.0, -330.0)}.items()
        for seed, top in enumerate(tops)
    ]


def test_copies_and_unfinished_runs_change_no_statistic_and_are_named(four, save, runs):
    copies = [Run(shutil.copytree(run.path, runs / f"{run.name}-{n}")) for run in four for n in range(2)]
    early = [save(status, seed=7 + n, status=status) for n, status in enumerate(["stopped", "failed"])]
    everything = [*four, *copies, *early]
    assert score_tables(everything) == score_tables(four)
    assert statistics(everything).expected == statistics(four)
    data = read_report_data(everything)
    assert all(run.name in " ".join(data.notes) for run in [*copies, *early])
    assert [result.name for result in data.plotted()["eq"]] == ["eq0", "eq1", "stopped", "failed"]
    reasons = [critic["left_out"] for critic in data.analysis["critics"]]
    assert reasons[3:5] + reasons[-2:] == [None, "repeats eq0", "stopped", "failed"]


def test_a_command_typed_again_counts_once(cli):
    for seed in (0, 0, 1, 0):
        evoq.run("ga", seed=seed, population=4, generations=1, actor=4, fitness_episodes=2)
    result = cli("report", "*", "-o", "r.md")
    assert "| ga | pendulum | 2 |" in Path("r.md").read_text()
    assert result.err.count("repeats of it") == 1


def test_one_seed_is_one_run_at_any_length_and_on_any_back_end(save):
    short, long = save("short", generations=2), save("long", generations=3)
    long = amend(long, "status.json", progress={"done": 3})
    other = amend(save("other", generations=2), "status.json", backend="reference")
    joined = evoq.analyze([short, long, other], groups={"*": "all"})
    assert [critic.left_out for critic in joined.critics] == ["repeats long", "", "repeats long"]
    apart = evoq.analyze([short, long, other])
    assert apart.members == {"eq generations=2": [0], "eq generations=3": [1]}
    assert [pairs.pairs for pairs in apart.q.groups] == [0, 0, 0]
    assert "Pairs of a run with itself are left out: short with long." in apart.notes


def test_a_copy_does_not_count_again_under_another_label(save, runs):
    shutil.copytree(save("a").path, runs / "b")
    assert evoq.analyze("*", groups={"a": "x", "b": "y"}).members == {"x": [0], "y": []}


def test_imports_stay_out_of_trained_groups_and_their_rows_count_once(save, imported, weights):
    own, rows = save("own"), weights(2)
    imported("theirs", np.array([*rows, rows[0], own.critic]), "--group", "eq")
    imported("twice", rows, "--group", "eq")
    found = evoq.analyze(["own", "theirs", "twice"])
    assert found.members == {"eq": [0], "eq (imported)": [1, 2, 4]}
    assert [pairs.pairs for pairs in found.q.groups] == [0, 2, 3]
    assert "theirs[0] counts once. Left out as repeats of it: theirs[2], twice[0]." in found.notes
    assert tables.correlations(found, "q").rows[2][::4] == ["within eq (imported)", "0.07 ± 0.53"]


def test_runs_on_other_code_are_another_group_even_under_one_label(save):
    old = save("old", seed=9)
    runs = [amend(save(f"r{n}", seed=n), "run.json", code=code * 16) for n, code in enumerate("aab")]
    assert groups_of([old, *runs[:2]]) == ["eq"] * 3
    expected = {"mine (code aaaaaaaa)": [0, 1], "mine (code bbbbbbbb)": [2]}
    assert evoq.analyze(runs, groups={"*": "mine"}).members == expected
    assert [row[0] for row in score_tables(runs, {"*": "mine"})[0]] == list(expected)


def cut(path):
    path.write_bytes(path.read_bytes()[:20])


DAMAGE = {
    "champion and its copy": lambda folder: [cut(path) for path in folder.glob("c*.safetensors")],
    "lost champion and copy": lambda folder: [path.unlink() for path in folder.glob("c*.safetensors")],
    "manifest": lambda folder: cut(folder / "run.json"),
    "newer format": lambda folder: amend(Run(folder), "run.json", evoq_format=99),
    "settings": lambda folder: (folder / "config.toml").write_text("method = \n"),
    "status": lambda folder: cut(folder / "status.json"),
    "metrics": lambda folder: (folder / "metrics/progress.jsonl").write_text("{not json\n"),
    "short metrics": lambda folder: cut(folder / "metrics/progress.jsonl"),
    "strange rows": lambda folder: (folder / "metrics/progress.jsonl").write_text('{"best": 1}\n' * 20),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_run_is_named_and_spoils_no_other(cli, four, save, damage):
    DAMAGE[damage](amend(save("hurt", seed=5), "status.json", progress={"done": 2}).path)
    everything, labels = [*four, Run("runs/hurt")], {"hurt": "eq"}
    assert score_tables(everything, labels) == score_tables(four)
    assert any(note.startswith("hurt ") for note in read_report_data(everything).notes)
    assert cli("analyze", "*").status == 0


def test_a_run_that_has_a_copy_of_what_it_lost_counts_and_is_named(four):
    before = score_tables(four)
    cut(four[0].path / "champion.safetensors")
    assert score_tables(four) == before
    assert evoq.analyze(four).notes[0].startswith("eq0 counts, though it is damaged: champion")


def test_groups_are_ordered_by_their_numbers(save):
    runs = [save(f"m{n}", mutation=value) for n, value in enumerate([0.02, 0.002, 1e-5, 0.007])]
    expected = [f"eq mutation={value}" for value in (1e-5, 0.002, 0.007, 0.02)]
    assert list(evoq.analyze(runs).members) == [row[0] for row in score_tables(runs)[0]] == expected
    assert list(members_of(["z w=32,16", "a", "z w=8"])) == ["z w=8", "z w=32,16", "a"]


def test_small_scores_keep_their_digits(save):
    runs = [save(f"r{n}", seed=n, curve=(-n * 1e-4,)) for n in (1, 2, 3)]
    assert score_tables(runs)[0][0][-1] == "-0.0002 ± 8.16e-05"


def test_a_published_correlation_stands_only_beside_its_like(save):
    runs = [save(f"{m}{n}", m, preset="paper", seed=n) for m in ("eq", "ddpg") for n in range(2)]
    analysis = evoq.analyze(
        [*runs, save("quick")], groups={"eq0": "a", "eq1": "b", "quick": "quick", "d*": "ddpg"}
    )
    beside = {row[0]: row[-1] for row in tables.correlations(analysis, "q").rows}
    assert [beside[row] for row in ("within a", "a with ddpg")] == ["0.07 ± 0.53", "-0.03 ± 0.24"]
    assert {beside[row] for row in ("a with b", "within quick", "ddpg with quick")} == {"-"}
    assert published.follows_paper(resolve("neatq", "paper", {"task": "job-scheduling", "seed": 3}))
    assert not published.follows_paper(resolve("ddpg", "paper", {"task": "Pendulum-v1(g=15)"}))


def test_a_reports_maps_are_all_held_at_one_visited_state(save, monkeypatch):
    runs, drawn = [save("a", world="Other-v0"), save("b", "ddpg", world="Other-v0")], []

    def watched(*arguments, picture=figures.picture, **options):
        drawn.append(picture(*arguments, **options))
        return drawn[-1]

    monkeypatch.setattr(figures, "picture", watched)
    figures.render(next(b for b in sections.maps(read_report_data(runs)) if isinstance(b, Figure)), "png")
    places = [(each.x, each.y, each.held) for each in drawn]
    assert places[:3] == places[3:]
    visited = np.concatenate([run.champion["visited"] for run in runs])
    assert list(drawn[1].held.values()) in visited[:, 2:].tolist()


def test_versions_of_a_task_with_other_sizes_are_not_compared(save):
    gathered = gather([save("a"), save("b", seed=1)])
    wider = replace(gathered.critics[1].task, observation_low=(0.0,) * 4)
    gathered.critics[1] = replace(gathered.critics[1], task=wider)
    with pytest.raises(evoq.Mistake, match="different numbers of observations"):
        common_task(gathered)
