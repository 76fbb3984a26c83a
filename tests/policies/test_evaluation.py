"""`evoq eval`, `evoq.evaluate`, and a run's `act`, `q` and `signal`."""

import numpy as np
import pytest
import torch

import evoq
from evoq.errors import Damaged
from evoq.learning.reference.rules import q_value
from evoq.networks.graph import from_arrays, sigmoid
from evoq.networks.layout import Layout
from evoq.store import format as names
from evoq.store.files import write_arrays
from evoq.tasks.base import held_out_states
from evoq.tasks.builtin.pendulum import Pendulum
from evoq.tasks.catalogue import open_task


def held_out(run):
    return run.summary()["champion"]["held_out"]


def test_every_method_gets_its_held_out_score(tiny, kind):
    run = tiny(kind)
    assert evoq.evaluate(run, episodes=4)["mean"] == pytest.approx(held_out(run), rel=1e-5)


@pytest.mark.parametrize(("name", "task"), [("td3", "lander(wind=(-0.2, 0.2))"), ("neat", "cartpole")])
def test_the_default_is_the_runs_held_out_score(cli, tiny, name, task):
    run = tiny(name, "a", task=task)
    (found,) = cli("eval", "a", "--json").json
    assert list(found) == ["name", "task", "mean", "std", "episodes"]
    assert (found["name"], found["task"], found["episodes"]) == ("a", task, 1000)
    assert found["mean"] == pytest.approx(held_out(run), rel=1e-12 if run.task.n_actions else 1e-5)


def by_hand(run, name, episodes, clip=(-np.inf, np.inf)):
    """Returns of `run.act` on the pendulum's own rules."""
    (theta, omega), totals = held_out_states(open_task(name), episodes).T[:2], 0.0
    p = type("p", (), Pendulum.parameters)
    for _ in range(200):
        torque = run.act(np.transpose(Pendulum.observe((theta, omega), p)))[:, 0].astype(float)
        (theta, omega), reward, _ = Pendulum.step((theta, omega), (np.clip(torque, *clip),), p)
        totals += reward
    return totals


def test_other_tasks_get_the_same_actions_whatever_their_bounds(cli, tiny, bounded):
    run = tiny("ga-cma", "a", generations=5, sigma=2.0)
    tasks = ["pendulum", "bounded:Loose", "bounded:Weak", "pendulum(g=15)"]
    found = cli("eval", "a", *(f"--task={task}" for task in tasks), "--episodes", 7, "--json").json
    own, weak = by_hand(run, "pendulum", 7), by_hand(run, "pendulum", 7, (-0.5, 1.0))
    assert abs(own.mean() - weak.mean()) > 1
    assert [each["mean"] for each in found[:3]] == pytest.approx(
        [own.mean(), own.mean(), weak.mean()], rel=1e-4
    )
    assert found[0]["std"] == pytest.approx(own.std(), rel=1e-3)
    assert abs(found[3]["mean"] - own.mean()) > 1
    assert evoq.evaluate("a", task=Pendulum, episodes=7) == found[0]


def test_a_graph_keeps_its_own_scaling(tiny, bounded):
    run = tiny("neat", generations=3, task="cartpole")
    assert evoq.evaluate(run, "bounded:LooseCart")["mean"] == held_out(run)


def test_snapshots_hold_the_actor_or_say_that_they_do_not(cli, tiny):
    longer, shorter = tiny("ga-cma", "a", generations=4), tiny("ga-cma", "b", generations=2)
    assert (
        evoq.evaluate(longer, at=2)["mean"] == evoq.evaluate(shorter)["mean"] != evoq.evaluate(longer)["mean"]
    )
    cli("eval", "a", "--at", 9).refused("generation 9", "nearest is 4")
    run = tiny("eq", "c", generations=2)
    np.testing.assert_array_equal(run.act(np.ones(3), at=2), run.act(np.ones(3)))
    write_arrays(run.path, names.snapshot_file(2), {"critic": run.critic})
    cli("eval", "c", "--at", 2).refused("holds no actor")
    assert run.q(np.ones(3), 0.5, at=2) == run.q(np.ones(3), 0.5)


