"""A plan's step, written out as stages and grouped into launches."""

from collections.abc import Sequence
from dataclasses import replace

from evoq.learning.cuda.stages import (
    ACTING_COLUMNS,
    ACTIVE,
    ACTOR_DUE,
    ALWAYS,
    LEARNING,
    Act,
    Adam,
    Backward,
    Dense,
    Forward,
    Launch,
    Observe,
    Recall,
    Sheet,
    Smooth,
    Stage,
    Surprise,
    Tile,
    World,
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
WIDE_BACKWARD = Tile(32, 64, "tf32", warps=8, registers=128)  # two programs fit a multiprocessor

TRIAL_BLOCK = 64
"""Episodes on a sheet in assessment."""


class Storage:
    """Where each network's slots, and then the two rates, lie among a member's `size` numbers."""

    def __init__(self, spec: LearnerSpec) -> None:
        self.offset: dict[str, int] = {}
        self.slot: dict[str, int] = {}
        self.rates = 0
        for name in ["actor", "critic", "twin"]:
            _, slots, size = spec.shapes[name]
            self.offset[name], self.slot[name] = self.rates, blocks(size, ALIGNMENT) * ALIGNMENT
            self.rates += slots * self.slot[name]
        self.size = self.rates + ALIGNMENT


class Schedule:
    """Hands out a sheet's features, and writes the stages that pass through networks."""

    sheet: Sheet

    def __init__(self, spec: LearnerSpec, tf32: bool, block: int, batch: int) -> None:
        self._spec, self._tf32, self._storage = spec, tf32, Storage(spec)
        self._row_blocks = blocks(batch, block)
        self._features = 0

    def _reserve(self, count: int) -> int:
        self._features += count
        return self._features - count

    def _forward(
        self, gate: int, name: str, slot: int, states: int, actions: int = 0, acting: bool = False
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
            stages.append(Forward(gate, layer, tile, source, activation, self._row_blocks, acting))
        return stages

    def _backward(self, gate: int, path: list[Forward], slope: int, adam: Adam | None) -> list[Backward]:
        """Back along `path`. With `adam` every layer learns; without, it ends at the actions' slope."""
        stages = []
        for step in reversed(path):
            layer = step.layer
            result = None if step is path[0] else self._reserve(layer.inputs)
            first_input = layer.inputs - layer.joined if layer.joined and not adam else 0
            tile = self._tile(replace(layer, inputs=layer.inputs - first_input), backward=True)
            stages.append(Backward(gate, layer, tile, slope, result, adam, first_input))
            if result is None or first_input:
                break
            slope = result
        return stages

    def _tile(self, layer: Dense, backward: bool) -> Tile:
        if self._tf32 and is_wide(layer.inputs, layer.outputs):
            strip = WIDE_BACKWARD if self._row_blocks == 1 else replace(WIDE_BACKWARD, registers=None)
            return strip if backward else WIDE_FORWARD
        if layer.outputs == 1:
            return Tile(_block(layer.inputs + 1, 64), 1)
        return Tile(_block(layer.inputs + 1, 32), _block(layer.outputs, 32))

    def _launches(self, stages: Sequence[Stage], world: World | None = None) -> list[Launch]:
        """A launch for each spread stage, and one for each run of narrow stages between."""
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
                sheet=self.sheet,
                networks=self._storage.size,
                world=world.rows * world.episodes if world and any(map(_is_physical, group)) else 0,
                row=spec.row,
                actions=spec.actions,
                delay=spec.td.delay if spec.td else 1,
            )
            for group in groups
        ]


