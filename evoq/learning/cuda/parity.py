"""Compares a learner with the reference over a few steps from a made-up state."""

from dataclasses import replace

import numpy as np

from evoq.arrays import Array, Arrays, Floats, Mask
from evoq.learning.draws import Noise, RandomStream
from evoq.learning.learner import Learner
from evoq.learning.lifetime import evaluate, train
from evoq.learning.reference.learner import ReferenceLearner
from evoq.learning.spec import MEAN, SQUARE, TARGET, WEIGHTS, LearnerSpec
from evoq.networks.layout import LAST_LAYER_BOUND, Layout
from evoq.tasks.base import Environment, random_states

EPISODES = 70
"""Each member is evaluated on this many, which is enough for a second group."""

Errors = dict[str, float]

SLOTS = {WEIGHTS: "weights", MEAN: "first moments", SQUARE: "second moments", TARGET: "targets"}


def small(spec: LearnerSpec) -> LearnerSpec:
    """Shrink the three sizes that no kernel is compiled for."""
    return replace(spec, members=3, capacity=24, warmup=2)


class _Follower(ReferenceLearner):
    """This reference takes another learner's recorded actions, and notes how far its own are from them.

    Both learners then meet the same states, so no discontinuity in the task can magnify their rounding.
    """

    def __init__(self, spec: LearnerSpec, recorded: list[tuple[Floats, Mask]]) -> None:
        super().__init__(spec, "cpu")  # Some containers make torch round to TF32 on every GPU.
        self._evaluation = [step for step in recorded if step[1].shape[1] > 1]
        self._training = [step for step in recorded if step[1].shape[1] == 1]
        self.errors: dict[str, list[float]] = {}

    def act(self, observations: Floats) -> Floats:
        own, training = super().act(observations), observations.shape[1] == 1
        if recorded := self._training if training else self._evaluation:
            theirs, counted = recorded.pop(0)
            name = "training actions" if training else "evaluation actions"
            self.errors.setdefault(name, []).extend(_errors(theirs[counted], own[counted]).ravel())
            own[counted] = theirs[counted]
        return own


class ParityCheck:
    """Member 0 begins in warm-up, member 1 is about to wrap its replay buffer, and the others are far on."""

    def __init__(self, spec: LearnerSpec, task: Environment, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._spec, self._task, self._seed = spec, task, seed
        episodes = EPISODES if task.dynamics else EPISODES // 4  # A step at a time is slower.
        self._initial_states = np.stack([random_states(task, episodes, rng) for _ in range(spec.members)])
        self.state: Arrays = {name: np.zeros(shape, np.float32) for name, shape in spec.shapes.items()}
        self.state["steps"] = 40 * spec.capacity * np.arange(spec.members) + 5
        self.state["steps"][:2] = max(spec.warmup - 1, 0), spec.capacity - 2
        self.state["replay"][:] = rng.uniform(-1, 1, self.state["replay"].shape)
        for name, layout in self._networks():
            for slot in [WEIGHTS, TARGET][: 1 + bool(spec.td)]:
                self.state[name][:, slot] = _sensitive_networks(layout, rng, spec.members)
        self._settle_moments()
        self.state["rates"][:] = rng.uniform(2e-5, 6e-5, (spec.members, 2))

    def _networks(self) -> list[tuple[str, Layout]]:
        layouts = {"actor": self._spec.actor, "critic": self._spec.critic, "twin": self._spec.critic}
        return [(name, layout) for name, layout in layouts.items() if self.state[name].size]

    def _settle_moments(self) -> None:
        """Set realistic moments. From zeros, Adam follows the gradient's sign, which rounding flips."""
        after = self.run(ReferenceLearner(self._spec, "cpu"))
        after = {name: np.nan_to_num(array, posinf=0, neginf=0) for name, array in after.items()}
        for name, layout in self._networks():
            if self.state[name].shape[1] > SQUARE:
                self.state[name][:, MEAN] = after[name][:, MEAN]
                for layer in layout.layers:
                    square = after[name][:, SQUARE, layer.offset : layer.end]
                    self.state[name][:, SQUARE, layer.offset : layer.end] = square + square.mean() + 1e-12

    def run(self, learner: Learner) -> Arrays:
        """Evaluate, train if there is a critic, and give the returns with the learner's state."""
        spec, task, members = self._spec, self._task, range(self._spec.members)
        learner.restore(self.state)
        result = {"evaluation returns": evaluate(learner, task, self._initial_states)}
        if spec.critic.size:
            streams = [RandomStream(spec, Noise(keep=0.5, scale=0.3), self._seed, number=n) for n in members]
            # After an episode that terminates, each member is at another point of its draws.
            episodes = range(2 if task.dynamics and task.dynamics.terminates else 1)
            result["training returns"] = train(learner, task, streams, episodes, np.array(members))
        return result | {name: array.copy() for name, array in learner.state().items()}

    def errors(self, result: Arrays, actions: list[tuple[Floats, Mask]]) -> tuple[Errors, Errors]:
        """Measure the errors in the outcomes and in the learning of a learner that took these `actions`."""
        reference = _Follower(self._spec, actions)
        expected = self.run(reference)
        # A network's worst rounding grows with the size of the observations, but its mean rounding does not.
        outcomes = {name: float(np.mean(errors or 0)) for name, errors in reference.errors.items()}
        for name in ["steps", "evaluation returns", "training returns", "replay"]:
            if name in expected:
                outcomes[name] = float(_errors(result[name], expected[name]).max())
        learning = {}
        for name, layout in self._networks():
            three = np.stack([result[name], expected[name], self.state[name]]).astype(np.float64)
            three[:, ~np.isfinite(expected[name]).all(axis=(1, 2))] = 0  # The task gave this member a NaN.
            for n, layer in enumerate(layout.layers):
                matrices = three[..., layer.offset : layer.end].reshape(*three.shape[:3], -1, layer.outputs)
                for slot in range(three.shape[2]):
                    learning[f"{name} {SLOTS[slot]} in layer {n + 1}"] = _row_error(*matrices[:, :, slot])
        return outcomes, learning


@np.errstate(invalid="ignore")
def _errors(got: Array, expected: Array) -> Array:
    """Give each error as a share of 1 + the expected size. It is 0 where neither number is finite."""
    return np.where(np.isfinite(got) | np.isfinite(expected), abs(got - expected) / (1 + abs(expected)), 0)


def _row_error(got: Array, expected: Array, before: Array) -> float:
    """Give the worst row's error in [members, rows, columns], over its movement or at least the mean's."""
    wrong, moved, size = np.square([got - expected, expected - before, expected]).sum(axis=(1, 3))
    # The last two terms allow for float32's own rounding where nothing moves.
    return float(np.sqrt(np.max(wrong / (np.maximum(moved, moved.mean()) + 1e-8 * size + 1e-40))))


def _sensitive_networks(layout: Layout, rng: np.random.Generator, count: int) -> Floats:
    """Draw networks whose outputs, unlike a new network's, depend clearly on every layer."""
    networks, last = 2 * layout.draw(rng, count), layout.layers[-1]
    networks[:, last.offset :] *= 0.5 * last.inputs**-0.5 / LAST_LAYER_BOUND
    return networks
