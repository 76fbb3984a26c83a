"""A saved actor plays its pendulum, in NumPy."""

from typing import NamedTuple

import numpy as np

from evoq.analysis.space import is_pendulum, space_of
from evoq.arrays import Doubles
from evoq.errors import Mistake
from evoq.networks.forward import policy
from evoq.networks.layout import Layout
from evoq.store.run import Run


class Trajectories(NamedTuple):
    """The first four are [steps, episodes]: the state before a step, the action in [-1, 1], and the reward.

    `task` is the pendulum that was played, which for a family is one member.
    """

    theta: Doubles
    omega: Doubles
    action: Doubles
    reward: Doubles
    task: str


def play(run: Run, states: Doubles) -> Trajectories:
    """The champion's episodes from `states` [n, (θ, ω)], without noise."""
    info, champion = run.task, run.champion
    if not is_pendulum(info):
        raise Mistake(f"only the pendulum can be played back, and {run.name} learned {info.name}")
    if "actor" not in champion:
        raise Mistake(f"{run.name} has no actor to play back")
    hidden = champion["hidden"].tolist() if "hidden" in champion else run.config["actor"]
    layout, space = Layout.actor(info.observations, hidden, info.actions), space_of(info)
    env, steps = space.reset(states), []
    for _ in range(info.horizon):
        state, actions = space.locate(env.observations), policy(layout, champion["actor"], env.observations)
        steps.append((*state, actions[:, 0], env.step(actions, np.ones(len(states), bool)).rewards))
    if not np.isfinite(steps).all():
        raise Mistake(f"{run.name}'s actor gives actions that are not numbers")
    theta, omega, action, reward = np.array(steps, np.float64).swapaxes(0, 1)
    return Trajectories(theta, omega, action, reward, space.task)
