"""A population that learns in Triton kernels, on a GPU or in Triton's interpreter."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from evoq.arrays import Array, Doubles, Floats, Mask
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


def has_tf32(device: torch.device) -> bool:
    """The interpreter takes the path of a recent GPU."""
    return device.type != "cuda" or torch.cuda.get_device_capability(device) >= (8, 0)


class TritonLearner(TensorLearner, FusedLearner):
    def __init__(self, spec: LearnerSpec, device: str = "cuda") -> None:
        choose_cache()
        super().__init__(spec, device)
        self._training = Training(spec, has_tf32(self.device))
        self._trial = Trial(spec, has_tf32(self.device))
        self._buffers = self._allocate()
        self._learning = Routine(self._training.learn(), self._buffers)
        self._living: dict[Dynamics, Routine] = {}
        self._trials: dict[tuple[Dynamics | None, int], Routine] = {}

    def _zeros(self, name: str, shape: tuple[int, ...]) -> Tensor:
        """A placeholder, which `_allocate` replaces."""
        return torch.empty(shape, device="meta")

    def _to_host(self, array: Any) -> Array:
        return np.ascontiguousarray(super()._to_host(array))

    def _new(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def _allocate(self) -> Buffers:
        """The kernel's arrays. `self.arrays` become views of them."""
        spec, members, storage, sheet = self.spec, self.spec.members, Storage(self.spec), self._training.sheet
        networks = self._new(members, storage.size)
        for name, offset in storage.offset.items():
            strides = storage.size, storage.slot[name], 1
            self.arrays[name] = networks.as_strided(spec.shapes[name], strides, offset)
        self.arrays["rates"] = networks[:, storage.rates : storage.rates + 2]
        self.arrays["replay"] = self._new(*spec.shapes["replay"])
        sheets = self._new(members, 1, sheet.features, sheet.pitch)
        sheets[:, :, self._training.ascent, : spec.batch] = -1 / spec.batch
        return Buffers(
            networks=networks,
            replay=self.arrays["replay"],
            cursors=self._new(members, 5, dtype=torch.int64),
            noise=self._new(members, WINDOW, spec.actions),
            replay_indices=self._new(members, WINDOW, spec.batch, dtype=torch.int32),
            smoothing=self._new(members, WINDOW, spec.batch, spec.actions) if spec.smoothed else self._new(1),
            corrections=self._to_device(adam_corrections().astype(np.float32)),
            sheets=sheets,
            worlds=self._new(1, dtype=torch.float64),
        )

    def prepare(self, task: Environment) -> None:
        self._buffers.cursors.zero_()  # no member is active, so nothing learns
        if task.dynamics:
            self._lifetime(task).run(1)
            self._trial_routine(task, 1).run(1)
        else:
            self.act(np.zeros((self.spec.members, 1, self.spec.observations), np.float32))
            self._learning.run(1)

    def act(self, observations: Floats) -> Floats:
        members, count, size = observations.shape
        routine = self._trial_routine(None, count)
        sheets, first = routine.buffers.sheets, self._trial.actions
        actions = np.empty((members, count, self.spec.actions), np.float32)
        for turn in _turns(count, sheets.shape[1] * TRIAL_BLOCK):
            sheets[:, :, :size] = self._to_device(_in_blocks(observations[:, turn], sheets.shape[1]))
            routine.run(1)
            chosen = self._to_host(sheets[:, :, first : first + self.spec.actions].transpose(2, 3))
            actions[:, turn] = chosen.reshape(members, -1, self.spec.actions)[:, : turn.stop - turn.start]
        return actions

    def learn(self, rows: Floats, active: Mask, draws: Draws, step: int) -> None:
        slots = self.steps[active] % self.spec.capacity
        self.arrays["replay"][np.flatnonzero(active), slots] = self._to_device(rows[active])
        self._cue(draws, slice(step, step + 1), active)
        self._learning.run(1)
        self.steps += active

    def train(self, task: Environment, initial_states: Doubles, parameters: Doubles, draws: Draws) -> Doubles:
        routine, horizon, everyone = (
            self._lifetime(task),
            task.info.horizon,
            np.ones(len(initial_states), bool),
        )
        worlds = routine.buffers.worlds[:, 0, :, 0]
        openings = self._to_device(_openings(initial_states, parameters))
        returns = self._new(*initial_states.shape[:2], dtype=torch.float64)
        sheet, weights = self._training.sheet, self.spec.actor.size + self.spec.critic.size
        window = _window(len(initial_states) * weights * blocks(sheet.batch, sheet.block))
        for episode in range(initial_states.shape[1]):
            worlds.copy_(openings[:, episode])
            for turn in _turns(horizon, window):
                self.on_tick()
                steps = slice(episode * horizon + turn.start, episode * horizon + turn.stop)
                self._cue(draws, steps, everyone, last_tick=horizon - 1 - turn.start)
                routine.run(turn.stop - turn.start)
                self.steps += turn.stop - turn.start
            returns[:, episode] = worlds[:, -1]
        return self._to_host(returns)

    def evaluate(self, task: Environment, initial_states: Doubles, parameters: Doubles) -> Doubles:
        members, routine = self.spec.members, self._trial_routine(task, len(initial_states))
        worlds = routine.buffers.worlds
        window = _window(members * self.spec.actor.size * worlds.shape[1])
        returns = np.empty((members, len(initial_states)))
        for turn in _turns(len(initial_states), worlds.shape[1] * TRIAL_BLOCK):
            openings = _openings(np.tile(initial_states[turn], (members, 1, 1)), parameters)
            worlds.copy_(self._to_device(_in_blocks(openings, worlds.shape[1])))
            for steps in _turns(task.info.horizon, window):
                self.on_tick()
                routine.run(steps.stop - steps.start)
            returns[:, turn] = self._to_host(worlds[:, :, -1]).reshape(members, -1)[:, : openings.shape[1]]
        return returns

    def _cue(self, draws: Draws, steps: slice, active: Mask, last_tick: int = -1) -> None:
        """Put the draws for some steps, and where each member stands, on the device."""
        buffers, clock = self._buffers, self.steps + 1 - self.spec.warmup
        cursors = np.stack(np.broadcast_arrays(active, self.steps, clock, draws.tracks, last_tick), axis=1)
        uploads = [(buffers.noise, draws.noise), (buffers.replay_indices, draws.replay_indices)]
        for buffer, values in uploads + [(buffers.smoothing, draws.smoothing)] * bool(self.spec.smoothed):
            buffer[: len(values), : steps.stop - steps.start] = self._to_device(values[:, steps])
        buffers.cursors.copy_(torch.from_numpy(cursors))

    def _world(self, task: Environment, episodes: int) -> World:
        assert task.dynamics
        return World(
            task.dynamics.states, len(task.parameters), self.spec.observations, self.spec.actions, episodes
        )

    def _lifetime(self, task: Environment) -> Routine:
        assert task.dynamics
        if task.dynamics not in self._living:
            world = self._world(task, episodes=1)
            worlds = self._new(self.spec.members, 1, world.rows, 1, dtype=torch.float64)
            buffers = self._buffers._replace(worlds=worlds)
            self._living[task.dynamics] = Routine(self._training.live(world), buffers, task.dynamics)
        return self._living[task.dynamics]

    def _trial_routine(self, task: Environment | None, count: int) -> Routine:
        """Plays `task`, or with none only acts, for up to `count` episodes a member at once."""
        members, sheet = self.spec.members, self._trial.sheet
        room = TRIAL_NUMBERS // (members * sheet.features * sheet.pitch)
        dynamics, each = task.dynamics if task else None, max(1, min(blocks(count, TRIAL_BLOCK), room))
        if (dynamics, each) not in self._trials:
            buffers = self._buffers._replace(sheets=self._new(members, each, sheet.features, sheet.pitch))
            launches = self._trial.act()
            if task:
                world = self._world(task, TRIAL_BLOCK)
                worlds = self._new(members, each, world.rows, TRIAL_BLOCK, dtype=torch.float64)
                launches, buffers = self._trial.play(world), buffers._replace(worlds=worlds)
            self._trials[dynamics, each] = Routine(launches, buffers, dynamics)
        return self._trials[dynamics, each]


def _window(work: int) -> int:
    return max(1, min(WINDOW, TICK_WORK // work))


def _turns(count: int, most: int) -> list[slice]:
    return [slice(first, min(first + most, count)) for first in range(0, count, most)]


def _openings(initial_states: Doubles, parameters: Doubles) -> Doubles:
    """The world [members, n, rows] as each of starts [members, n, states] begins."""
    each = np.repeat(parameters[:, None], initial_states.shape[1], axis=1)
    return np.concatenate(
        [initial_states, each, np.zeros_like(initial_states[..., :1])], axis=-1, dtype=np.float64
    )


def _in_blocks(values: Array, count: int) -> Array:
    """[members, n, k] as [members, count, k, TRIAL_BLOCK]. The last of the n fills the spare columns."""
    padded = values[:, np.arange(count * TRIAL_BLOCK).clip(max=values.shape[1] - 1)]
    return padded.reshape(len(values), count, TRIAL_BLOCK, -1).swapaxes(2, 3)
