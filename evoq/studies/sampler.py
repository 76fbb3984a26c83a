"""Chooses a tuning study's next trials with Optuna's TPE, which is told the whole record each time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from evoq.studies.space import Range, Space, Values

RANDOM_TRIALS = 10
"""Trials that are drawn at random before TPE has its say."""
DRAWS = 20_000
"""Random draws that all hit old points before a space counts as used up."""


def propose(
    space: Space, record: Sequence[tuple[Values, float | None]], count: int, seed: int
) -> list[Values]:
    """Up to `count` points that are not in the record of points and scores, in which None is a failure."""
    distributions = {name: _distribution(dimension) for name, dimension in space.items()}
    rng = np.random.default_rng([seed, len(record)])
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=RANDOM_TRIALS, multivariate=True, constant_liar=True, seed=int(rng.integers(2**32))
    )
    told = [(_encoded(space, point), -math.inf if score is None else score) for point, score in record]
    seen, points = {tuple(params.values()) for params, _ in told}, []
    with _quiet():
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(
            optuna.trial.create_trial(params=params, distributions=distributions, value=value)
            for params, value in told
        )
        for _ in range(count):
            # TPE may offer a point again, and its runs would give the same scores.
            offers = chain([study.ask(distributions).params], _random_points(space, rng))
            rounded = (_rounded(space, offer) for offer in offers)
            if (params := next((each for each in rounded if each not in seen), None)) is None:
                break
            seen.add(params)
            pairs = zip(space.items(), params, strict=True)
            points.append({name: v if isinstance(d, Range) else d[int(v)] for (name, d), v in pairs})
    return points


def _distribution(dimension: Range | list[object]) -> BaseDistribution:
    """Optuna's choices are scalars, so it chooses a place in the list."""
    if isinstance(dimension, list):
        return CategoricalDistribution(range(len(dimension)))
    if dimension.integer:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _encoded(space: Space, point: Values) -> Values:
    return {name: point[name] if isinstance(d, Range) else d.index(point[name]) for name, d in space.items()}


def _rounded(space: Space, params: Values) -> tuple[float, ...]:
    return tuple(
        d.rounded(params[name]) if isinstance(d, Range) else params[name] for name, d in space.items()
    )


def _random_points(space: Space, rng: np.random.Generator) -> Iterator[Values]:
    """The later draws are on a linear scale, which reaches integers that a log scale seldom does."""

    def draw(dimension: Range | list[object], early: bool) -> float:
        if isinstance(dimension, list):
            return int(rng.integers(len(dimension)))
        if dimension.log and early:
            return math.exp(rng.uniform(math.log(dimension.low), math.log(dimension.high)))
        if dimension.integer:
            return int(rng.integers(int(dimension.low), int(dimension.high), endpoint=True))
        return rng.uniform(dimension.low, dimension.high)

    for n in range(DRAWS):
        yield {name: draw(dimension, early=n < 100) for name, dimension in space.items()}


@contextmanager
def _quiet() -> Iterator[None]:
    usual = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(usual)
