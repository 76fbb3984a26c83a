"""The start-up check's process, and what it needs of the machine."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest import mock

import psutil
import pytest

from evoq.devices.placement import Placement
from evoq.errors import Failure, Stopped
from evoq.learning import backend
from evoq.learning.cuda import check
from evoq.learning.cuda.stages import is_wide
from evoq.learning.cuda.toolchain import missing_build_tool
from evoq.tasks.catalogue import open_task
from tests.learning.cuda.specs import JAGGED, make_spec
from tests.learning.cuda.worker import Worker

TINY = make_spec((4,), (3, 2), batch=2)

HANG = """
import os, pathlib, subprocess, time
assembler = subprocess.Popen(["sleep", "600"])
pathlib.Path("new").write_text(f"{os.getpid()} {assembler.pid}")
os.rename("new", "pids")
time.sleep(600)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))


@pytest.fixture
def child(monkeypatch):
    """Run this code in place of the comparison."""
    return lambda code: monkeypatch.setattr(check, "COMMAND", [sys.executable, "-c", code])


def all_ended():
    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(ended(int(pid)) for pid in Path("pids").read_text().split())


def test_importing_the_check_loads_neither_torch_nor_triton():
    code = "import sys, evoq.learning.cuda.check; assert not {'torch', 'triton'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_gymnasium_task_passes_without_reaching_the_child_and_despite_an_unwritable_cache(monkeypatch):
    pytest.importorskip("triton")
    Path("file").touch()
    monkeypatch.setenv("TRITON_CACHE_DIR", "file/triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    task, on_tick = pytest.importorskip("evoq.tasks.gym").GymEnvironment("Pendulum-v1"), mock.Mock()
    task.unpicklable, task.reset = lambda: None, None
    check.verify(TINY, task, "cpu", on_tick)
    assert on_tick.call_count > 1
    assert os.access(os.environ["TRITON_CACHE_DIR"], os.W_OK)


def test_the_child_needs_none_of_the_users_code(child):
    child(
        "import pickle, sys; assert pickle.load(sys.stdin.buffer)[2].dynamics and 'tests' not in sys.modules"
    )
    check.verify(TINY, JAGGED, "cuda:0")


def test_the_childs_finding_comes_back_in_one_line():
    pytest.importorskip("triton")
    with pytest.raises(Failure, match=r"^The Triton .* on cuda:0 \(there is no GPU cuda:0\)$"):
        check.verify(TINY, open_task("pendulum"), "cuda:0")


def test_the_child_shares_even_a_temporary_cache(child, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("TRITON_CACHE_DIR", "file/triton")
    child("import os; open(os.environ['TRITON_CACHE_DIR'] + '/kernel', 'w')")
    check.verify(TINY, open_task("pendulum"), "cuda:0")
    assert Path(os.environ["TRITON_CACHE_DIR"], "kernel").exists()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import ctypes; ctypes.string_at(0)", "it crashed: Segmentation fault"),
        ("import os; os.abort()", "it crashed: Abort"),
        ("import os; os._exit(3)", "it ended with status 3"),
        ("print('noise' * 10**5); import absent", "No module named 'absent'"),
    ],
)
def test_a_crash_is_a_failure_in_one_line(child, code, words):
    child(code)
    with pytest.raises(Failure, match=words) as caught:
        check.verify(TINY, open_task("pendulum"), "cuda:0")
    assert "\n" not in str(caught.value)


def test_a_hung_check_is_ended(child, monkeypatch, eventually):
    child(HANG)
    monkeypatch.setattr(check, "HUNG_SECONDS", 0.4)
    with pytest.raises(Failure, match="it hung"):
        check.verify(TINY, open_task("pendulum"), "cuda:0", lambda: eventually(Path("pids").exists))
    eventually(all_ended)


@pytest.mark.parametrize("stop", [Stopped, KeyboardInterrupt])
def test_a_stop_ends_the_check_and_its_compilers(child, eventually, stop):
    def on_tick():
        if Path("pids").exists():
            raise stop

    child(HANG)
    with pytest.raises(stop):
        check.verify(TINY, open_task("pendulum"), "cuda:0", on_tick)
    eventually(all_ended)


def test_the_check_does_not_outlive_a_killed_run(eventually):
    hung = f"import evoq.learning.cuda.comparison as c; c.find_fault = lambda *_: exec({HANG!r}); c.main()"
    run = (
        "from evoq.learning.cuda import check; from evoq.tasks.catalogue import open_task\n"
        "from tests.learning.cuda.specs import make_spec\n"
        f"check.COMMAND[1:] = '-c', {hung!r}; check.verify(make_spec((4,)), open_task('pendulum'), 'cuda:0')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", run], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ) as process:
        eventually(Path("pids").exists)
        process.kill()
    eventually(all_ended)


def test_a_missing_compiler_or_header_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(tmp_path))
    assert "C compiler, and there is no gcc or clang" in missing_build_tool()
    (tmp_path / "clang").touch(mode=0o755)
    assert "Python.h" in missing_build_tool()
    (tmp_path / "Python.h").touch()
    assert missing_build_tool() is None
    monkeypatch.setenv("CC", "icc")
    assert "no icc" in missing_build_tool()


def test_doctor_finds_a_fault_in_wide_kernels_alone_and_a_missing_compiler(cli, gpus, monkeypatch):
    def verify(spec, *_):
        if any(is_wide(layer.inputs, layer.outputs) for layer in spec.actor.layers):
            raise Failure("the wide kernels are wrong")

    pytest.importorskip("triton")
    gpus(free=[30])
    build = backend.build
    monkeypatch.setattr(backend, "build", lambda spec, _: build(spec, Placement("cpu", "numba")))
    monkeypatch.setattr(check, "verify", verify)
    monkeypatch.setenv("CC", "absent-cc")
    result = cli("doctor")
    faults = [line for line in result.out.splitlines() if line.startswith("FAULT")]
    assert (result.status, len(faults)) == (1, 2)
    assert "needs a C compiler" in faults[0]
    assert "400,300 actor: the wide kernels are wrong" in faults[1]


def test_an_error_in_one_tests_process_leaves_the_next_a_fresh_one(tmp_path):
    pytest.importorskip("triton")
    worker = Worker(False, tmp_path)
    spoilt = worker("worker.process")
    with pytest.raises(RuntimeError, match="illegal memory access"):
        worker("scenarios.crash", None, None)
    assert worker("worker.process") != spoilt
    worker.close()
