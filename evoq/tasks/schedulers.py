"""The four schedulers that Whiteson and Stone (2006) compare with. Unlike a network, they may serve any job.

Each takes jobs' types [episodes, JOBS], and gives the jobs [episodes, JOBS] in the order of service.
"""

from collections.abc import Callable

import numpy as np

from evoq.arrays import Doubles, Integers, Mask
from evoq.tasks.scheduling import JOBS, TYPES, UTILITY, WAITING, age, next_type

Scheduler = Callable[[Integers], Integers]


def job_types(states: Doubles) -> Integers:
    types, keys = np.empty((len(states), JOBS), np.int64), states[:, 0].astype(np.int64)
    for job in range(JOBS):
        types[:, job], keys = next_type(keys)
    return types


def returns(scheduler: Scheduler, states: Doubles) -> Doubles:
    """The summed utility of each episode."""
    types = job_types(states)
    return _utilities(types, scheduler(types), np.arange(JOBS)).sum(axis=1)


def _utilities(types: Integers, jobs: Integers, clocks: Integers) -> Doubles:
    return UTILITY[np.take_along_axis(types, jobs, axis=1), age(jobs, clocks)]


def _serve(types: Integers, pick: Callable[[Mask, int], Integers]) -> Integers:
    """Ask `pick(waiting [episodes, JOBS], clock)` for each episode's next job."""
    order, unserved = np.empty_like(types), np.ones(types.shape, bool)
    for clock in range(JOBS):
        order[:, clock] = pick(unserved & (age(np.arange(JOBS), clock) >= 0), clock)
        unserved[np.arange(len(types)), order[:, clock]] = False
    return order


def random_job(types: Integers) -> Integers:
    rng = np.random.default_rng(0)
    return _serve(types, lambda waiting, _: (waiting * (1 + rng.random(types.shape, np.float32))).argmax(1))


def generalised_c_mu(types: Integers) -> Integers:
    """Of each type's oldest job, the one that is losing utility fastest; of equals, the oldest."""
    kinds = np.arange(TYPES)
    of_type = types[:, None] == kinds[:, None]

    def pick(waiting: Mask, clock: int) -> Integers:
        candidates = waiting[:, None] & of_type
        oldest = candidates.argmax(axis=2)
        slopes = (UTILITY[kinds, age(oldest, clock) + 1] - UTILITY[kinds, age(oldest, clock)]).round(9)
        best = np.lexsort((oldest, np.where(candidates.any(axis=2), slopes, np.inf)))[:, 0]
        return oldest[np.arange(len(types)), best]

    return _serve(types, pick)


def insertion(types: Integers) -> Integers:
    """Put each arrival at the earliest place where the queue's summed utility is highest."""
    order = np.zeros_like(types)
    for job in range(1, JOBS):
        clock = max(0, job - WAITING + 1)
        queue, places = order[:, clock:job], np.arange(clock, job + 1)
        delay = _utilities(types, queue, places[1:]) - _utilities(types, queue, places[:-1])
        gains = UTILITY[types[:, job, None], age(job, places)]
        gains[:, :-1] += np.cumsum(delay[:, ::-1], axis=1)[:, ::-1]
        place = clock + gains.round(6).argmax(axis=1)[:, None]
        window = order[:, clock : job + 1]
        window[:] = np.where(places < place, window, np.where(places == place, job, np.roll(window, 1, 1)))
    return order


def assignment(types: Integers) -> Integers:
    """At each step, find the best order of all the waiting jobs, and serve its first."""
    from scipy.optimize import linear_sum_assignment

    def first(kinds: Integers, jobs: Integers, clock: int) -> int:
        utilities = UTILITY[kinds[jobs], age(jobs, clock + np.arange(len(jobs))[:, None])]
        return int(jobs[linear_sum_assignment(utilities, maximize=True)[1][0]])

    def pick(waiting: Mask, clock: int) -> Integers:
        return np.array([first(types[n], row.nonzero()[0], clock) for n, row in enumerate(waiting)])

    return _serve(types, pick)


SCHEDULERS: dict[str, Scheduler] = {
    "random": random_job,
    "insertion": insertion,
    "generalised cμ": generalised_c_mu,
    "assignment": assignment,
}
