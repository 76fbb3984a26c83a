"""Work for a Triton learner, in the interpreter or on a GPU. The tests judge what comes back."""

from contextlib import nullcontext
from dataclasses import replace
from unittest import mock

import numpy as np
import torch
import triton
import triton.language as tl

from evoq.learning.cuda import check, comparison, graph_runner, kernel
from evoq.learning.cuda import learner as module
from evoq.learning.cuda.learner import TritonLearner
from evoq.learning.cuda.parity import ParityCheck, small
from evoq.learning.cuda.short_task import ShortTask
from evoq.learning.cuda.stages import Backward, Forward, TDError
from evoq.learning.draws import Noise, RandomStream
from evoq.learning.learner import Draws
from evoq.learning.lifetime import evaluate, train
from evoq.learning.reference.learner import ReferenceLearner
from evoq.tasks.base import random_states
from evoq.tasks.catalogue import open_task
from tests.learning.cuda import compiler, interpreter
from tests.learning.cuda.specs import make_spec


def watched(device):
    return interpreter.watched() if device == "cpu" else nullcontext()


def parity(device, spec, task):
    """Errors in float32 throughout, so that they can be held far tighter than TF32's."""
    check = ParityCheck(small(spec), ShortTask(task, spec), seed=0)
    with watched(device), mock.patch.object(module, "has_tf32", lambda _: device == "cpu"):
        learner = TritonLearner(small(spec), device)
        learner.recorded_actions = []
        result = check.run(learner)
    return *check.errors(result, learner.recorded_actions), result["steps"] - check.state["steps"]


@triton.jit
def step_states(states, results, step: tl.constexpr, count: tl.constexpr, size: tl.constexpr):
    at = tl.arange(0, count)
    state = (tl.load(states + at), tl.load(states + count + at))
    after = step(state, state)[0]
    for i in tl.static_range(size):
        tl.store(results + i * count + at, after[i])


def stepped(device, dynamics, states, size):
    """The `size` numbers that `step` computes on the device for each of these states [2, n]."""
    states = torch.tensor(states, device=device)
    results = states.new_zeros(size, states.shape[1])
    with np.errstate(all="ignore"):
        step_states[(1,)](states, results, kernel.on_device(dynamics)[1], states.shape[1], size)
    return results.cpu().numpy()


def fit_actor(device, actor, critic, batches):
    """The actor after each batch, which fills the replay and is sampled in order."""
    learner = TritonLearner(make_spec((20, 10), members=1, capacity=64), device)
    learner.reset(actor, critic, actor_rate=1e-4)
    replay_indices, nothing = np.arange(64, dtype=np.int32)[None, None], np.zeros((1, 1, 64, 0), np.float32)
    draws = Draws(np.zeros(1, np.int64), np.zeros((1, 1, 1), np.float32), replay_indices, nothing)
    actors = []
    for step, batch in enumerate(batches):
        learner.arrays["replay"][0] = learner._to_device(batch)
        learner.learn(batch[None, step], np.ones(1, bool), draws, 0)
        actors.append(learner.weights("actor", 0))
    return actors


def lifetime(device, spec, calls, horizon=3, window=100, poisoned=False, resume=False, task="pendulum"):
    """Returns and state after fresh members train through `calls`. Device None is the reference."""

    def new():
        learner = TritonLearner(spec, device) if device else ReferenceLearner(spec)
        learner.on_tick = on_tick
        return learner

    task, on_tick, rng = ShortTask(open_task(task), spec), mock.Mock(), np.random.default_rng(0)
    task.info = replace(task.info, horizon=horizon)
    networks = [layout.draw(rng, 160)[: spec.members] for layout in (spec.actor, spec.critic)]
    if poisoned:
        networks[0][0, 0] = np.nan
    learner, returns = new(), []
    learner.reset(*networks, actor_rate=1e-3, critic_rate=1e-3)
    with mock.patch.object(TritonLearner, "_window", lambda *_: window):
        for episodes in calls:
            returns.append(train(learner, task, [RandomStream(spec, Noise(0.9, 0.2), seed=1)], episodes))
            if resume:
                state, learner = learner.state(), new()
                learner.restore(state)
    return {"returns": np.concatenate(returns, axis=1), "ticks": on_tick.call_count, **learner.state()}


