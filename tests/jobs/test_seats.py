"""Where the queue puts runs, with made-up cards."""

import pytest

from evoq.jobs.limits import Limits
from evoq.jobs.seats import Need, Usher
from evoq.learning import hardware

GB = 10**9
ANY_CARD, PROCESSOR = Need("cuda", 0, 4 * GB), Need("cpu", 0, 0)


def fill(usher, need, limits, waiting=20):
    """Take seats until there is none."""
    seats = []
    while len(seats) < waiting and (seat := usher.seat(need, limits, waiting - len(seats))):
        seats.append(seat)
    return seats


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
    assert usher.seat(ANY_CARD, Limits(), 1).device == "cuda:0"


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
    assert stuck.seat(ANY_CARD, one, 1) is None
    (seat,) = fill(early, PROCESSOR, one)
    seat.lock.close()
    assert late.seat(PROCESSOR, one, 1) is None
    assert early.seat(PROCESSOR, one, 1)
