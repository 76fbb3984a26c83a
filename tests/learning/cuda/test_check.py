"""The start-up check passes honest rounding and catches faults."""

import pytest

from evoq import Task, xp
from evoq.learning.cuda.comparison import mismatch
from evoq.learning.cuda.parity import ParityCheck, small
from evoq.learning.cuda.short_task import ShortTask
from evoq.tasks.catalogue import open_task
from evoq.tasks.compiled import CompiledEnvironment
from tests.learning.cuda.specs import DDPG, JAGGED, PRESETS, make_spec, spec_for, stepped_task
from tests.learning.cuda.tf32 import RoundingLearner

WIDE = make_spec((66, 63), (6, 5), batch=16)
NARROW = make_spec((6,), (5, 4), batch=16, td=DDPG)


class Undefined(Task):
    """Some of its rewards are NaN."""

    observations, actions, horizon, uniforms = {"x": (-1.0, 1.0)}, {"push": (-1.0, 1.0)}, 5, 1
    reset = staticmethod(lambda u, p: 2 * u[0] - 1)
    step = staticmethod(lambda state, action, p: (state, xp.log(state[0]) + action[0], False))


def rounded(spec, task, seed):
    check, learner = ParityCheck(spec, ShortTask(task, spec), seed), RoundingLearner(spec)
    return check, check.run(learner), learner.recorded_actions


@pytest.mark.parametrize("task", [open_task("pendulum"), JAGGED], ids=["smooth", "jagged"])
@pytest.mark.parametrize("name", ["paper-eq", "paper-ddpg"])
def test_tf32_rounding_is_felt_and_forgiven(name, task):
    spec = small(spec_for(task, (400, 300), (20, 10), batch=64, td=PRESETS[name].td))
    for seed in range(3):
        check, *result = rounded(spec, task, seed)
        outcomes, learning = check.errors(*result)
        assert max(learning.values()) > 1e-4
        assert mismatch(spec, outcomes, learning) is None


def test_a_tasks_own_nan_is_no_fault(interpreted):
    task = CompiledEnvironment(Undefined, "undefined", {})
    assert interpreted("scenarios.verdict", "cpu", spec_for(task, td=DDPG), task) is None


def test_kernels_that_miss_a_termination_are_caught(interpreted):
    task = open_task("lander")
    fault = interpreted("scenarios.verdict", "cpu", spec_for(task, critic=None), task, "ignore_termination")
    assert "in evaluation returns" in fault


@pytest.mark.parametrize("slot", range(4))
def test_one_stale_row_in_the_paper_actor_is_caught(slot):
    spec = small(PRESETS["paper-ddpg"])
    check, result, actions = rounded(spec, open_task("pendulum"), seed=0)
    end = spec.actor.layers[1].end
    result["actor"][:, slot, end - 300 : end] = check.state["actor"][:, slot, end - 300 : end]
    assert "in layer 2" in mismatch(spec, *check.errors(result, actions))


def test_correct_kernels_pass(scenario):
    assert scenario("verdict", WIDE, open_task("pendulum")) is None
    assert scenario("verdict", NARROW, stepped_task(NARROW)) is None


@pytest.mark.parametrize(
    ("fault", "spec", "words"),
    [
        ("skip_a_strip", WIDE, "in actor weights in layer 1"),
        ("lose_relu", WIDE, "in evaluation actions"),
        ("misread_indices", WIDE, "in actor"),
        ("freeze_targets", NARROW, "targets"),
        ("forget_the_future", NARROW, "in critic"),
        ("flicker", NARROW, "not bit-identical"),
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
