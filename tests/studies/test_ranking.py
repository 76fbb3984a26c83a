"""Ranking, and scoring the best again on fresh seeds."""

import csv
import math
from pathlib import Path
from typing import ClassVar

import pytest
from scipy import stats

from evoq.errors import Mistake
from evoq.evolution.elitist import Elitist
from evoq.studies.api import study
from evoq.studies.papers import PAPERS
from evoq.studies.ranking import entry, leaders, outcome_of, rank
from evoq.studies.spec import make_plan

SMALL = {"population": 2, "actor": [8], "episodes": 2, "fitness_episodes": 3}


def entries(task="task", **scores):
    return [entry(group, task, {"x": group}, values) for group, values in scores.items()]


def test_groups_without_every_score_rank_last_whatever_their_mean():
    ranking = rank(entries(nan=[math.nan, None], part=[99, math.inf], low=[-3, -1], zero=[0, 0], high=[5, 1]))
    assert [each.group for each in ranking] == ["high", "zero", "low", "part", "nan"]
    assert leaders(ranking) == {"high": "winner", "zero": "runner-up"}
    assert outcome_of(rank(entries(part=[9, None]))).best is None


def test_groups_are_ranked_only_against_those_on_their_task():
    outcome = outcome_of(rank(entries("one", a=[1], b=[2]) + entries("two", c=[20], d=[10])))
    assert [(each.group, each.rank) for each in outcome.ranking] == [("b", 1), ("a", 2), ("c", 1), ("d", 2)]
    assert outcome.best is None


@pytest.mark.parametrize(
    ("rival", "verdict", "too_close"),
    [
        ([1, 2, 4], "better", False),
        ([9, 10, 13], "too close to call", True),
        ([20, 22, 23], "worse", False),
        ([1, 2, None], "undecided", None),
    ],
)
def test_fresh_seeds_give_the_verdict_and_never_the_winner(rival, verdict, too_close):
    fresh = zip(["winner", "runner-up"], entries(a=[10, 11, 12], b=rival), strict=True)
    outcome = outcome_of(rank(entries(a=[2], b=[1])), list(fresh), [7, 8, 9])
    lead = outcome.confirmation[1].lead
    assert (outcome.best, lead.verdict, outcome.too_close) == ({"x": "a"}, verdict, too_close)
    assert f"it is {verdict}" in outcome.conclusion[1]
    if None not in rival:
        welch = stats.ttest_ind([10, 11, 12], rival, equal_var=False).confidence_interval()
        assert (lead.low, lead.high) == pytest.approx(tuple(welch))


def test_only_grids_are_confirmed_unasked_and_never_on_their_own_seeds(spec):
    assert {make_plan(paper).confirm for paper in PAPERS} == {None}
    assert make_plan(spec(after='[grid]\ntask = ["pendulum", "cartpole-swingup"]')).confirm is None
    plan = make_plan(spec(after="[grid]\ntau = [0.1, 0.2]"), seeds="1000,1002")
    assert plan.fresh_seeds == [1001, 1003, 1004, 1005, 1006]
    with pytest.raises(Mistake, match="no winner to confirm"):
        make_plan(spec("confirm = 3"))


def test_a_grid_is_ranked_and_confirmed_in_the_terminal_the_json_and_the_report(cli, spec, runs, inline):
    command = "study", spec("confirm = 3", "[grid]\nactor_rate = [0.0, 0.01, 0.1]"), "--seeds=0"
    found = cli(*command, "--json").json
    by_run = {run["name"]: run for run in cli("list", "--json").json}
    scores = {by_run[n]["config"]["actor_rate"]: by_run[n]["champion"]["held_out"] for n in found["runs"]}
    order = sorted(scores, key=scores.get, reverse=True)
    assert [(row["settings"]["actor_rate"], row["mean"]) for row in found["ranking"]] == [
        (rate, scores[rate]) for rate in order
    ]
    assert found["best"] == {"actor_rate": order[0]}
    fresh = [by_run[name] for name in found["fresh_runs"]]
    assert [(run["config"]["seed"], run["config"]["actor_rate"]) for run in fresh] == [
        (seed, rate) for seed in (1000, 1001, 1002) for rate in order[:2]
    ]
    assert found["confirmation"][0]["scores"] == [run["champion"]["held_out"] for run in fresh[::2]]
    assert (found["progress"]["done"], found["progress"]["total"]) == (9, 9)

    text = Path(found["report"]).read_text()
    assert text.split("\n\n")[2:4] == ["## Ranking", " ".join(found["conclusion"]).replace("\\", "")]
    with (runs / "tiny/report_files/ranking.csv").open() as file:
        assert [float(row["mean"]) for row in csv.DictReader(file)] == [scores[rate] for rate in order]
    again = cli(*command)
    assert all(line in again.out and line in cli("show", "tiny").out for line in found["conclusion"])
    assert {run["attempt"] for run in cli("list", "--json").json if run["name"] != "tiny"} == {1}

    assert "ranking" not in cli("study", spec(), "--seeds=0", "--set=actor_rate=0.1", "--json").json
    assert not [*runs.glob("tiny/best.toml"), *runs.glob("tiny/report_files/ranking.csv")]


def test_a_study_from_python_needs_no_file_and_replaces_no_other(inline):
    def grid(**settings):
        return study(
            methods=["ddpg"], grid={"batch": range(8, 10)}, seeds=[0], confirm=0, **SMALL, **settings
        )

    first, other, again = grid(), grid(tau=0.5), grid()
    assert [first.name, other.name, again.name] == ["ddpg-batch", "ddpg-batch-2", "ddpg-batch"]
    winner = max(first.runs, key=lambda run: run.summary()["champion"]["held_out"])
    assert first.best == first.summary()["best"] == {"batch": winner.config["batch"]}
    with pytest.raises(Mistake, match="needs methods"):
        study()


def test_a_strategys_own_setting_is_swept_only_where_that_strategy_is_used(brief):
    class Wide(Elitist):
        settings: ClassVar = {"width": 1.0}

    grid = {"strategy": ["openai", Wide], "width": [0.1, 0.2]}
    found = study(methods="ga", grid=grid, seeds=[0], confirm=0, population=4, generations=1, actor=4)
    swept = [(run.config["strategy"][-4:], run.config.model_dump().get("width")) for run in found.runs]
    assert swept == [("enai", None), ("Wide", 0.1), ("Wide", 0.2)]
    with pytest.raises(Mistake, match="name of its own"):
        study(methods="ga", grid={"fitness": [lambda result: 0, lambda result: 1]})


def test_a_dry_run_counts_the_fresh_seeds(cli, spec, monkeypatch):
    monkeypatch.setattr("evoq.studies.cost._start_seconds", lambda: 1.0)
    found = cli("study", spec(after="[grid]\ntau = [0.1, 0.2]"), "--dry-run", "--json").json
    assert [line["left"] for line in [*found["groups"], found["fresh"]]] == [2, 2, 10]
    assert found["runs"] == 14 < found["work_seconds"]
