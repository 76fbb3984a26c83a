"""A run's end changes nothing that it goes on from, and a stop there loses nothing."""

import signal

import pytest

import evoq
from evoq.errors import Stopped
from evoq.methods import teach_specs
from evoq.methods.evaluator import Evaluator
from evoq.methods.ga import Ga


def test_qlearning_keeps_no_champion_from_where_it_first_ended(results, monkeypatch):
    monkeypatch.setattr("evoq.tasks.base.HELD_OUT", 2)
    settings = {"task": "job-scheduling", "population": 4, "assess_every": 100, "fitness_episodes": 2}
    longer = evoq.run("qlearning", episodes=12, **settings)
    run = evoq.run("qlearning", episodes=1, **settings)
    first_scores = []
    for episodes in range(2, 13):
        first_scores.append(run.summary()["champion"]["fitness"])
        evoq.resume(run, episodes=episodes)
    assert max(first_scores) > longer.summary()["champion"]["fitness"]
    assert results(run) == results(longer)


@pytest.mark.parametrize("first", [1, 2, 3])
def test_teaching_is_lengthened_past_the_end_of_its_large_actors(tiny, results, monkeypatch, first):
    monkeypatch.setattr(teach_specs, "LARGE_ACTOR", 22)
    longer, run = (tiny("teach", episodes=length, large_episodes=2) for length in (4, first))
    assessed = {(row["episode"], row["actor"]) for row in longer.rows("pupils")}
    assert assessed == {(2, "3,3"), (3, "4"), (4, "4")}
    assert len([row for row in run.rows("pupils") if row["episode"] == first]) == (2 if first == 3 else 4)
    assert results(evoq.resume(run, episodes=4)) == results(longer)


def test_a_stopped_run_that_is_ended_where_it_stands_is_the_shorter_run(tiny, results, after_unit):
    shorter = tiny("td3")
    after_unit(4, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(Stopped):
        tiny("td3", "a", episodes=9)
    assert results(evoq.resume("a", episodes=4)) == results(shorter)
    assert shorter.snapshots == [3, 4]


@pytest.mark.parametrize(
    ("owner", "error", "status"),
    [(Ga, Stopped, "stopped"), (Evaluator, Stopped, "stopped"), (Evaluator, evoq.Failure, "failed")],
)
def test_training_is_saved_before_the_final_scoring(tiny, results, monkeypatch, owner, error, status):
    wanted, real = results(tiny("ga", generations=3)), owner.champion

    def champion(self, final):
        if owner is Evaluator or final:
            raise error("while scoring")
        return real(self, final)

    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(owner, "champion", champion)
        tiny("ga", "a", generations=3)
    run = evoq.load("a")
    assert (run.status, run.summary()["progress"]["done"], len(run.metrics)) == (status, 3, 3)
    monkeypatch.setattr(Ga, "step", None)
    assert results(evoq.resume(run)) == wanted
