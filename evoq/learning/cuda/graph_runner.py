"""Repeats a step's launches on their buffers: directly at first, and then as a CUDA graph."""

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
    cursors: Tensor  # [members, 5]: active ticks, rows stored, Adam's step, track, the episode's last tick
    noise: Tensor  # [members, WINDOW, actions], by track
    replay_indices: Tensor  # [members, WINDOW, batch], by track
    smoothing: Tensor  # [members, WINDOW, batch, smoothed], by track
    corrections: Tensor  # Adam's bias corrections, by step
    activations: Tensor  # [members, groups, features, pitch]
    envs: Tensor  # [members, groups, rows, episodes]


class GraphRunner:
    def __init__(self, launches: list[Launch], buffers: Buffers, dynamics: Dynamics | None = None) -> None:
        self.buffers, self._launches = buffers, launches
        self._functions = on_device(dynamics) if dynamics else (None, None)
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}
        self._seen: set[int] = set()
        # Groups are independent, so a graph takes them in two branches. While one waits on a narrow
        # stage or between launches, the other's wide layers keep the memory busy.
        groups = range(buffers.activations.shape[0] * buffers.activations.shape[1])
        half = len(groups) // 2 if len(launches) > 1 else 0
        self._branches = [branch for branch in (groups[half:], groups[:half]) if branch]

    def run(self, steps: int) -> None:
        """Queue ticks 0 to `steps` - 1, once all earlier work is done."""
        device = self.buffers.networks.device
        if device.type != "cuda":
            self._launch_directly(steps)
            return
        # Triton launches on the current device, wherever its arguments are.
        with torch.cuda.device(device):
            torch.cuda.current_stream().synchronize()
            if steps not in self._seen:
                # This compiles and loads the kernels, which must not happen during a capture.
                self._launch_directly(steps)
                self._seen.add(steps)
                return
            if steps not in self._graphs:
                self._graphs[steps] = self._capture(steps)
            self._graphs[steps].replay()

    def _launch_directly(self, steps: int) -> None:
        for groups in self._branches:
            self._launch(groups, steps)

    def _launch(self, groups: range, steps: int) -> None:
        sizes = self.buffers.replay.shape[1], self.buffers.activations.shape[1], groups.start
        for tick in range(steps):
            for launch in self._launches:
                functions = self._functions if launch.env else (None, None)
                run_stages[(len(groups) * launch.programs,)](
                    *self.buffers, *sizes, tick, launch, *functions, **launch.options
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
