"""Choosing a device, with made-up GPUs."""

import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.devices import hardware
from evoq.devices.placement import Footprint, Placement, place
from evoq.errors import Failure, Mistake
from evoq.learning import backend as backends
from evoq.learning.cuda import check
from evoq.methods.base import method_class
from evoq.tasks.catalogue import open_task

GB = 10**9


def needs(method, preset, **settings):
    resolved = resolve(method, preset, settings)
    return method_class(resolved).footprint(resolved, open_task(resolved.task), {})


@pytest.fixture(autouse=True)
def _sixteen_cores(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(hardware, "core_count", lambda: 16)


@pytest.mark.parametrize("method", ["eq", "ddpg"])
def test_auto_gives_the_papers_runs_the_gpu_with_most_room_and_falls_back_on_the_cpu(gpus, method):
    gpus(free=[2, 30, 10])
    placements = place(Placement(), needs(method, "paper"))
    assert placements == [Placement("cuda:1", "triton"), Placement("cpu", "numba")]
    assert placements[0].reason.startswith("auto takes cuda:1, which should finish sooner: about ")


@pytest.mark.parametrize(
    ("method", "preset", "task"),
    [("ddpg", "sprint", "pendulum"), ("ddpg", "quick", "pendulum"), ("td3", "quick", "Pendulum-v1")],
)
def test_auto_keeps_small_runs_on_the_cpu(gpus, method, preset, task):
    gpus(free=[30])
    (placement,) = place(Placement(), needs(method, preset, task=task))
    assert placement == Placement("cpu", "numba")
    assert placement.reason.startswith("auto takes the CPU, which should finish sooner")


def test_auto_leaves_a_full_gpu_alone_unless_it_can_wait(gpus):
    gpus(free=[0.5])
    (placement,) = place(Placement(), needs("eq", "paper"))
    assert (placement.device, "GPU memory" in placement.reason) == ("cpu", True)
    assert place(Placement(patient=True), needs("eq", "paper"))[0] == Placement("cuda:0", "triton")


def test_only_a_request_for_triton_itself_has_no_fallback(gpus):
    gpus(free=[30])
    assert place(Placement("cuda"), Footprint(GB))[1:] == [Placement("cpu", "numba")]
    assert place(Placement("cuda", "triton"), Footprint(GB))[1:] == []


def test_cuda_visible_devices_renumbers_the_gpus(gpus, monkeypatch):
    gpus(free=[30, 0.1, 20])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,GPU-2")
    assert place(Placement("cuda"), Footprint(GB))[0].device == "cuda:1"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert place(Placement(), Footprint(GB)) == [Placement("cpu", "numba")]


@pytest.mark.parametrize(
    ("asked", "words"),
    [(("cuda:2",), "last is cuda:1"), (("cuda:0",), "GPU memory"), (("cuda", "numba"), "runs on the CPU")],
)
def test_impossible_requests_are_refused(gpus, asked, words):
    gpus(free=[0.5, 30])
    with pytest.raises(Mistake, match=words):
        place(Placement(*asked), Footprint(GB))


def test_a_run_ends_on_numba_whichever_of_its_kernels_fail_their_check(gpus, monkeypatch):
    def verify(spec, *arguments):
        if spec.actor.widths[1] == 5:
            raise Failure("the kernels are wrong on this GPU")

    gpus(free=[30])
    build = backends.build
    monkeypatch.setattr(check, "verify", verify)
    monkeypatch.setattr(backends, "build", lambda spec, _: build(spec, Placement("cpu", "numba")))
    settings = {"population": 4, "generations": 1, "episodes": 1, "actor": [4], "other_actors": [[5]]}
    with pytest.raises(Failure, match="wrong on this GPU; use --device cpu"):
        evoq.run("eq", backend="triton", **settings)
    summary = evoq.run("eq", device="cuda", **settings).summary()
    assert (summary["status"], summary["backend"]) == ("finished", "numba")
    assert summary["reason"] == "the kernels are wrong on this GPU; using the numba back end on cpu"