class Training(Schedule):
    """One step of a lifetime. The sheet begins with the batch's replay rows.

    The feature `ascent` must hold the slope of the actor's loss in Q: -1/batch, and 0 in the padding.
    """

    def __init__(self, spec: LearnerSpec, tf32: bool) -> None:
        block = _block(spec.batch, 64)
        super().__init__(spec, tf32, block, spec.batch)
        self._reserve(spec.row)
        self.ascent = self._reserve(1)
        self._following = spec.row - spec.observations
        self._policy = self._forward(LEARNING, "actor", WEIGHTS, states=0, acting=True)
        self.actions = self._policy[-1].result
        self._update = [*(self._fit_critics(spec.td) if spec.td else []), *self._fit_actor()]
        self.sheet = Sheet(self._features, spec.batch, block, ACTING_COLUMNS)

    def learn(self) -> list[Launch]:
        """Update once. The newest row is already in the replay."""
        return self._launches([Recall(LEARNING, self._spec.row), *self._policy, *self._update])

    def live(self, world: World) -> list[Launch]:
        """Act, store and update once.

        One pass through the actor serves both to act and to learn. The batch may pick the newest row,
        so that row's observation is stored before the pass, and the rest is recalled after it.
        """
        spec, rule, column = self._spec, self._spec.td, self.sheet.span
        terminal = rule is not None and rule.time_limit_terminal
        stages = [
            Observe(ACTIVE, world, column, training=True),
            Recall(LEARNING, spec.observations),
            *self._policy,
            Act(ACTIVE, world, column, self.actions, True, rule is not None, terminal),
            *([Recall(LEARNING, spec.row)] if rule else []),
            *self._update,
        ]
        return self._launches(stages, world)

    def _adam(self, name: str) -> Adam:
        rule, storage = self._spec.td, self._storage
        period = rule.delay if rule and name == "actor" else 1
        return Adam(storage.slot[name], storage.rates + (name != "actor"), period, rule.tau if rule else None)

    def _fit_actor(self) -> list[Stage]:
        """Ascend Q(s, A(s))."""
        rule = self._spec.td
        judged = self._following if rule and rule.judge_next_state else 0
        judge = self._forward(ACTOR_DUE, "critic", WEIGHTS, judged, self.actions)
        signal = self._backward(ACTOR_DUE, judge, self.ascent, adam=None)
        assert signal[-1].result is not None
        slope = signal[-1].result + signal[-1].first_input
        # Q itself is not needed, only its slope.
        return [*judge[:-1], *signal, *self._backward(ACTOR_DUE, self._policy, slope, self._adam("actor"))]

    def _fit_critics(self, rule: TDConfig) -> list[Stage]:
        """Bring Q(s, a) toward r + γ·Q'(s', A'(s'))."""
        spec, names = self._spec, ["critic", "twin"] if rule.twin else ["critic"]
        policy = self._forward(LEARNING, "actor", TARGET, self._following)
        chosen = policy[-1].result
        stages: list[Stage] = [*policy, *([Smooth(LEARNING, chosen, spec.actions)] if spec.smoothed else [])]
        futures = []
        for name in names:
            path = self._forward(LEARNING, name, TARGET, self._following, chosen)
            futures.append(path[-1].result)
            stages += path
        for name in names:
            path, slope = self._forward(LEARNING, name, WEIGHTS, 0, spec.observations), self._reserve(1)
            reward, quality = spec.observations + spec.actions, path[-1].result
            surprise = Surprise(LEARNING, reward, quality, futures[0], futures[-1], slope, rule.discount)
            stages += [*path, surprise, *self._backward(LEARNING, path, slope, self._adam(name))]
        return stages


class Trial(Schedule):
    """The actor alone, from observations in the sheet's first features to the feature `actions` on."""

    def __init__(self, spec: LearnerSpec, tf32: bool) -> None:
        super().__init__(spec, tf32, TRIAL_BLOCK, TRIAL_BLOCK)
        self._policy = self._forward(ALWAYS, "actor", WEIGHTS, states=self._reserve(spec.observations))
        self.actions = self._policy[-1].result
        self.sheet = Sheet(self._features, TRIAL_BLOCK, TRIAL_BLOCK)

    def act(self) -> list[Launch]:
        return self._launches(self._policy)

    def play(self, world: World) -> list[Launch]:
        observe = Observe(ALWAYS, world, column=0, training=False)
        act = Act(ALWAYS, world, column=0, actions=self.actions, training=False)
        return self._launches([observe, *self._policy, act], world)


def _block(size: int, most: int) -> int:
    """The power of two that covers `size`, from the 16 that a product needs up to `most`."""
    return min(max(16, 1 << (size - 1).bit_length()), most)


def _is_physical(stage: Stage) -> bool:
    return isinstance(stage, Observe | Act)
