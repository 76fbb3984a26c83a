"""What NEAT, NEAT+Q and Q-learning share: where they run, how they play, and how a champion is found."""

from abc import abstractmethod
from dataclasses import replace
from enum import IntEnum
from itertools import chain, islice
from typing import Any

import numpy as np

from evoq.arrays import Arrays, Doubles, Integers
from evoq.config.neat import NeatSettings, QLearningSettings, TemporalDifferenceSettings
from evoq.config.seeds import generator
from evoq.errors import Failure, Mistake
from evoq.evolution.fitness import ranking
from evoq.evolution.selection import choose
from evoq.learning.discrete.player import Lesson, Player, Tally, Turns
from evoq.learning.discrete.reference import ReferenceNetwork
from evoq.learning.discrete.stepped import SteppedPlayer, episode
from evoq.learning.learner import Pulse
from evoq.learning.placement import Footprint, Placement
from evoq.learning.workshop import Workshop
from evoq.methods.base import Champion, Method
from evoq.networks.graph import Graph, from_arrays, to_arrays
from evoq.tasks.base import Task, held_out_starts
from evoq.tasks.discrete import RuledTask, keys_from

VISITED = 1000


class Purpose(IntEnum):
    """As `evoq.config.seeds.Purpose`, whose numbers these stay clear of."""

    NETWORKS = 100
    TURNS = 101
    BREEDING = 102
    FITNESS_STARTS = 103
    BALDWIN_STARTS = 104


def player_for(task: Task, backend: str, pulse: Pulse = lambda: None) -> Player:
    if backend == "reference":
        return SteppedPlayer(task, ReferenceNetwork, choose, pulse)
    # Imported here because Numba takes a while to load.
    from evoq.learning.discrete.dense import Kernels
    from evoq.learning.discrete.fused import FusedPlayer

    if isinstance(task, RuledTask):
        return FusedPlayer(task, choose, pulse)
    return SteppedPlayer(task, Kernels(pulse).network, choose, pulse)


def lesson_for(settings: NeatSettings | QLearningSettings) -> Lesson:
    if not isinstance(settings, TemporalDifferenceSettings):
        return Lesson()
    return Lesson(
        settings.value_scale,
        settings.learning_rate,
        settings.anneal_episodes,
        settings.discount,
        settings.trace_decay,
        settings.exploration,
    )


def draw_starts(task: Task, count: int, rng: np.random.Generator) -> Doubles:
    return np.ascontiguousarray(task.starts(rng.random((count, task.start_size))), np.float64)


def draw_turns(task: Task, members: Integers, rng: np.random.Generator) -> Turns:
    keys, draws = rng.random((2, len(members)))
    return Turns(members, draw_starts(task, len(members), rng), keys_from(keys), draws)


def soundly(scores: Doubles, graphs: list[Graph]) -> Doubles:
    """The scores, with NaN for networks that are broken."""
    sound = np.isfinite(scores) & [np.isfinite(graph.weights).all() for graph in graphs]
    if not sound.any():
        raise Failure("every network's weights or returns became NaN: lower learning_rate")
    return np.where(sound, scores, np.nan)


class DiscreteMethod(Method):
    """`best` is the network that has scored highest so far on the run's fixed starts, and that score."""

    def __init__(self, settings: NeatSettings | QLearningSettings, task: Task, workshop: Workshop) -> None:
        self.task, self.lesson, self._pulse, self._turns = task, lesson_for(settings), workshop.pulse, 0
        self.player = player_for(task, workshop.placement.backend, self._training_pulse)
        self._examiner = player_for(task, workshop.placement.backend, workshop.pulse)
        rng = generator(settings.seed, Purpose.FITNESS_STARTS)
        self._starts = draw_starts(task, settings.fitness_episodes, rng)
        self.best: Arrays = {}
        self._champion: Champion | None = None

    def train(self, turns: Turns, lesson: Lesson) -> Tally:
        self._turns = len(turns.members)
        return self.player.play(turns, lesson)

    def _training_pulse(self) -> None:
        if self._turns:
            self.fraction = int(self.player.tally.episodes.sum()) / self._turns
        self._pulse()

    @classmethod
    @abstractmethod
    def size(cls, settings: Any, task: Task) -> tuple[int, int]:
        """The weights in a network, and the most episodes that are drawn at once."""

    @classmethod
    def footprint(cls, settings: Any, task: Task, inputs: Arrays) -> Footprint:
        if not task.info.choices:
            raise Mistake(
                f"{settings.method} needs discrete actions, and {task.info.name} has continuous ones: "
                "use --task mountain-car or job-scheduling"
            )
        weights, episodes = cls.size(settings, task)
        networks = settings.population * (5000 + 300 * weights)  # born, packed, grown, bred and saved
        return Footprint(0, networks + 32 * episodes * (task.start_size + 2))

    @classmethod
    def placements(cls, settings: Any, task: Task, inputs: Arrays, asked: Placement) -> list[Placement]:
        if asked.device.startswith("cuda") or asked.backend == "triton":
            raise Mistake(f"{settings.method} runs only on the CPU: use --device cpu and --backend auto")
        return super().placements(settings, task, inputs, replace(asked, device="cpu"))

    def examine(self, graphs: list[Graph], starts: Doubles) -> Doubles:
        """Mean returns, neither learning nor exploring, on each network's part of the starts."""
        self._examiner.load(graphs)
        return self._examiner.play(Turns.equal(len(graphs), starts), Lesson(self.lesson.scale)).means

    def judge(self, graphs: list[Graph]) -> Doubles:
        """Score networks on the fixed starts, and keep the best if it beats `best`."""
        scores = soundly(self.examine(graphs, np.tile(self._starts, (len(graphs), 1))), graphs)
        winner = ranking(scores)[0]
        if not self.best or scores[winner] > self.best["fitness"]:
            self.best = {**to_arrays([graphs[winner]]), "fitness": np.array(scores[winner])}
        return scores

    def interim_champion(self) -> Champion | None:
        return self.champion(hurried=not isinstance(self.task, RuledTask))

    def champion(self, hurried: bool = False) -> Champion | None:
        known = self._champion
        if self.best and not (known and known.fitness == self.best["fitness"] and known.held_out is not None):
            graphs, starts = from_arrays(self.best), np.ascontiguousarray(held_out_starts(self.task), float)
            arrays = to_arrays(graphs) | self._visits(graphs[0], starts)
            arrays["value_scale"] = np.array(self.lesson.scale)
            held_out = None if hurried else self.examine(graphs, starts).item()
            self._champion = Champion(arrays, self.best["fitness"].item(), held_out)
        return self._champion

    def _visits(self, graph: Graph, starts: Doubles) -> Arrays:
        """The first states of a network's play, and the actions that were allowed in them."""
        network, lesson = ReferenceNetwork(graph), Lesson(self.lesson.scale)
        steps = chain.from_iterable(episode(network, self.task, start, lesson, 0.0, 1) for start in starts)
        visited, allowed, _, _ = zip(*islice(steps, VISITED), strict=True)
        return {"visited": np.array(visited, np.float32), "allowed": np.array(allowed)}