def evaluations_in_chunks(device, spec, name):
    """Pairs of ours and the reference's, for more episodes than fit at once."""
    rng, task = np.random.default_rng(0), ShortTask(open_task(name), spec)
    learners, state = (
        (TritonLearner(spec, device), ReferenceLearner(spec)),
        ParityCheck(spec, task, seed=0).state,
    )
    seen = rng.normal(size=(spec.members, 130, spec.observations)).astype(np.float32)
    initial_states = random_states(task, 130, rng)
    with mock.patch.object(module, "EVALUATION_NUMBERS", 1), watched(device):
        for learner in learners:
            learner.prepare(task)
            learner.restore(state)
        return [x.act(seen) for x in learners], [evaluate(x, task, initial_states) for x in learners]


def graphs_and_plain(device, spec):
    """Two lifetimes: one mostly replayed, and one with every graph swapped for plain launches."""

    def plain(self, steps):
        return mock.Mock(replay=lambda: self._launch_directly(steps))

    replayed = lifetime(device, spec, [range(3)], horizon=200)
    with mock.patch.object(graph_runner.GraphRunner, "_capture", plain):
        return replayed, lifetime(device, spec, [range(3)], horizon=200)


def verdict(device, spec, task, fault=None):
    """What the start-up check says, or None. In the interpreter TF32 rounds as on a GPU."""
    run = kernel.run_stages.run

    def faulty(*arguments, **options):
        *data, launch, observe_fn, step_fn = arguments
        stages = tuple(
            globals()[fault](stage, graph_runner.Buffers(*data[:9])) or stage for stage in launch.stages
        )
        run(*data, replace(launch, stages=stages), observe_fn, step_fn, **options)

    with (
        mock.patch.object(kernel.run_stages, "run", faulty if fault else run),
        mock.patch.object(comparison, "ATTEMPTS", 1),
        interpreter.rounding() if device == "cpu" else nullcontext(),
    ):
        return comparison.find_fault(spec, ShortTask(task, spec), device)


def found_after_the_check(device, spec):
    """For each of a run's kernels, whether the check's process has left it in the cache."""
    check.verify(spec, open_task("pendulum"), device)
    with compiler.cache_hits() as hits:
        TritonLearner(spec, device).prepare(open_task("pendulum"))
    return hits


def without_barriers(device, spec):
    """What the watch says of kernels that have lost their barriers."""
    builder = interpreter.interpreter.InterpreterBuilder
    with watched(device), mock.patch.object(builder, "create_barrier", lambda self: None):
        lifetime(device, spec, [range(1)])


def skip_a_strip(stage, buffers):
    if isinstance(stage, Backward) and stage.tile.precision == "tf32":
        return replace(stage, first_input=stage.tile.inputs)
    return None


def freeze_targets(stage, buffers):
    if isinstance(stage, Backward) and stage.adam:
        return replace(stage, adam=replace(stage.adam, tau=0.0))
    return None


def forget_the_future(stage, buffers):
    return replace(stage, discount=0.0) if isinstance(stage, TDError) else None


def lose_relu(stage, buffers):
    if isinstance(stage, Forward) and stage.tile.precision == "tf32":
        return replace(stage, activation="none")
    return None


def ignore_termination(stage, buffers):
    return replace(stage, env=replace(stage.env, terminates=False)) if stage.kind == "env_step" else None


def misread_indices(stage, buffers):
    buffers.replay_indices[..., ::2] = 0


def flicker(stage, buffers):
    buffers.networks[0, 0] += 1e-4 * np.random.default_rng().random()


def crash(stage, buffers):
    raise RuntimeError("CUDA error: an illegal memory access was encountered\nand a long story")
