"""Compiles, for a card that is not there, whatever a learner launches. TRITON_INTERPRET must be unset."""

import re
import subprocess
import tempfile
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget

from evoq.learning.cuda import kernel, learner
from evoq.learning.cuda.rehearsal import small


def binaries(plan, capability, task):
    """What a run compiles, and what its start-up check does, each by hash."""
    plans = replace(plan, members=16), small(plan)
    return [compile_launches(each, capability, lambda learner: learner.prepare(task)) for each in plans]


def compile_launches(plan, capability, work):
    """The binaries for `work(learner)`. Arguments take Triton's own path up to the launch itself."""
    driver = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(driver)
    compiled, run = {}, kernel.run_stages.run

    def compile_only(*arguments, warmup, **options):
        binary = run(*arguments, warmup=True, **options)
        compiled[binary.hash] = binary, arguments[-3]

    with (
        mock.patch.object(kernel.run_stages, "run", compile_only),
        mock.patch.object(learner, "has_tf32", lambda device: capability >= 80),
    ):
        work(learner.TritonLearner(plan, "cpu"))
    return {key: describe(*pair) for key, pair in compiled.items()}


def describe(binary, launch):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(binary.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    registers, stack = map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups())
    name = " ".join(stage.kind for stage in launch.stages)
    facts = {"shared": binary.metadata.shared, "registers": registers, "stack": stack}
    return SimpleNamespace(name=name, physics=bool(launch.world), ptx=binary.asm["ptx"], **facts)
