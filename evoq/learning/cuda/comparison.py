"""The start-up check's child process, in which a few members run the kernels beside the reference."""

import os
import pickle
import resource
import signal
import sys
import threading
import time

from evoq.errors import Failure
from evoq.learning.cuda.parity import Errors, ParityCheck, small
from evoq.learning.cuda.stages import is_wide
from evoq.learning.cuda.toolchain import missing_build_tool
from evoq.learning.spec import LearnerSpec
from evoq.tasks.base import Environment

EXACT_TOLERANCES = 1e-4, 0.01
"""The errors allowed in outcomes and in learning, where all products are in float32."""

TF32_TOLERANCES = 5e-3, 0.2
"""TF32 needs more, as it switches about one ReLU in a thousand and so moves a gradient by √0.001."""

ATTEMPTS = 5
"""Rounding now and then switches a ReLU that matters. A fault shows on every draw."""


def find_fault(spec: LearnerSpec, task: Environment, device: str) -> str | None:
    """Give a one-line fault, unless the kernels compile, are deterministic and agree with the reference."""
    try:
        return _compare(small(spec), task, device)
    except Failure as failure:
        return str(failure)
    except Exception as error:  # Triton, its assembler and the driver share no narrower base class.
        return (device != "cpu" and missing_build_tool()) or _one_line(error)


def mismatch(spec: LearnerSpec, outcomes: Errors, learning: Errors) -> str | None:
    """Describe the first of these errors that is larger than rounding explains."""
    wide = any(is_wide(layer.inputs, layer.outputs) for layer in spec.actor.layers + spec.critic.layers)
    for errors, allowed in zip(
        (outcomes, learning), TF32_TOLERANCES if wide else EXACT_TOLERANCES, strict=True
    ):
        for name, error in errors.items():
            if not error <= allowed:  # A NaN fails.
                return f"off the reference by {error:.2g} in {name}, where {allowed:.2g} is allowed"
    return None


def _compare(spec: LearnerSpec, task: Environment, device: str) -> str | None:
    from evoq.learning.cuda.learner import TritonLearner  # A failed import is a fault too.

    learner = TritonLearner(spec, device)
    for seed in range(ATTEMPTS):
        check = ParityCheck(spec, task, seed)
        learner.recorded_actions = []
        result = check.run(learner)
        actions, learner.recorded_actions = learner.recorded_actions, None
        # On a GPU, a window of steps is launched directly the first time, and replayed as a graph after.
        for _ in range(1 if device == "cpu" else 2):
            for name, array in check.run(learner).items():
                if array.tobytes() != result[name].tobytes():
                    return f"two runs from one state were not bit-identical in {name}"
        fault = mismatch(spec, *check.errors(result, actions))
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
    os._exit(1 if fault else 0)  # A broken CUDA context could hang or crash a normal exit.


if __name__ == "__main__":
    main()
