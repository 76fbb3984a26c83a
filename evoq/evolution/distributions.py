"""Strategies that sample from a Gaussian of width `sigma`."""

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.actor_critic import EvolutionSettings
from evoq.evolution.fitness import centred_ranks, ranking


class RandomSearch:
    """The control: keep the best so far, and draw all the others afresh."""

    def __init__(self, first: Floats, settings: EvolutionSettings) -> None:
        self._best, self._asked, self._sigma = first[0], first, settings.sigma

    def ask(self, rng: np.random.Generator) -> Floats:
        self._asked = self._sigma * rng.standard_normal(self._asked.shape, np.float32)
        self._asked[0] = self._best
        return self._asked

    def tell(self, fitness: Doubles) -> None:
        self._best = self._asked[ranking(fitness)[0]]

    def state(self) -> Arrays:
        return {"best": self._best}

    def restore(self, state: Arrays) -> None:
        self._best = state["best"]


class OpenAi:
    """Salimans et al. (2017): mirrored samples, centred ranks and Adam. Member 0 is the mean itself."""

    def __init__(self, first: Floats, settings: EvolutionSettings) -> None:
        self._settings, self._noise = settings, np.zeros_like(first)
        zeros = np.zeros(first.shape[1])
        self._state: Arrays = {"mean": zeros + first[0], "m": zeros, "v": zeros, "clock": np.array(0)}

    def ask(self, rng: np.random.Generator) -> Floats:
        population, size = self._noise.shape
        half = rng.standard_normal((population // 2, size), np.float32)
        self._noise[1:] = np.concatenate([half, -half])[: population - 1]
        return (self._state["mean"] + self._settings.sigma * self._noise).astype(np.float32)

    def tell(self, fitness: Doubles) -> None:
        # einsum, as a BLAS product's last bits depend on the thread count.
        slope = np.einsum("p,pw->w", centred_ranks(fitness), self._noise) / len(fitness)
        clock = self._state["clock"] + 1
        m, v = 0.9 * self._state["m"] + 0.1 * slope, 0.999 * self._state["v"] + 0.001 * slope**2
        step = m / (1 - 0.9**clock) / (np.sqrt(v / (1 - 0.999**clock)) + 1e-8)
        mean = self._state["mean"] + self._settings.strategy_rate * step
        self._state = {"mean": mean, "m": m, "v": v, "clock": clock}

    def centre(self) -> Floats:
        return self._state["mean"].astype(np.float32)

    def state(self) -> Arrays:
        return self._state

    def restore(self, state: Arrays) -> None:
        self._state = state
