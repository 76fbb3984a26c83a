"""Writes a learner's step out as stages, and groups them into launches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from evoq.learning.cuda.stages import (
    ACTIVE,
    ACTOR_DUE,
    ALWAYS,
    LEARNING,
    Activations,
    Adam,
    Backward,
    Dense,
    EnvStage,
    EnvState,
    EnvStep,
    Forward,
    Launch,
    Observe,
    SampleBatch,
    SmoothTarget,
    Stage,
    TDError,
    Tile,
    blocks,
    is_wide,
)
from evoq.learning.spec import TARGET, WEIGHTS, LearnerSpec, TDConfig

ALIGNMENT = 32
"""Each slot of a network begins on a 128-byte line."""

FEW_OBSERVATIONS = 8
"""Up to here, recomputing the first layer costs less than storing it."""

# With under 64 rows or under 4 warps to a product, Hopper uses the same synchronous instruction as Ampere.
WIDE_FORWARD = Tile(16, 64, "tf32", warps=2, prefetch=2)
WIDE_BACKWARD = Tile(32, 64, "tf32", warps=8, registers=128)  # Two programs fit a multiprocessor.

EVALUATION_BLOCK = 64
"""The episodes in a group, which are evaluated side by side."""

ACTING_COLUMNS = 16
"""The observation to act on lies beside the batch, in the first column of the narrowest possible block."""


class Storage:
    """A member's `size` numbers hold each network's slots, and then the two learning rates."""

    def __init__(self, spec: LearnerSpec) -> None:
        self.offset: dict[str, int] = {}
        self.slot: dict[str, int] = {}
        self.rates = 0
        for name in ["actor", "critic", "twin"]:
            _, slots, size = spec.shapes[name]
            self.offset[name], self.slot[name] = self.rates, blocks(size, ALIGNMENT) * ALIGNMENT
            self.rates += slots * self.slot[name]
        self.size = self.rates + ALIGNMENT


class Schedule(ABC):
    """A schedule allots the rows of the activations, and writes the stages that pass through networks."""

    layout: Activations
    actions: int
    """The first feature of the actor's output."""
    episodes: int
    """How many episodes a group runs side by side."""

    def __init__(self, spec: LearnerSpec, tf32: bool, block: int, batch: int) -> None:
        self._spec, self._tf32, self._storage = spec, tf32, Storage(spec)
        self._row_blocks = blocks(batch, block)
        self._features = 0

    @abstractmethod
    def launches(self, env: EnvState | None) -> list[Launch]:
        """Write one step. With an `env`, it also steps the task."""

    def _reserve(self, count: int) -> int:
        self._features += count
        return self._features - count

    def _forward(
        self, phase: int, name: str, slot: int, states: int, actions: int = 0, acting: bool = False
    ) -> list[Forward]:
        layout = self._spec.actor if name == "actor" else self._spec.critic
        base = self._storage.offset[name] + slot * self._storage.slot[name]
        stages, source, first = [], states, None
        for n, (inputs, outputs, offset) in enumerate(layout.layers):
            layer = Dense(base + offset, inputs, outputs, source, layout.joined * (n == 1), actions, first)
            if n == 0 and name == "actor" and inputs <= FEW_OBSERVATIONS and is_wide(*layout.widths[1:3]):
                first = layer
                continue
            source, first = self._reserve(outputs), None
            activation = "relu" if n < len(layout.layers) - 1 else "tanh" if name == "actor" else "none"
            tile = self._tile(layer, backward=False)
            stages.append(Forward(phase, layer, tile, source, activation, self._row_blocks, acting))
        return stages

    def _backward(self, phase: int, path: list[Forward], grad: int, adam: Adam | None) -> list[Backward]:
        """Go back along `path`. With `adam` every layer learns. Without, stop at the actions' gradient."""
        stages = []
        for step in reversed(path):
            layer = step.layer
            result = None if step is path[0] else self._reserve(layer.inputs)
            first_input = layer.inputs - layer.joined if layer.joined and not adam else 0
            tile = self._tile(replace(layer, inputs=layer.inputs - first_input), backward=True)
            stages.append(Backward(phase, layer, tile, grad, result, adam, first_input))
            if result is None or first_input:
                break
            grad = result
        return stages

    def _tile(self, layer: Dense, backward: bool) -> Tile:
        if self._tf32 and is_wide(layer.inputs, layer.outputs):
            strip = WIDE_BACKWARD if self._row_blocks == 1 else replace(WIDE_BACKWARD, registers=None)
            return strip if backward else WIDE_FORWARD
        if layer.outputs == 1:
            return Tile(_block(layer.inputs + 1, 64), 1)
        return Tile(_block(layer.inputs + 1, 32), _block(layer.outputs, 32))

    def _group(self, stages: Sequence[Stage], env: EnvState | None) -> list[Launch]:
        """Give a launch to each spread stage, and one to each run of narrow stages between them."""
        spec, groups = self._spec, list[tuple[Stage, ...]]()
        for stage in stages:
            if groups and not stage.spread and not groups[-1][0].spread:
                groups[-1] += (stage,)
            else:
                groups.append((stage,))
        return [
            Launch(
                stages=group,
                programs=group[0].parts if group[0].spread else 1,
                layout=self.layout,
                networks=self._storage.size,
                env=env.rows * env.episodes if env and any(isinstance(s, EnvStage) for s in group) else 0,
                row=spec.row,
                actions=spec.actions,
                delay=spec.td.delay if spec.td else 1,
            )
            for group in groups
        ]


