"""The elitist strategy of Leite, Candadai and Izquierdo (2020)."""

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.actor_critic import EvolutionSettings
from evoq.evolution.fitness import ranking

COHORTS = 19


def cohort_sigmas(population: int, elites: int, mutation: float) -> Doubles:
    """Each mutant's σ. Cohort k = 1..19 has mutation·((k + 1)^0.8 - 1); more or fewer span the same range."""
    mutants = population - elites
    k = np.linspace(1, COHORTS, -(-mutants // elites))
    return np.repeat(mutation * ((k + 1) ** 0.8 - 1), elites)[:mutants]


class Elitist:
    """Keep the best, and fill the population with cohorts of their copies, ever more mutated."""

    def __init__(self, first: Floats, settings: EvolutionSettings) -> None:
        self._asked, self._elites = first, first[:0]
        self._count = settings.elites
        self._sigmas = cohort_sigmas(len(first), settings.elites, settings.mutation).astype(np.float32)

    def ask(self, rng: np.random.Generator) -> Floats:
        if len(self._elites):
            self._asked = np.resize(self._elites, self._asked.shape)
            mutants = self._asked[self._count :]
            mutants += self._sigmas[:, None] * rng.standard_normal(mutants.shape, np.float32)
        return self._asked

    def tell(self, fitness: Doubles) -> None:
        best = ranking(fitness)[: self._count]
        self._elites = self._asked[best[np.isfinite(fitness[best])]]

    def state(self) -> Arrays:
        return {"elites": self._elites}

    def restore(self, state: Arrays) -> None:
        self._elites = state["elites"]
