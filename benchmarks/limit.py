"""The processor's own limit: float32 multiply-adds on data that never leaves the first cache."""

import time
from concurrent.futures import ThreadPoolExecutor

import numba

from evoq.learning.cpu.algebra import WIDE
from evoq.learning.cpu.network import aligned
from evoq.learning.cpu.simd import LANES, PLAIN, pointer, tile
from evoq.learning.cpu.threads import thread_count

DEPTH, REPEATS = 4096, 5000


@numba.njit(nogil=True)
def _spin(out, factors):
    for _ in range(REPEATS):
        same = pointer(factors)
        tile(
            6, WIDE, (pointer(out), WIDE * LANES), (same, DEPTH // 4, 1), (same + 16, 0), DEPTH, (PLAIN, same)
        )


def peak_flops() -> float:
    """Operations a second on all cores, at best of five."""
    threads, seconds = thread_count(), []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(6):
            begun = time.perf_counter()
            list(pool.map(lambda _: _spin(aligned(6, WIDE * LANES), aligned(3 * DEPTH)), range(threads)))
            seconds.append(time.perf_counter() - begun)
    return threads * REPEATS * DEPTH * 2 * 6 * WIDE * LANES / min(seconds)


if __name__ == "__main__":
    print(f"{peak_flops() / 1e9:.0f} GFLOP/s")
