"""Where the queue puts runs, with made-up cards."""

import pytest

from evoq.devices import hardware
from evoq.jobs.limits import Limits
from evoq.jobs.seats import Need, Seat, Usher

GB, LIMITS = 10**9, Limits()
ANY_CARD, PROCESSOR = Need("cuda", 0, 4 * GB), Need("cpu", 0, 0)


def answers(usher, waiting, limits=LIMITS):
    """Each run's device or reason to wait. The seats stay taken for as long as the usher lives."""
    given = usher.seat([needs if isinstance(needs, list) else [needs] for needs in waiting], limits)
    vars(usher).setdefault("held", []).extend(given)
    return [getattr(answer, "device", answer) for answer in given]


def fill(usher, need, limits, waiting=20):
    return [seat for seat in usher.seat([[need]] * waiting, limits) if isinstance(seat, Seat)]


@pytest.mark.parametrize(
    ("need", "limits", "devices"),
    [
        (ANY_CARD, Limits(), [3, 0, 2]),
        (ANY_CARD, Limits(gpus=2), [3, 0]),
        (ANY_CARD, Limits(gpu_runs=3), [3, 0, 2, 3, 0, 2, 3, 2]),
        (Need("cuda:0", 0, GB), Limits(), [0]),
        (Need("cuda:1", 0, 4 * GB), Limits(), []),
    ],
)
def test_cards_are_filled_around_other_users(gpus, runs, need, limits, devices):
    gpus(free=[9, 1, 39, 20], busy=[0, 0, 95, 0])
    assert [seat.device for seat in fill(Usher(runs), need, limits)] == [f"cuda:{n}" for n in devices]


def test_a_seat_is_free_again_when_its_holder_ends(gpus, runs):
    gpus(free=[30])
    usher = Usher(runs)
    (seat,) = fill(usher, ANY_CARD, Limits())
    seat.lock.close()
    assert answers(usher, [ANY_CARD]) == ["cuda:0"]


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
    assert [seat.threads for seat in fill(Usher(runs), PROCESSOR, limits, waiting)] == threads


def test_memory_that_new_runs_will_claim_is_counted(runs, monkeypatch):
    monkeypatch.setattr(hardware, "host_memory", lambda: (10 * GB, 16 * GB))
    assert len(fill(Usher(runs), Need("cpu", 4 * GB, 0), Limits(cpu_runs=9))) == 2


def test_batches_go_in_order_of_arrival_but_never_wait_for_another_device(gpus, runs):
    gpus(free=[0])
    stuck, early, late, one = Usher(runs), Usher(runs), Usher(runs), Limits(cpu_runs=1)
    assert answers(stuck, [ANY_CARD], one) == ["waiting: no GPU has 4.0 GB free"]
    (seat,) = fill(early, PROCESSOR, one)
    seat.lock.close()
    assert answers(late, [PROCESSOR], one) == ["waiting: earlier runs go first"]
    assert answers(early, [PROCESSOR], one) == ["cpu"]


def test_a_run_too_big_for_free_memory_says_so_and_is_passed(runs, monkeypatch):
    monkeypatch.setattr(hardware, "host_memory", lambda: (10 * GB, 64 * GB))
    big, early, late = Need("cpu", 30 * GB, 0), Usher(runs), Usher(runs)
    assert answers(early, [big, PROCESSOR], Limits(cpu_runs=2)) == [
        "waiting: 30.0 GB of memory is not free",
        "cpu",
    ]
    assert answers(late, [PROCESSOR] * 2, Limits(cpu_runs=2)) == [
        "cpu",
        "waiting: the CPU is full (cpu_runs is 2)",
    ]


def test_a_run_too_big_for_any_card_is_passed_too(gpus, runs):
    gpus(free=[10])
    assert answers(Usher(runs), [Need("cuda", 0, 30 * GB), ANY_CARD]) == [
        "waiting: no GPU has 30.0 GB free",
        "cuda:0",
    ]


def either(on_gpu, on_cpu):
    return [ANY_CARD._replace(seconds=[on_gpu]), PROCESSOR._replace(seconds=[on_cpu])]


def test_auto_uses_the_cores_while_someone_else_fills_the_cards(gpus, runs):
    gpus(free=[0.1])
    (seat,) = Usher(runs).seat([either(600, 40_000)], LIMITS)
    assert (seat.device, seat.reason) == ("cpu", "auto takes the CPU, as no GPU has 4.0 GB free")


def test_auto_counts_the_wait_for_our_own_runs(gpus, runs):
    gpus(free=[30])
    short = answers(Usher(runs / "a"), [either(30, 50)] * 4, Limits(cpu_runs=2))
    assert short == ["cuda:0", "cpu", "cpu", "waiting: the GPUs are full of this folder's runs"]
    long = answers(Usher(runs / "b"), [either(600, 40_000)] * 4, Limits(cpu_runs=2))
    assert long == ["cuda:0", *["waiting: the GPUs are full of this folder's runs"] * 3]
