"""The reference against calculus and known answers, and the kernels against the reference."""

import numpy as np
import pytest

from evoq.devices.placement import Placement
from evoq.evolution.selection import choose
from evoq.learning.backend import Backend
from evoq.learning.discrete.dense import Kernels
from evoq.learning.discrete.learner import CHOSEN, QConfig, learning_rate
from evoq.learning.discrete.reference import ReferenceNetwork
from evoq.learning.discrete.stepped import SteppedQLearner
from evoq.methods.graphs import draw_schedule, unless_broken
from evoq.networks.graph import Graph, greedy, sigmoid
from evoq.tasks.base import Environment, StepResult, TaskInfo
from evoq.tasks.mountain_car import MountainCar
from evoq.tasks.scheduling import JobScheduling

CONFIGS = {
    "playing": QConfig(),
    "learning": QConfig(-100.0, 0.1, anneal=2),
    "traces": QConfig(-1000.0, 0.05, anneal=10, discount=0.95, trace_decay=0.6, exploration=0.2, age=3),
}


class Probe(Environment):
    """One state and two actions, of which the second pays 1. Episodes last `length` steps."""

    info = TaskInfo("probe", ("one",), (1.0,), (1.0,), (0.0,), (1.0,), horizon=5, n_actions=2)
    uniforms, observations = 1, np.ones((1, 1), np.float32)

    def __init__(self, length, terminates):
        self.length, self.terminates = length, terminates

    def initial_states(self, uniform):
        return uniform

    def reset(self, initial_states):
        self.left = self.length
        return self

    def step(self, actions, active):
        self.left -= 1
        over = np.array([self.left == 0])
        return StepResult(
            self.observations, actions[0].astype(float), over & self.terminates, over & (not self.terminates)
        )


def turns_of(task, members, **changes):
    return draw_schedule(task, np.array(members), np.random.default_rng(5))._replace(**changes)


def test_a_graph_computes_what_its_links_say():
    # Inputs 0 and 1, bias 2, outputs 3 and 4. Output 4 feeds hidden unit 9, which feeds output 3.
    links = np.array([[0, 9], [9, 3], [1, 4], [2, 4], [4, 9], [0, 3]]).T
    graph = Graph(2, 2, np.arange(6), *links, np.array([1.0, 2, 3, -4, 5, 6]), np.arange(6) < 5)
    second = 3 * 2.0 - 4
    assert graph.output_sums(np.array([0.5, 2.0])) == pytest.approx(
        [2 * sigmoid(0.5 + 5 * sigmoid(second)), second]
    )


def test_a_negative_scale_plays_the_smallest_allowed_output():
    sums, action_mask = np.array([np.nan, 50.0, 60.0, 70.0, -3.0]), np.array([True, True, True, False, False])
    assert (greedy(sums, action_mask, 1.0), greedy(sums, action_mask, -100.0)) == (2, 1)


def test_the_learning_rate_falls_in_a_line_to_zero():
    rates = [learning_rate(QConfig(rate=0.1, anneal=100), n) for n in (0, 25, 99, 100, 500)]
    assert rates == pytest.approx([0.1, 0.075, 0.001, 0, 0])


@pytest.mark.parametrize("seed", range(3))
def test_the_reference_follows_the_numerical_gradient_along_its_traces(tangled, seed):
    network, rng, trace = ReferenceNetwork(tangled(3, 3, 20, seed)), np.random.default_rng(seed), 0.0
    for action in range(3):
        graph, seen = network.graph(), rng.normal(size=3)
        nudges = 1e-6 * np.eye(len(graph.ids))
        up, down, [output] = (
            np.array(
                [sigmoid(graph.with_weights(graph.weights + row).output_sums(seen))[action] for row in rows]
            )
            for rows in (nudges, -nudges, [0.0])
        )
        trace = 0.5 * trace + (up - down) / 2e-6
        network.learn(seen, action, 0.9, 0.3, 0.5)
        assert network.graph().weights - graph.weights == pytest.approx(
            0.3 * (0.9 - output) * trace, abs=1e-9
        )


@pytest.mark.parametrize("backend", ["reference", "numba"])
@pytest.mark.parametrize(("terminates", "values"), [(True, [0.0, 1.0]), (False, [1.0, 2.0])])
def test_values_bootstrap_at_a_time_limit_and_not_at_a_true_end(backend, terminates, values):
    task = Probe(1, terminates)
    learner = Backend(Placement("cpu", backend)).q_learner(task, choose)
    learner.load([Graph.layered(1, 0, 2, 0.0, np.random.default_rng(0))])
    learner.run(turns_of(task, [0] * 800), QConfig(4.0, 8.0, anneal=10**6, discount=0.5, exploration=1.0))
    assert 4 * sigmoid(learner.graphs()[0].output_sums(np.ones(1))) == pytest.approx(values, abs=0.04)


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("task", [MountainCar(), JobScheduling()], ids=lambda task: task.info.name)
def test_both_uses_of_the_kernels_equal_the_reference(tangled, task, config):
    shape, config = (task.info.observations, task.info.n_actions), CONFIGS[config]
    graphs = [tangled(*shape, mutations, seed) for seed, mutations in enumerate([0, 4, 30])]
    schedule = turns_of(task, [0, 1, 2, CHOSEN, CHOSEN, CHOSEN], rule=(0.0, 2000.0))
    dense = SteppedQLearner(task, Kernels(lambda: None).network, choose, lambda: None)
    results = []
    for learner in (
        Backend(Placement("cpu", "reference")).q_learner(task, choose),
        Backend(Placement("cpu", "numba")).q_learner(task, choose),
        dense,
    ):
        learner.load(graphs)
        results.append(
            (learner.run(schedule, config), np.concatenate([graph.weights for graph in learner.graphs()]))
        )
    (stats, weights), *others = results
    moved = np.abs(weights - np.concatenate([graph.weights for graph in graphs])).max()
    assert moved > 0.01 if config.rate else moved == 0
    for other_tally, other_weights in others:
        assert np.array_equal(other_tally, stats)
        assert other_weights == pytest.approx(weights, abs=1e-10)


@pytest.mark.parametrize("backend", ["reference", "numba"])
def test_a_broken_network_is_marked_and_changes_no_other(tangled, backend):
    task, learner = JobScheduling(), Backend(Placement("cpu", backend)).q_learner(JobScheduling(), choose)
    sound, results = [tangled(16, 16, 6, seed) for seed in range(2)], []
    for first in (sound[0], sound[0].with_weights(sound[0].weights * np.nan)):
        learner.load([first, sound[1]])
        stats = learner.run(turns_of(task, [0, 1]), CONFIGS["traces"])
        results.append((unless_broken(stats.means, learner.graphs()), learner.graphs()[1].weights))
    assert np.isnan(results[1][0][0])
    assert results[0][0][1] == results[1][0][1]
    assert np.array_equal(results[0][1], results[1][1])


def test_a_pulse_that_raises_halts_the_kernel(tangled):
    task, armed = MountainCar(), []

    def on_tick():
        if armed:
            raise KeyboardInterrupt

    learner, idle = Backend(Placement("cpu", "numba"), on_tick).q_learner(task, choose), tangled(20, 3, 0, 0)
    learner.load([idle.with_weights(0 * idle.weights)])
    armed.append(True)
    with pytest.raises(KeyboardInterrupt):
        learner.run(turns_of(task, [0] + [CHOSEN] * 999_999), QConfig())
    assert learner.stats.episodes[0] < 1_000_000
