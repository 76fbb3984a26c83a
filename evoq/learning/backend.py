"""Builds a run's learners on one back end, and never on kernels that a GPU gets wrong."""

import math
from pkgutil import resolve_name

from evoq.devices.placement import Footprint, Placement
from evoq.errors import Failure
from evoq.jit import OnTick
from evoq.learning.counter import StepCounter
from evoq.learning.discrete.learner import Chooser, QLearner
from evoq.learning.learner import Learner
from evoq.learning.spec import ACTOR_CRITIC, LearnerSpec
from evoq.learning.value_scale import InTaskUnits
from evoq.learning.workload import Workload
from evoq.tasks.base import Environment

LEARNERS = {
    "numba": "evoq.learning.cpu.learner:NumbaLearner",
    "triton": "evoq.learning.cuda.learner:TritonLearner",
    "reference": "evoq.learning.reference.learner:ReferenceLearner",
}
"""Each is imported only when it is used, as each takes a second or so to load."""

RULES = {
    ACTOR_CRITIC: {("cpu", "numba"), ("cuda", "triton"), ("cpu", "reference"), ("cuda", "reference")},
    "q-learning": {("cpu", "numba"), ("cpu", "reference")},
}
"""The devices and back ends that support each learning rule. Any other rule runs on the reference."""


def backends_for(rule: str) -> frozenset[tuple[str, str]]:
    return frozenset(RULES.get(rule, {("cpu", "reference"), ("cuda", "reference")}))


class KernelFailure(Failure):
    """A GPU's kernels failed their check, so nothing was trained on them."""


class Backend:
    def __init__(self, placement: Placement, on_tick: OnTick = lambda: None) -> None:
        self.placement, self.on_tick = placement, on_tick
        self.counter = StepCounter()
        self._verified: set[LearnerSpec] = set()

    def learner(self, spec: LearnerSpec, task: Environment) -> Learner:
        """A learner with its kernels compiled. Raises `KernelFailure` if they are wrong on this GPU."""
        on_gpu = self.placement.backend == "triton" and self.placement.device != "cpu"
        if on_gpu and spec.alone() not in self._verified:
            from evoq.learning.cuda.check import verify

            try:
                verify(spec, task, self.placement.device, self.on_tick)
            except Failure as failure:
                raise KernelFailure(str(failure)) from None
            self._verified.add(spec.alone())
        task.attach(self.on_tick)
        if task.simulated and (self.placement.backend, spec.rule) == ("numba", ACTOR_CRITIC):
            from evoq.learning.simulated import SimulatedLearner

            learner: Learner = SimulatedLearner(spec)
        else:
            learner = build(spec, self.placement)
        learner.on_tick = self.on_tick
        learner.prepare(task)
        learner.counter = self.counter
        return learner

    def q_learner(self, task: Environment, choose: Chooser) -> InTaskUnits:
        """A learner of graphs, which `choose` gives their episodes in on-line evolution."""
        task.attach(self.on_tick)
        return InTaskUnits(self._q_learner(task, choose), task)

    def _q_learner(self, task: Environment, choose: Chooser) -> QLearner:
        from evoq.learning.discrete.reference import ReferenceNetwork
        from evoq.learning.discrete.stepped import SteppedQLearner

        if self.placement.backend == "reference":
            return SteppedQLearner(task, ReferenceNetwork, choose, self.on_tick)
        if task.simulated:
            from evoq.learning.simulated_graphs import SimulatedQLearner

            return SimulatedQLearner(task, choose)
        from evoq.learning.discrete.dense import Kernels
        from evoq.learning.discrete.fused import FusedQLearner

        if task.compiled:
            return FusedQLearner(task, choose, self.on_tick)
        return SteppedQLearner(task, Kernels(self.on_tick).network, choose, self.on_tick)


def build(spec: LearnerSpec, placement: Placement) -> Learner:
    name = LEARNERS[placement.backend] if spec.rule == ACTOR_CRITIC else spec.rule
    return resolve_name(name)(spec, placement.device)


def learner_footprint(
    spec: LearnerSpec, task: Environment, episodes: float, evaluations: float, evaluated: int
) -> Footprint:
    """What a learner needs for `episodes` of training, and `evaluations` of `evaluated` episodes a member."""
    state = sum(math.prod(shape) for shape in spec.shapes.values())
    units = sum(spec.actor.widths) + sum(spec.critic.widths)
    working = spec.members * max(2 * spec.batch * units, 16 * evaluated)
    # The champion's own learner, and the copies made while a population is bred or saved.
    saved = state if spec.td else math.prod(spec.shapes["replay"])
    host = 8 * spec.actor.size + 4 * spec.members * spec.critic.size + saved
    horizon = task.info.horizon
    work = Workload(spec, task.compiled, episodes * horizon, evaluations * horizon, evaluated)
    return Footprint(4 * (state + working), 4 * host, (work,), backends_for(spec.rule))
