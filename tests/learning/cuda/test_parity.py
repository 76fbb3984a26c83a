"""The kernels against the reference and the authors' vectors: interpreted, and on a GPU if there is one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evoq import xp
from evoq.config.task_names import TASKS
from evoq.tasks.base import Dynamics
from evoq.tasks.catalogue import open_task
from evoq.tasks.compiled import NUMPY
from evoq.tracing import FUNCTIONS, inputs, number, to_source
from tests.learning.cuda.specs import (
    DDPG,
    JAGGED,
    PAPER_CODE,
    PRESETS,
    TD3,
    make_spec,
    spec_for,
    stepped_task,
)

VECTORS = Path(__file__).parents[4] / "shared/vectors/actor_fit.npz"

FUSED = {
    "eq-one-layer": make_spec((5,), batch=1),
    "eq-wide": make_spec((96, 45), batch=20),
    "ddpg-quick": make_spec((32, 16), td=DDPG),
    "ddpg-paper-code": make_spec((7, 33, 3), (9, 1, 5), batch=17, td=PAPER_CODE),
    "td3-wide-two-blocks": make_spec((61, 70), (6, 5), batch=70, td=TD3),
}
STEPPED = {
    "eq-three-blocks": make_spec((9,), (5, 4), observations=1, actions=2, batch=130),
    "td3-wide-critic": make_spec((33, 9), (62, 67), observations=17, actions=3, batch=7, td=TD3),
}
TINY = make_spec((6, 5), (5, 4), members=2, batch=5, capacity=4, warmup=1, td=PAPER_CODE)
CONTINUOUS = [name for name in TASKS if name != "pendulum" and not open_task(name).info.n_actions]


def assert_parity(scenario, spec, task):
    """It gives the number of steps that each member took."""
    outcomes, learning, steps = scenario("parity", spec, task)
    assert all(error < 1e-5 for error in outcomes.values()), outcomes
    assert all(error < 1e-3 for error in learning.values()), learning
    return steps


def assert_bit_identical(one, other, members=slice(None)):
    for name in ["returns", "steps", "actor", "critic", "replay"]:
        assert np.isfinite(one[name][members]).all()
        np.testing.assert_array_equal(one[name][members], other[name][members], name)


@pytest.mark.parametrize("name", [*FUSED, *STEPPED])
def test_matches_the_reference_with_no_race(scenario, name):
    spec = (FUSED | STEPPED)[name]
    assert_parity(scenario, spec, open_task("pendulum") if name in FUSED else stepped_task(spec))


@pytest.mark.parametrize("name", [*CONTINUOUS, "pendulum(g=(7, 12), motor=[-1, 1])"])
def test_every_built_in_task_and_a_family_match(scenario, name):
    assert_parity(scenario, spec_for(open_task(name)), open_task(name))


def test_members_that_terminate_keep_their_own_steps_and_mark_the_end(scenario):
    assert all(f"xp.{name}(" in JAGGED.dynamics.source for name in FUNCTIONS)
    steps = assert_parity(scenario, spec_for(JAGGED, (66, 63), td=DDPG), JAGGED)
    assert len(set(steps)) > 1


def test_a_learner_with_no_critic_matches_a_step_at_a_time(scenario):
    spec = spec_for(JAGGED, critic=None)
    assert not assert_parity(scenario, spec, stepped_task(spec)).any()


def test_xp_is_numpys_in_float64_for_nan_and_infinity_too(scenario):
    x, y = inputs("state", 2)
    results = [getattr(xp, name)(x) for name in FUNCTIONS if name not in ("minimum", "maximum", "where")]
    results += [xp.minimum(x, y), xp.maximum(x, y), xp.clip(x, -0.1, np.inf), xp.where(y, x, np.nan), 0.1]
    results += [
        x < 0.1,
        x > 0.1,
        x <= -0.1,
        x == 0.1,
        x != y,
        x < np.inf,
        0.1 / x,
        0.1 - x,
        1e-300 * x,
        x % 0.3,
    ]
    step = to_source("step(state, action)", [[number(each) for each in results], x], x)
    dynamics = Dynamics(f"def reset(u):\n    pass\ndef observe(state):\n    pass\n{step}", 2, 2, False)
    values = [
        np.nan,
        np.inf,
        -np.inf,
        0,
        0.1,
        -0.1,
        0.1 + 1e-12,
        0.1 - 1e-12,
        1e-9,
        -0.011,
        0.012,
        -1,
        2.5,
        40,
        -800,
        1e6,
    ]
    states = np.reshape(np.meshgrid(values, values), (2, -1))
    with np.errstate(all="ignore"):
        expected = np.array(dynamics.functions(NUMPY)["step"](states, states)[0])
    got = scenario("stepped", dynamics, states, len(results))
    np.testing.assert_allclose(got[:-1], expected[:-1], rtol=2e-14, atol=0)
    np.testing.assert_allclose(
        got[-1], expected[-1], rtol=0, atol=1e-9
    )  # A GPU fuses the remainder's product.


def test_a_missing_barrier_is_noticed(interpreted):
    with pytest.raises(AssertionError, match="no barrier between"):
        interpreted("scenarios.without_barriers", "cpu", TINY)


@pytest.mark.skipif(not VECTORS.exists(), reason="the authors' vectors are not at ../shared/vectors")
def test_matches_the_authors_actor_fit(scenario):
    vectors = np.load(VECTORS)
    actors = scenario("fit_actor", vectors["actor_0"], vectors["critic"], vectors["observations"])
    for updates in [1, 10, 30]:
        np.testing.assert_allclose(actors[updates - 1], vectors[f"actor_{updates}"], rtol=0, atol=1e-5)


def test_fresh_members_match_over_episodes_windows_and_resumes(scenario, interpreted):
    task = "lander"
    spec = spec_for(open_task(task), members=2, capacity=4, warmup=1, td=PAPER_CODE)
    whole = scenario("lifetime", spec, [range(3)], 3, 100, False, False, task)
    pieces = scenario("lifetime", spec, [range(1), range(1, 3)], 3, 2, False, True, task)
    assert_bit_identical(whole, pieces)
    assert 3 == whole["ticks"] < pieces["ticks"]
    assert (whole["steps"] < 9).all(), "some episodes must terminate"
    expected = interpreted("scenarios.lifetime", None, spec, [range(3)], 3, 100, False, False, task)
    for name in ["returns", "steps", "actor", "critic", "replay"]:
        np.testing.assert_allclose(whole[name], expected[name], rtol=1e-4, atol=1e-5, err_msg=name)


def test_a_member_owes_nothing_to_the_others(scenario):
    healthy = scenario("lifetime", TINY, [range(1)])
    poisoned = scenario("lifetime", replace(TINY, members=3), [range(1)], 3, 100, True)
    assert np.isnan(poisoned["returns"][0]).all()
    assert_bit_identical(healthy, poisoned, members=1)


def test_acts_and_evaluates_in_chunks(scenario):
    for got, expected in scenario(
        "evaluations_in_chunks", spec_for(open_task("lander"), critic=None, members=2), "lander"
    ):
        np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-5)


@pytest.mark.cuda
@pytest.mark.parametrize("name", PRESETS)
def test_presets_match_on_a_gpu(on_gpu, name):
    outcomes, learning, _ = on_gpu("scenarios.parity", "cuda", PRESETS[name], open_task("pendulum"))
    assert all(error < 1e-5 for error in outcomes.values()), outcomes
    assert all(error < 1e-2 for error in learning.values()), learning


@pytest.mark.cuda
@pytest.mark.parametrize("name", PRESETS)
def test_graphs_are_bit_identical_to_direct_launches(on_gpu, name):
    assert_bit_identical(*on_gpu("scenarios.graphs_and_plain", "cuda", PRESETS[name]))
