"""Triton's kernels count an episode's steps until its end, although they go on stepping it."""

from unittest import mock

import numpy as np

from evoq.learning.draws import Noise, RandomStream
from evoq.learning.lifetime import evaluate, train
from evoq.tasks.compiled import CompiledEnvironment
from tests.learning.cuda.specs import spec_for
from tests.store.test_task_steps import Fuse


def counts():
    """The steps counted and the rewards paid, which are 1 a step, in windows shorter than an episode."""
    from evoq.learning.cuda.learner import TritonLearner

    task, rng = CompiledEnvironment(Fuse, "fuse", {}), np.random.default_rng(0)
    learner = TritonLearner(spec := spec_for(task, members=2), "cpu")
    learner.reset(spec.actor.draw(rng, 2), spec.critic.draw(rng, 2))
    with mock.patch.object(learner, "_window", lambda work: 2):
        lengths = evaluate(learner, task, task.initial_states(np.array([[0.01], [0.3], [0.99]])))
    evaluated = learner.counter.steps
    trained = train(learner, task, [RandomStream(spec, Noise(0.5, 0.3), 0)], range(1))
    return lengths.tolist(), evaluated, trained.sum(), learner.counter.steps - evaluated


def test_steps_are_counted_until_each_episode_ends(interpreted):
    lengths, evaluated, paid, trained = interpreted("test_step_counts.counts")
    assert (lengths, evaluated) == ([[1, 3, 6]] * 2, 20)
    assert trained == paid > 0
