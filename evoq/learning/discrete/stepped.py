"""Episodes of any task, a step at a time in Python. With the reference's networks, it is the standard."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from evoq.arrays import Doubles, Mask
from evoq.learning.discrete.player import CHOSEN, Chooser, Lesson, Player, Tally, Turns, learning_rate, record
from evoq.learning.learner import Pulse
from evoq.networks.graph import Graph
from evoq.tasks.base import Task
from evoq.tasks.discrete import MODULUS, next_key

PULSE_STEPS = 100


class Network(Protocol):
    def graph(self) -> Graph: ...

    def best(self, observation: Doubles, allowed: Mask, scale: float) -> tuple[int, float]:
        """The allowed action of highest value, and its output."""

    def forget(self) -> None:
        """Clear the eligibility traces."""

    def learn(self, observation: Doubles, action: int, target: float, rate: float, decay: float) -> None:
        """Move the action's output toward the target, along traces that first shrink by `decay`."""


class Step(NamedTuple):
    observation: Doubles
    allowed: Mask
    action: int
    reward: float


def episode(
    network: Network, task: Task, start: Doubles, lesson: Lesson, rate: float, key: int
) -> Iterator[Step]:
    """Algorithm 3 of Whiteson and Stone (2006): the next action is chosen before the last is learned from."""
    episodes, active = task.begin(start[None], np.array([task.parameters])), np.ones(1, bool)
    anything, decay = np.ones((1, task.info.choices), bool), lesson.discount * lesson.trace_decay
    network.forget()
    observations, last, truncated = episodes.observations, None, False
    while True:
        observation, allowed = observations[0].astype(np.float64), getattr(episodes, "allowed", anything)[0]
        action, output = network.best(observation, allowed, lesson.scale)
        if last and rate:
            target = last.reward / lesson.scale + lesson.discount * output
            network.learn(last.observation, last.action, target, rate, decay)
        if truncated:
            return
        key = next_key(key)
        if key < lesson.exploration * MODULUS:
            options = allowed.nonzero()[0]
            action = int(options[key % len(options)])
        outcome = episodes.step(np.full((1, 1), action, np.float32), active)
        observations, truncated = outcome.observations, bool(outcome.truncated[0])
        yield (last := Step(observation, allowed, action, float(outcome.rewards[0])))
        if outcome.terminated[0]:
            if rate:
                network.learn(observation, action, last.reward / lesson.scale, rate, decay)
            return


class SteppedPlayer(Player):
    def __init__(self, task: Task, build: Callable[[Graph], Network], choose: Chooser, pulse: Pulse) -> None:
        self._task, self._build, self._choose, self._pulse = task, build, choose, pulse
        self._networks: list[Network] = []

    def load(self, graphs: list[Graph]) -> None:
        self._networks = [self._build(graph) for graph in graphs]

    def graphs(self) -> list[Graph]:
        return [network.graph() for network in self._networks]

    def play(self, turns: Turns, lesson: Lesson) -> Tally:
        self.tally = tally = Tally.blank(len(self._networks))
        notes, last = np.zeros(len(self._networks) + 1), -1
        for member, start, key, draw in zip(
            turns.members, turns.starts, turns.keys, turns.draws, strict=True
        ):
            if member == CHOSEN:
                member = last = self._choose(turns.rule, tally.means, notes, last, draw)
            rate, total, steps = learning_rate(lesson, tally.episodes[member]), 0.0, 0
            for step in episode(self._networks[member], self._task, start, lesson, rate, int(key)):
                if steps % PULSE_STEPS == 0:
                    self._pulse()
                total, steps = total + step.reward, steps + 1
            record(tally, member, total, steps, rate > 0)
        return tally
