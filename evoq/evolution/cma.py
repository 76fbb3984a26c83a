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
    "sigma_vec.scaling",
    "sigma_vec.is_identity",
    "sigma_vec.dim",
)
_FULL = ("sm.C", "sm.B", "sm.D", "sm.last_update", "sm.count_tell", "itereigenupdated")
# Once the covariance is badly conditioned, the library searches in other coordinates, which these define.
_COORDINATES = ("gp._tf_matrix", "gp._tf_matrix_inv")
# A diagonal sampler takes over part of a step size that has grown very large.
_OVERFLOW = ("sm.standard_deviations",)


class Cma:
    largest_full = 1000
    """Longer genomes get a diagonal covariance, as a full one costs their length cubed."""

    def __init__(self, first: Floats, settings: EvolutionSettings) -> None:
        self._rng = np.random.default_rng(0)
        self._asked: list[Doubles] = []
        self._diagonal = first.shape[1] > self.largest_full
        self._options = {
            "popsize": len(first),
            "CMA_diagonal": self._diagonal,
            "CMA_mirrors": 0,
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "randn": lambda *shape: self._rng.standard_normal(shape),
            "seed": np.nan,  # leave NumPy's global generator alone
            "verbose": -9,
        }
        self._blas = ThreadpoolController()  # its last bits depend on the thread count
        self._sigma = settings.sigma
        self._begin(first[0], settings.sigma)

    def _begin(self, mean: Floats, sigma: float) -> None:
        self._search = cma.CMAEvolutionStrategy(mean.astype(float), sigma, dict(self._options))
        self._state: Arrays = {"mean": mean.astype(float), "sigma": np.array(sigma), "countiter": np.array(0)}

    def _remember(self) -> None:
        """The library's `ask` changes what it has learned, so the state is a copy from before."""
        names = _LEARNED + (() if self._diagonal else _FULL)
        names += () if self._search.gp.isidentity else _COORDINATES
        names += _OVERFLOW if hasattr(self._search.sm, "standard_deviations") else ()
        self._state = {name: np.array(attrgetter(name)(self._search)) for name in names}

    def ask(self, rng: np.random.Generator) -> Floats:
        self._rng = rng
        with self._blas.limit(limits=1):
            self._asked = self._search.ask()
        return np.array(self._asked, np.float32)

    def tell(self, fitness: Doubles) -> None:
        with self._blas.limit(limits=1):
            self._search.tell(self._asked, (-centred_ranks(fitness)).tolist())
        self._remember()

    def centre(self) -> Floats:
        mean, matrix = self._state["mean"], self._state.get("gp._tf_matrix")
        return np.array(mean if matrix is None else np.einsum("ij,j->i", matrix, mean), np.float32)

    def state(self) -> Arrays:
        return self._state

    def restore(self, state: Arrays) -> None:
        if not state["countiter"]:
            self._begin(state["mean"], state["sigma"].item())
            return
        # The library finishes setting itself up in its first generation, so it is given a made-up one.
        self.tell(np.arange(float(len(self.ask(self._rng)))))
        search, state = self._search, dict(state)
        best = state.pop("best_genome", None)
        for name, array in state.items():
            path, _, last = name.rpartition(".")
            owner: Any = attrgetter(path)(search) if path else search
            # A product's last bits depend on its factors' order in memory, which a checkpoint does not keep.
            value = array.copy("F" if name == "sm.B" else "C")
            setattr(owner, last, value if value.ndim or name == "sigma_vec.scaling" else value.item())
        if "gp._tf_matrix" in state:
            search.gp.tf_pheno, search.gp.tf_geno, search.gp.isidentity = search._tfp, search._tfg, False
        search._updateBDfromSM()
        self._remember()
        if best is not None:
            self._recover(state, best)

    def _recover(self, state: Arrays, best: Floats) -> None:
        """Search afresh, close to the best genome, if `state` lacks the coordinates that it is written in.

        The first release's checkpoints of a full covariance hold neither rescaled nor rotated coordinates.
        """
        rotated = state["sm.count_tell"] != state["countiter"]  # a rotation resets the sampler
        # In the right coordinates the mean's last step is a weighted mean of standard normal samples.
        step = self._search.mahalanobis_norm(state["mean"] - state["mean_old"]) / len(best) ** 0.5
        if rotated or not 0.01 / self._options["popsize"] ** 0.5 < step < 30:
            self._begin(best, self._sigma / 100)


class SeparableCma(Cma):
    """The covariance is always diagonal, so it is learned in far fewer generations (Ros and Hansen 2008)."""

    largest_full = 0
