"""The one kernel. It is compiled for a launch's stages, and runs them in order on each sheet."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import triton
import triton.language as tl

from evoq.learning.cuda import stages, xp
from evoq.learning.cuda.experience import act, observe, recall, smooth, surprise
from evoq.learning.cuda.layers import backward, forward
from evoq.learning.cuda.place import Place, jit
from evoq.tasks.base import Dynamics

ACTIVE, LEARNING = tl.constexpr(stages.ACTIVE), tl.constexpr(stages.LEARNING)
ACTOR_DUE, WINDOW = tl.constexpr(stages.ACTOR_DUE), tl.constexpr(stages.WINDOW)

# Unspecialised, so that the start-up check's few members run the very code that the population will.
entry: Callable[[Callable[..., Any]], Any] = triton.jit(
    do_not_specialize=["capacity", "sheets_each", "first_sheet", "tick"]
)


@cache
def on_device(dynamics: Dynamics) -> tuple[Any, Any]:
    """The task's `observe` and `step`, for a kernel to call."""
    # Triton 3.6 rounds a bare number in a comparison to float32.
    number, comparison = r"(-?\d\S*)", r"(<|<=|==|!=)"
    source = re.sub(rf"= (\S+) {comparison} {number}", r"= \1 \2 xp.full(\3, \1)", dynamics.source)
    source = re.sub(rf"= {number} {comparison} (\S+)", r"= xp.full(\1, \3) \2 \3", source)
    # Triton's interpreter refuses a function that cannot see the language.
    functions = replace(dynamics, source=f"import triton.language as tl\n{source}").functions(xp)
    return jit(functions["observe"]), jit(functions["step"])


@jit
def run_stage(
    place: tl.tuple,
    launch: tl.constexpr,
    number: tl.constexpr,
    program: tl.tensor,
    gate: tl.tensor,
    observation: tl.constexpr,
    dynamics: tl.constexpr,
) -> None:
    stage: tl.constexpr = launch.stages[number]
    sheet: tl.constexpr = launch.sheet
    # The gate is one number for the whole program, so its threads meet the same barriers.
    if gate >= stage.gate:
        for turn in range(stage.parts // launch.programs):
            if stage.kind == "forward":
                forward(place, sheet, stage, program + turn)
            elif stage.kind == "backward":
                backward(place, sheet, stage, program + turn)
            elif stage.kind == "recall":
                recall(place, sheet, stage, launch.row)
            elif stage.kind == "smooth":
                smooth(place, sheet, stage)
            elif stage.kind == "surprise":
                surprise(place, sheet, stage)
            elif stage.kind == "observe":
                observe(place, sheet, stage, observation)
            else:
                act(place, sheet, stage, observation, dynamics)


@entry
def run_stages(
    networks: tl.tensor,
    replay: tl.tensor,
    cursors: tl.tensor,
    noise: tl.tensor,
    replay_indices: tl.tensor,
    smoothing: tl.tensor,
    corrections: tl.tensor,
    sheets: tl.tensor,
    worlds: tl.tensor,
    capacity: tl.tensor,
    sheets_each: tl.tensor,
    first_sheet: tl.tensor,
    tick: tl.tensor,
    launch: tl.constexpr,
    observation: tl.constexpr,
    dynamics: tl.constexpr,
) -> None:
    """Step `tick` of a window. A step's numbers follow from the tick and the member's cursor."""
    number = first_sheet + tl.program_id(0) // launch.programs
    member, number = (number // sheets_each).to(tl.int64), number.to(tl.int64)
    cursor = cursors + member * 5
    stored, clock = tl.load(cursor + 1) + tick, tl.load(cursor + 2) + tick
    draw = tl.load(cursor + 3) * WINDOW + tick
    actor_due = clock % launch.delay == 0
    gate = tl.where(clock > 0, tl.where(actor_due, ACTOR_DUE, LEARNING), ACTIVE)
    gate = tl.where(tick < tl.load(cursor), gate, 0)
    place = Place(
        networks + member * launch.networks,
        sheets + number * (launch.sheet.features * launch.sheet.pitch),
        worlds + number * launch.world,
        replay + member * capacity * launch.row,
        replay + (member * capacity + stored % capacity) * launch.row,
        noise + draw * launch.actions,
        replay_indices + draw * launch.sheet.batch,
        smoothing + draw * (launch.sheet.batch * launch.actions),
        corrections,
        clock,
        actor_due,
        tl.load(cursor + 4) == tick,
        cursor,
        tick,
    )
    for n in tl.static_range(tl.constexpr(launch.length)):
        run_stage(place, launch, n, tl.program_id(0) % launch.programs, gate, observation, dynamics)
        # The next stage reads what other threads wrote in this one.
        tl.debug_barrier()
