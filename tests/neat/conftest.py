"""Fixtures for the tests of NEAT, NEAT+Q and Q-learning."""

import numpy as np
import pytest

from evoq.config.resolve import resolve
from evoq.evolution.neat.breeding import Breeder
from evoq.networks.graph import Graph

TINY = {"population": 12, "generations": 6, "episodes_per_generation": 60, "fitness_episodes": 5}
RESTLESS = {"add_node": 0.5, "add_link": 0.8, "threshold": 2.0}


@pytest.fixture(scope="session")
def tiny():
    """Settings for a brief run of a method, in which NEAT's structure changes fast."""
    brief = {"population": 3, "episodes": 6, "assess_every": 2, "fitness_episodes": 5, "learning_rate": 0.1}
    return {"neat": TINY | RESTLESS, "neatq": TINY | RESTLESS, "qlearning": brief}


@pytest.fixture(scope="session")
def tangled():
    """Make a graph that has been mutated many times, so that it has deep paths and disabled links."""

    def make(inputs, outputs, mutations, seed):
        rng, settings = (
            np.random.default_rng(seed),
            resolve("neat", "paper", {"add_node": 0.5, "add_link": 1.0}),
        )
        graph = Graph.layered(inputs, 0, outputs, 0.3, rng)
        for _ in range(mutations):
            graph = Breeder(settings, int(graph.ids[-1]) + 2, int(graph.targets.max()) + 3, rng).mutate(graph)
        return graph.with_weights(0.3 * graph.weights)

    return make
