"""The reference against the authors' code, and Numba against the reference."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoq.learning.draws import Noise, RandomStream, draws_for
from evoq.learning.learner import Draws
from evoq.learning.lifetime import evaluate
from evoq.learning.spec import MEAN, TDConfig
from evoq.tasks.base import random_states
from evoq.tasks.catalogue import open_task

RULES = {
    "fixed critic": None,
    "ddpg": TDConfig(discount=0.9, tau=0.05),
    "as released": TDConfig(discount=0.9, tau=0.05, judge_next_state=True, time_limit_terminal=True),
    "td3": TDConfig(discount=0.9, tau=0.05, twin=True, delay=2, smoothing=0.3),
}


BRIEF = open_task("pendulum").cut_to(12)
"""Its episodes end before rounding errors can grow."""


def assert_same_state(got, wanted, atol=2e-5):
    for name, array in wanted.state().items():
        np.testing.assert_allclose(got.state()[name], array, rtol=1e-4, atol=atol, err_msg=name)


def test_actor_fitting_matches_the_authors_code(backend, born, vectors):
    vector = np.load(vectors / "actor_fit.npz")
    learner = born(backend, members=1, actor=(20, 10), capacity=65)
    learner.reset(vector["actor_0"], vector["critic"], actor_rate=1e-4)
    replay_indices = np.arange(1, 65, dtype=np.int32)[None, None]
    draws = Draws(
        np.zeros(1, int), np.zeros((1, 1, 1), np.float32), replay_indices, np.zeros((1, 1, 64, 0), np.float32)
    )
    for update, batch in enumerate(vector["observations"], start=1):
        slot = (update - 1) % 65
        replay = np.zeros((1, 65, 3), np.float32)
        replay[0, 1:] = batch
        learner.restore({**learner.state(), "replay": replay})
        learner.learn(replay[:, slot], np.ones(1, bool), draws, 0)
        if f"actor_{update}" in vector:
            np.testing.assert_allclose(
                learner.weights("actor", 0), vector[f"actor_{update}"], rtol=0, atol=1e-5
            )
    assert update == 30
    assert np.abs(vector["actor_30"] - vector["actor_0"]).max() > 1e-3


widths = st.sampled_from([1, 2, 5, 15, 16, 17, 27, 33, 50, 70, 128, 171])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    actor=st.lists(widths, min_size=1, max_size=3),
    critic=st.lists(widths, min_size=2, max_size=3),
    observations=st.sampled_from([1, 3, 17]),
    actions=st.sampled_from([1, 2, 18]),
    batch=st.sampled_from([1, 7, 32, 64, 100]),
    rule=st.sampled_from(list(RULES.values())),
)
def test_numba_steps_as_the_reference_does_for_any_shape(
    born, actor, critic, observations, actions, batch, rule
):
    shape = {"actor": actor, "critic": critic, "observations": observations, "actions": actions}
    learners = [
        born(name, **shape, batch=batch, td=rule, capacity=5, warmup=1) for name in ("numba", "reference")
    ]
    spec, rng = learners[0].spec, np.random.default_rng(1)
    streams, before = (
        [RandomStream(spec, Noise(0.9, 0.1), 0, number=n) for n in range(2)],
        learners[0].weights("actor"),
    )
    for step in range(9):
        rows, active = (
            rng.normal(size=(3, spec.row)).astype(np.float32),
            np.array([True, step % 2 == 0, step > 3]),
        )
        if rule:
            rows[:, observations + actions + 1] = rng.integers(0, 2, 3)
        draws = draws_for(streams, np.array([0, 1, 0]), learners[0].steps, 1)
        for learner in learners:
            learner.learn(rows, active, draws, 0)
    assert_same_state(*learners)
    assert learners[0].steps.tolist() == [9, 5, 5]
    if min(actor + critic) >= 15:  # narrower layers may have no live unit
        assert np.abs(learners[0].weights("actor") - before).max() > 1e-3
    for count in (1, 131):
        seen = rng.normal(size=(3, count, observations)).astype(np.float32)
        np.testing.assert_allclose(learners[0].act(seen), learners[1].act(seen), atol=1e-5)


@pytest.mark.parametrize("rule", RULES)
def test_numba_lives_as_the_reference_does(born, lifetime, rule):
    task = open_task("pendulum(g=(5, 12), m=(0.7, 1.5), l=[0.8, 1.2])").cut_to(12)
    learners = [born(name, td=RULES[rule], capacity=20, warmup=5) for name in ("numba", "reference")]
    returns = [lifetime(learner, task, streams=2, episodes=range(3)) for learner in learners]
    np.testing.assert_allclose(*returns, rtol=1e-5)
    assert_same_state(*learners)
    states = random_states(task, 150, np.random.default_rng(0))
    np.testing.assert_allclose(*(evaluate(learner, task, states) for learner in learners), rtol=1e-4)


def test_numba_matches_the_reference_at_the_papers_size(born, lifetime):
    learners = [born(name, members=2, actor=(400, 300), td=TDConfig()) for name in ("numba", "reference")]
    before = learners[0].weights("actor")
    for learner in learners:
        lifetime(learner, BRIEF, episodes=range(1))
    got, wanted = (learner.weights("actor") for learner in learners)
    assert np.linalg.norm(got - wanted) < 1e-3 * np.linalg.norm(wanted - before)


@pytest.mark.parametrize("batch", [64, 150])
def test_skipping_saturated_samples_changes_no_gradient(born, batch):
    learners = [born(name, members=1, actor=(40, 140), batch=batch) for name in ("numba", "reference")]
    spec, rng = learners[0].spec, np.random.default_rng(2)
    actor = learners[0].weights("actor")
    actor[:, spec.actor.layers[-1].offset :] *= 800
    seen = rng.normal(0, 4, (1, 200, 3)).astype(np.float32)
    replay_indices = rng.integers(1, 200, (1, 1, batch), np.int32)
    draws = Draws(
        np.zeros(1, int), np.zeros((1, 1, 1), np.float32), replay_indices, np.zeros((1, 1, batch, 0), "f4")
    )
    for learner in learners:
        learner.reset(actor, learner.weights("critic"), actor_rate=0.0)
        learner.restore({**learner.state(), "replay": seen})
        learner.learn(seen[:, 0], np.ones(1, bool), draws, 0)
    assert 0.2 < np.mean(np.abs(learners[0].act(seen[:, replay_indices.ravel()])) == 1) < 0.8
    got, wanted = (learner.state()["actor"][0, MEAN] for learner in learners)
    np.testing.assert_allclose(got, wanted, atol=1e-4 * np.abs(wanted).max())


def test_tanh_is_right_from_zero_to_saturation(born):
    learner = born("numba", members=1, actor=(2,), observations=1)
    learner.reset(np.array([1, -1, 0, 0, 1, -1, 0]), learner.weights("critic"), 0.0)  # it computes tanh(x)
    x = np.concatenate([np.linspace(-12, 12, 4001), np.logspace(-8, 30, 100)]).astype(np.float32)
    np.testing.assert_allclose(learner.act(x[None, :, None]).ravel(), np.tanh(x.astype(float)), rtol=5e-7)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it asks for an x86 processor's code")
def test_kernels_for_narrower_vectors_match_the_reference_too():
    older = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse2,+sse4.2"}
    test = f"{__file__}::test_numba_steps_as_the_reference_does_for_any_shape"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", test], env=os.environ | older, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()
