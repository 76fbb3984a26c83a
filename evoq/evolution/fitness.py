"""Ranking and summing up a population's fitness. Higher is better, and a broken member's is NaN."""

import numpy as np

from evoq.arrays import Doubles, Integers


def ranking(fitness: Doubles) -> Integers:
    """Members from best to worst. Ties keep their order, and whatever is not finite comes last."""
    return np.argsort(np.where(np.isfinite(fitness), -fitness, np.inf), kind="stable")


def summary(fitness: Doubles) -> dict[str, float]:
    """Best, mean, median and worst of the finite scores, if there are any, and a count of the broken."""
    finite = fitness[np.isfinite(fitness)]
    measures = {"best": np.max, "mean": np.mean, "median": np.median, "worst": np.min} if len(finite) else {}
    figures = {name: float(measure(finite)) for name, measure in measures.items()}  # type: ignore[operator]
    return {**figures, "broken": len(fitness) - len(finite)}


def centred_ranks(fitness: Doubles) -> Doubles:
    """From -0.5 for the worst to 0.5 for the best. Ties share their mean rank."""
    _, group, sizes = np.unique(
        np.where(np.isfinite(fitness), fitness, -np.inf), return_inverse=True, return_counts=True
    )
    return (np.cumsum(sizes) - (sizes + 1) / 2)[group] / (len(fitness) - 1) - 0.5
