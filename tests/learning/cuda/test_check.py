"""The start-up check passes honest rounding and catches faults."""

import pytest

from evoq.learning.cuda.comparison import mismatch
from evoq.learning.cuda.rehearsal import Rehearsal, small
from evoq.learning.reference.learner import ReferenceLearner
from evoq.tasks.catalogue import open_task
from tests.learning.cuda.specs import DDPG, PRESETS, make_spec, stepped_task
from tests.learning.cuda.tf32 import RoundingLearner

WIDE = make_spec((66, 63), (6, 5), batch=16)
NARROW = make_spec((6,), (5, 4), batch=16, td=DDPG)


@pytest.mark.parametrize("name", ["paper-eq", "paper-ddpg"])
def test_tf32_rounding_is_felt_and_forgiven(name):
    spec = small(PRESETS[name])
    for seed in range(4):
        rehearsal = Rehearsal(ReferenceLearner(spec), open_task("pendulum"), seed)
        played = rehearsal.play(RoundingLearner(spec))
        assert max(rehearsal.learning_errors(played).values()) > 1e-4
        assert mismatch(spec, rehearsal, played) is None


@pytest.mark.parametrize("slot", range(4))
def test_one_stale_row_in_the_paper_actor_is_caught(slot):
    spec = small(PRESETS["paper-ddpg"])
    rehearsal = Rehearsal(ReferenceLearner(spec), open_task("pendulum"), seed=0)
    played, end = rehearsal.play(RoundingLearner(spec)), spec.actor.layers[1].end
    played["actor"][:, slot, end - 300 : end] = rehearsal.state["actor"][:, slot, end - 300 : end]
    assert "in layer 2" in mismatch(spec, rehearsal, played)


def test_sound_kernels_pass(scenario):
    assert scenario("verdict", WIDE, open_task("pendulum")) is None
    assert scenario("verdict", NARROW, stepped_task(NARROW)) is None


@pytest.mark.parametrize(
    ("fault", "spec", "words"),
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
def test_a_fault_fails_in_one_line(interpreted, fault, spec, words):
    message = interpreted("scenarios.verdict", "cpu", spec, open_task("pendulum"), fault)
    assert words in message
    assert "\n" not in message


@pytest.mark.cuda
@pytest.mark.parametrize("name", PRESETS)
def test_presets_pass_on_a_gpu_and_leave_their_kernels_in_the_cache(on_gpu, name):
    assert set(on_gpu("scenarios.found_after_the_check", "cuda", PRESETS[name])) == {True}
