"""NEAT's operators and population, and the choice of who plays."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoq.config.resolve import resolve
from evoq.evolution.neat.breeding import Breeder
from evoq.evolution.neat.population import Population
from evoq.evolution.neat.species import Distances, apportion
from evoq.evolution.selection import choose
from evoq.networks.graph import Graph, sigmoid

DRAWS = (np.arange(2000) + 0.5) / 2000


def neat(**changes):
    return resolve("neat", "paper", changes)


def genes(ids, weights):
    ones = np.ones(len(ids), int)
    return Graph(1, 1, np.array(ids), 0 * ones, 2 * ones, np.array(weights, float), ones > 0)


def breeder(seed=0, **changes):
    return Breeder(neat(**changes), 100, 50, np.random.default_rng(seed))


def shares(rule, means):
    notes, means = np.zeros(len(means) + 1), np.array(means, float)
    picks = [choose(rule, means, notes, -1 if n == 0 else 0, draw) for n, draw in enumerate(DRAWS)]
    return np.bincount(picks, minlength=len(means)) / len(picks)


def test_softmax_picks_in_proportion_to_the_exponential_of_the_mean():
    appeals = np.append(np.exp([0, -1, -2]), 0)
    assert shares((0.25, 50.0), [-1e5, -1e5 - 50, -1e5 - 100, np.nan]) == pytest.approx(
        appeals / appeals.sum(), abs=1e-3
    )


def test_softmax_follows_a_mean_that_moves_beyond_the_range_of_a_float():
    means, notes = np.array([0.0, -1e4, -1e4]), np.zeros(4)
    assert choose((0.0, 1.0), means, notes, -1, 0.9) == 0
    means[0] = -1e6
    assert [choose((0.0, 1.0), means, notes, 0, draw) for draw in (0.4, 0.6)] == [1, 2]
    means[2] = 1e6
    assert choose((0.0, 1.0), means, notes, 2, 0.01) == 2


def test_epsilon_greedy_picks_the_best_or_anyone():
    assert shares((0.2, 0.0), [np.nan, -9, -3, -5]) == pytest.approx([0.05, 0.05, 0.85, 0.05], abs=1e-3)


def test_distance_counts_excess_and_disjoint_genes_and_unlike_weights():
    short, long = genes([0, 1, 3], [1, 2, 9]), genes([0, 1, 2, 5, 6], [2, 5, 9, 9, 9])
    distances = Distances([short, long], neat(excess_distance=100, disjoint_distance=10, weight_distance=1))
    apart = 100 * 2 / 5 + 10 * 2 / 5 + (1 + 3) / 2
    assert (distances.to(long).tolist(), distances.to(short).tolist()) == ([apart, 0], [0, apart])


def test_crossover_aligns_genes_and_takes_the_rest_from_the_fitter():
    fitter, other = genes([0, 1, 3, 7], [1, 1, 1, 1]), genes([0, 1, 2, 4], [3, 3, 3, 3])
    assert breeder(averaging=1).cross(fitter, other).weights.tolist() == [2, 2, 1, 1]
    children = {tuple(breeder(seed, averaging=0).cross(fitter, other).weights) for seed in range(30)}
    assert children == {(a, b, 1, 1) for a in (1, 3) for b in (1, 3)}


def test_a_new_node_splits_a_link_and_twins_share_its_ids():
    graph, maker = Graph.layered(1, 0, 1, 1.0, np.random.default_rng(0)), breeder()
    first, second = maker.add_node(graph), maker.add_node(graph)
    assert first.ids.tolist() == second.ids.tolist() == [0, 1, 100, 101]
    assert (first.hidden, maker.next_gene, maker.next_node) == ([50], 102, 51)
    assert first.output_sums(np.array([0.3])) == pytest.approx([graph.weights @ [sigmoid(0.3), 1]])


def test_outputs_may_be_joined_but_never_in_a_loop():
    maker = breeder()
    joined = maker.add_link(Graph.layered(1, 0, 2, 1.0, np.random.default_rng(0)))
    assert {joined.sources[-1], joined.targets[-1]} == {2, 3}
    assert maker.add_link(joined) is joined


@given(st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=30), st.integers(0, 500))
@settings(deadline=None, derandomize=True, database=None, max_examples=50)
def test_apportioning_is_exact_and_fair(weights, total):
    counts = apportion(np.array(weights), total)
    assert counts.sum() == total
    assert np.abs(counts - np.array(weights) / sum(weights) * total).max() < 1 + 1e-9


@given(
    size=st.integers(1, 25),
    seed=st.integers(0, 99),
    threshold=st.sampled_from([0.0, 1.0, 3.0]),
    drop_off_age=st.sampled_from([1, 100]),
    spread=st.sampled_from([0.0, 100.0]),
)
@settings(deadline=None, derandomize=True, database=None, max_examples=20)
def test_the_size_is_exact_and_no_id_is_used_twice_across_restores(
    size, seed, threshold, drop_off_age, spread
):
    chosen = neat(
        population=size,
        threshold=threshold,
        drop_off_age=drop_off_age,
        add_node=0.4,
        add_link=0.7,
        mate_across=0.3,
    )
    rng, meanings, gone = np.random.default_rng(seed), {}, set()
    population = Population(chosen, 2, 2, rng)
    for _ in range(10):
        genomes, fitness = population.ask(), spread * rng.normal(size=size) - 500
        fitness[1:][rng.random(size - 1) < 0.2] = np.nan
        population.tell(genomes, fitness, rng)
        assert any(child is genomes[np.nanargmax(fitness)] for child in population.ask())
        state, population = population.state(), Population(chosen, 2, 2, rng)
        population.restore(state)

        assert len(population.ask()) == size
        assert sorted(np.concatenate([species.members for species in population.species])) == list(
            range(size)
        )
        alive = {gene for child in population.ask() for gene in child.ids.tolist()}
        assert not alive & gone
        for child in population.ask():
            links = list(zip(child.sources.tolist(), child.targets.tolist(), strict=True))
            assert (np.diff(child.ids) > 0).all() and len(set(links)) == len(links)
            assert all(child.depths.get(source, -1) < child.depths[target] for source, target in links)
            assert all(
                meanings.setdefault(gene, link) == link
                for gene, link in zip(child.ids.tolist(), links, strict=True)
            )
        gone = meanings.keys() - alive


def two_species(**changes):
    """Sixteen genomes with weights near 0, and four near 100."""
    rng = np.random.default_rng(0)
    population = Population(neat(population=20, threshold=50, mate_across=0, **changes), 1, 1, rng)
    genomes = [
        graph.with_weights(graph.weights + 100 * (n >= 16)) for n, graph in enumerate(population.ask())
    ]
    population.species[0].members, population.species = np.arange(16), population.species[:1]
    population.species.append(type(population.species[0])(7, genomes[-1], members=np.arange(16, 20)))
    return population, genomes, rng


def test_fitness_is_shared_so_a_species_gains_nothing_from_its_size():
    population, genomes, rng = two_species()
    population.tell(genomes, np.array([-120.0, -80.0] * 10), rng)
    assert [len(species.members) for species in population.species] in ([11, 9], [10, 10])


def test_a_stale_species_stops_breeding():
    population, genomes, rng = two_species(drop_off_age=3)
    population.species[1].record, population.species[1].stale = 0.0, 2
    population.tell(genomes, np.array([-120.0, -80.0] * 10), rng)
    assert [len(species.members) for species in population.species] == [20]


def test_the_threshold_seeks_the_target_number_of_species():
    for target, expected in [(1, 50.3), (2, 50.0), (6, 49.7)]:
        population, genomes, rng = two_species(target_species=target)
        population.tell(genomes, np.zeros(20), rng)
        assert population.threshold == pytest.approx(expected)
