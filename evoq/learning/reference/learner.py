"""Actor fitting (Leite et al. 2020) and the Bellman update, for any shape on any device."""

import numpy as np
import torch
from torch import Tensor

from evoq.arrays import Floats, Integers, Mask
from evoq.learning.learner import Script
from evoq.learning.plan import TARGET, WEIGHTS, Bellman
from evoq.learning.reference.rules import adam_step, policy, quality
from evoq.learning.tensors import TensorLearner


class ReferenceLearner(TensorLearner):
    def act(self, observations: Floats) -> Floats:
        actors = self.arrays["actor"][:, WEIGHTS]
        return self._to_host(policy(self.plan.actor, actors, self._to_device(observations)))

    def learn(self, rows: Floats, active: Mask, script: Script, step: int) -> None:
        plan, rule, replay = self.plan, self.plan.bellman, self.arrays["replay"]
        replay[np.flatnonzero(active), self.steps[active] % plan.capacity] = self._to_device(rows[active])
        self.steps += active
        clock = self.steps - plan.warmup
        who = np.flatnonzero(active & (clock > 0))
        batch = replay[who[:, None], script.picks[script.tracks[who], step].astype(np.int64)]
        if rule is None:
            self._fit_actor(who, batch, batch, clock[who])
            return
        self._fit_critics(who, rule, batch, script.smoothing[script.tracks[who], step], clock[who])
        due = clock[who] % rule.delay == 0
        who, batch = who[due], batch[np.flatnonzero(due)]
        states, following = batch[..., : plan.observations], batch[..., -plan.observations :]
        self._fit_actor(who, states, following if rule.judge_next_state else states, clock[who] // rule.delay)
        for name in ["actor", *_critics(rule)]:
            network = self.arrays[name]
            network[who, TARGET] += rule.tau * (network[who, WEIGHTS] - network[who, TARGET])

    def _fit_actor(self, who: Integers, states: Tensor, judged: Tensor, clock: Integers) -> None:
        """Ascend Q(s, A(s))."""
        plan, actor, critic = self.plan, self.arrays["actor"][who], self.arrays["critic"][who, WEIGHTS]

        def loss(weights: Tensor) -> Tensor:
            return -quality(plan.critic, critic, judged, policy(plan.actor, weights, states))

        adam_step(actor, loss, self.arrays["rates"][who, 0], self._to_device(clock))
        self.arrays["actor"][who] = actor

    def _fit_critics(
        self, who: Integers, rule: Bellman, batch: Tensor, smoothing: Floats, clock: Integers
    ) -> None:
        """Bring Q(s, a) toward r + γ·Q'(s', A'(s')), where primes on Q and A mark the target networks."""
        plan = self.plan
        sizes = [plan.observations, plan.actions, 1, 1, plan.observations]
        states, actions, rewards, continues, following = torch.split(batch, sizes, dim=-1)
        chosen = policy(plan.actor, self.arrays["actor"][who, TARGET], following)
        if plan.smoothed:
            chosen = (chosen + self._to_device(smoothing)).clamp(-1, 1)
        targets = [self.arrays[name][who, TARGET] for name in _critics(rule)]
        future = torch.stack([quality(plan.critic, target, following, chosen) for target in targets]).amin(0)
        goal = rewards + rule.discount * continues * future

        def loss(weights: Tensor) -> Tensor:
            return (quality(plan.critic, weights, states, actions) - goal) ** 2

        for name in _critics(rule):
            critic = self.arrays[name][who]
            adam_step(critic, loss, self.arrays["rates"][who, 1], self._to_device(clock))
            self.arrays[name][who] = critic


def _critics(rule: Bellman) -> list[str]:
    return ["critic", "twin"] if rule.twin else ["critic"]
