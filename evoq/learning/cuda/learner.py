"""The learner whose population trains in Triton kernels, on a GPU or in Triton's interpreter."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from evoq.arrays import Array, Doubles, Floats, Integers, Mask
from evoq.learning.cuda.cache import CheckedCache
from evoq.learning.cuda.graph_runner import Buffers, GraphRunner
from evoq.learning.cuda.schedule import EVALUATION_BLOCK, Evaluation, Schedule, Storage, Training
from evoq.learning.cuda.stages import ENDED, RETURN, WINDOW, EnvState, blocks
from evoq.learning.cuda.toolchain import choose_cache
from evoq.learning.learner import Draws, FusedLearner
from evoq.learning.spec import LearnerSpec, adam_corrections
from evoq.learning.tensors import TensorLearner
from evoq.tasks.base import Dynamics, Environment

WINDOW_WORK = 2**31
"""The most work in a window, in weights times blocks of rows. It is 100 steps of the paper's population."""

EVALUATION_NUMBERS = 2**25
"""Evaluation takes its episodes in chunks once their activations would pass this size, 128 MiB."""


def has_tf32(device: torch.device) -> bool:
    """The interpreter takes the path of a recent GPU."""
    return device.type != "cuda" or torch.cuda.get_device_capability(device) >= (8, 0)


