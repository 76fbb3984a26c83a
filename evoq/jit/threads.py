"""Shares pieces of work among the cores, while the caller's thread stays free to hear a stop."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

import numba

from evoq.arrays import Mask
from evoq.jit import OnTick

BRIEF = 2e7
"""Multiply-adds, roughly, below which waking another thread costs more than it saves."""


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`."""
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), "evoq")


os.register_at_fork(after_in_child=_pool.cache_clear)  # a forked child has none of its threads


def share(
    work: Callable[[int, int, int], None], pieces: int, cost: float, on_tick: OnTick, halt: Mask
) -> None:
    """Call work(thread, first, last) to cover range(pieces), whose whole cost is in multiply-adds.

    If `on_tick` raises, `halt[0]` is set until every thread has returned.
    """
    if cost < BRIEF:
        work(0, 0, pieces)
        return
    threads = min(thread_count(), pieces)
    # Ranges shrink toward the end, so that threads of unequal speed finish together.
    edges, least = [0], max(1, int(pieces * BRIEF / cost))
    while edges[-1] < pieces:
        edges.append(min(pieces, edges[-1] + max(least, (pieces - edges[-1]) // (2 * threads))))
    ranges = iter(list(pairwise(edges)))

    def drain(thread: int) -> None:
        for first, last in ranges:
            work(thread, first, last)

    futures = []
    try:
        for thread in range(threads):
            futures.append(_pool().submit(drain, thread))
        while wait(futures, timeout=0.1).not_done:
            on_tick()
    except BaseException:
        halt[0] = True
        wait(futures)
        halt[0] = False
        raise
    for future in futures:
        future.result()
