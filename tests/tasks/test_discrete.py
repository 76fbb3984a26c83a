"""Mountain car, job scheduling and its baselines, against accounts written apart from them."""

import gymnasium
import numpy as np
import pytest

from evoq.errors import Mistake
from evoq.tasks import schedulers
from evoq.tasks.base import held_out_states
from evoq.tasks.mountain_car import MountainCar
from evoq.tasks.scheduling import UTILITY, JobScheduling

ACTIVE = np.ones(1, bool)
CORNERS = [
    [0, 0, 0, -50, -150],
    [0, 0, 0, -100, -150],
    [0, -50, -150, -150, -150],
    [0, -100, -150, -150, -150],
]


def begin(task, initial_state):
    return task.reset(np.array([initial_state], float))


def act(episodes, action):
    return episodes.step(np.array([[action]], np.float32), ACTIVE)


@pytest.mark.parametrize("initial_state", [(-0.5, 0.0), (-1.1, -0.07), (-0.9, 0.069), (0.3, -0.01)])
def test_the_car_moves_as_gymnasiums_does(initial_state):
    theirs, ours, ended = (
        gymnasium.make("MountainCar-v0").unwrapped,
        begin(MountainCar(), initial_state),
        False,
    )
    theirs.state = initial_state
    while not ended:
        action = 2 if theirs.state[1] >= 0 else 0
        _, reward, ended, _, _ = theirs.step(action)
        result, (position, velocity) = act(ours, action), theirs.state
        assert (result.rewards[0], result.terminated[0], result.truncated[0]) == (reward, ended, False)
        assert ours.states[0] == pytest.approx([min(position, 0.5), velocity], abs=1e-12)
        bins = [min(int((position + 1.2) / 0.17), 9), 10 + min(int((velocity + 0.07) / 0.014), 9)]
        assert result.observations[0].tolist() == [float(n in bins) for n in range(20)]


def test_the_cars_time_limit_is_no_true_end():
    episodes = begin(MountainCar(), (-0.5, 0.0))
    outcomes = [act(episodes, 1) for _ in range(2500)]
    assert [n for n, result in enumerate(outcomes) if result.truncated[0]] == [2499]
    assert not any(result.terminated[0] for result in outcomes)


def test_held_out_starts_never_change():
    assert held_out_states(MountainCar())[0] == pytest.approx([-0.495836944, 0.032487113])
    types = schedulers.job_types(held_out_states(JobScheduling()))
    assert types[0, :12].tolist() == [2, 1, 1, 1, 3, 2, 3, 2, 2, 1, 0, 3]
    assert np.bincount(types.ravel()) / types.size == pytest.approx([0.25] * 4, abs=0.004)


def test_utilities_follow_the_papers_figure():
    for kind, corners in enumerate(CORNERS):
        assert UTILITY[kind, :201] == pytest.approx(np.interp(range(201), range(0, 201, 50), corners))
    assert UTILITY[:, 250].tolist() == [-250, -200, -150, -150]


@pytest.mark.parametrize("seed", range(4))
def test_scheduling_equals_a_plain_list_of_jobs(seed):
    task, rng = JobScheduling(), np.random.default_rng(seed)
    initial_state = task.initial_states(rng.random((1, 1)))
    episodes, types = begin(task, initial_state[0]), schedulers.job_types(initial_state)[0].tolist()
    waiting, order, total = [(99 - job, job) for job in range(100)], [], 0.0
    for clock in range(200):
        cells = [4 * types[job] + min(age // 50, 3) for age, job in waiting]
        counts = np.bincount(cells, minlength=16)
        assert episodes.observations[0].tolist() == counts.tolist()
        assert episodes.action_mask[0].tolist() == (counts > 0).tolist()
        action = rng.choice(cells) if seed else cells[-1]  # the youngest always, so that others grow very old
        age, job = min(entry for entry, cell in zip(waiting, cells, strict=True) if cell == action)
        result = act(episodes, action)
        assert (result.rewards[0], result.terminated[0]) == (UTILITY[types[job], age], clock == 199)
        assert not result.truncated[0]
        waiting = [(age + 1, other) for age, other in waiting if other != job] + [(0, 100 + clock)] * (
            clock < 100
        )
        order, total = [*order, job], total + result.rewards[0]
    assert schedulers.returns(lambda _: np.array([order]), initial_state) == pytest.approx([total])


@pytest.mark.parametrize("action", [3, -1, 16])
def test_an_empty_cell_cannot_be_served(action):
    with pytest.raises(Mistake, match="does not allow"):
        act(begin(JobScheduling(), [12345]), action)


@pytest.mark.parametrize("name", schedulers.SCHEDULERS)
def test_a_scheduler_serves_every_job_once_and_none_before_it_arrives(name):
    order = schedulers.SCHEDULERS[name](schedulers.job_types(held_out_states(JobScheduling())[:3]))
    assert (np.sort(order) == np.arange(200)).all()
    assert (order <= 99 + np.arange(200)).all()


def test_insertion_equals_trying_every_place():
    types = schedulers.job_types(np.array([[777.0]]))
    served, queue = [], []

    def worth(jobs):
        return round(UTILITY[types[0, jobs], 99 + len(served) + np.arange(len(jobs)) - jobs].sum(), 6)

    for job in range(200):
        if job >= 100:
            served.append(queue.pop(0))
        queue = max(([*queue[:place], job, *queue[place:]] for place in range(len(queue) + 1)), key=worth)
    assert schedulers.insertion(types)[0].tolist() == served + queue


def test_c_mu_serves_the_oldest_job_of_the_type_that_is_losing_most():
    types = np.zeros((1, 200), int)
    types[0, [10, 60, 70]] = 3, 2, 3  # aged 89, 39 and 29, so losing 1, 1 and 2 a step
    assert schedulers.generalised_c_mu(types)[0, :3].tolist() == [
        10,
        70,
        0,
    ]  # by then job 0 is past 100, and losing 1
