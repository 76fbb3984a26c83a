"""Actor fitting (Leite et al. 2020) and the Bellman update, for any shape on any device.

To try another rule, subclass `ReferenceLearner` and name the subclass as the `rule` of a `LearnerSpec`.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from evoq.arrays import Floats, Integers, Mask
from evoq.learning.learner import Draws
from evoq.learning.reference.rules import actor_loss, adam, policy, q_value, soft_update, td_loss, td_target
from evoq.learning.spec import MEAN, SQUARE, TARGET, WEIGHTS, TDConfig
from evoq.learning.tensors import TensorLearner


class ReferenceLearner(TensorLearner):
    actor_loss = staticmethod(actor_loss)
    td_target = staticmethod(td_target)
    td_loss = staticmethod(td_loss)

    def act(self, observations: Floats) -> Floats:
        actors = self.arrays["actor"][:, WEIGHTS]
        return self._to_host(policy(self.spec.actor, actors, self._to_device(observations)))

    def learn(self, rows: Floats, active: Mask, draws: Draws, step: int) -> None:
        spec, td, replay = self.spec, self.spec.td, self.arrays["replay"]
        replay[np.flatnonzero(active), self.steps[active] % spec.capacity] = self._to_device(rows[active])
        self.steps += active
        updates = self.steps - spec.warmup
        who = np.flatnonzero(active & (updates > 0))
        batch = replay[who[:, None], draws.replay_indices[draws.tracks[who], step].astype(np.int64)]
        if td is None:
            self.update_actor(who, batch, batch, updates[who])
            return
        self.update_critics(who, td, batch, draws.smoothing[draws.tracks[who], step], updates[who])
        due = updates[who] % td.delay == 0
        who, batch = who[due], batch[np.flatnonzero(due)]
        obs, next_obs = batch[..., : spec.observations], batch[..., -spec.observations :]
        self.update_actor(who, obs, next_obs if td.judge_next_state else obs, updates[who] // td.delay)
        for name in ["actor", *td.critics]:
            network = self.arrays[name]
            network[who, TARGET] = soft_update(network[who, TARGET], network[who, WEIGHTS], td.tau)

    def update_actor(self, who: Integers, obs: Tensor, critic_obs: Tensor, step: Integers) -> None:
        """The members `who` ascend Q(critic_obs, A(obs))."""
        spec, critic = self.spec, self.arrays["critic"][who, WEIGHTS]

        def loss(actor: Tensor) -> Tensor:
            return self.actor_loss(q_value(spec.critic, critic, critic_obs, policy(spec.actor, actor, obs)))

        self.minimise("actor", who, loss, step)

    def update_critics(
        self, who: Integers, td: TDConfig, batch: Tensor, smoothing: Floats, step: Integers
    ) -> None:
        """The members `who` bring Q(s, a) toward the TD target."""
        spec = self.spec
        sizes = [spec.observations, spec.actions, 1, 1, spec.observations]
        obs, actions, rewards, continues, next_obs = torch.split(batch, sizes, dim=-1)
        next_actions = policy(spec.actor, self.arrays["actor"][who, TARGET], next_obs)
        if spec.smoothed:
            next_actions = (next_actions + self._to_device(smoothing)).clamp(-1, 1)
        next_q = [
            q_value(spec.critic, self.arrays[name][who, TARGET], next_obs, next_actions)
            for name in td.critics
        ]
        target = self.td_target(rewards, continues, next_q, td.discount)

        def loss(critic: Tensor) -> Tensor:
            return self.td_loss(q_value(spec.critic, critic, obs, actions), target)

        for name in td.critics:
            self.minimise(name, who, loss, step)

    def minimise(self, name: str, who: Integers, loss: Callable[[Tensor], Tensor], step: Integers) -> None:
        """Take one step of Adam down the batch's mean loss, in the named network of the members `who`."""
        network, rate = self.arrays[name], self.arrays["rates"][who, int(name != "actor")]
        weights = network[who, WEIGHTS].requires_grad_()
        with torch.enable_grad():
            (grads,) = torch.autograd.grad(loss(weights).mean(dim=1).sum(), weights)
        after = adam(
            weights.detach(), network[who, MEAN], network[who, SQUARE], grads, rate, self._to_device(step)
        )
        network[who, WEIGHTS], network[who, MEAN], network[who, SQUARE] = after
