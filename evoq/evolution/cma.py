"""CMA-ES (Hansen and Ostermeier 2001), from its author's library."""

from operator import attrgetter
from typing import Any

import cma
import numpy as np
from threadpoolctl import ThreadpoolController

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.actor_critic import EvolutionSettings
from evoq.evolution.fitness import centred_ranks

# The library saves itself only by pickle, which a shared run must not hold. These are what it learns.
_LEARNED = (
    "mean",
    "mean_old",
    "mean_after_tell",
    "sigma",
    "pc",
    "pc2",
    "countiter",
    "countevals",
    "adapt_sigma.ps",
)
_FULL = ("sm.C", "sm.B", "sm.D", "sm.last_update", "sm.count_tell", "itereigenupdated")
_DIAGONAL = ("sigma_vec.scaling", "sigma_vec.is_identity")


class Cma:
    largest_full = 1000
    """Longer genomes get a diagonal covariance, as a full one costs their length cubed."""

    def __init__(self, first: Floats, settings: EvolutionSettings) -> None:
        self._rng = np.random.default_rng(0)
        self._asked: list[Doubles] = []
        diagonal = first.shape[1] > self.largest_full
        options = {
            "popsize": len(first),
            "CMA_diagonal": diagonal,
            "CMA_mirrors": 0,
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "randn": lambda *shape: self._rng.standard_normal(shape),
            "seed": np.nan,  # leave NumPy's global generator alone
            "verbose": -9,
        }
        self._search = cma.CMAEvolutionStrategy(first[0].astype(float), settings.sigma, options)
        self._names = _LEARNED + (_DIAGONAL if diagonal else _FULL)
        self._blas = ThreadpoolController()  # its last bits depend on the thread count

    def ask(self, rng: np.random.Generator) -> Floats:
        self._rng = rng
        with self._blas.limit(limits=1):
            self._asked = self._search.ask()
        return np.array(self._asked, np.float32)

    def tell(self, fitness: Doubles) -> None:
        with self._blas.limit(limits=1):
            self._search.tell(self._asked, (-centred_ranks(fitness)).tolist())

    def centre(self) -> Floats:
        return np.array(self._search.mean, np.float32)

    def state(self) -> Arrays:
        return {name: np.array(attrgetter(name)(self._search)) for name in self._names}

    def restore(self, state: Arrays) -> None:
        # The library finishes setting itself up in its first generation, so it is given a made-up one.
        self.tell(np.arange(float(len(self.ask(self._rng)))))
        for name, array in state.items():
            path, _, last = name.rpartition(".")
            owner: Any = attrgetter(path)(self._search) if path else self._search
            setattr(owner, last, array.copy() if array.ndim else array.item())


class SeparableCma(Cma):
    """The covariance is always diagonal, so it is learned in far fewer generations (Ros and Hansen 2008)."""

    largest_full = 0
