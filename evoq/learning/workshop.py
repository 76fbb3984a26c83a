"""Builds a run's learners on one back end, and never on kernels that the card gets wrong."""

import math
from collections.abc import Callable
from dataclasses import replace

from evoq.errors import Failure
from evoq.learning.learner import Learner, Pulse
from evoq.learning.placement import Footprint, Placement
from evoq.learning.plan import Plan
from evoq.learning.workload import Workload
from evoq.tasks.base import Task


class Fallback(Failure):
    """A GPU's kernels failed their check, and the run is to wait in the queue for the CPU."""


class Workshop:
    """`placements` come from `place`. `notify` takes a line for the user."""

    def __init__(
        self,
        placements: list[Placement],
        pulse: Pulse = lambda: None,
        notify: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.placement, *self._fallbacks = placements
        self.pulse, self.notify = pulse, notify
        self._verified: set[Plan] = set()
        if self.placement.reason:
            notify(self.placement.reason)

    def learner(self, plan: Plan, task: Task) -> Learner:
        """A learner with its kernels compiled."""
        if self.placement.backend == "triton" and self.placement.device != "cpu":
            self._verify(plan, task)
        self._fallbacks = []  # one run, one back end
        learner = build(plan, self.placement)
        learner.pulse = self.pulse
        learner.prepare(task)
        return learner

    def _verify(self, plan: Plan, task: Task) -> None:
        from evoq.learning.cuda.check import verify

        if plan.alone() in self._verified:
            return
        try:
            verify(plan, task, self.placement.device, self.pulse)
            self._verified.add(plan.alone())
        except Failure as failure:
            if not self._fallbacks:
                raise Failure(f"{failure}; use --device cpu") from failure
            reason = f"{failure}; using the numba back end on cpu"
            if self._fallbacks[0].patient:
                raise Fallback(reason) from failure
            self.placement = replace(self._fallbacks.pop(0), reason=reason)
            self.notify(reason)


def build(plan: Plan, placement: Placement) -> Learner:
    # Imported here because each takes a second or so to load.
    if placement.backend == "numba":
        from evoq.learning.cpu.learner import NumbaLearner

        return NumbaLearner(plan)
    if placement.backend == "triton":
        from evoq.learning.cuda.learner import TritonLearner

        return TritonLearner(plan, placement.device)
    from evoq.learning.reference.learner import ReferenceLearner

    return ReferenceLearner(plan, placement.device)


def footprint(plan: Plan, task: Task, episodes: float, assessments: float, assessed: int) -> Footprint:
    """What a plan needs for `episodes` of training, and `assessments` of `assessed` episodes a member."""
    state = sum(math.prod(shape) for shape in plan.shapes.values())
    units = sum(plan.actor.widths) + sum(plan.critic.widths)
    working = plan.members * max(2 * plan.batch * units, 16 * assessed)
    # The champion's own learner, and the copies made while a population is bred or saved.
    saved = state if plan.bellman else math.prod(plan.shapes["replay"])
    host = 8 * plan.actor.size + 4 * plan.members * plan.critic.size + saved
    horizon = task.info.horizon
    work = Workload(plan, task.physics is not None, episodes * horizon, assessments * horizon, assessed)
    return Footprint(4 * (state + working), 4 * host, (work,))