class Training(Schedule):
    """A training step. The first features hold the batch's rows of the replay buffer.

    The feature `actor_loss_grad` must hold the gradient of the actor's loss in Q: -1/batch, or 0 in padding.
    """

    episodes = 1

    def __init__(self, spec: LearnerSpec, tf32: bool) -> None:
        block = _block(spec.batch, 64)
        super().__init__(spec, tf32, block, spec.batch)
        self._reserve(spec.row)
        self.actor_loss_grad = self._reserve(1)
        self._next_obs = spec.row - spec.observations
        self._policy = self._forward(LEARNING, "actor", WEIGHTS, states=0, acting=True)
        self.actions = self._policy[-1].result
        self._update = [*(self._fit_critics(spec.td) if spec.td else []), *self._fit_actor()]
        self.layout = Activations(self._features, spec.batch, block, ACTING_COLUMNS)

    def launches(self, env: EnvState | None) -> list[Launch]:
        """With an `env`, one pass through the actor serves both to act and to learn.

        The batch may include the newest row, so that row's observation is stored before the pass, and the
        rest of the batch is read after it. With no `env`, the newest row is already in the replay buffer.
        """
        if env is None:
            return self._group([SampleBatch(LEARNING, self._spec.row), *self._policy, *self._update], env)
        spec, td, column = self._spec, self._spec.td, self.layout.span
        terminal = td is not None and td.time_limit_terminal
        stages = [
            Observe(ACTIVE, env, column, training=True),
            SampleBatch(LEARNING, spec.observations),
            *self._policy,
            EnvStep(ACTIVE, env, column, True, self.actions, td is not None, terminal),
            *([SampleBatch(LEARNING, spec.row)] if td else []),
            *self._update,
        ]
        return self._group(stages, env)

    def _adam(self, name: str) -> Adam:
        td, storage = self._spec.td, self._storage
        period = td.delay if td and name == "actor" else 1
        return Adam(storage.slot[name], storage.rates + (name != "actor"), period, td.tau if td else None)

    def _fit_actor(self) -> list[Stage]:
        """Ascend Q(s, A(s))."""
        td = self._spec.td
        critic_obs = self._next_obs if td and td.judge_next_state else 0
        q_path = self._forward(ACTOR_DUE, "critic", WEIGHTS, critic_obs, self.actions)
        signal = self._backward(ACTOR_DUE, q_path, self.actor_loss_grad, adam=None)
        assert signal[-1].result is not None
        grad = signal[-1].result + signal[-1].first_input
        # Q itself is not needed, only its gradient.
        return [*q_path[:-1], *signal, *self._backward(ACTOR_DUE, self._policy, grad, self._adam("actor"))]

    def _fit_critics(self, td: TDConfig) -> list[Stage]:
        """Bring Q(s, a) toward r + γ·Q'(s', A'(s'))."""
        spec, names = self._spec, ["critic", "twin"] if td.twin else ["critic"]
        policy = self._forward(LEARNING, "actor", TARGET, self._next_obs)
        chosen, stages = policy[-1].result, list[Stage](policy)
        if spec.smoothed:
            stages.append(SmoothTarget(LEARNING, chosen, spec.actions))
        next_qs = []
        for name in names:
            path = self._forward(LEARNING, name, TARGET, self._next_obs, chosen)
            next_qs.append(path[-1].result)
            stages += path
        for name in names:
            path, grad = self._forward(LEARNING, name, WEIGHTS, 0, spec.observations), self._reserve(1)
            reward, q_value = spec.observations + spec.actions, path[-1].result
            td_error = TDError(LEARNING, reward, q_value, next_qs[0], next_qs[-1], grad, td.discount)
            stages += [*path, td_error, *self._backward(LEARNING, path, grad, self._adam(name))]
        return stages


class Evaluation(Schedule):
    """A pass through the actor alone, from observations in the first features."""

    episodes = EVALUATION_BLOCK

    def __init__(self, spec: LearnerSpec, tf32: bool) -> None:
        super().__init__(spec, tf32, EVALUATION_BLOCK, EVALUATION_BLOCK)
        self._policy = self._forward(ALWAYS, "actor", WEIGHTS, states=self._reserve(spec.observations))
        self.actions = self._policy[-1].result
        self.layout = Activations(self._features, EVALUATION_BLOCK, EVALUATION_BLOCK)

    def launches(self, env: EnvState | None) -> list[Launch]:
        if env is None:
            return self._group(self._policy, env)
        observe, step = Observe(ALWAYS, env, 0, False), EnvStep(ALWAYS, env, 0, False, self.actions)
        return self._group([observe, *self._policy, step], env)


def _block(size: int, most: int) -> int:
    """Round `size` up to a power of two, between the 16 that a product needs and `most`."""
    return min(max(16, 1 << (size - 1).bit_length()), most)
