"""What a few episodes of random actions tell of a task: its history, its length and its units.

Their seeds are fixed, so every run on a task finds the same.
"""

import hashlib
import time
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from evoq.arrays import Doubles
from evoq.tasks.base import TaskInfo
from evoq.tasks.history import digests, is_opaque, variables_of
from evoq.tasks.scaling import Sample, random_actions
from evoq.tasks.simulator import DEFAULT_HORIZON, Isolation, Simulator

PROBE_STEPS = 2000
SAMPLE_STEPS, FEWEST_EPISODES, MOST_EPISODES = 2000, 10, 200
LONGEST_EPISODE, SEARCH_SECONDS = 110_000, 20.0
"""How far an episode with no time limit is followed. A year has 105,120 steps of five minutes."""

FIRST_SEED = 2**31
"""No run trains on it, or on those after it."""


class Episode(NamedTuple):
    """Raw observations [steps + 1, observations], and rewards [steps]."""

    observations: Doubles
    rewards: Doubles
    terminated: bool

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.observations.tobytes() + self.rewards.tobytes()).hexdigest()


def play(simulator: Simulator, number: int, most: int = PROBE_STEPS) -> Episode:
    simulator.reset(FIRST_SEED + number)
    observations, rewards, terminated = [simulator.seen.copy()], [], False
    for action in islice(_actions(simulator.info, number), most):
        reward, terminated, truncated = simulator.step(action)
        observations.append(simulator.seen.copy())
        rewards.append(reward)
        if terminated or truncated:
            break
    return Episode(np.array(observations), np.array(rewards), terminated)


def _actions(info: TaskInfo, number: int) -> Iterator[list[float]]:
    rng = np.random.default_rng(number)
    while True:
        yield from random_actions(info, rng, 100).tolist()


def first_digest(simulator: Simulator) -> str:
    return play(simulator, 0).digest


def find_isolation(simulator: Simulator) -> tuple[Isolation, str]:
    """The least that makes an episode, and the state that it leaves, the same after others. Also its digest.

    Of the two, the state shows at once a count whose effects come only later.
    """
    states = [digests(variables_of(simulator.env))]

    def replay(number: int) -> tuple[str, dict[str, str]]:
        digest = play(simulator, number).digest
        states.append(digests(variables_of(simulator.env)))
        return digest, states[-1]

    first = [replay(number) for number in range(3)]
    if all(replay(number) == first[number] for number in (0, 2, 1)):
        if is_opaque(simulator.env) and _is_quickly_made(simulator):  # its history may show only rarely
            return Isolation("instance"), first[0][0]
        constants = (
            path for path, value in states[0].items() if all(each.get(path) == value for each in states)
        )
        return Isolation("reset", frozenset(constants)), first[0][0]
    simulator.renew()
    digest, state = replay(0)
    shared = [
        {path: value for path, value in each.items() if path[0] == "/"} for each in (state, first[0][1])
    ]
    return Isolation("instance" if digest == first[0][0] and shared[0] == shared[1] else "process"), first[0][
        0
    ]


def _is_quickly_made(simulator: Simulator) -> bool:
    began = time.process_time()
    play(simulator, 0)
    played = time.process_time()
    simulator.renew()
    return time.process_time() - played < (played - began) / 10


def find_horizon(simulator: Simulator, longest: int) -> int | None:
    """A time limit that cuts none of the task's episodes short, or None if one of them does not end."""
    lengths = []
    for number in range(FEWEST_EPISODES):
        simulator.reset(FIRST_SEED + number)
        deadline = time.monotonic() + SEARCH_SECONDS
        for steps, action in enumerate(_actions(simulator.info, number), 1):
            if any(simulator.step(action)[1:]):
                break
            if steps >= longest or (steps > 10 * DEFAULT_HORIZON and time.monotonic() > deadline):
                return None
        lengths.append(steps)
    return max(DEFAULT_HORIZON, max(lengths) * (1 if len(set(lengths)) == 1 else 4))


def sample(simulator: Simulator) -> Sample:
    episodes: list[Episode] = []
    while len(episodes) < FEWEST_EPISODES or (
        len(episodes) < MOST_EPISODES and sum(len(each.rewards) for each in episodes) < SAMPLE_STEPS
    ):
        episodes.append(play(simulator, len(episodes), LONGEST_EPISODE))
    thinned = [each.observations[:: 1 + len(each.rewards) // SAMPLE_STEPS] for each in episodes]
    terminates = any(each.terminated and np.isfinite(each.rewards[-1]) for each in episodes)
    return Sample(np.concatenate(thinned), np.concatenate([each.rewards for each in episodes]), terminates)
