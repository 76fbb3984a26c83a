"""What a learner is built for: the shapes and the learning rule that all its members share."""

from dataclasses import dataclass, field, replace

import numpy as np

from evoq.arrays import Doubles
from evoq.networks.layout import Layout

# Adam as TensorFlow has it: w -= rate·√(1-β₂ᵗ)/(1-β₁ᵗ) · m/(√v + ε).
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-7

# A network's array is [members, slots, size], with these slots.
WEIGHTS, MEAN, SQUARE, TARGET = range(4)

ACTOR_CRITIC = "actor-critic"

LAST_CORRECTION = 2**15
"""The update by which float32 cannot tell Adam's correction from 1."""


def adam_corrections() -> Doubles:
    """The factor on Adam's rate, by the number of the update, up to LAST_CORRECTION."""
    step = np.arange(LAST_CORRECTION + 1).clip(1)
    factors: Doubles = np.sqrt(1 - BETA2**step) / (1 - BETA1**step)
    return factors


@dataclass(frozen=True)
class TDConfig:
    """How a critic learns: DDPG (Lillicrap et al. 2016), with the options of TD3 (Fujimoto et al. 2018)."""

    discount: float = 0.99
    tau: float = 0.001
    judge_next_state: bool = False
    time_limit_terminal: bool = False
    twin: bool = False
    """Train a second critic, and take the smaller of the two targets."""
    delay: int = 1
    """The actor and all targets move on every `delay`-th update."""
    smoothing: float = 0.0
    """Standard deviation of the noise on the target actor's action."""
    smoothing_limit: float = 0.5

    @property
    def critics(self) -> list[str]:
        return ["critic", "twin"] if self.twin else ["critic"]


@dataclass(frozen=True)
class LearnerSpec:
    """With no `td`, critics stay fixed and a replay row is the observation alone.

    Otherwise a row is: observation, action, reward, 0 at a true end or else 1, next observation.
    """

    members: int
    actor: Layout
    critic: Layout = field(default_factory=lambda: Layout(()))
    """With no critic, which has no layers, the learner only acts."""
    batch: int = 64
    capacity: int = 10_000
    warmup: int = 0
    """Steps of uniformly random actions before the first update."""
    td: TDConfig | None = None
    rule: str = ACTOR_CRITIC
    """Any other is a subclass of the reference learner, as module:Class."""

    def alone(self) -> "LearnerSpec":
        """The same spec for a single member."""
        return replace(self, members=1)

    @property
    def observations(self) -> int:
        return self.actor.widths[0]

    @property
    def actions(self) -> int:
        return self.actor.widths[-1]

    @property
    def row(self) -> int:
        return 2 * self.observations + self.actions + 2 if self.td else self.observations

    @property
    def smoothed(self) -> int:
        """How many actions get smoothing noise: all or none."""
        return self.actions if self.td and self.td.smoothing else 0

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The float32 arrays that, with each member's step count, are a learner's whole state."""
        return {
            "actor": (self.members, 4 if self.td else 3, self.actor.size),
            "critic": (self.members, 4 if self.td else 1, self.critic.size),
            "twin": (self.members, 4 if self.td and self.td.twin else 0, self.critic.size),
            "replay": (self.members, self.capacity, self.row),
            "rates": (self.members, 2),  # the actor's, the critic's
        }
