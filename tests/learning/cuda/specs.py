"""The shapes and tasks that these tests share."""

from dataclasses import replace
from types import SimpleNamespace

from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.networks.layout import Layout
from evoq.tasks.catalogue import open_task


def make_spec(actor, critic=(20, 10), observations=3, actions=1, members=160, **rest):
    layouts = Layout.actor(observations, actor, actions), Layout.critic(observations, critic, actions)
    return LearnerSpec(members, *layouts, **rest)


def stepped_task(spec):
    """A task with no physics, which nothing may step."""
    info = replace(open_task("pendulum").info, observation_low=(0.0,) * spec.observations)
    return SimpleNamespace(info=info, dynamics=None, parameters=())


DDPG = TDConfig(discount=0.9, tau=0.05)
TD3 = replace(DDPG, twin=True, delay=2, smoothing=0.3)
PAPER_CODE = replace(DDPG, judge_next_state=True, time_limit_terminal=True)

PRESETS = {
    "paper-eq": make_spec((400, 300)),
    "paper-ddpg": make_spec((400, 300), td=TDConfig()),
    "quick-eq": make_spec((32, 16)),
    "quick-ddpg": make_spec((32, 16), td=TDConfig()),
}
