"""The start-up check's own process: a few members run a plan's kernels beside the reference."""

import os
import pickle
import resource
import signal
import sys
import threading
import time

from evoq.errors import Failure
from evoq.learning.cuda.rehearsal import Rehearsal, small
from evoq.learning.cuda.stages import is_wide
from evoq.learning.cuda.toolchain import missing_build_tool
from evoq.learning.spec import LearnerSpec
from evoq.tasks.base import Environment

EXACT_TOLERANCES = 1e-4, 0.01
"""For outcomes and for learning, where all products are in float32."""

TF32_TOLERANCES = 5e-3, 0.2
"""The same with TF32, which switches about one ReLU in a thousand and so moves a gradient by √0.001."""

ATTEMPTS = 5
"""Rounding now and then switches a ReLU that matters. A fault shows on every draw."""


def find_fault(spec: LearnerSpec, task: Environment, device: str) -> str | None:
    """One line, unless `spec`'s kernels compile, repeat their bits and agree with the reference."""
    try:
        return _compare(small(spec), task, device)
    except Failure as failure:
        return str(failure)
    except Exception as error:  # Triton, its assembler and the driver share no narrower base
        return (device != "cpu" and missing_build_tool()) or _one_line(error)


def mismatch(spec: LearnerSpec, outcomes: dict[str, float], learning: dict[str, float]) -> str | None:
    """The first of these errors that is larger than rounding explains."""
    wide = any(is_wide(layer.inputs, layer.outputs) for layer in spec.actor.layers + spec.critic.layers)
    for errors, allowed in zip(
        (outcomes, learning), TF32_TOLERANCES if wide else EXACT_TOLERANCES, strict=True
    ):
        for name, error in errors.items():
            if not error <= allowed:  # a NaN fails
                return f"off the reference by {error:.2g} in {name}, where {allowed:.2g} is allowed"
    return None


def _compare(spec: LearnerSpec, task: Environment, device: str) -> str | None:
    from evoq.learning.cuda.learner import TritonLearner  # a Triton that cannot load is a fault too

    learner = TritonLearner(spec, device)
    for seed in range(ATTEMPTS):
        rehearsal = Rehearsal(spec, task, seed)
        learner.recorded_actions = actions = []
        played = rehearsal.play(learner)
        learner.recorded_actions = None
        # On a GPU, a window of steps is launched plainly when first met, and replayed as a graph from then on.
        for _ in range(1 if device == "cpu" else 2):
            for name, array in rehearsal.play(learner).items():
                if array.tobytes() != played[name].tobytes():
                    return f"two runs from one state gave different bits in {name}"
        fault = mismatch(spec, *rehearsal.errors(played, actions))
        if fault is None:
            break
    return fault


def _one_line(error: BaseException) -> str:
    """A compile error is a chain of listings, and its cause is at the end."""
    while error.__cause__:
        error = error.__cause__
    lines = (getattr(error, "error_message", None) or str(error)).strip().splitlines()
    return ": ".join([type(error).__name__, *lines[:1]])


def _end_with(parent: int) -> None:
    """A run that is killed outright must not leave its check on the GPU."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    """Read `check.verify`'s request. A fault is the last line printed, with exit status 1."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    parent, spec, task, device = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    if fault := find_fault(spec, task, device):
        print(f"\n{fault}", flush=True)
    os._exit(1 if fault else 0)  # a spoilt context could hang or crash a tidy exit


if __name__ == "__main__":
    main()
