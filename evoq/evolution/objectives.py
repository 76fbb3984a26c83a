"""Fitness functions. Each gives a number for every member, from what the members did. Higher is better."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from evoq.arrays import Doubles, Floats
from evoq.config.objects import require_object
from evoq.config.plugins import their_errors
from evoq.errors import Failure, Mistake


@dataclass(frozen=True)
class Result:
    """What a population did in one generation. On a family, the returns are means over its `draws`."""

    returns: Doubles
    """[members, initial states], without noise or learning."""
    training_returns: Doubles
    """[members, episodes], with noise."""
    genomes: Floats
    """[members, weights]."""
    draws: tuple["Result", ...] = ()

    @classmethod
    def mean_of(cls, draws: Sequence["Result"]) -> "Result":
        returns = np.mean([draw.returns for draw in draws], axis=0)
        return cls(
            returns,
            np.mean([draw.training_returns for draw in draws], axis=0),
            draws[0].genomes,
            tuple(draws),
        )

    @property
    def by_draw(self) -> tuple["Result", ...]:
        """The result on each draw from a family. A task that is no family has one."""
        return self.draws or (self,)


Fitness = Callable[[Result], Doubles]


def final(result: Result) -> Doubles:
    """The trained actor's mean return."""
    return result.returns.mean(axis=1)


def area(result: Result) -> Doubles:
    """The area under the learning curve, as the mean return while training."""
    return result.training_returns.mean(axis=1)


def worst(result: Result) -> Doubles:
    """The mean return on the worst draw from a family, or else the return from the worst initial state."""
    if len(result.by_draw) > 1:
        return np.min([final(draw) for draw in result.by_draw], axis=0)
    return result.returns.min(axis=1)


def fitness_function(name: str) -> Fitness:
    """One of ours, or the user's own as module:name, whose errors then end a run in one clear line."""
    if ":" not in name:
        return {"final": final, "area": area, "worst": worst}[name]
    function = require_object(name, "fitness")
    if not callable(function):
        raise Mistake(f"fitness {name} is not a function")

    def guarded(result: Result) -> Doubles:
        with their_errors(f"fitness {name}"):
            fitness = np.array(function(deepcopy(result)), np.float64)
        if fitness.shape != (len(result.returns),):
            wanted = f"one number for each of the {len(result.returns)} members"
            raise Failure(f"fitness {name} gave an array of shape {fitness.shape}, not {wanted}")
        return fitness

    return guarded
