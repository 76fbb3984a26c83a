"""The server job scheduling of Whiteson and Stone (2006).

Jobs are numbered as they arrive, one a step, and 100 are waiting at step 0. A cell is a type of job and a
range of ages. Inputs count each cell's jobs, and an action serves a cell's youngest.
"""

from typing import Any

import numpy as np

from evoq.arrays import Doubles
from evoq.tasks.base import TaskInfo
from evoq.tasks.discrete import MODULUS, DiscreteDynamics, DiscreteEnvironment, Numbers, keys_from, next_key

JOBS, WAITING = 200, 100
TYPES, RANGES, SPAN = 4, 4, 50
CELLS = TYPES * RANGES
TYPE_NAMES = tuple(f"type {n + 1}" for n in range(TYPES))
RANGE_NAMES = ("0-49", "50-99", "100-149", "150+")
CELL_NAMES = tuple(f"{kind}, age {ages}" for kind in TYPE_NAMES for ages in RANGE_NAMES)

_CORNERS = np.array(
    [[0, 0, 0, -50, -150], [0, 0, 0, -100, -150], [0, -50, -150, -150, -150], [0, -100, -150, -150, -150]]
)
_SLOPES = np.diff(_CORNERS)[:, np.minimum(np.arange(2 * JOBS) // SPAN, RANGES - 1)]
UTILITY: Doubles = (np.cumsum(_SLOPES, axis=1) - _SLOPES) / SPAN
"""[type, age]. It is linear between the corners, and the last slope goes on."""

# Where each part of a state begins. A cell is a stack: its youngest job, then each job's next older one.
# A job that has been served has the type SERVED.
COUNT, YOUNGEST, TYPE, OLDER, CLOCK = 0, CELLS, 2 * CELLS, 2 * CELLS + JOBS, 2 * CELLS + 2 * JOBS
SERVED = -1


def age(job: Any, clock: Any) -> Any:
    """It is negative until the job arrives."""
    return WAITING - 1 + clock - job


def next_type(key: Any) -> tuple[Any, Any]:
    """The next job's type, and the key for the one after. A start is the first key."""
    key = next_key(key)
    return key * TYPES // MODULUS, key


def _enter(state: Numbers, job: int, ages: int) -> None:
    cell = state[TYPE + job] * RANGES + ages
    state[OLDER + job] = state[YOUNGEST + cell]
    state[YOUNGEST + cell] = job
    state[COUNT + cell] += 1


def reset(state: Numbers, start: Numbers) -> None:
    key = int(start[0])
    state[CLOCK] = 0
    for cell in range(CELLS):
        state[COUNT + cell] = 0
    for job in range(JOBS):
        state[TYPE + job], key = next_type(key)
        if job < WAITING:
            _enter(state, job, age(job, 0) // SPAN)


def step(state: Numbers, action: int) -> tuple[float, bool]:
    job = state[YOUNGEST + action]
    reward = UTILITY[state[TYPE + job], age(job, state[CLOCK])]
    state[YOUNGEST + action] = state[OLDER + job]
    state[COUNT + action] -= 1
    state[TYPE + job] = SERVED
    state[CLOCK] += 1
    for ages in range(RANGES):  # one job at most has just reached each range
        job = age(0, state[CLOCK]) - ages * SPAN
        if 0 <= job < JOBS and state[TYPE + job] != SERVED:
            if ages:
                state[COUNT + state[TYPE + job] * RANGES + ages - 1] -= 1
            _enter(state, job, ages)
    return reward, state[CLOCK] == JOBS


def observe(state: Numbers, inputs: Numbers, values: Numbers, action_mask: Numbers) -> None:
    for cell in range(CELLS):
        inputs[cell] = cell
        values[cell] = state[COUNT + cell]
        action_mask[cell] = state[COUNT + cell] > 0


class JobScheduling(DiscreteEnvironment):
    info = TaskInfo(
        name="job-scheduling",
        observation_names=CELL_NAMES,
        observation_low=(0.0,) * CELLS,
        observation_high=(float(SPAN), float(SPAN), float(SPAN), float(WAITING)) * TYPES,
        action_low=(0.0,),
        action_high=(CELLS - 1.0,),
        horizon=JOBS,
        n_actions=CELLS,
        action_names=CELL_NAMES,
    )
    transitions = DiscreteDynamics(
        size=CLOCK + 1, number=int, nonzero=CELLS, reset=reset, step=step, observe=observe
    )
    uniforms = 1

    def initial_states(self, uniform: Doubles) -> Doubles:
        return keys_from(uniform).astype(np.float64)
