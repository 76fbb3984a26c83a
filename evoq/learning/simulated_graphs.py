"""Graphs on a Gymnasium task. Worker processes take them through whole episodes."""

from functools import cache

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats, Mask
from evoq.jit.threads import thread_count
from evoq.learning.discrete.dense import Kernels
from evoq.learning.discrete.learner import (
    CHOSEN,
    Chooser,
    EpisodeSchedule,
    EpisodeStats,
    QConfig,
    QLearner,
    record,
)
from evoq.learning.discrete.stepped import Played, SteppedQLearner
from evoq.networks.graph import Graph, from_arrays, to_arrays
from evoq.tasks.base import Environment, StepResult
from evoq.tasks.gym import GymEnvironment
from evoq.tasks.pool import ranges
from evoq.tasks.processes import tell_server
from evoq.tasks.simulator import Simulator


class SimulatedQLearner(QLearner):
    """Members play side by side, until each episode's choice waits on the one before."""

    def __init__(self, task: Environment, choose: Chooser) -> None:
        assert isinstance(task, GymEnvironment)
        self._task, self._choose, self._graphs = task, choose, list[Graph]()
        tell_server(_kernels)
        task.open(thread_count())

    def load(self, graphs: list[Graph]) -> None:
        self._graphs = list(graphs)

    def graphs(self) -> list[Graph]:
        return list(self._graphs)

    def run(self, schedule: EpisodeSchedule, config: QConfig) -> EpisodeStats:
        self.stats = EpisodeStats.blank(len(self._graphs))
        named, count = schedule.members[schedule.members != CHOSEN], self._task.open(thread_count())
        # A member that learns has to play its episodes in turn.
        firsts = np.unique(named, return_index=True)[1] if config.rate else np.arange(len(named))
        edges = [*firsts.tolist(), len(named)]
        self._play(
            schedule, config, [slice(edges[a], edges[b]) for a, b in ranges(len(firsts), count)], count
        )
        if len(named) < len(schedule.members):
            self._play(schedule, config, [slice(len(named), None)], count)
        return self.stats

    def _play(self, schedule: EpisodeSchedule, config: QConfig, parts: list[slice], count: int) -> None:
        jobs, firsts = [], []
        for part in parts:
            members = schedule.members[part]
            own = slice(0, None) if members[0] == CHOSEN else slice(members[0], members[-1] + 1)
            turns = np.where(members == CHOSEN, CHOSEN, members - own.start)
            each = schedule.initial_states[part], schedule.keys[part], schedule.draws[part]
            stats = EpisodeStats._make(array[own].copy() for array in self.stats)
            piece = EpisodeSchedule(turns, *each, schedule.rule)
            jobs.append((to_arrays(self._graphs[own]), piece, config, stats, self._choose))
            firsts.append(int(own.start))
        for first, (graphs, episodes) in zip(firsts, self._task.pool.map(_play, jobs, count), strict=True):
            for member, *outcome in episodes:
                record(self.stats, first + member, *outcome)
            if graphs:
                self._graphs[first : first + len(graphs["lengths"])] = from_arrays(graphs)


@cache
def _kernels() -> Kernels:
    return Kernels(lambda: None)


def _play(
    simulator: Simulator,
    graphs: Arrays,
    schedule: EpisodeSchedule,
    config: QConfig,
    stats: EpisodeStats,
    choose: Chooser,
) -> tuple[Arrays, list[Played]]:
    learner = SteppedQLearner(_OneEpisode(simulator), _kernels().network, choose, lambda: None)
    learner.load(from_arrays(graphs))
    episodes = list(learner.play(schedule, config, stats))
    return to_arrays(learner.graphs()) if config.rate else {}, episodes


class _OneEpisode(Environment):
    """A worker's simulator, as a task and as its only episode. Each step overwrites the last one's result."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self.info = simulator, simulator.info
        self.observations = simulator.inputs[None]
        self._result = StepResult(self.observations, np.zeros(1), np.zeros(1, bool), np.zeros(1, bool))

    def initial_states(self, uniform: Doubles) -> Doubles:
        raise NotImplementedError

    def reset(self, states: Doubles) -> "_OneEpisode":
        self._simulator.reset(int(states[0, 0]))
        return self

    def step(self, actions: Floats, active: Mask) -> StepResult:
        result = self._result
        result.rewards[0], result.terminated[0], result.truncated[0] = self._simulator.step([actions.item()])
        return result
