"""eQ with pupils that vary by generation."""

import numpy as np
import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.learning.lifetime import Lifetime
from evoq.learning.placement import Placement
from evoq.learning.workshop import Workshop
from evoq.methods.curriculum import episodes_before, kinds, pupil_of
from evoq.methods.eq import Eq
from evoq.networks.layout import Layout
from evoq.tasks.pendulum import Pendulum

SMALL = {"population": 8, "generations": 6, "first_episodes": 1, "episodes": 4, "curriculum": 4}


def method(preset, **changes):
    settings = resolve("eq", preset, changes)
    return Eq(settings, Pendulum(), Workshop([Placement("cpu", "numba")]), {})


def test_the_papers_pupil_never_changes():
    settings = resolve("eq", "paper", {"seed": 3})
    assert {pupil_of(settings, n) for n in range(50)} == {(0, 3, 1e-4, 50)}


def test_the_generalists_pupils_vary_and_lifetimes_grow():
    settings = resolve("eq", "generalist")
    pupils = [pupil_of(settings, n) for n in range(settings.generations)]
    kind, seeds, rates, lifetimes = zip(*pupils, strict=True)
    assert set(kind) == set(range(len(kinds(settings))))
    assert len(set(seeds)) == len(pupils)
    slowest = settings.actor_rate / settings.rate_spread
    assert slowest <= min(rates) < 1.1 * slowest
    assert settings.actor_rate / 1.1 < max(rates) <= settings.actor_rate
    assert list(lifetimes) == sorted(lifetimes)
    assert (lifetimes[0], lifetimes[settings.curriculum]) == (settings.first_episodes, settings.episodes)
    for n in settings.curriculum // 2, settings.generations:
        assert episodes_before(settings, n) == pytest.approx(sum(lifetimes[:n]), rel=0.02)


def test_each_generation_teaches_its_own_pupil(monkeypatch):
    met, train = [], Lifetime.train

    def spy(self, episodes):
        learner = self.learner
        met.append((learner.plan.actor.widths[1:-1], learner.weights("actor"), learner.arrays["rates"][0, 0]))
        return train(self, episodes)

    monkeypatch.setattr(Lifetime, "train", spy)
    eq = method("generalist", **SMALL, actor=[6], other_actors=[[4, 3]])
    reports = [eq.advance(n) for n in range(5)]
    widths, newborns, rates = zip(*met, strict=True)
    assert widths == ((6,), (4, 3), (6,), (4, 3), (6,))
    assert all((each == each[0]).all() for each in newborns)  # so critics compete like for like
    assert not np.array_equal(newborns[0], newborns[2])
    np.testing.assert_allclose(rates, [report.row["actor_rate"] for report in reports], rtol=1e-6)
    assert [report.row["lifetime"] for report in reports] == [1, 1, 2, 3, 4]
    assert [report.updates for report in reports] == [8 * 200 * n for n in (1, 1, 2, 3, 4)]
    assert all(learner.plan.bellman is None for learner in eq.learners)


def test_the_champion_is_the_strategys_centre_and_asking_changes_nothing():
    asked, left = (method("generalist", **SMALL) for _ in range(2))
    for n in range(3):
        assert asked.advance(n).row == left.advance(n).row
        champion = asked.champion()
    np.testing.assert_array_equal(champion.arrays["critic"], asked.strategy.centre())
    np.testing.assert_equal(asked.state(), left.state())


@pytest.mark.parametrize("strategy", ["sepcma", "openai", "elitist"])
def test_a_lengthened_run_equals_a_long_one(cli, results, strategy):
    whole = evoq.run("eq", "generalist", **SMALL, strategy=strategy)
    part = evoq.run("eq", "generalist", **SMALL | {"generations": 2}, strategy=strategy)
    assert cli("resume", part.name, "--set", "generations=6").status == 0
    assert results(evoq.load(part.name)) == results(whole)
    assert cli("export", whole.name, "--actor", "actor.npy").status == 0
    assert np.load("actor.npy").size == Layout.actor(3, whole.config["actor"], 1).size


def test_the_generalist_learns_to_teach():
    rows = evoq.run("eq", "generalist", generations=120, other_actors=[], fitness_episodes=32, seed=5).metrics
    early, late = (np.median([row["best"] for row in part]) for part in (rows[:20], rows[-20:]))
    assert late > early + 300
