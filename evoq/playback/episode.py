"""Records one episode: its traces by name, and pictures of its scene where it has one."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from evoq.arrays import Doubles, Floats
from evoq.config.words import score
from evoq.errors import Failure, Mistake, unknown
from evoq.learning.rollout import rollout
from evoq.playback.scenes import Drawing, MountainCarViewer, TaskViewer, Viewer
from evoq.policies.policy import Policy
from evoq.tasks.base import Environment, TaskInfo, held_out_states
from evoq.tasks.compiled import CompiledEnvironment
from evoq.tasks.mountain_car import MountainCar

MOST_FRAMES = 300
LONGEST_SECONDS = 20
USUAL_TRACES, MOST_TRACES = 12, 24


class Trace(NamedTuple):
    """A value for each step. The kind is "observation", "action" or "reward"."""

    name: str
    kind: str
    values: Doubles


class Frame(NamedTuple):
    """The scene after so many steps."""

    step: int
    picture: Drawing | Image | None


@dataclass(frozen=True)
class Episode:
    """A long episode has a frame for only every second step, or fourth, and so on. The last is its end.

    `notice` says why a task that should have pictures has none.
    """

    task: TaskInfo
    traces: list[Trace]
    frames: list[Frame]
    total: float
    terminated: bool
    fps: float
    notice: str = ""

    @property
    def steps(self) -> int:
        return self.frames[-1].step

    @property
    def seconds(self) -> float:
        """How long it takes to show: its own time, unless that is too long to watch."""
        return min(self.steps / self.fps, LONGEST_SECONDS)

    @property
    def outcome(self) -> str:
        ending = "terminated" if self.terminated else "reached the time limit"
        return f"return {score(self.total)}; {ending} at step {self.steps}"

    def frame_at(self, seconds: float) -> Frame:
        return self.frames[
            min(int(seconds / self.seconds * (len(self.frames) - 1) + 1e-6), len(self.frames) - 1)
        ]

    def chosen(self, names: Sequence[str] = ()) -> list[Trace]:
        """The traces of these names. By default they are all, or else the first few of each kind."""
        known = [trace.name for trace in self.traces]
        for name in names:
            if name not in known:
                raise unknown("trace", name, known, f"choose from {', '.join(known[:40])}")
        if names:
            return [trace for name in dict.fromkeys(names) for trace in self.traces if trace.name == name]
        observed, acted, (reward,) = (
            [trace for trace in self.traces if trace.kind == kind]
            for kind in ("observation", "action", "reward")
        )
        acted = acted[: max(USUAL_TRACES // 3, USUAL_TRACES - 1 - len(observed))]
        return [*observed[: USUAL_TRACES - 1 - len(acted)], *acted, reward]

    def label(self, trace: Trace, step: int) -> str:
        """A trace's name and its value at a step. A discrete action goes by its own name."""
        value = trace.values[min(step, self.steps - 1)]
        if trace.kind == "action" and self.task.n_actions and self.task.action_names:
            return f"{trace.name}: {self.task.action_names[int(value - self.task.action_low[0])]}"
        return f"{trace.name}: {value:.3g}"


def record(policy: Policy, task: Environment, number: int = 1, render: bool = True) -> Episode:
    """The episode from held-out initial state `number`. `render` asks Gymnasium for its pictures."""
    states = held_out_states(task, number)[-1:]
    with closing(task):
        viewer = _viewer(task, render)
        try:
            return _record(policy, viewer, states)
        except (Failure, Mistake) as error:
            if not viewer.may_fail:
                raise
            notice = f"only traces are shown, as Gymnasium cannot render here: {error}"
        return replace(_record(policy, _viewer(task, False), states), notice=notice)


def _viewer(task: Environment, render: bool) -> Viewer:
    if isinstance(task, CompiledEnvironment):
        return TaskViewer(task)
    if task.simulated:
        from evoq.playback.rendering import GymViewer

        return GymViewer(task, render)  # type: ignore[arg-type]
    return MountainCarViewer(task) if isinstance(task, MountainCar) else Viewer(task)


def _record(policy: Policy, viewer: Viewer, states: Doubles) -> Episode:
    info, env = viewer.task.info, viewer.reset(states)
    frames, stride, rows = list[Frame](), 1, []
    picture, named = viewer.look(env), viewer.named(env)
    for count, step in enumerate(rollout(info, env, policy.act_in)):
        action = _in_own_units(info, step.actions[0])
        rows.append(np.concatenate([named or step.observations[0], action, step.rewards]))
        if count % stride == 0:
            frames.append(Frame(count, picture(action)))
        if len(frames) >= MOST_FRAMES:
            frames, stride = frames[::2], 2 * stride
        if (count + 1) % stride == 0:
            picture = viewer.look(env)
        named = viewer.named(env)
    frames.append(Frame(len(rows), viewer.look(env)(action)))
    names = [(name, "observation") for name in viewer.names or info.observation_names]
    names += [*((name, "action") for name in _action_names(info)), ("reward", "reward")]
    traces = [Trace(*name, values) for name, values in zip(names, np.transpose(rows), strict=True)]
    return Episode(info, traces, frames, float(traces[-1].values.sum()), bool(step.terminated[0]), viewer.fps)


def _in_own_units(info: TaskInfo, action: Floats) -> Doubles:
    return action + np.array(info.action_low) if info.n_actions else info.scale(action)


def _action_names(info: TaskInfo) -> Sequence[str]:
    if info.action_names and not info.n_actions:
        return info.action_names
    return ["action"] if info.actions == 1 else [f"action {n}" for n in range(info.actions)]
