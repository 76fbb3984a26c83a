"""What --vary takes, and the points that are drawn from it. Nothing is trained."""

import math

import numpy as np
import pytest

from evoq.studies.sampler import propose
from evoq.studies.search import make_tuning_plan
from evoq.studies.space import Range, parse_vary

RATE = "actor_rate=(1e-4, 1e-1)"


def space(*typed, method="td3"):
    return make_tuning_plan(method, parse_vary(typed)).search.space


def drawn(space, count, score=lambda point: 0.0, seed=0, each=10):
    record = []
    while len(record) < count and (points := propose(space, record, each, seed)):
        record += [(point, score(point)) for point in points]
    return record


def test_values_are_held_as_their_settings_hold_them():
    found = space(
        "tau=(0, 1)", "batch = (16.0, 1e2)", "actor=[[8, 4], 16, '8,4']", "judge-next-state=[true,false]"
    )
    assert found == {
        "tau": Range(low=0.0, high=1.0),
        "batch": Range(low=16, high=100),
        "actor": [[8, 4], [16]],
        "judge_next_state": [True, False],
    }
    assert (found["tau"].integer, found["batch"].integer) == (False, True)
    assert space("strategy=[CMA-ES, openai]", method="ga") == {"strategy": ["cma", "openai"]}


def test_a_value_may_suit_only_the_other_varied_values():
    assert space("population=(1000, 2000)", "elites=(500, 900)", method="ga")["elites"].high == 900


@pytest.mark.parametrize(
    ("low", "high", "median"), [(1e-4, 1e-1, 10**-2.5), (0.07, 0.7, 0.22), (0.1, 0.9, 0.5), (0.0, 1.0, 0.5)]
)
def test_a_positive_range_of_tenfold_or_more_is_log_uniform(low, high, median):
    values = [point["tau"] for point in propose(space(f"tau=({low}, {high})"), [], 300, 0)]
    assert low <= min(values) < max(values) <= high
    assert np.mean(np.less(values, median)) == pytest.approx(0.5, abs=0.09)


def test_no_point_comes_twice_and_integers_stay_integers():
    points = [point for point, _ in drawn(space("batch=(1, 12)", "tau=[0.1, 0.2]"), 100, each=5)]
    assert sorted((p["batch"], p["tau"]) for p in points) == [
        (b, t) for b in range(1, 13) for t in (0.1, 0.2)
    ]
    assert {type(point["batch"]) for point in points} == {int}


def test_the_search_closes_in_on_high_scores_and_away_from_failures():
    def score(point):
        return None if point["actor_rate"] > 1e-2 else -abs(math.log10(point["actor_rate"]) + 3)

    late = [s for seed in range(3) for _, s in drawn(space(RATE), 40, score, seed, each=4)[20:]]
    # Of random draws, a third would fail and a fifth would come this close.
    assert late.count(None) < 0.15 * len(late)
    assert sum(s is not None and s > -0.3 for s in late) > 0.4 * len(late)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "nothing to tune"),
        (["--vary", "actor_rate"], "--vary takes"),
        (["--vary", "actor_rate=0.1"], "--vary takes"),
        (["--vary", "actor_rate=(1, 2, 3)"], "--vary takes"),
        (["--vary", "actor_rate=(0.1, 0.001)"], "low end first"),
        (["--vary", "actor_rate=(-1, 1)"], "actor_rate cannot be -1"),
        (["--vary", "actor_rate=(0, inf)"], "finite"),
        (["--vary", "actor_rte=(0, 1)"], "did you mean actor_rate"),
        (["--vary", "batch=(1.5, 8)"], "batch cannot be 1.5"),
        (["--vary", "batch=[16, many]"], "batch cannot be 'many'"),
        (["--vary", "batch=[]"], "from 1 to"),
        (["--vary", "actor=(8, 16)"], "list its choices"),
        (["--vary", "seed=(0, 9)"], "--seeds"),
        (["--vary", "task=[pendulum, cartpole-swingup]"], "tune each apart"),
        (["--vary", RATE, "--vary", RATE], "twice"),
        (["--vary", RATE, "--set", "actor_rate=0.1"], "both set and varied"),
        (["--vary", RATE, "--trials", "0"], "--trials"),
        (["--vary", RATE, "--trials", "400", "--seeds", "0-2"], "from 1 to 333"),
        (["--vary", RATE, "--minutes", "nan"], "--minutes"),
        (["--vary", RATE, "--confirm", "2"], "from 3 to"),
        (["--vary", RATE, "--task", "pendulun"], "pendulum"),
        (["--vary", RATE, "--slurm", "cpus=2"], "--on slurm"),
    ],
)
def test_bad_input_is_refused_in_one_line_and_nothing_is_written(cli, runs, options, words):
    cli("tune", "td3", *options).refused(words)
    assert not runs.exists()
