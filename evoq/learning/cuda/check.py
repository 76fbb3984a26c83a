"""Runs the start-up check in a child process, so that a crash there does not harm the run."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

from evoq.errors import Failure
from evoq.jit import OnTick
from evoq.learning.cuda.short_task import ShortTask
from evoq.learning.cuda.toolchain import choose_cache
from evoq.learning.spec import LearnerSpec
from evoq.tasks.base import Environment

COMMAND = [sys.executable, "-P", "-m", "evoq.learning.cuda.comparison"]

HUNG_SECONDS = 300.0
TICK_SECONDS = 0.2


def verify(spec: LearnerSpec, task: Environment, device: str, on_tick: OnTick = lambda: None) -> None:
    """Raise Failure unless `spec`'s kernels compile, are deterministic and agree with the reference.

    The compiled kernels are left in this process's cache. `on_tick` may raise, which ends the check.
    """
    choose_cache()
    request = pickle.dumps((os.getpid(), spec, ShortTask(task, spec), device))
    if fault := _ask_child(request, on_tick):
        raise Failure(f"The Triton kernels failed their check on {device} ({fault})")


def _ask_child(request: bytes, on_tick: OnTick) -> str | None:
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONIOENCODING": "utf-8"}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(request)
        given.seek(0)
        try:
            # In a session of its own, the child does not hear the terminal's Ctrl-C and seem to have crashed.
            child = subprocess.Popen(
                COMMAND, stdin=given, stdout=printed, stderr=printed, env=env, start_new_session=True
            )
        except OSError as error:
            return f"it could not start: {error.strerror}"
        status = _wait(child, on_tick)
        printed.seek(0)
        lines = printed.read().decode(errors="replace").strip().splitlines()
    if status is None:
        return f"it hung for {HUNG_SECONDS:.0f} seconds"
    if status < 0:
        return f"it crashed: {signal.strsignal(-status)}"
    if status > 0:
        return lines[-1][:300] if lines else f"it ended with status {status}"
    return None


def _wait(child: subprocess.Popen[bytes], on_tick: OnTick) -> int | None:
    """Give the exit status, or None if the child hung. Neither it nor its compilers outlive this call."""
    try:
        # Waits are counted rather than timed, so a job that was suspended does not seem to have hung.
        for _ in range(round(HUNG_SECONDS / TICK_SECONDS)):
            on_tick()
            with suppress(subprocess.TimeoutExpired):
                return child.wait(TICK_SECONDS)
        return None
    finally:
        if child.returncode is None:
            os.killpg(child.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):  # A stuck driver can hold even a killed process.
                child.wait(2)
