"""What NEAT, NEAT+Q and Q-learning share: their learners, their episodes, and their evaluation."""

from itertools import chain, islice

import numpy as np

from evoq.arrays import Arrays, Doubles, Integers
from evoq.config.neat import NeatSettings, QLearningSettings, TemporalDifferenceSettings
from evoq.config.seeds import Purpose, generator
from evoq.devices.placement import Footprint
from evoq.errors import Mistake
from evoq.evolution.selection import choose
from evoq.learning.backend import Backend, backends_for
from evoq.learning.discrete.learner import EpisodeSchedule, QConfig
from evoq.learning.discrete.reference import ReferenceNetwork
from evoq.learning.discrete.stepped import episode
from evoq.learning.value_scale import AUTO
from evoq.methods.evaluator import VISITED, Evaluator, usable_returns
from evoq.networks.graph import Graph, from_arrays, to_arrays
from evoq.tasks.base import Environment, held_out_states, random_states
from evoq.tasks.discrete import keys_from

GraphSettings = NeatSettings | QLearningSettings


class Graphs:
    """The `Policies` of a list of graphs, each of which takes the action of highest value."""

    def __init__(self, settings: GraphSettings, task: Environment, backend: Backend) -> None:
        self.task, self._learner = task, backend.q_learner(task, choose)
        self._greedy = QConfig(self._learner.scale(q_config(settings)))
        self._counter = backend.counter

    def returns_in_parts(self, graphs: list[Graph], states: Doubles) -> Doubles:
        """Each graph's mean return from its own equal part of the states."""
        self._learner.load(graphs)
        return self._learner.run(EpisodeSchedule.equal(len(graphs), states), self._greedy).means

    def returns(self, graphs: list[Graph], states: Doubles) -> Doubles:
        means = self._means(graphs, states)
        self._counter.add(self._learner.stats.steps.sum())
        return unless_broken(means, graphs)[:, None]

    def member(self, graphs: list[Graph], number: int) -> Arrays:
        return to_arrays([graphs[number]])

    def mean_return(self, member: Arrays, states: Doubles) -> float:
        return self._means(from_arrays(member), states).item()

    def _means(self, graphs: list[Graph], states: Doubles) -> Doubles:
        tiled = np.tile(states, (len(graphs), 1))
        means = self.returns_in_parts(graphs, tiled)
        if not self.task.simulated or np.isfinite(means).any():
            return means
        each = self.returns_in_parts([graph for graph in graphs for _ in states], tiled)
        return usable_returns(self.task, each.reshape(len(graphs), -1)).mean(axis=1)

    def exported(self, member: Arrays) -> Arrays:
        """It also has the actions that were `allowed` in the states visited, and the `value_scale`."""
        graphs = from_arrays(member)
        network, states = ReferenceNetwork(graphs[0]), held_out_states(self.task)
        steps = chain.from_iterable(
            episode(network, self.task, state, self._greedy, 0.0, 1) for state in states
        )
        visited, masks, _, _ = zip(*islice(steps, VISITED), strict=True)
        visits = {"visited": np.array(visited, np.float32), "allowed": np.array(masks)}
        return to_arrays(graphs) | visits | {"value_scale": np.array(self._greedy.scale)}


def graph_evaluator(graphs: Graphs, settings: GraphSettings) -> Evaluator[list[Graph]]:
    """The champion is the best that has ever been evaluated."""
    rng = generator(settings.seed, Purpose.GRAPH_FITNESS_STATES)
    return Evaluator(graphs, random_states(graphs.task, settings.fitness_episodes, rng), keep_best=True)


def unless_broken(returns: Doubles, graphs: list[Graph]) -> Doubles:
    """The returns, with NaN for graphs whose weights are not finite."""
    return np.where([np.isfinite(graph.weights).all() for graph in graphs], returns, np.nan)


def q_config(settings: GraphSettings) -> QConfig:
    if not isinstance(settings, TemporalDifferenceSettings):
        return QConfig()
    return QConfig(
        AUTO if settings.value_scale == "auto" else settings.value_scale,
        settings.learning_rate,
        settings.anneal_episodes,
        settings.discount,
        settings.trace_decay,
        settings.exploration,
    )


def draw_schedule(task: Environment, members: Integers, rng: np.random.Generator) -> EpisodeSchedule:
    keys, draws = rng.random((2, len(members)))
    states = random_states(task, len(members), rng)
    return EpisodeSchedule(members, states, keys_from(keys), draws, shared=task.family.dimensions > 0)


def graph_footprint(settings: GraphSettings, task: Environment, weights: int, episodes: int) -> Footprint:
    """For networks of so many weights, and so many episodes drawn at once."""
    if not task.info.n_actions:
        problem = f"{settings.method} needs discrete actions, and {task.info.name} has continuous ones"
        raise Mistake(f"{problem}: use eq, ddpg, td3 or ga, or a task such as mountain-car")
    networks = settings.population * (5000 + 300 * weights)  # copies to run, to train, to breed and to save
    return Footprint(host=networks + 32 * episodes * (task.uniforms + 2), backends=backends_for("q-learning"))
