"""The grid search behind Q-learning's presets. It takes about five minutes of one core.

Like Whiteson and Stone (2006), it varies the hidden units, α and λ. It does so once with their γ, c and ε_td,
and once with a c that lies beyond every value. The best points of a short round then play a longer one.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from benchmarks.measure import print_table
from benchmarks.neat_learning import spread
from evoq.arrays import Doubles
from evoq.config.neat import QLearningSettings
from evoq.devices.placement import Placement
from evoq.evolution.selection import choose
from evoq.learning.backend import Backend
from evoq.methods.graphs import draw_schedule, q_config
from evoq.networks.graph import Graph
from evoq.tasks.base import Environment
from evoq.tasks.mountain_car import MountainCar
from evoq.tasks.scheduling import JobScheduling

SEED = 1000
"""Clear of the seeds that `benchmarks.neat_learning` reports."""
GRID = {"hidden": (0, 4, 16), "learning_rate": (0.01, 0.1, 0.3, 1.0), "trace_decay": (0.0, 0.6, 0.9)}
WIDE_SCALE = {"mountain-car": -200.0, "job-scheduling": -20_000.0}
NONZERO = ("discount", "value_scale", "exploration", *GRID)
FINALISTS = 3


def final_returns(task: Environment, point: dict[str, float], networks: int, episodes: int) -> Doubles:
    """Each network's reward per episode in the last tenth of its episodes, as α falls to 0."""
    settings, rng, info = settings_at(task, point), np.random.default_rng(SEED), task.info
    learner, shape = (
        Backend(Placement("cpu", "numba")).q_learner(task, choose),
        (info.observations, settings.hidden, info.n_actions),
    )
    learner.load([Graph.layered(*shape, settings.initial_weights, rng) for _ in range(networks)])
    config, members = q_config(settings)._replace(anneal=episodes), np.arange(networks)
    early = episodes * 9 // 10
    learner.run(draw_schedule(task, members.repeat(early), rng), config)
    last = draw_schedule(task, members.repeat(episodes - early), rng)
    return learner.run(last, config._replace(age=early)).means


def settings_at(task: Environment, point: dict[str, float]) -> QLearningSettings:
    """With no preset, so that what the point leaves out is as the paper has it."""
    return QLearningSettings.model_validate({"method": "qlearning", "task": task.info.name, **point})


def search(task: Environment, short: int, long: int) -> Iterator[tuple[str, ...]]:
    wide = {"discount": 0.99, "value_scale": WIDE_SCALE[task.info.name], "exploration": 0.05}
    finalists: list[dict[str, float]] = []
    for fixed in ({}, wide):
        points = [fixed | dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
        points.sort(key=lambda point: -final_returns(task, point, 3, short).mean())
        finalists += points[:FINALISTS]
    results = [(final_returns(task, point, 4, long), point) for point in finalists]
    for returns, point in sorted(results, key=lambda result: -result[0].mean()):
        yield *(f"{settings_at(task, point)[name]:,g}" for name in NONZERO), spread(returns.tolist())


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", type=int, default=3000, metavar="N", help="episodes of the first round")
    parser.add_argument("--long", type=int, default=20_000, metavar="N", help="episodes of the second")
    asked = parser.parse_args(arguments)
    for task in (JobScheduling(), MountainCar()):
        header = ["γ", "c", "ε_td", "Hidden", "α", "λ", f"Reward per episode in {task.info.name}"]
        print_table(header, search(task, asked.short, asked.long))


if __name__ == "__main__":
    main(sys.argv[1:])
