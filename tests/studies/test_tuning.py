"""Whole tuning studies."""

import os
import signal
from pathlib import Path

import pytest

import evoq
from evoq.errors import Failure, Mistake
from evoq.evolution.elitist import Elitist
from evoq.jobs.queue import Queue
from evoq.studies import sampler
from evoq.studies.api import tune

SMALL = {"population": 2, "actor": 8, "episodes": 2, "fitness_episodes": 3}
GA = {"population": 4, "actor": 4, "generations": 2, "fitness_episodes": 1}
TUNE = ["tune", "ddpg", "--vary", "actor_rate=(1e-4, 1e-1)", "--vary", "batch=[16, 64]"]
TUNE += [f"--set={name}={value}" for name, value in SMALL.items()]


@pytest.fixture
def broken():
    """A strategy that no worker could import."""

    class Broken(Elitist):
        def tell(self, fitness):
            raise ArithmeticError("it cannot be told")

    return Broken


def attempts(cli):
    return {run["name"]: run["attempt"] for run in cli("list", "--json").json if run["method"] != "study"}


def test_tuning_gives_the_best_trial_confirms_it_and_saves_its_settings(cli, runs, inline):
    found = cli(*TUNE, "--trials=3", "--confirm=3", "--json").json
    winner = max(map(evoq.load, found["runs"]), key=lambda run: run.summary()["champion"]["held_out"])
    assert found["best"] == {name: winner.config[name] for name in ("actor_rate", "batch")}
    assert [row["role"] for row in found["confirmation"]] == ["winner", "runner-up", "untuned"]
    assert found["confirmation"][2]["settings"] == {"actor_rate": 1e-3, "batch": 64}
    assert {evoq.load(name).config.seed for name in found["fresh_runs"]} == {1000, 1001, 1002}
    assert (found["status"], found["progress"]["done"], found["progress"]["total"]) == ("finished", 12, 12)

    rerun = cli("run", "ddpg", "--config", found["best_file"], "--seed=1001", "--name=mine", "--json").json
    assert rerun["champion"]["held_out"] == found["confirmation"][0]["scores"][1]
    assert found["conclusion"][2] in cli("watch", "tune-ddpg").out
    assert cli("rm", "tune-ddpg", "--yes").status == 0
    assert [path.name for path in runs.glob("[!.]*")] == ["mine"]


def test_a_stopped_study_makes_the_trials_of_an_unbroken_one_and_takes_more(cli, inline, monkeypatch):
    monkeypatch.setattr(sampler, "RANDOM_TRIALS", 2)
    command, train = [*TUNE, "--confirm=0", "--parallel=2", "--json"], Queue.start
    whole = cli(*command, "--trials=4", "--runs=other").json

    def stop_in_the_second_round(queue, jobs):
        train(queue, jobs[:1] if len(attempts(cli)) == 4 else jobs)
        if len(attempts(cli)) == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Queue, "start", stop_in_the_second_round)
        assert cli(*command, "--trials=4").status == 130
    assert cli("resume", "tune-ddpg", "--json").json["ranking"] == whole["ranking"]
    assert cli(*command, "--trials=5").json["runs"][:4] == whole["runs"]
    assert len(cli(*command, "--trials=2").json["ranking"]) == 5
    assert list(attempts(cli).values()) == [1] * 5

    cli(*command, "--vary=tau=[0.5]", "--name=tune-ddpg").refused("other settings, ranges or seeds")
    assert cli(*command, "--trials=1", "--set=tau=0.5").json["name"] == "tune-ddpg-2"


def test_a_killed_study_repeats_no_trial(cli, runs, brief, eventually):
    cli(*TUNE, "--trials=2", "--parallel=1", "--confirm=0", "--detach")
    study = evoq.load("tune-ddpg")
    eventually(lambda: study.last_status().pid != os.getpid())
    os.kill(study.last_status().pid, signal.SIGKILL)
    eventually(lambda: study.status == "crashed")
    assert cli("resume", "tune-ddpg", "--json").json["status"] == "finished"
    assert attempts(cli) == {"tune-ddpg-trial-1-s0": 1, "tune-ddpg-trial-2-s0": 1}


def test_failed_and_refused_trials_rank_last_and_are_not_repeated(cli, brief, broken):
    settings = {name: value for name, value in GA.items() if name != "population"}
    vary = {"strategy": ["elitist", broken], "population": [2, 4], "elites": [2]}
    for _ in range(2):
        found = tune("ga", vary, 9, confirm=0, **settings)
        assert (found.status, found.best) == (
            "finished",
            {"strategy": "elitist", "population": 4, "elites": 2},
        )
        assert list(attempts(cli).values()) == [1, 1]
    errors = [row["error"] for row in found.ranking[1:]]
    assert sorted("fewer than population" in error for error in errors) == [False, True, True]
    assert any("it cannot be told" in error for error in errors)
    assert "all 4 combinations have been tried" in Path(found.path / "log.txt").read_text()


def test_with_no_score_at_all_the_study_fails_and_tries_again_when_resumed(cli, brief, broken):
    for _ in range(2):
        with pytest.raises(Failure, match=r"no trial has a score.*it cannot be told"):
            tune("ga", {"mutation": (0.1, 0.2)}, 1, strategy=broken, **GA)
    assert list(attempts(cli).values()) == [2]
    with pytest.raises(Mistake, match=r"other processes cannot import .*Broken"):
        tune("ga", {"mutation": (0.1, 0.2)}, strategy=broken, detach=True, **GA)


def test_no_round_starts_once_the_time_is_up(inline):
    for _ in range(2):
        found = tune("ga", {"population": (20, 40)}, minutes=1e-6, parallel=2, confirm=0, generations=1)
        assert len(found.ranking) == found.summary()["progress"]["total"] == 2
    assert all(run.config["elites"] == run.config["population"] // 20 for run in found.runs)
