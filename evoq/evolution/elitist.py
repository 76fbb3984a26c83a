"""The elitist strategy of Leite, Candadai and Izquierdo (2020)."""

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.evolution.fitness import ranking

COHORTS = 19


def cohort_sigmas(population: int, elites: int, mutation: float) -> Doubles:
    """Each mutant's σ. Cohort k = 1..19 has mutation·((k + 1)^0.8 - 1); more or fewer span the same range."""
    mutants = population - elites
    k = np.linspace(1, COHORTS, -(-mutants // elites))
    return np.repeat(mutation * ((k + 1) ** 0.8 - 1), elites)[:mutants]


class Elitist:
    """Keep the best, and fill the population with cohorts of their copies, ever more mutated."""

    def __init__(self, first: Floats, elites: int, mutation: float) -> None:
        self._genomes, self._elites = first, elites
        self._sigmas = cohort_sigmas(len(first), elites, mutation).astype(np.float32)

    def ask(self) -> Floats:
        """The genomes [population, size] to try next."""
        return self._genomes

    def tell(self, fitness: Doubles, rng: np.random.Generator) -> None:
        best = ranking(fitness)[: self._elites]
        sound = best[np.isfinite(fitness[best])]
        genomes = self._genomes[np.resize(sound, len(fitness))]
        mutants = genomes[self._elites :]
        mutants += self._sigmas[:, None] * rng.standard_normal(mutants.shape, np.float32)
        self._genomes = genomes

    def state(self) -> Arrays:
        return {"genomes": self._genomes}

    def restore(self, state: Arrays) -> None:
        self._genomes = state["genomes"]
