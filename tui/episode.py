"""A saved actor plays the pendulum, in NumPy."""

from typing import NamedTuple

import numpy as np

from evoq.analysis.space import PENDULUM, is_pendulum
from evoq.arrays import Doubles
from evoq.errors import Mistake
from evoq.networks.layout import Layout
from evoq.store.run import Run
from evoq.tasks.catalogue import open_task


class Episodes(NamedTuple):
    """Each [steps, starts]: the state before a step, the action in [-1, 1], and the reward."""

    theta: Doubles
    omega: Doubles
    action: Doubles
    reward: Doubles


def play(run: Run, states: Doubles) -> Episodes:
    """The champion's episodes from `states` [n, (θ, ω)], without noise."""
    info, champion = run.task, run.champion
    if not is_pendulum(info):
        raise Mistake(f"only the pendulum can be played back, and {run.name} learned {info.name}")
    if "actor" not in champion:
        raise Mistake(f"{run.name} has no actor to play back")
    hidden = champion["hidden"].tolist() if "hidden" in champion else run.config["actor"]
    *layers, (last, last_bias) = Layout.actor(info.observations, hidden, info.actions).split(
        champion["actor"]
    )
    swings, steps = open_task("pendulum").reset(states), []
    for _ in range(info.horizon):
        units = swings.observations
        state = PENDULUM.locate(units)
        for weights, bias in layers:
            units = np.maximum(units @ weights + bias, 0)
        actions = np.tanh(units @ last + last_bias)
        steps.append((*state, actions[:, 0], swings.step(actions, np.ones(len(states), bool)).rewards))
    if not np.isfinite(steps).all():
        raise Mistake(f"{run.name}'s actor gives actions that are not numbers")
    return Episodes(*np.array(steps, np.float64).swapaxes(0, 1))
