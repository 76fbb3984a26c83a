"""Measures a population's fitness, keeps its best member, and gives that member its held-out score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.errors import Failure
from evoq.evolution.fitness import ranking, summary
from evoq.evolution.objectives import Fitness, Result, final
from evoq.tasks.base import Environment, held_out_states

VISITED = 1000
"""How many observations a champion keeps, as a sample of where it goes."""

Population = TypeVar("Population", contravariant=True)


class Policies(Protocol[Population]):
    """How one family of networks is run greedily, with no exploration and no learning."""

    task: Environment

    def returns(self, population: Population, states: Doubles) -> Doubles:
        """Each member's [members, n] from the same initial states, or only their mean [members, 1].

        NaN marks a member whose weights are not finite.
        """

    def member(self, population: Population, number: int) -> Arrays:
        """A copy of one member."""

    def mean_return(self, member: Arrays, states: Doubles) -> float: ...

    def exported(self, member: Arrays) -> Arrays:
        """A champion's arrays as a run saves them, with observations that it `visited`."""


@dataclass(frozen=True)
class Champion:
    """The best member, scored on the initial states that selected it and on the held-out ones."""

    arrays: Arrays
    fitness: float
    held_out: float | None


class Evaluation(NamedTuple):
    """`fitness` is [members], and `training_returns` [members, episodes]."""

    fitness: Doubles
    training_returns: Doubles

    @property
    def winner(self) -> int:
        return int(ranking(self.fitness)[0])

    @property
    def summary(self) -> dict[str, Any]:
        return summary(self.fitness)

    @property
    def lifetime(self) -> list[dict[str, Any]]:
        """A row for each of the winner's training episodes."""
        returns = self.training_returns[self.winner].tolist()
        return [{"episode": n + 1, "return": value} for n, value in enumerate(returns)]


class Evaluator(Generic[Population]):
    """`fitness` scores the returns from `states`. `best` is the latest winner, or the best yet if it is kept.

    Without `held_out`, the method gives the champion its held-out score.
    """

    def __init__(
        self,
        policies: Policies[Population],
        states: Doubles,
        keep_best: bool = False,
        held_out: bool = True,
        fitness: Fitness = final,
    ) -> None:
        self.policies, self.states, self._keep_best, self._held_out = policies, states, keep_best, held_out
        self.fitness = fitness
        self.best: Arrays = {}
        self._champion: Champion | None = None

    def measure(
        self, population: Population, training_returns: Doubles | None = None, genomes: Floats | None = None
    ) -> Result:
        returns = self.policies.returns(population, self.states)
        nothing = np.zeros((len(returns), 0), np.float32)
        return Result(
            returns,
            nothing.astype(float) if training_returns is None else training_returns,
            nothing if genomes is None else genomes,
        )

    def __call__(
        self,
        population: Population,
        training_returns: Doubles | None = None,
        genomes: Floats | None = None,
        earlier: Sequence[Result] = (),
    ) -> Evaluation:
        """`earlier` has the members' results on other draws from a family, which count equally."""
        last = self.measure(population, training_returns, genomes)
        measured = Result.mean_of([*earlier, last]) if earlier else last
        is_finite = np.isfinite(measured.returns).all(axis=1)
        require_finite(np.where(is_finite, 0.0, np.nan))
        result = Evaluation(
            require_finite(np.where(is_finite, self.fitness(measured), np.nan)), measured.training_returns
        )
        fitness = result.fitness[result.winner]
        if not (self._keep_best and self.best and fitness <= self.best["fitness"]):
            self.restore({"fitness": np.array(fitness), **self.policies.member(population, result.winner)})
        return result

    def champion(self, final: bool) -> Champion | None:
        """A task that is stepped in Python gets its held-out score, a thousand episodes, only if `final`."""
        task, known = self.policies.task, self._champion
        scored = self._held_out and (final or task.compiled)
        if self.best and (known is None or (scored and known.held_out is None)):
            held_out = self.policies.mean_return(self.best, held_out_states(task)) if scored else None
            self._champion = Champion(
                self.policies.exported(self.best), self.best["fitness"].item(), held_out
            )
        return self._champion

    def state(self) -> Arrays:
        return self.best

    def restore(self, state: Arrays) -> None:
        self.best, self._champion = state, None


def usable_returns(task: Environment, returns: Doubles) -> Doubles:
    """The returns [members, n] that count.

    If a simulator gives every member NaN from a few initial states, the fault is its own: those are left out.
    """
    lost = np.flatnonzero(~np.isfinite(returns).any(axis=0))
    if task.simulated and len(lost):
        few = len(lost) < returns.shape[1] / 2
        result = "which are left out of the score" if few else "which is too many for a score"
        count = f"{len(lost)} of {returns.shape[1]} episodes"
        task.warn(f"{task.info.name} met NaN or infinity in {count}, {result}")
        returns = np.delete(returns, lost, axis=1) if few else returns
    return returns


def require_finite(fitness: Doubles) -> Doubles:
    """The fitness, with NaN for every broken member. Raises `Failure` if all are broken."""
    if not np.isfinite(fitness).any():
        raise Failure(
            "every member's weights or returns became NaN: lower the learning rates, or check the task"
        )
    return np.where(np.isfinite(fitness), fitness, np.nan)
