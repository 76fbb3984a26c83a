import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoq.config.resolve import resolve
from evoq.evolution.elitist import Elitist, cohort_sigmas
from evoq.evolution.fitness import ranking, summary
from evoq.networks.layout import Layout


def test_the_papers_cohorts():
    sigmas = cohort_sigmas(160, 8, 0.08).reshape(19, 8)
    np.testing.assert_allclose(sigmas.T, np.tile(0.08 * (np.arange(2, 21) ** 0.8 - 1), (8, 1)))
    assert (sigmas[0, 0], sigmas[-1, 0]) == pytest.approx((0.059, 0.80), abs=2e-3)


def test_other_populations_span_the_same_range():
    sigmas = cohort_sigmas(37, 5, 0.08)
    assert (len(sigmas), sigmas[0], sigmas[-1]) == pytest.approx((32, 0.059, 0.80), abs=2e-3)


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.integers(2, 70), st.data())
def test_the_population_keeps_its_size_and_its_best(population, data):
    elites, rng = data.draw(st.integers(1, population - 1)), np.random.default_rng(population)
    genomes, fitness = rng.normal(size=(population, 6)).astype(np.float32), rng.normal(size=population)
    strategy = Elitist(genomes.copy(), resolve("ga", "quick", {"population": population, "elites": elites}))
    strategy.tell(fitness)
    assert strategy.ask(rng).shape == genomes.shape
    np.testing.assert_array_equal(strategy.ask(rng)[:elites], genomes[np.argsort(-fitness)[:elites]])
    assert len(np.unique(strategy.ask(rng), axis=0)) == population


def test_a_nan_member_ranks_last_is_counted_and_never_breeds():
    fitness = np.array([np.nan, -3, np.inf, -1])
    assert ranking(fitness).tolist() == [3, 1, 0, 2]
    assert summary(fitness) == {"best": -1, "mean": -2, "median": -2, "worst": -3, "broken": 2}
    strategy = Elitist(np.float32([[np.nan], [1], [np.nan], [3]]), resolve("ga", "quick", {"elites": 3}))
    strategy.tell(fitness)
    rng = np.random.default_rng(0)
    assert np.isfinite(strategy.ask(rng)).all()


def test_the_papers_critic_and_its_initial_weights():
    layout = Layout.critic(3, (20, 10), 1)
    assert layout.size == 311
    layers = layout.split(layout.draw(np.random.default_rng(0), 2000))
    for (w, b), bound in zip(layers, [3**-0.5, 21**-0.5, 0.003], strict=True):
        assert (w.max(), -w.min(), b.max()) == pytest.approx((bound,) * 3, rel=0.01)