class TritonLearner(TensorLearner, FusedLearner):
    recorded_actions: list[tuple[Floats, Mask]] | None = None
    """While this is a list, each step adds its actions [members, n, actions] and which of them were taken."""

    def __init__(self, spec: LearnerSpec, device: str = "cuda") -> None:
        choose_cache()
        triton.knobs.cache.manager_class = triton.knobs.cache.manager_class or CheckedCache
        super().__init__(spec, device)
        self._evaluation, self._buffers = Evaluation(spec, has_tf32(self.device)), self._allocate()
        self._runners: dict[tuple[Schedule, Dynamics | None, int], GraphRunner] = {}

    @cached_property
    def _training(self) -> Training:
        return Training(self.spec, has_tf32(self.device))

    def _zeros(self, name: str, shape: tuple[int, ...]) -> Tensor:
        """This is a placeholder, which `_allocate` replaces."""
        return torch.empty(shape, device="meta")

    def _to_host(self, array: Any) -> Array:
        return np.ascontiguousarray(super()._to_host(array))

    def _new(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def _allocate(self) -> Buffers:
        """Make the arrays that all launches share. `self.arrays` become views of them."""
        spec, members, storage = self.spec, self.spec.members, Storage(self.spec)
        networks = self._new(members, storage.size)
        for name, offset in storage.offset.items():
            strides = storage.size, storage.slot[name], 1
            self.arrays[name] = networks.as_strided(spec.shapes[name], strides, offset)
        self.arrays["rates"] = networks[:, storage.rates : storage.rates + 2]
        self.arrays["replay"] = self._new(*spec.shapes["replay"])
        return Buffers(
            networks=networks,
            replay=self.arrays["replay"],
            cursors=self._new(members, 5, dtype=torch.int64),
            noise=self._new(members, WINDOW, spec.actions),
            replay_indices=self._new(members, WINDOW, spec.batch, dtype=torch.int32),
            smoothing=self._new(members, WINDOW, spec.batch, spec.actions) if spec.smoothed else self._new(1),
            corrections=self._to_device(adam_corrections().astype(np.float32)),
            activations=self._new(1),
            envs=self._new(1, dtype=torch.float64),
        )

    def prepare(self, task: Environment) -> None:
        self._buffers.cursors.zero_()  # No member is active, so nothing learns.
        for schedule in [self._evaluation, self._training] if self.spec.critic.size else [self._evaluation]:
            self._runner(schedule, task).run(1)

    def act(self, observations: Floats) -> Floats:
        members, count, size = observations.shape
        groups, actions = self._groups(count), np.empty((members, count, self.spec.actions), np.float32)
        runner = self._runner(self._evaluation, None, groups)
        for first, width in _chunks(count, groups * EVALUATION_BLOCK):
            runner.buffers.activations[:, :, :size] = self._in_groups(observations[:, first:], groups)
            runner.run(1)
            actions[:, first : first + width] = self._actions(self._evaluation, runner)[:, :width]
        if self.recorded_actions is not None:
            self.recorded_actions.append((actions, np.ones((members, count), bool)))
        return actions

    def learn(self, rows: Floats, active: Mask, draws: Draws, step: int) -> None:
        slots = self.steps[active] % self.spec.capacity
        self.arrays["replay"][np.flatnonzero(active), slots] = self._to_device(rows[active])
        self._upload(draws, np.full(len(active), step), 1, active)
        self._runner(self._training).run(1)
        self.steps += active

    def train(self, task: Environment, initial_states: Doubles, draws: Draws) -> Doubles:
        """The members begin each episode together, so one whose episode terminates waits for the others."""
        spec, layout, horizon = self.spec, self._training.layout, task.info.horizon
        runner, before = self._runner(self._training, task), self.steps.copy()
        terminates = task.dynamics is not None and task.dynamics.terminates
        envs, initial_envs = runner.buffers.envs[:, 0, :, 0], self._to_device(_initial_envs(initial_states))
        returns = self._new(*initial_states.shape[:2], dtype=torch.float64)
        window = self._window((spec.actor.size + spec.critic.size) * blocks(layout.batch, layout.block))
        for episode in range(initial_states.shape[1]):
            envs.copy_(initial_envs[:, episode])
            active = np.ones(spec.members, bool)
            for first, ticks in _chunks(horizon, window):
                self.on_tick()
                self._upload(draws, self.steps - before, ticks, active, last_tick=horizon - 1 - first)
                runner.run(ticks)
                if self.recorded_actions is not None:
                    actions = self._actions(self._training, runner)[:, layout.span, None]
                    self.recorded_actions.append((actions, (active & (self.steps >= spec.warmup))[:, None]))
                # Reading waits for the GPU, which otherwise runs while the next draws are gathered.
                self.steps += self._to_host(self._buffers.cursors[:, 0]) if terminates else ticks
                if terminates and not (active := self._to_host(envs[:, ENDED]) == 0).any():
                    break
            returns[:, episode] = envs[:, RETURN]
        return self._to_host(returns)

    def evaluate(self, task: Environment, initial_states: Doubles) -> Doubles:
        members, count = self.spec.members, initial_states.shape[1]
        groups, returns = self._groups(count), np.empty((members, count))
        runner, initial_envs = self._runner(self._evaluation, task, groups), _initial_envs(initial_states)
        for first, width in _chunks(count, groups * EVALUATION_BLOCK):
            envs = runner.buffers.envs.copy_(self._in_groups(initial_envs[:, first:], groups))
            since_end = np.zeros((members, width))
            for _, ticks in _chunks(task.info.horizon, self._window(self.spec.actor.size * groups)):
                self.on_tick()
                runner.run(ticks)
                if self.recorded_actions is not None:
                    actions = self._actions(self._evaluation, runner)[:, :width]
                    self.recorded_actions.append((actions, since_end == 0))
                self.counter.add(ticks * since_end.size)
                if (since_end := self._from_groups(envs[:, :, ENDED:])[:, :width, 0]).all():
                    break
            self.counter.add(-np.maximum(since_end - 1, 0).sum())
            returns[:, first : first + width] = self._from_groups(envs[:, :, RETURN:])[:, :width, 0]
        return returns

    def _runner(self, schedule: Schedule, task: Environment | None = None, groups: int = 1) -> GraphRunner:
        """Get the runner of a schedule's step, which also steps the task if that has dynamics."""
        spec, layout, dynamics = self.spec, schedule.layout, task.dynamics if task else None
        if (schedule, dynamics, groups) not in self._runners:
            activations, env = self._new(spec.members, groups, layout.features, layout.pitch), None
            if isinstance(schedule, Training):
                activations[:, :, schedule.actor_loss_grad, : spec.batch] = -1 / spec.batch
            buffers = self._buffers._replace(activations=activations)
            if task and dynamics:
                sizes = dynamics.states, len(task.family.parameters), spec.observations, spec.actions
                env = EnvState(*sizes, schedule.episodes, dynamics.terminates)
                envs = self._new(spec.members, groups, env.rows, env.episodes, dtype=torch.float64)
                buffers = buffers._replace(envs=envs)
            self._runners[schedule, dynamics, groups] = GraphRunner(schedule.launches(env), buffers, dynamics)
        return self._runners[schedule, dynamics, groups]

    def _upload(self, draws: Draws, used: Integers, ticks: int, active: Mask, last_tick: int = -1) -> None:
        """Upload the cursors and the next `ticks` draws, of which each member has `used` some number."""
        firsts, tracks = np.unique(draws.tracks * draws.noise.shape[1] + used, return_inverse=True)
        for name in ["noise", "replay_indices", *(["smoothing"] if self.spec.smoothed else [])]:
            values = getattr(draws, name)
            values = values.reshape(-1, *values.shape[2:])[firsts[:, None] + np.arange(ticks)]
            getattr(self._buffers, name)[: len(values), :ticks].copy_(torch.from_numpy(values))
        cursors = active * ticks, self.steps, self.steps + 1 - self.spec.warmup, tracks, last_tick
        self._buffers.cursors.copy_(torch.from_numpy(np.stack(np.broadcast_arrays(*cursors), axis=1)))

    def _window(self, work: int) -> int:
        """Choose how many steps to queue at once, given a member's work in one."""
        most = WINDOW if self.recorded_actions is None else 1
        return max(1, min(most, WINDOW_WORK // (self.spec.members * work)))

    def _groups(self, episodes: int) -> int:
        """Choose how many groups of a member's episodes to evaluate at once."""
        size = self.spec.members * self._evaluation.layout.features * EVALUATION_BLOCK
        return min(blocks(episodes or 1, EVALUATION_BLOCK), max(2, EVALUATION_NUMBERS // size))

    def _actions(self, schedule: Schedule, runner: GraphRunner) -> Floats:
        first = schedule.actions
        return self._from_groups(runner.buffers.activations[:, :, first : first + self.spec.actions])

    def _in_groups(self, values: Array, groups: int) -> Tensor:
        """Upload [members, n, k] as [members, groups, k, columns], cut or padded with its last entry."""
        padded = values[:, np.arange(groups * EVALUATION_BLOCK).clip(max=values.shape[1] - 1)]
        return self._to_device(padded.reshape(len(values), groups, EVALUATION_BLOCK, -1).swapaxes(2, 3))

    def _from_groups(self, values: Tensor) -> Array:
        """Download a copy of [members, groups, k, columns] as [members, n, k]."""
        return self._to_host(values.transpose(2, 3).flatten(1, 2)).copy()


def _chunks(count: int, most: int) -> list[tuple[int, int]]:
    """Split `count` items into chunks, and give each one's first item and length."""
    return [(first, min(most, count - first)) for first in range(0, count, most)]


def _initial_envs(initial_states: Doubles) -> Doubles:
    """Add an `EnvState`'s last two rows, as zeros, to initial states [members, n, states]."""
    return np.pad(initial_states.astype(np.float64), [(0, 0), (0, 0), (0, 2)])
