"""Compiles, for a GPU that is not there, whatever a learner launches. TRITON_INTERPRET must be unset."""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget

from evoq.learning.cuda import kernel, learner
from evoq.learning.cuda.parity import small
from tests.learning.cuda.machine_code import unwritten_reads


def binaries(spec, capability, task):
    """Descriptions of what a run compiles, by hash, and the hashes of what its start-up check does."""
    specs = replace(spec, members=16), small(spec)
    run, check = (compile_launches(each, capability, lambda learner: learner.prepare(task)) for each in specs)
    return {key: describe(*pair) for key, pair in run.items()}, set(check)


def found_in_the_cache(spec, capability, task):
    with cache_hits() as hits:
        compile_launches(spec, capability, lambda learner: learner.prepare(task))
    return hits


@contextmanager
def cache_hits():
    """For each kernel that is launched within, whether it was already compiled on disk."""
    hits = []
    kernel.run_stages.device_caches.clear()
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)
        yield hits


def compile_launches(spec, capability, work):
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
        work(learner.TritonLearner(spec, "cpu"))
    return compiled


def describe(binary, launch):
    usage = inspect(binary, triton.knobs.nvidia.cuobjdump, "--dump-resource-usage")
    registers, stack = map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups())
    name = " ".join(stage.kind for stage in launch.stages)
    facts = {"shared": binary.metadata.shared, "registers": registers, "stack": stack}
    facts["unwritten"] = unwritten_reads(inspect(binary, triton.knobs.nvidia.nvdisasm, "-c"))
    return SimpleNamespace(name=name, dynamics=bool(launch.env), ptx=binary.asm["ptx"], **facts)


def inspect(binary, tool, option):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(binary.asm["cubin"])
        file.flush()
        return subprocess.check_output([tool.path, option, file.name], text=True)
