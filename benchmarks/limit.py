"""The processor's own limit: float32 multiply-adds on data that never leaves the first cache."""

import time
from concurrent.futures import ThreadPoolExecutor

import numba

from evoq.jit.simd import LANES, pointer
from evoq.jit.threads import thread_count
from evoq.learning.cpu.algebra import multiply
from evoq.learning.cpu.network import aligned
from evoq.learning.cpu.tiles import TALL, WIDE

DEPTH, REPEATS = 4096, 5000


@numba.njit(nogil=True)
def _spin(out, factors):
    for _ in range(REPEATS):
        same = pointer(factors)
        shape = TALL, DEPTH, WIDE * LANES
        multiply((pointer(out), WIDE * LANES), (same, DEPTH // 4, 1), (same + 16, 0), shape, (0, same))


def peak_flops() -> float:
    """Operations a second on all cores, at best of five."""
    threads, seconds = thread_count(), []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(6):
            begun = time.perf_counter()
            list(pool.map(lambda _: _spin(aligned(TALL, WIDE * LANES), aligned(3 * DEPTH)), range(threads)))
            seconds.append(time.perf_counter() - begun)
    return threads * REPEATS * DEPTH * 2 * TALL * WIDE * LANES / min(seconds)


if __name__ == "__main__":
    print(f"{peak_flops() / 1e9:.0f} GFLOP/s")
