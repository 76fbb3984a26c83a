import numpy as np
import pytest

from evoq.learning.draws import Noise, Stream
from evoq.learning.lifetime import Lifetime
from evoq.learning.placement import Placement
from evoq.learning.plan import Plan
from evoq.learning.workshop import build
from evoq.networks.layout import Layout


@pytest.fixture(params=["reference", "numba"])
def backend(request):
    """The back ends that run on any machine. tests/cuda holds Triton to the same reference."""
    return request.param


@pytest.fixture(scope="session")
def born():
    """A learner at the start of its life, in which each member has its own networks and rates."""

    def make(backend, members=3, actor=(9, 7), critic=(20, 10), observations=3, actions=1, seed=0, **options):
        layouts = Layout.actor(observations, actor, actions), Layout.critic(observations, critic, actions)
        plan, rng = Plan(members, *layouts, **options), np.random.default_rng(seed)
        learner = build(plan, Placement("cpu", backend))
        twins = plan.critic.draw(rng, members) if plan.bellman and plan.bellman.twin else None
        # The usual last layer is so small that a wrong training signal would hardly show.
        critics = plan.critic.draw(rng, members) + rng.normal(0, 0.1, (members, plan.critic.size))
        learner.start(plan.actor.draw(rng, members), critics, *rng.uniform(5e-4, 2e-3, (2, members)), twins)
        return learner

    return make


@pytest.fixture(scope="session")
def lifetime():
    def make(learner, task, streams=1, **options):
        draws = [Stream(learner.plan, Noise(0.95, 0.1), seed=7, number=n) for n in range(streams)]
        return Lifetime(learner, task, draws, np.arange(learner.plan.members) % streams, **options)

    return make
