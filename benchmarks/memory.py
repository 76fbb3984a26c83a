"""The peak memory of `paper` runs, on the host and on the GPU."""

import threading
from collections.abc import Iterator

from benchmarks.measure import Measured, against, train
from evoq.devices.hardware import gpus

HEADER = "Work", "Host MB", "GPU MB", "Goal"


def with_gpu_peak(method: str, *options: object, **settings: object) -> tuple[Measured, int]:
    """A run, and the most that it took of the GPUs' memory."""
    before, lowest, over = sum(gpu.free for gpu in gpus()), [], threading.Event()

    def sample() -> None:
        while not over.wait(0.05):
            lowest.append(sum(gpu.free for gpu in gpus()))

    threading.Thread(target=sample, daemon=True).start()
    try:
        return train(method, *options, **settings), before - min(lowest)
    finally:
        over.set()


def peaks(device: str, **changes: object) -> Iterator[list[str]]:
    """Everything is allocated within the first episodes, so short runs of the full size show the peak."""
    options = "--preset", "paper", "--device", device, "--backend", "numba" if device == "cpu" else "triton"
    for method, case in [
        ("eq", {"episodes": 1, "generations": 2}),
        ("ddpg", {"episodes": 2, "checkpoint_seconds": 0}),
        ("ddpg", {"actor": "32,16", "episodes": 60}),
        ("ddpg", {"actor": "32,16", "episodes": 300, "checkpoint_seconds": 1}),
    ]:
        settings = case | changes
        run, on_gpu = with_gpu_peak(method, *options, **settings)
        work = f"paper {method}, " + ", ".join(f"{name}={value}" for name, value in settings.items())
        goal = against(max(run.peak_bytes, on_gpu), 2e9, "2,000", at_least=False)
        yield [
            work,
            f"{run.peak_bytes / 1e6:,.0f}",
            f"{on_gpu / 1e6:,.0f}" if device != "cpu" else "-",
            goal,
        ]
