"""The start-up check passes honest rounding and catches faults."""

import pytest

from evoq.learning.cuda.comparison import mismatch
from evoq.learning.cuda.rehearsal import Rehearsal, small
from evoq.learning.reference.learner import ReferenceLearner
from evoq.tasks.pendulum import Pendulum
from tests.cuda.plans import DDPG, PRESETS, make_plan, stepped_task
from tests.cuda.tf32 import RoundingLearner

WIDE = make_plan((66, 63), (6, 5), batch=16)
NARROW = make_plan((6,), (5, 4), batch=16, bellman=DDPG)


@pytest.mark.parametrize("name", ["paper-eq", "paper-ddpg"])
def test_tf32_rounding_is_felt_and_forgiven(name):
    plan = small(PRESETS[name])
    for seed in range(4):
        rehearsal = Rehearsal(ReferenceLearner(plan), Pendulum(), seed)
        played = rehearsal.play(RoundingLearner(plan))
        assert max(rehearsal.learning_errors(played).values()) > 1e-4
        assert mismatch(plan, rehearsal, played) is None


@pytest.mark.parametrize("slot", range(4))
def test_one_stale_row_in_the_paper_actor_is_caught(slot):
    plan = small(PRESETS["paper-ddpg"])
    rehearsal = Rehearsal(ReferenceLearner(plan), Pendulum(), seed=0)
    played, end = rehearsal.play(RoundingLearner(plan)), plan.actor.layers[1].end
    played["actor"][:, slot, end - 300 : end] = rehearsal.state["actor"][:, slot, end - 300 : end]
    assert "in layer 2" in mismatch(plan, rehearsal, played)


def test_sound_kernels_pass(scenario):
    assert scenario("verdict", WIDE, Pendulum()) is None
    assert scenario("verdict", NARROW, stepped_task(NARROW)) is None


@pytest.mark.parametrize(
    ("fault", "plan", "words"),
    [
        ("skip_a_strip", WIDE, "in actor weights in layer 1"),
        ("lose_relu", WIDE, "in assessed returns"),
        ("misread_picks", WIDE, "in actor"),
        ("freeze_targets", NARROW, "targets"),
        ("forget_the_future", NARROW, "in critic"),
        ("flicker", NARROW, "different bits"),
        ("crash", NARROW, "RuntimeError: CUDA error: an illegal memory access was encountered"),
    ],
)
def test_a_fault_fails_in_one_line(interpreted, fault, plan, words):
    message = interpreted("scenarios.verdict", "cpu", plan, Pendulum(), fault)
    assert words in message
    assert "\n" not in message


@pytest.mark.cuda
@pytest.mark.parametrize("name", PRESETS)
def test_presets_pass_on_a_card_and_leave_their_kernels_in_the_cache(on_card, name):
    assert set(on_card("scenarios.found_after_the_check", "cuda", PRESETS[name])) == {True}
