"""The one kernel. It is compiled for a launch's stages, and runs them in order on each group of episodes."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import triton
import triton.language as tl

from evoq.learning.cuda import stages, xp
from evoq.learning.cuda.context import Context, jit
from evoq.learning.cuda.layers import backward, forward
from evoq.learning.cuda.transitions import env_step, observe, sample_batch, smooth_target, td_error
from evoq.tasks.base import Dynamics

ACTIVE, LEARNING = tl.constexpr(stages.ACTIVE), tl.constexpr(stages.LEARNING)
ACTOR_DUE, WINDOW = tl.constexpr(stages.ACTOR_DUE), tl.constexpr(stages.WINDOW)

# The sizes are not specialised, so the start-up check's few members run the same code as the population.
entry: Callable[[Callable[..., Any]], Any] = triton.jit(
    do_not_specialize=["capacity", "groups", "first_group", "tick"]
)


@cache
def on_device(dynamics: Dynamics) -> tuple[Any, Any]:
    """Turn the task's `observe` and `step` into functions that a kernel can call."""
    # Triton 3.6 rounds a bare number in a comparison to float32.
    number, comparison = r"(-?\d\S*)", r"(<|<=|==|!=)"
    source = re.sub(rf"= (\S+) {comparison} {number}", r"= \1 \2 xp.full(\3, \1)", dynamics.source)
    source = re.sub(rf"= {number} {comparison} (\S+)", r"= xp.full(\1, \3) \2 \3", source)
    # Triton's interpreter refuses a function that cannot see the language.
    functions = replace(dynamics, source=f"import triton.language as tl\n{source}").functions(xp)
    return jit(functions["observe"]), jit(functions["step"])


@jit
def run_stage(
    ctx: tl.tuple,
    launch: tl.constexpr,
    number: tl.constexpr,
    program: tl.tensor,
    phase: tl.tensor,
    observe_fn: tl.constexpr,
    step_fn: tl.constexpr,
) -> None:
    stage: tl.constexpr = launch.stages[number]
    layout: tl.constexpr = launch.layout
    # The phase is one number for the whole program, so its threads meet the same barriers.
    if phase >= stage.phase:
        for part in range(stage.parts // launch.programs):
            if stage.kind == "forward":
                forward(ctx, layout, stage, program + part)
            elif stage.kind == "backward":
                backward(ctx, layout, stage, program + part)
            elif stage.kind == "sample_batch":
                sample_batch(ctx, layout, stage, launch.row)
            elif stage.kind == "smooth_target":
                smooth_target(ctx, layout, stage)
            elif stage.kind == "td_error":
                td_error(ctx, layout, stage)
            elif stage.kind == "observe":
                observe(ctx, layout, stage, observe_fn)
            else:
                env_step(ctx, layout, stage, observe_fn, step_fn)


@entry
def run_stages(
    networks: tl.tensor,
    replay: tl.tensor,
    cursors: tl.tensor,
    noise: tl.tensor,
    replay_indices: tl.tensor,
    smoothing: tl.tensor,
    corrections: tl.tensor,
    activations: tl.tensor,
    envs: tl.tensor,
    capacity: tl.tensor,
    groups: tl.tensor,
    first_group: tl.tensor,
    tick: tl.tensor,
    launch: tl.constexpr,
    observe_fn: tl.constexpr,
    step_fn: tl.constexpr,
) -> None:
    """Run step `tick` of a window. Its numbers follow from the tick and the member's cursor."""
    number = first_group + tl.program_id(0) // launch.programs
    member, number = (number // groups).to(tl.int64), number.to(tl.int64)
    cursor = cursors + member * 5
    stored, step = tl.load(cursor + 1) + tick, tl.load(cursor + 2) + tick
    draw = tl.load(cursor + 3) * WINDOW + tick
    actor_due = step % launch.delay == 0
    phase = tl.where(step > 0, tl.where(actor_due, ACTOR_DUE, LEARNING), ACTIVE)
    phase = tl.where(tick < tl.load(cursor), phase, 0)
    ctx = Context(
        networks + member * launch.networks,
        activations + number * (launch.layout.features * launch.layout.pitch),
        envs + number * launch.env,
        replay + member * capacity * launch.row,
        replay + (member * capacity + stored % capacity) * launch.row,
        noise + draw * launch.actions,
        replay_indices + draw * launch.layout.batch,
        smoothing + draw * (launch.layout.batch * launch.actions),
        corrections,
        step,
        actor_due,
        tl.load(cursor + 4) == tick,
        cursor,
        tick,
    )
    for n in tl.static_range(tl.constexpr(launch.length)):
        run_stage(ctx, launch, n, tl.program_id(0) % launch.programs, phase, observe_fn, step_fn)
        # The next stage reads what other threads wrote in this one.
        tl.debug_barrier()
