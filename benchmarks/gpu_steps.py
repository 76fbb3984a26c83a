"""One step of benchmarks/gpu.py: `python -m benchmarks.gpu_steps STEP FIGURES.json cuda|cpu`."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.measure import EVOQ, peer, print_table, train
from benchmarks.memory import HEADER, peaks
from evoq.devices.hardware import core_count, gpus

EPISODES = {"eq": 50, "ddpg": 200}


def sizes(method: str, device: str) -> dict[str, object]:
    """The paper's, or toy ones for a rehearsal."""
    if device == "cpu":
        return {"actor": "32,16", "population": 4, "episodes": 2}
    return {"actor": "400,300", "population": 160, "episodes": EPISODES[method]}


def ours(method: str, device: str) -> dict[str, Any]:
    """The time is `seconds.train`: capturing graphs, evaluating and saving count, and compiling does not."""
    settings = sizes(method, device) | ({"generations": 2} if method == "eq" else {})
    backend = "numba" if device == "cpu" else "triton"
    run = train(method, "--preset", "paper", "--device", device, "--backend", backend, **settings).json
    return {
        "work": "{done} {unit}s".format(**run["progress"]),
        "seconds": run["seconds"]["train"],
        "us_per_update": 1e6 * run["seconds"]["train"] / run["updates"],
        "backend": run["backend"],
        "device": run["device"],
        "gpus": [gpu._asdict() for gpu in gpus()],
        "run": run,
    }


def theirs(method: str, dtype: str, device: str) -> dict[str, Any]:
    """JAX is held to the device, so that one which has lost its GPU fails rather than time the CPU."""
    options = [word for name, value in sizes(method, device).items() for word in (f"--{name}", value)]
    env = {
        "JAX_PLATFORMS": device,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "JAX_TRACEBACK_FILTERING": "off",
    }
    repeats = 2 if method == "eq" else 1
    return peer("jax_peer.py", method, *options, "--dtype", dtype, "--repeats", repeats, env=env)


def tests(device: str) -> int:
    """The tests that need a GPU. Without one they would all skip, and so seem to pass."""
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} sees no GPU, so the CUDA tests cannot run")
    # Compiling takes most of their time, so spare cores shorten it.
    workers = ["-n", str(min(6, core_count()))] if find_spec("xdist") else []
    options = ["-v", "-m", "cuda", "-p", "no:cacheprovider", "--durations", "5", *workers]
    return subprocess.call([sys.executable, "-m", "pytest", "tests/learning/cuda", *options])


def main(step: str, saved: str, device: str) -> None:
    match step.split("-"):
        case ["eq" | "ddpg"]:
            Path(saved).write_text(json.dumps(ours(step, device), indent=1))
        case ["jax", method, dtype]:
            Path(saved).write_text(json.dumps(theirs(method, dtype, device), indent=1))
        case ["tests"]:
            sys.exit(tests(device))
        case ["memory"]:
            print_table(HEADER, peaks(device, **({"population": 2} if device == "cpu" else {})))
        case ["doctor"]:
            sys.exit(subprocess.call([*EVOQ, "doctor"]))
        case _:
            sys.exit(f"there is no step {step}")


if __name__ == "__main__":
    main(*sys.argv[1:])
