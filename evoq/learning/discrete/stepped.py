"""Episodes of any task, a step at a time in Python. With the reference's networks, it is the standard."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from evoq.arrays import Doubles, Mask
from evoq.jit import OnTick
from evoq.learning.discrete.learner import (
    CHOSEN,
    Chooser,
    EpisodeSchedule,
    EpisodeStats,
    QConfig,
    QLearner,
    learning_rate,
    record,
)
from evoq.networks.graph import Graph
from evoq.tasks.base import Environment
from evoq.tasks.discrete import MODULUS, next_key

TICK_STEPS = 100


class Network(Protocol):
    def graph(self) -> Graph: ...

    def best(self, observation: Doubles, action_mask: Mask, scale: float) -> tuple[int, float]:
        """The allowed action of highest value, and its output."""

    def clear_traces(self) -> None:
        """Clear the eligibility traces."""

    def learn(self, observation: Doubles, action: int, target: float, rate: float, decay: float) -> None:
        """Move the action's output toward the target, along traces that first shrink by `decay`."""


class Step(NamedTuple):
    observation: Doubles
    action_mask: Mask
    action: int
    reward: float


class Played(NamedTuple):
    member: int
    total: float
    steps: int
    learned: bool


def episode(
    network: Network, task: Environment, initial_state: Doubles, config: QConfig, rate: float, key: int
) -> Iterator[Step]:
    """Algorithm 3 of Whiteson and Stone (2006): the next action is chosen before the last is learned from."""
    episodes, active = task.reset(initial_state[None]), np.ones(1, bool)
    anything, decay = np.ones((1, task.info.n_actions), bool), config.discount * config.trace_decay
    actions = np.arange(task.info.n_actions, dtype=np.float32).reshape(-1, 1, 1)
    network.clear_traces()
    observations, last, truncated = episodes.observations, None, False
    while True:
        observation, action_mask = (
            observations[0].astype(np.float64),
            getattr(episodes, "action_mask", anything)[0],
        )
        action, output = network.best(observation, action_mask, config.scale)
        if last and rate:
            target = last.reward / config.scale + config.discount * output
            network.learn(last.observation, last.action, target, rate, decay)
        if truncated:
            return
        key = next_key(key)
        if key < config.exploration * MODULUS:
            options = action_mask.nonzero()[0]
            action = int(options[key % len(options)])
        result = episodes.step(actions[action], active)
        observations, truncated = result.observations, bool(result.truncated[0])
        yield (last := Step(observation, action_mask, action, float(result.rewards[0])))
        if result.terminated[0]:
            if rate and (task.compiled or math.isfinite(last.reward)):
                network.learn(observation, action, last.reward / config.scale, rate, decay)
            return


class SteppedQLearner(QLearner):
    def __init__(
        self, task: Environment, build: Callable[[Graph], Network], choose: Chooser, on_tick: OnTick
    ) -> None:
        self._task, self._build, self._choose, self._on_tick = task, build, choose, on_tick
        self._networks: list[Network] = []

    def load(self, graphs: list[Graph]) -> None:
        self._networks = [self._build(graph) for graph in graphs]

    def graphs(self) -> list[Graph]:
        return [network.graph() for network in self._networks]

    def run(self, schedule: EpisodeSchedule, config: QConfig) -> EpisodeStats:
        self.stats = EpisodeStats.blank(len(self._networks))
        for _ in self.play(schedule, config, self.stats):
            pass
        return self.stats

    def play(self, schedule: EpisodeSchedule, config: QConfig, stats: EpisodeStats) -> Iterator[Played]:
        """The episodes, which are added to `stats` as they end."""
        notes, last = np.zeros(len(self._networks) + 1), -1
        for number, (member, key, draw) in enumerate(
            zip(schedule.members, schedule.keys, schedule.draws, strict=True)
        ):
            if member == CHOSEN:
                member = last = self._choose(schedule.rule, stats.means, notes, last, draw)
            initial_state = schedule.initial_states[stats.episodes[member] if schedule.shared else number]
            rate, total, steps = learning_rate(config, stats.episodes[member]), 0.0, 0
            for step in episode(self._networks[member], self._task, initial_state, config, rate, int(key)):
                if steps % TICK_STEPS == 0:
                    self._on_tick()
                total, steps = total + step.reward, steps + 1
            played = Played(int(member), total, steps, bool(rate > 0))
            record(stats, *played)
            yield played
