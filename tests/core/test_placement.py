"""Choosing a device, with made-up cards."""

import pytest

from evoq.config.resolve import resolve
from evoq.errors import Failure, Mistake
from evoq.learning import hardware, workshop
from evoq.learning.cuda import check
from evoq.learning.placement import Footprint, Placement, place
from evoq.methods.catalogue import method_class
from evoq.methods.fitting import plan_for
from evoq.tasks.catalogue import open_task
from evoq.tasks.pendulum import Pendulum

GB = 10**9


def needs(method, preset, **settings):
    resolved = resolve(method, preset, settings)
    return method_class(method).footprint(resolved, open_task(resolved), {})


@pytest.fixture(autouse=True)
def _sixteen_cores(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(hardware, "core_count", lambda: 16)


@pytest.mark.parametrize("method", ["eq", "ddpg"])
def test_auto_gives_the_papers_runs_the_card_with_most_room_and_falls_back_on_the_cpu(gpus, method):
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


def test_auto_leaves_a_full_card_alone_unless_it_can_wait(gpus):
    gpus(free=[0.5])
    (placement,) = place(Placement(), needs("eq", "paper"))
    assert (placement.device, "GPU memory" in placement.reason) == ("cpu", True)
    assert place(Placement(patient=True), needs("eq", "paper"))[0] == Placement("cuda:0", "triton")


def test_only_a_request_for_triton_itself_has_no_fallback(gpus):
    gpus(free=[30])
    assert place(Placement("cuda"), Footprint(GB))[1:] == [Placement("cpu", "numba")]
    assert place(Placement("cuda", "triton"), Footprint(GB))[1:] == []


def test_cuda_visible_devices_renumbers_the_cards(gpus, monkeypatch):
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


def test_kernels_that_fail_their_check_are_never_trained_on(monkeypatch):
    def verify(*arguments):
        raise Failure("the kernels are wrong on this card")

    monkeypatch.setattr(check, "verify", verify)
    plan, notices = plan_for(resolve("eq", "quick", {"population": 2}), Pendulum()), []
    card, processor = Placement("cuda:0", "triton"), Placement("cpu", "numba")
    with pytest.raises(Failure, match="wrong on this card"):
        workshop.Workshop([card]).learner(plan, Pendulum())
    shop = workshop.Workshop([card, processor], notify=notices.append)
    assert type(shop.learner(plan, Pendulum())).__name__ == "NumbaLearner"
    assert shop.placement == processor
    assert notices == ["the kernels are wrong on this card; using the numba back end on cpu"]
