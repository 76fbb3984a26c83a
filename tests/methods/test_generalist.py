"""eQ with pupils that vary by generation."""

import numpy as np
import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.devices.placement import Placement
from evoq.learning.backend import Backend
from evoq.methods import generalist
from evoq.methods.base import method_class
from evoq.methods.curriculum import actor_of, architectures, episodes_before
from evoq.networks.layout import Layout
from evoq.tasks.catalogue import open_task

SMALL = {"population": 8, "generations": 6, "first_episodes": 1, "episodes": 4, "curriculum": 4}


def method(preset, **changes):
    settings = resolve("eq", preset, changes)
    return method_class(settings)(settings, open_task("pendulum"), Backend(Placement("cpu", "numba")), {})


def test_the_papers_pupil_never_changes():
    settings = resolve("eq", "paper", {"seed": 3})
    assert {actor_of(settings, n) for n in range(50)} == {(0, 3, 1e-4, 50)}


def test_the_generalists_pupils_vary_and_lifetimes_grow():
    settings = resolve("eq", "generalist")
    pupils = [actor_of(settings, n) for n in range(settings.generations)]
    kinds, seeds, rates, lifetimes = zip(*pupils, strict=True)
    assert set(kinds) == set(range(len(architectures(settings))))
    assert len(set(seeds)) == len(pupils)
    slowest = settings.actor_rate / settings.rate_spread
    assert slowest <= min(rates) < 1.1 * slowest
    assert settings.actor_rate / 1.1 < max(rates) <= settings.actor_rate
    assert list(lifetimes) == sorted(lifetimes)
    assert (lifetimes[0], lifetimes[settings.curriculum]) == (settings.first_episodes, settings.episodes)
    for n in settings.curriculum // 2, settings.generations:
        assert episodes_before(settings, n) == pytest.approx(sum(lifetimes[:n]), rel=0.02)


def test_each_generation_teaches_its_own_pupil(monkeypatch):
    met, train = [], generalist.train

    def spy(learner, *arguments):
        met.append((learner.spec.actor.widths[1:-1], learner.weights("actor"), learner.arrays["rates"][0, 0]))
        return train(learner, *arguments)

    monkeypatch.setattr(generalist, "train", spy)
    eq = method("generalist", **SMALL, actor=[6], other_actors=[[4, 3]])
    reports = [eq.step(n) for n in range(5)]
    widths, initial, rates = zip(*met, strict=True)
    assert widths == ((6,), (4, 3), (6,), (4, 3), (6,))
    assert all((each == each[0]).all() for each in initial)  # so critics compete like for like
    assert not np.array_equal(initial[0], initial[2])
    np.testing.assert_allclose(rates, [report.row["actor_rate"] for report in reports], rtol=1e-6)
    assert [report.row["lifetime"] for report in reports] == [1, 1, 2, 3, 4]
    assert [report.updates for report in reports] == [8 * 200 * n for n in (1, 1, 2, 3, 4)]
    assert all(learner.spec.td is None for learner in eq.learners)


def test_the_champion_is_the_strategys_centre_and_asking_changes_nothing():
    asked, left = (method("generalist", **SMALL) for _ in range(2))
    for n in range(3):
        assert asked.step(n).row == left.step(n).row
        champion = asked.champion(final=True)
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
