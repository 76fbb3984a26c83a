"""Where the queue puts runs, with made-up GPUs."""

import pytest

from evoq.devices import hardware
from evoq.jobs.limits import Limits
from evoq.jobs.scheduler import Need, Scheduler, Slot

GB, LIMITS = 10**9, Limits()
ANY_GPU, PROCESSOR = Need("cuda", 0, 4 * GB), Need("cpu", 0, 0)


def answers(scheduler, waiting, limits=LIMITS):
    """Each run's device or reason to wait. The slots stay taken for as long as the scheduler lives."""
    given = scheduler.assign([needs if isinstance(needs, list) else [needs] for needs in waiting], limits)
    vars(scheduler).setdefault("held", []).extend(given)
    return [getattr(answer, "device", answer) for answer in given]


def fill(scheduler, need, limits, waiting=20):
    return [slot for slot in scheduler.assign([[need]] * waiting, limits) if isinstance(slot, Slot)]


@pytest.mark.parametrize(
    ("need", "limits", "devices"),
    [
        (ANY_GPU, Limits(), [3, 0, 2]),
        (ANY_GPU, Limits(gpus=2), [3, 0]),
        (ANY_GPU, Limits(gpu_runs=3), [3, 0, 2, 3, 0, 2, 3, 2]),
        (Need("cuda:0", 0, GB), Limits(), [0]),
        (Need("cuda:1", 0, 4 * GB), Limits(), []),
    ],
)
def test_gpus_are_filled_around_other_users(gpus, runs, need, limits, devices):
    gpus(free=[9, 1, 39, 20], busy=[0, 0, 95, 0])
    assert [slot.device for slot in fill(Scheduler(runs), need, limits)] == [f"cuda:{n}" for n in devices]


def test_a_slot_is_free_again_when_its_holder_ends(gpus, runs):
    gpus(free=[30])
    scheduler = Scheduler(runs)
    (slot,) = fill(scheduler, ANY_GPU, Limits())
    slot.lock.close()
    assert answers(scheduler, [ANY_GPU]) == ["cuda:0"]


@pytest.mark.parametrize(
    ("limits", "waiting", "threads"),
    [
        (Limits(), 1, [8]),
        (Limits(), 2, [4, 4]),
        (Limits(), 20, [1] * 8),
        (Limits(cpu_runs=2, threads=3), 5, [3, 3]),
    ],
)
def test_cores_are_shared(runs, monkeypatch, limits, waiting, threads):
    monkeypatch.setattr(hardware, "core_count", lambda: 8)
    assert [slot.threads for slot in fill(Scheduler(runs), PROCESSOR, limits, waiting)] == threads


def test_memory_that_new_runs_will_claim_is_counted(runs, monkeypatch):
    monkeypatch.setattr(hardware, "host_memory", lambda: (10 * GB, 16 * GB))
    assert len(fill(Scheduler(runs), Need("cpu", 4 * GB, 0), Limits(cpu_runs=9))) == 2


def test_batches_go_in_order_of_arrival_but_never_wait_for_another_device(gpus, runs):
    gpus(free=[0])
    stuck, early, late, one = Scheduler(runs), Scheduler(runs), Scheduler(runs), Limits(cpu_runs=1)
    assert answers(stuck, [ANY_GPU], one) == ["waiting: no GPU has 4.0 GB free"]
    (slot,) = fill(early, PROCESSOR, one)
    slot.lock.close()
    assert answers(late, [PROCESSOR], one) == ["waiting: earlier runs go first"]
    assert answers(early, [PROCESSOR], one) == ["cpu"]


def test_a_run_too_big_for_free_memory_says_so_and_is_passed(runs, monkeypatch):
    monkeypatch.setattr(hardware, "host_memory", lambda: (10 * GB, 64 * GB))
    big, early, late = Need("cpu", 30 * GB, 0), Scheduler(runs), Scheduler(runs)
    assert answers(early, [big, PROCESSOR], Limits(cpu_runs=2)) == [
        "waiting: 30.0 GB of memory is not free",
        "cpu",
    ]
    assert answers(late, [PROCESSOR] * 2, Limits(cpu_runs=2)) == [
        "cpu",
        "waiting: the CPU is full (cpu_runs is 2)",
    ]


def test_a_run_too_big_for_any_gpu_is_passed_too(gpus, runs):
    gpus(free=[10])
    assert answers(Scheduler(runs), [Need("cuda", 0, 30 * GB), ANY_GPU]) == [
        "waiting: no GPU has 30.0 GB free",
        "cuda:0",
    ]


def either(on_gpu, on_cpu):
    return [ANY_GPU._replace(seconds=[on_gpu]), PROCESSOR._replace(seconds=[on_cpu])]


def test_auto_uses_the_cores_while_someone_else_fills_the_gpus(gpus, runs):
    gpus(free=[0.1])
    (slot,) = Scheduler(runs).assign([either(600, 40_000)], LIMITS)
    assert (slot.device, slot.reason) == ("cpu", "auto takes the CPU, as no GPU has 4.0 GB free")


def test_auto_counts_the_wait_for_our_own_runs(gpus, runs):
    gpus(free=[30])
    short = answers(Scheduler(runs / "a"), [either(30, 50)] * 4, Limits(cpu_runs=2))
    assert short == ["cuda:0", "cpu", "cpu", "waiting: the GPUs are full of this folder's runs"]
    long = answers(Scheduler(runs / "b"), [either(600, 40_000)] * 4, Limits(cpu_runs=2))
    assert long == ["cuda:0", *["waiting: the GPUs are full of this folder's runs"] * 3]


def test_a_batch_keeps_its_place_while_its_process_starts(runs):
    early, late = Scheduler(runs), Scheduler(runs)
    early.join([PROCESSOR])
    assert answers(late, [PROCESSOR]) == ["waiting: earlier runs go first"]
    assert answers(early, [PROCESSOR]) == ["cpu"]
