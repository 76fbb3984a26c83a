"""A population that learns in Triton kernels, on a GPU or in Triton's interpreter."""

from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from evoq.arrays import Array, Doubles, Floats, Integers, Mask
from evoq.learning.cuda.cache import CheckedCache
from evoq.learning.cuda.routine import Buffers, Routine
from evoq.learning.cuda.schedule import TRIAL_BLOCK, Storage, Training, Trial
from evoq.learning.cuda.stages import WINDOW, World, blocks
from evoq.learning.cuda.toolchain import choose_cache
from evoq.learning.learner import Draws, FusedLearner
from evoq.learning.spec import LearnerSpec, adam_corrections
from evoq.learning.tensors import TensorLearner
from evoq.tasks.base import Dynamics, Environment

TICK_WORK = 2**31
"""Weights times blocks of rows between pulses: 100 steps of the paper's population."""

TRIAL_NUMBERS = 2**25
"""Assessment takes its starts in turns once its sheets would pass this size, 128 MiB."""

RETURN, ENDED = -2, -1
"""The last two rows of a world."""


def has_tf32(device: torch.device) -> bool:
    """The interpreter takes the path of a recent GPU."""
    return device.type != "cuda" or torch.cuda.get_device_capability(device) >= (8, 0)


class TritonLearner(TensorLearner, FusedLearner):
    def __init__(self, spec: LearnerSpec, device: str = "cuda") -> None:
        choose_cache()
        triton.knobs.cache.manager_class = triton.knobs.cache.manager_class or CheckedCache
        super().__init__(spec, device)
        self.recorded_actions: list[tuple[Floats, Mask]] | None = None
        """While this is a list, each step adds its actions [members, n, actions] and which [members, n] count."""
        self._trial = Trial(spec, has_tf32(self.device))
        self._buffers = self._allocate()
        self._living: dict[Dynamics, Routine] = {}
        self._trials: dict[tuple[Dynamics | None, int], Routine] = {}
        if spec.critic.size:  # Without a critic, the learner only acts.
            self._training = Training(spec, has_tf32(self.device))
            sheets = self._new(spec.members, 1, self._training.sheet.features, self._training.sheet.pitch)
            sheets[:, :, self._training.ascent, : spec.batch] = -1 / spec.batch
            self._learning = Routine(self._training.learn(), self._buffers._replace(sheets=sheets))

    def _zeros(self, name: str, shape: tuple[int, ...]) -> Tensor:
        """A placeholder, which `_allocate` replaces."""
        return torch.empty(shape, device="meta")

    def _to_host(self, array: Any) -> Array:
        return np.ascontiguousarray(super()._to_host(array))

    def _new(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def _allocate(self) -> Buffers:
        """The kernel's arrays. `self.arrays` become views of them."""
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
            sheets=self._new(1),
            worlds=self._new(1, dtype=torch.float64),
        )

    def prepare(self, task: Environment) -> None:
        self._buffers.cursors.zero_()  # no member is active, so nothing learns
        self._trial_routine(task if task.dynamics else None, 1).run(1)
        if self.spec.critic.size:
            (self._lifetime(task) if task.dynamics else self._learning).run(1)

    def act(self, observations: Floats) -> Floats:
        members, count, size = observations.shape
        routine = self._trial_routine(None, count)
        sheets = routine.buffers.sheets
        actions = np.empty((members, count, self.spec.actions), np.float32)
        for turn in _turns(count, sheets.shape[1] * TRIAL_BLOCK):
            sheets[:, :, :size] = self._to_device(_in_blocks(observations[:, turn], sheets.shape[1]))
            routine.run(1)
            actions[:, turn] = self._actions(routine, self._trial.actions)[:, : turn.stop - turn.start]
        if self.recorded_actions is not None:
            self.recorded_actions.append((actions, np.ones((members, count), bool)))
        return actions

    def learn(self, rows: Floats, active: Mask, draws: Draws, step: int) -> None:
        slots = self.steps[active] % self.spec.capacity
        self.arrays["replay"][np.flatnonzero(active), slots] = self._to_device(rows[active])
        self._cue(draws, np.full(len(active), step), 1, active)
        self._learning.run(1)
        self.steps += active

    def train(self, task: Environment, initial_states: Doubles, draws: Draws) -> Doubles:
        """The members begin each episode together, and one whose episode terminates waits for the others."""
        assert task.dynamics
        spec, routine, horizon, before = self.spec, self._lifetime(task), task.info.horizon, self.steps.copy()
        worlds, openings = routine.buffers.worlds[:, 0, :, 0], self._to_device(_openings(initial_states))
        returns = self._new(*initial_states.shape[:2], dtype=torch.float64)
        sheet, weights = self._training.sheet, spec.actor.size + spec.critic.size
        window = self._window(spec.members * weights * blocks(sheet.batch, sheet.block))
        for episode in range(initial_states.shape[1]):
            worlds.copy_(openings[:, episode])
            active = np.ones(spec.members, bool)
            for turn in _turns(horizon, window):
                self.on_tick()
                ticks = turn.stop - turn.start
                self._cue(draws, self.steps - before, ticks, active, last_tick=horizon - 1 - turn.start)
                routine.run(ticks)
                if self.recorded_actions is not None:
                    actions = self._actions(routine, self._training.actions)[:, sheet.span, None]
                    self.recorded_actions.append((actions, (active & (self.steps >= spec.warmup))[:, None]))
                if task.dynamics.terminates:
                    self.steps += self._to_host(self._buffers.cursors[:, 0])
                    active = self._to_host(worlds[:, ENDED]) == 0
                else:
                    self.steps += ticks
                if not active.any():
                    break
            returns[:, episode] = worlds[:, RETURN]
        return self._to_host(returns)

    def evaluate(self, task: Environment, initial_states: Doubles) -> Doubles:
        assert task.dynamics
        members, count = self.spec.members, initial_states.shape[1]
        routine, returns = self._trial_routine(task, count), np.empty((members, count))
        worlds = routine.buffers.worlds
        window = self._window(members * self.spec.actor.size * worlds.shape[1])
        for turn in _turns(count, worlds.shape[1] * TRIAL_BLOCK):
            worlds.copy_(self._to_device(_in_blocks(_openings(initial_states[:, turn]), worlds.shape[1])))
            width = turn.stop - turn.start
            active = np.ones((members, width), bool)
            for steps in _turns(task.info.horizon, window):
                self.on_tick()
                routine.run(steps.stop - steps.start)
                if self.recorded_actions is not None:
                    self.recorded_actions.append(
                        (self._actions(routine, self._trial.actions)[:, :width], active)
                    )
                if task.dynamics.terminates:
                    active = self._to_host(worlds[:, :, ENDED]).reshape(members, -1)[:, :width] == 0
                if not active.any():
                    break
            returns[:, turn] = self._to_host(worlds[:, :, RETURN]).reshape(members, -1)[:, :width]
        return returns

    def _window(self, work: int) -> int:
        """How many steps to queue at once, where each is so much work."""
        return max(1, min(WINDOW, TICK_WORK // work)) if self.recorded_actions is None else 1

    def _actions(self, routine: Routine, first: int) -> Floats:
        """A copy of the actor's latest outputs [members, columns, actions], from the feature `first` on."""
        outputs = routine.buffers.sheets[:, :, first : first + self.spec.actions].transpose(2, 3)
        return self._to_host(outputs).reshape(self.spec.members, -1, self.spec.actions).copy()

    def _cue(self, draws: Draws, used: Integers, ticks: int, active: Mask, last_tick: int = -1) -> None:
        """Upload the cursors, and the draws for `ticks` steps of members that have `used` so many of theirs."""
        buffers, clock = self._buffers, self.steps + 1 - self.spec.warmup
        stretches, tracks = np.unique(draws.tracks * draws.noise.shape[1] + used, return_inverse=True)
        for name in (
            ["noise", "replay_indices", "smoothing"] if self.spec.smoothed else ["noise", "replay_indices"]
        ):
            values = getattr(draws, name)
            values = values.reshape(-1, *values.shape[2:])[stretches[:, None] + np.arange(ticks)]
            getattr(buffers, name)[: len(values), :ticks].copy_(torch.from_numpy(values))
        cursors = np.stack(np.broadcast_arrays(active * ticks, self.steps, clock, tracks, last_tick), axis=1)
        buffers.cursors.copy_(torch.from_numpy(cursors))

    def _world(self, task: Environment, episodes: int) -> World:
        assert task.dynamics
        sizes = task.dynamics.states, len(task.family.parameters), self.spec.observations, self.spec.actions
        return World(*sizes, episodes, task.dynamics.terminates)

    def _lifetime(self, task: Environment) -> Routine:
        assert task.dynamics
        if task.dynamics not in self._living:
            world = self._world(task, episodes=1)
            worlds = self._new(self.spec.members, 1, world.rows, 1, dtype=torch.float64)
            buffers = self._learning.buffers._replace(worlds=worlds)
            self._living[task.dynamics] = Routine(self._training.live(world), buffers, task.dynamics)
        return self._living[task.dynamics]

    def _trial_routine(self, task: Environment | None, count: int) -> Routine:
        """Plays `task`, or with none only acts, for up to `count` episodes a member at once."""
        members, sheet = self.spec.members, self._trial.sheet
        room = TRIAL_NUMBERS // (members * sheet.features * sheet.pitch)
        dynamics, each = task.dynamics if task else None, min(blocks(count or 1, TRIAL_BLOCK), max(2, room))
        if (dynamics, each) not in self._trials:
            buffers = self._buffers._replace(sheets=self._new(members, each, sheet.features, sheet.pitch))
            launches = self._trial.act()
            if task:
                world = self._world(task, TRIAL_BLOCK)
                worlds = self._new(members, each, world.rows, TRIAL_BLOCK, dtype=torch.float64)
                launches, buffers = self._trial.play(world), buffers._replace(worlds=worlds)
            self._trials[dynamics, each] = Routine(launches, buffers, dynamics)
        return self._trials[dynamics, each]


def _turns(count: int, most: int) -> list[slice]:
    return [slice(first, min(first + most, count)) for first in range(0, count, most)]


def _openings(initial_states: Doubles) -> Doubles:
    """The world [members, n, rows] at the start of episodes from initial states [members, n, states]."""
    return np.pad(initial_states.astype(np.float64), [(0, 0), (0, 0), (0, 2)])


def _in_blocks(values: Array, count: int) -> Array:
    """[members, n, k] as [members, count, k, TRIAL_BLOCK]. The last of the n fills the spare columns."""
    padded = values[:, np.arange(count * TRIAL_BLOCK).clip(max=values.shape[1] - 1)]
    return padded.reshape(len(values), count, TRIAL_BLOCK, -1).swapaxes(2, 3)