def test_bad_requests_are_refused_in_one_line(cli, tiny, imported, weights):
    run = tiny("ga-cma", "a", generations=1)
    imported("critics", weights(2))
    cli("eval", "critics").refused("has no actor")
    cli("eval", "b").refused("unknown run")
    cli("eval", "a", "--task", "reacher").refused("3 observations and 1 continuous action", "6 observations")
    cli("eval", "a", "--task", "pendulum(gravity=3)").refused("gravity")
    cli("eval", "a", "--task", "").refused("must be a name")
    for count in (0, 10**7, "many"):
        cli("eval", "a", "--episodes", count).refused("episodes")
    for bad in ({"episodes": 2.5}, {"at": "1"}, {"task": 3}, {"task": int}):
        with pytest.raises(evoq.Mistake):
            evoq.evaluate(run, **bad)
    write_arrays(run.path, names.CHAMPION, {"actor": run.actor[:-1]})
    with pytest.raises(Damaged, match="does not fit"):
        run.act([0, 0, 0])


def test_q_and_signal_are_in_the_tasks_units(tiny):
    run = tiny("td3", episodes=3, task="lander")  # its main engine runs from 0 to 1
    seen = run.champion["visited"][:20]
    taken = np.random.default_rng(0).uniform([0, -1], [1, 1], (20, 2))
    actions = torch.tensor(taken, requires_grad=True)
    own = torch.stack([2 * actions[:, 0] - 1, actions[:, 1]], dim=1)
    critic, observations = torch.tensor(run.critic).double(), torch.tensor(seen).double()
    q = q_value(Layout.critic(6, [4, 3], 2), critic, observations, own)[:, 0]
    q.sum().backward()
    assert actions.grad.abs().max() > 1e-4
    np.testing.assert_allclose(run.q(seen, taken), q.detach(), rtol=1e-10)
    np.testing.assert_allclose(run.signal(seen, taken), actions.grad, rtol=1e-10)
    assert [np.shape(each) for each in (run.act(seen), run.act(seen[0]), run.act(seen[:0]))] == [
        (20, 2),
        (2,),
        (0, 2),
    ]
    assert run.q(seen[3], taken[3]) == pytest.approx(q[3].item()) == run.q(seen[3].tolist(), taken)[3]
    assert run.signal(seen[0], taken[0]).shape == (2,)
    for bad in [(seen[:, :5], taken), (seen, taken[:3]), (seen * np.nan, taken), ("x", taken), (seen, None)]:
        with pytest.raises(evoq.Mistake):
            run.q(*bad)


def test_every_critic_has_values(tiny, imported, weights):
    taught = tiny("teach", episodes=3)
    assert taught.q([1, 0, 0], [0.3, 1.0]) == pytest.approx(
        evoq.load("teachers/teacher").q([1, 0, 0], [0.3, 1.0])
    )
    imported("a", weights(4))
    assert evoq.load("a").signal(np.ones((5, 3)), 0.0).shape == (4, 5, 1)
    for name in ("ga-cma", "neat"):
        with pytest.raises(evoq.Mistake, match="has no critic"):
            tiny(name).q([0], [0])


def test_a_graph_takes_the_allowed_action_of_highest_q(tiny):
    run = tiny("neatq", generations=2)
    seen, allowed = run.champion["visited"], run.champion["allowed"]
    values = run.q(seen[:, None], np.arange(16))
    outputs = sigmoid(from_arrays(run.champion)[0].output_sums(seen.astype(float)))
    np.testing.assert_allclose(values, run.config["value_scale"] * outputs)
    best = np.where(allowed, values, -np.inf).max(axis=1)
    assert (best < values.max(axis=1)).any()
    np.testing.assert_allclose(run.q(seen, run.act(seen)), best)
    assert allowed[np.arange(len(seen)), run.act(seen)].all()
    with pytest.raises(evoq.Mistake, match="from 0 to 15"):
        run.q(seen[0], 16)
    with pytest.raises(evoq.Mistake, match="discrete"):
        run.signal(seen[0], 0)


def test_act_follows_a_run_that_goes_on(tiny):
    run = tiny("ga-cma", generations=1)
    before = run.act([1, 0, 0])
    evoq.resume(run, generations=4)
    assert run.act([1, 0, 0]) == run.act([1, 0, 0], at=4) != before
