"""Every kernel of the presets compiles for Ampere and Hopper, as a real launch would have it."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from evoq.config.resolve import resolve
from evoq.learning.cuda.parity import small
from evoq.methods.actors import learner_spec
from evoq.tasks.catalogue import open_task
from tests.learning.cuda.specs import DDPG, JAGGED, PRESETS, spec_for, stepped_task
from tests.learning.cuda.worker import Worker

SHARED_MEMORY = 64 * 1024  # the least of any supported GPU
SINE_STACK = 64  # float64 sine keeps a few words on the stack for huge arguments
PARKED = 32  # the wide backward strip, held to 128 registers, may park a few words around its loop


def assert_fit_to_run(run, check):
    assert run.keys() == check, "the start-up check must run the very same binaries"
    for binary in run.values():
        assert binary.shared <= SHARED_MEMORY, binary.name
        allowed = SINE_STACK if binary.dynamics else PARKED if ".maxnreg" in binary.ptx else 0
        assert binary.stack <= allowed, f"spills in {binary.name}"
        assert "atom." not in binary.ptx
        assert_well_assembled(binary)


def assert_well_assembled(binary):
    assert "wgmma" not in binary.ptx, "Triton 3.6's assembler gets some such products wrong"
    assert binary.unwritten == [], binary.name


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize("name", PRESETS)
def test_presets_compile(compiled, name, capability):
    run, check = compiled("compiler.binaries", PRESETS[name], capability, open_task("pendulum"))
    assert_fit_to_run(run, check)
    wide = [binary for binary in run.values() if "tf32" in binary.ptx]
    assert bool(wide) == name.startswith("paper")
    for binary in wide:
        assert ("st.global.v4" if binary.name == "backward" else "cp.async.cg") in binary.ptx  # 16 bytes
    for binary in run.values():
        if "env_step" in binary.name:
            assert "0d3FA999999999999A" in binary.ptx, "the time step, 0.05, must be a float64"


def test_a_run_finds_what_another_process_compiled_for_its_check(compiled):
    spec = replace(PRESETS["paper-eq"], members=16)
    compiled("compiler.found_in_the_cache", small(spec), 90, open_task("pendulum"))
    with closing(Worker(False, compiled.cache)) as run:
        assert set(run("compiler.found_in_the_cache", spec, 90, open_task("pendulum"))) == {True}


def test_a_task_that_terminates_and_has_noise_compiles(compiled):
    run, check = compiled("compiler.binaries", spec_for(JAGGED, td=DDPG), 90, JAGGED)
    assert_fit_to_run(run, check)
    for binary in run.values():
        assert "0d3FE6666666666666" in binary.ptx, "0.7, which is only compared with, must be a float64"


def test_a_damaged_cache_is_compiled_again(compiled):
    spec = spec_for(open_task("pendulum"), (2,), critic=None)
    before = set(Path(compiled.cache).iterdir())
    arguments = "compiler.found_in_the_cache", spec, 90, stepped_task(spec)
    assert compiled(*arguments) == [False]
    for pattern, share in [("*.cubin", 0.5), ("run_stages.json", 0), ("__grp__*.json", 0.5), ("*", 0)]:
        for folder in set(Path(compiled.cache).iterdir()) - before:
            for file in folder.glob(pattern):
                file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        assert (compiled(*arguments), compiled(*arguments)) == ([False], [True]), pattern


def test_the_step_at_a_time_path_compiles(compiled):
    spec = PRESETS["paper-ddpg"]
    assert_fit_to_run(*compiled("compiler.binaries", spec, 90, stepped_task(spec)))


@pytest.mark.parametrize("capability", [80, 90])
def test_quick_eqs_larger_batch_compiles(compiled, capability):
    run, check = compiled(
        "compiler.binaries",
        learner_spec(resolve("eq"), open_task("pendulum")),
        capability,
        open_task("pendulum"),
    )
    assert run.keys() == check
    for binary in run.values():
        assert binary.shared <= SHARED_MEMORY, binary.name
        assert_well_assembled(binary)
