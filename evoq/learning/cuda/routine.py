"""A step's launches, bound to their buffers and repeated: plainly at first, then as a CUDA graph."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor

from evoq.learning.cuda.kernel import on_device, run_stages
from evoq.learning.cuda.stages import Launch
from evoq.tasks.base import Dynamics


class Buffers(NamedTuple):
    """The kernel's arrays, in its order. A graph holds their addresses, so they only change in place."""

    networks: Tensor  # [members, Storage.size]
    replay: Tensor  # [members, capacity, row]
    cursors: (
        Tensor  # [members, 5]: active ticks; rows stored, clock and track at tick 0; the episode's last tick
    )
    noise: Tensor  # [members, WINDOW, actions], by track
    replay_indices: Tensor  # [members, WINDOW, batch], by track
    smoothing: Tensor  # [members, WINDOW, batch, smoothed], by track
    corrections: Tensor  # Adam's, by clock
    sheets: Tensor  # [members, sheets each, features, pitch]
    worlds: Tensor  # [members, sheets each, rows, episodes]


class Routine:
    def __init__(self, launches: list[Launch], buffers: Buffers, dynamics: Dynamics | None = None) -> None:
        self.buffers, self._launches = buffers, launches
        self._physics = on_device(dynamics) if dynamics else (None, None)
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}
        self._seen: set[int] = set()
        # Sheets are independent, so a graph takes them in two branches: while one waits on a narrow
        # stage or between launches, the other's wide layers keep the memory busy.
        sheets = range(buffers.sheets.shape[0] * buffers.sheets.shape[1])
        half = len(sheets) // 2 if len(launches) > 1 else 0
        self._branches = [branch for branch in (sheets[half:], sheets[:half]) if branch]

    def run(self, steps: int) -> None:
        """Queue ticks 0 to `steps` - 1, once all earlier work is done."""
        device = self.buffers.networks.device
        if device.type != "cuda":
            self._launch_plainly(steps)
            return
        # Triton launches on the current device, wherever its arguments are.
        with torch.cuda.device(device):
            torch.cuda.current_stream().synchronize()
            if steps not in self._seen:
                # This compiles and loads the kernels, which must not happen during a capture.
                self._launch_plainly(steps)
                self._seen.add(steps)
                return
            if steps not in self._graphs:
                self._graphs[steps] = self._capture(steps)
            self._graphs[steps].replay()

    def _launch_plainly(self, steps: int) -> None:
        for sheets in self._branches:
            self._launch(sheets, steps)

    def _launch(self, sheets: range, steps: int) -> None:
        sizes = self.buffers.replay.shape[1], self.buffers.sheets.shape[1], sheets.start
        for tick in range(steps):
            for launch in self._launches:
                dynamics = self._physics if launch.world else (None, None)
                run_stages[(len(sheets) * launch.programs,)](
                    *self.buffers, *sizes, tick, launch, *dynamics, **launch.options
                )

    def _capture(self, steps: int) -> torch.cuda.CUDAGraph:
        # Torch's own capture stream stays on whichever GPU used it first.
        main, side = torch.cuda.Stream(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        graph = torch.cuda.CUDAGraph()
        with _no_collection(), torch.cuda.graph(graph, stream=main, capture_error_mode="thread_local"):
            first, *second = self._branches
            if second:
                side.wait_stream(main)
                with torch.cuda.stream(side):
                    self._launch(second[0], steps)
            self._launch(first, steps)
            if second:
                main.wait_stream(side)
        return graph


@contextmanager
def _no_collection() -> Iterator[None]:
    """Freeing an old graph during a capture would spoil the capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
