"""Rough times for a run's work on the CPU and on a GPU, which decide where `auto` sends it.

The CPU's constants are fitted to docs/performance.md. The GPU's are estimates for an H100.
"""

import math
from typing import NamedTuple

from evoq.learning.spec import LearnerSpec

CORE_PRODUCTS = 1e11
"""Multiply-adds a second."""
CORE_UPDATE, CORE_STEP, PYTHON_STEP, REMOTE_STEP = 8e-7, 1e-8, 2e-5, 5e-5
"""Seconds beside the products: of an update, and of a step that is compiled, in Python, or in a worker."""

GPU_BYTES, GPU_PRODUCTS, GPU_PROGRAMS = 2e12, 2e13, 264
"""Bytes and multiply-adds a second, and the members that run at once."""
GPU_PASS, GPU_ROUND_TRIP = 1e-5, 2e-4
"""Seconds for a program to pass a batch through a network, and to return to Python between two steps."""


class Workload(NamedTuple):
    """Each member trains for `steps`, and is evaluated for `evaluation_steps` in `episodes` at once."""

    spec: LearnerSpec
    compiled: bool
    steps: float
    evaluation_steps: float
    episodes: int

    @property
    def _passes(self) -> tuple[int, int]:
        """Through the actor and the critic in one update. A backward pass that learns counts twice."""
        rule = self.spec.td
        return (4, 2 + 4 * (1 + rule.twin)) if rule else (3, 1)

    @property
    def _products(self) -> float:
        """A member's multiply-adds."""
        spec, (actor, critic) = self.spec, self._passes
        update = spec.batch * (actor * spec.actor.size + critic * spec.critic.size)
        return (
            max(0, self.steps - spec.warmup) * update
            + self.evaluation_steps * self.episodes * spec.actor.size
        )

    @property
    def _task_steps(self) -> float:
        return self.spec.members * (self.steps + self.evaluation_steps * self.episodes)

    def cpu_seconds(self, threads: int) -> float:
        members = self.spec.members
        learning = math.ceil(members / threads) * (self._products / CORE_PRODUCTS + self.steps * CORE_UPDATE)
        return learning + self._task_steps * (CORE_STEP if self.compiled else PYTHON_STEP) / threads

    def gpu_seconds(self) -> float:
        spec = self.spec
        passes = self.steps * sum(self._passes) * math.ceil(spec.batch / 64) + self.evaluation_steps
        latency = passes * GPU_PASS * math.ceil(spec.members / GPU_PROGRAMS)
        traffic = self.steps * spec.members * spec.actor.size * (32 if spec.td else 24) / GPU_BYTES
        learning = latency + max(traffic, spec.members * self._products / GPU_PRODUCTS)
        in_python = (self.steps + self.evaluation_steps) * GPU_ROUND_TRIP + self._task_steps * REMOTE_STEP
        return learning + (0 if self.compiled else in_python)
