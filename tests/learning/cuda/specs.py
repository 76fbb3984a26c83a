"""The shapes and tasks that these tests share."""

from dataclasses import replace
from types import SimpleNamespace

from evoq import Task, xp
from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.networks.layout import Layout
from evoq.tasks.catalogue import open_task
from evoq.tasks.compiled import CompiledEnvironment
from evoq.tasks.family import Family


def make_spec(actor, critic=(20, 10), observations=3, actions=1, members=160, **rest):
    layouts = Layout.actor(observations, actor, actions), Layout.critic(observations, critic, actions)
    return LearnerSpec(members, *layouts, **rest)


def stepped_task(spec):
    """A task with no dynamics, which nothing may step."""
    info = replace(open_task("pendulum").info, observation_low=(0.0,) * spec.observations)
    return SimpleNamespace(info=info, dynamics=None, family=Family({}))


def spec_for(task, actor=(6,), critic=(5, 4), **rest):
    """A small spec of the task's sizes. With no `critic`, it is a learner that only acts."""
    spec = make_spec(
        actor, critic or (1, 1), task.info.observations, task.info.actions, **{"batch": 5} | rest
    )
    return spec if critic else replace(spec, critic=Layout(()))


class Jagged(Task):
    """It calls every function of xp, has noise, terminates, and jumps at the least change in the action."""

    observations = {"x": (-2.0, 2.0), "y": (-xp.pi, float("inf"))}
    actions = {"push": (-1.0, 3.0), "turn": (-1.0, 1.0)}
    parameters = {"gain": 0.3}
    horizon, uniforms, noises = 20, 2, 3

    @staticmethod
    def reset(u, p):
        return u[0] - 0.5, u[1]

    @staticmethod
    def step(state, action, p):
        x, y = state
        jump = (1e7 * action[1]) % 1
        x = xp.clip(x + p.gain * xp.tanh(action[0]) + 0.1 * p.noise[2] * xp.cos(y), -2.0, float("inf"))
        y = xp.where(jump < 0.3, xp.sin(y + p.noise[0]), xp.maximum(xp.sqrt(xp.abs(y)), jump))
        reward = xp.minimum(xp.exp(-x * x), 0.9) + xp.log(1 + y**2) + xp.floor(3 * jump) + (x > 0.1)
        return (x, y), reward, (jump > 0.7) | ((x >= 1.1) & ~(y == 0.1))


JAGGED = CompiledEnvironment(Jagged, "jagged", {"gain": (0.2, 0.4)})


DDPG = TDConfig(discount=0.9, tau=0.05)
TD3 = replace(DDPG, twin=True, delay=2, smoothing=0.3)
PAPER_CODE = replace(DDPG, judge_next_state=True, time_limit_terminal=True)

PRESETS = {
    "paper-eq": make_spec((400, 300)),
    "paper-ddpg": make_spec((400, 300), td=TDConfig()),
    "quick-eq": make_spec((32, 16)),
    "quick-ddpg": make_spec((32, 16), td=TDConfig()),
}
