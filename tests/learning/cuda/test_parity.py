"""The kernels against the reference and the authors' vectors: interpreted, and on a GPU if there is one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evoq.tasks.catalogue import open_task
from tests.learning.cuda.specs import DDPG, PAPER_CODE, PRESETS, TD3, make_spec, stepped_task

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


def assert_same_bits(one, other, members=slice(None)):
    for name in ["returns", "steps", "actor", "critic", "replay"]:
        assert np.isfinite(one[name][members]).all()
        np.testing.assert_array_equal(one[name][members], other[name][members], name)


@pytest.mark.parametrize("name", [*FUSED, *STEPPED])
def test_matches_the_reference_with_no_race(scenario, name):
    spec = (FUSED | STEPPED)[name]
    outcomes, learning = scenario(
        "parity", spec, open_task("pendulum") if name in FUSED else stepped_task(spec)
    )
    assert all(error < 1e-5 for error in outcomes.values()), outcomes
    assert all(error < 1e-3 for error in learning.values()), learning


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
    whole = scenario("lifetime", TINY, [range(2)])
    pieces = scenario("lifetime", TINY, [range(1), range(1, 2)], 3, 2, False, True)
    assert_same_bits(whole, pieces)
    assert (whole["pulses"], pieces["pulses"]) == (2, 4)
    expected = interpreted("scenarios.lifetime", None, TINY, [range(2)])
    for name in ["returns", "steps", "actor", "critic", "replay"]:
        np.testing.assert_allclose(whole[name], expected[name], rtol=1e-4, atol=1e-5, err_msg=name)


def test_a_member_owes_nothing_to_the_others(scenario):
    healthy = scenario("lifetime", TINY, [range(1)])
    poisoned = scenario("lifetime", replace(TINY, members=3), [range(1)], 3, 100, True)
    assert np.isnan(poisoned["returns"][0]).all()
    assert_same_bits(healthy, poisoned, members=1)


def test_acts_and_assesses_in_turns(scenario):
    for got, expected in scenario("trials_in_turns", TINY):
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)


@pytest.mark.cuda
@pytest.mark.parametrize("name", PRESETS)
def test_presets_match_on_a_gpu(on_gpu, name):
    outcomes, learning = on_gpu("scenarios.parity", "cuda", PRESETS[name], open_task("pendulum"))
    assert all(error < 1e-5 for error in outcomes.values()), outcomes
    assert all(error < 1e-2 for error in learning.values()), learning


@pytest.mark.cuda
@pytest.mark.parametrize("name", PRESETS)
def test_graphs_give_the_bits_of_plain_launches(on_gpu, name):
    assert_same_bits(*on_gpu("scenarios.graphs_and_plain", "cuda", PRESETS[name]))
