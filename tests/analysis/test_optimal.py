"""Value iteration, and critics measured against it."""

import numpy as np
import pytest

from evoq.analysis.critics import critics_of
from evoq.analysis.measures import measure_critics
from evoq.analysis.optimal import TrueCritic, solve
from evoq.analysis.space import PENDULUM

STARTS = np.array(
    [(theta, omega) for theta in np.linspace(-np.pi, np.pi, 20) for omega in np.linspace(-1, 1, 5)]
)


def test_the_controller_is_near_the_best_known():
    returns, seen = solve(PENDULUM, 0.99).play(STARTS, 200)
    assert -145 < returns.mean() < -142  # a 400 × 401 grid gives -142.9
    assert (seen[:, -1, 0] > 0.999).all()


@pytest.mark.parametrize("discount", [0.0, 0.9, 0.99])
def test_the_true_q_is_the_discounted_return_that_follows(discount):
    optimum = solve(PENDULUM, discount)
    theta, omega = STARTS.T
    actions, returns = np.linspace(-1, 1, 21), 0
    promised = optimum.q(theta, omega, actions).max(axis=1)
    for step in range(200):
        best = actions[optimum.q(theta, omega, actions).argmax(axis=1)]
        theta, omega, rewards = PENDULUM.step(theta, omega, best)
        returns += discount**step * rewards
    errors = np.abs(promised - returns) / np.abs(returns).mean()
    assert np.median(errors) < 0.01
    assert errors.mean() < 0.04  # interpolation blurs the cliffs where one more swing is needed


class Shifted(TrueCritic):
    """The true Q plus 100, at any actions."""

    def evaluate(self, observations, actions, along=0):
        if np.ndim(actions) == 2:
            q = solve(PENDULUM, self.discount).q(*PENDULUM.locate(observations), actions)
            return q + 100, q
        q, signal = super().evaluate(observations, actions)
        return q + 100, signal


def test_a_shifted_truth_is_off_by_just_its_shift(save):
    other = critics_of(save("a", "ddpg", discount=0.9))[0]
    true, random = measure_critics([Shifted.beside(other), other], PENDULUM, other.visited)[1]
    expected = {"true_q_r": 1, "true_q_rmse": 100, "true_sign": 1, "regret": 0, "implied_reward_r": 1}
    assert {name: true[name] for name in expected} == pytest.approx(expected, abs=2e-3)
    assert true["bellman_residual"] == pytest.approx(100 * (1 - 0.9), abs=0.05)
    assert random["true_sign"] < 0.7
    assert random["regret"] > 0.1
