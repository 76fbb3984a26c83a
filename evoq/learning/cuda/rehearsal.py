"""A few steps from a made-up state, too few for chaos, on which any two learners can be compared."""

from dataclasses import replace

import numpy as np

from evoq.arrays import Array, Arrays, Doubles, Floats, Mask
from evoq.learning.draws import Noise, RandomStream
from evoq.learning.learner import Learner
from evoq.learning.lifetime import evaluate, train
from evoq.learning.spec import MEAN, SQUARE, TARGET, WEIGHTS, LearnerSpec
from evoq.networks.layout import LAST_LAYER_BOUND, Layout
from evoq.tasks.base import Environment, StepResult, TaskInfo, VectorEnv

STARTS = 70
"""Enough to spill onto a second sheet."""

SLOTS = {WEIGHTS: "weights", MEAN: "first moments", SQUARE: "second moments", TARGET: "targets"}


def small(spec: LearnerSpec) -> LearnerSpec:
    """No kernel is compiled for the three numbers that this changes."""
    return replace(spec, members=3, capacity=24, warmup=2)


class Brief(Environment):
    """A task cut short. One without physics is never stepped: its episodes are made up."""

    def __init__(self, task: Environment, horizon: int) -> None:
        self._task, self.info, self.dynamics = task, replace(task.info, horizon=horizon), task.dynamics
        self.parameters = task.parameters
        self.uniforms = task.uniforms if task.dynamics else task.info.observations

    def initial_states(self, uniform: Doubles) -> Doubles:
        return self._task.initial_states(uniform) if self.dynamics else 2 * uniform - 1

    def reset(self, initial_states: Doubles, parameters: Doubles) -> VectorEnv:
        return _Cut(
            self._task.reset(initial_states, parameters) if self.dynamics else _MadeUp(initial_states),
            self.info,
        )


class _Cut:
    def __init__(self, episodes: VectorEnv, info: TaskInfo) -> None:
        self._episodes, self._left, self.observations = episodes, info.horizon, episodes.observations

    def step(self, actions: Floats, active: Mask) -> StepResult:
        result = self._episodes.step(actions, active)
        self._left, self.observations = self._left - 1, result.observations
        return result._replace(truncated=np.full_like(active, self._left <= 0))


class _MadeUp:
    """Rewards follow the actions. Every third episode ends on its second step."""

    def __init__(self, initial_states: Doubles) -> None:
        self.observations, self._steps = initial_states.astype(np.float32), 0

    def step(self, actions: Floats, active: Mask) -> StepResult:
        self.observations, self._steps = np.sin(3 * self.observations + 1), self._steps + 1
        ended = (np.arange(len(active)) % 3 == 1) & (self._steps >= 2)
        return StepResult(self.observations, actions.mean(1, np.float64) - 5, ended, np.zeros_like(active))


class Rehearsal:
    """Member 0 begins in warm-up, member 1 about to wrap its replay, and the others far on."""

    def __init__(self, reference: Learner, task: Environment, seed: int) -> None:
        spec, rng = reference.spec, np.random.default_rng(seed)
        self._spec, self._seed = spec, seed
        self._task = Brief(task, horizon=2 + (spec.td.delay if spec.td else 1))
        self._initial_states = self._task.initial_states(rng.random((STARTS, self._task.uniforms)))
        self._parameters = task.parameters * rng.uniform(0.9, 1.1, (spec.members, len(task.parameters)))
        self.state: Arrays = {name: np.zeros(shape, np.float32) for name, shape in spec.shapes.items()}
        self.state["steps"] = 40 * spec.capacity * np.arange(spec.members) + 5
        self.state["steps"][:2] = max(spec.warmup - 1, 0), spec.capacity - 2
        self.state["replay"][:] = rng.uniform(-1, 1, self.state["replay"].shape)
        for name, layout in self._networks():
            for slot in [WEIGHTS, TARGET][: 1 + bool(spec.td)]:
                self.state[name][:, slot] = _lively(layout, rng, spec.members)
        self._settle_moments(reference)
        self.state["rates"][:] = rng.uniform(2e-5, 6e-5, (spec.members, 2))
        self._expected = self.play(reference)

    def _networks(self) -> list[tuple[str, Layout]]:
        layouts = {"actor": self._spec.actor, "critic": self._spec.critic, "twin": self._spec.critic}
        return [(name, layout) for name, layout in layouts.items() if self.state[name].size]

    def _settle_moments(self, reference: Learner) -> None:
        """From zero moments Adam follows the gradient's sign, which rounding can turn. These are smooth."""
        felt = self.play(reference)
        for name, layout in self._networks():
            if self.state[name].shape[1] > SQUARE:
                self.state[name][:, MEAN] = felt[name][:, MEAN]
                for layer in layout.layers:
                    square = felt[name][:, SQUARE, layer.offset : layer.end]
                    self.state[name][:, SQUARE, layer.offset : layer.end] = square + square.mean() + 1e-12

    def play(self, learner: Learner) -> Arrays:
        """Assess, then train for an episode; gives the returns and the learner's state."""
        spec, task, tracks = self._spec, self._task, np.arange(self._spec.members)
        learner.restore(self.state)
        assessed = evaluate(learner, task, self._initial_states, self._parameters)
        streams = [
            RandomStream(spec, Noise(keep=0.5, scale=0.3), self._seed, number=n) for n in tracks.tolist()
        ]
        returns = train(learner, task, streams, range(1), tracks, self._parameters)
        state = {name: array.copy() for name, array in learner.state().items()}
        return {"assessed returns": assessed, "training returns": returns, **state}

    def outcome_errors(self, played: Arrays) -> dict[str, float]:
        """The worst error in what the task gave back, as a share of 1 + its size."""
        errors = {}
        for name in ["assessed returns", "training returns", "replay", "steps"]:
            expected = self._expected[name]
            errors[name] = float(np.max(abs(played[name] - expected) / (1 + abs(expected))))
        return errors

    def learning_errors(self, played: Arrays) -> dict[str, float]:
        """The worst error in a row of each matrix, as a share of how far the reference moved it."""
        errors = {}
        for name, layout in self._networks():
            three = np.stack([played[name], self._expected[name], self.state[name]]).astype(np.float64)
            for n, layer in enumerate(layout.layers):
                matrices = three[..., layer.offset : layer.end].reshape(*three.shape[:3], -1, layer.outputs)
                for slot in range(three.shape[2]):
                    errors[f"{name} {SLOTS[slot]} in layer {n + 1}"] = _row_error(*matrices[:, :, slot])
        return errors


def _row_error(got: Array, expected: Array, before: Array) -> float:
    """For [members, rows, columns]. A row that hardly moved is held to the usual row's movement."""
    wrong, moved, size = (
        np.square(x).sum(axis=(0, 2)) for x in (got - expected, expected - before, expected)
    )
    # The last two terms allow for float32's own rounding where nothing moves.
    return float(np.sqrt(np.max(wrong / (np.maximum(moved, moved.mean()) + 1e-8 * size + 1e-40))))


def _lively(layout: Layout, rng: np.random.Generator, count: int) -> Floats:
    """Networks whose outputs, unlike a fresh one's, depend clearly on every layer."""
    networks, last = 2 * layout.draw(rng, count), layout.layers[-1]
    networks[:, last.offset :] *= 0.5 * last.inputs**-0.5 / LAST_LAYER_BOUND
    return networks
