"""The playback of an actor."""

import pytest

import evoq
from evoq.tasks.base import held_out_states
from evoq.tasks.catalogue import open_task
from tests.tui import samples
from tui.models.playback import play


@pytest.mark.parametrize("task", ["pendulum", "pendulum(g=15, motor=-1)"])
def test_playback_earns_the_held_out_score(task):
    run = evoq.run("eq", task=task, population=4, generations=1, episodes=1, actor=(8, 4), fitness_episodes=2)
    returns = play(run, held_out_states(open_task("pendulum"))[:, :2]).reward.sum(axis=0)
    assert returns.mean() == pytest.approx(run.summary()["champion"]["held_out"], rel=1e-3)


async def test_playback_names_the_member_of_a_family(console, runs):
    samples.save(runs, "a", task=open_task("pendulum(g=(7, 12), motor=[-1, 1])").info)
    async with console("4", "a") as user:
        await user.sees("pendulum(g=9.5, motor=-1)")


async def test_playback_runs_and_steps(console, study):
    async with console("4", "a") as user:
        await user.sees("The actor of ddpg-s0", "Angle θ")
        while user.page.step < 2:
            await user.settle()
        await user.press(*["shift+left"] * 20, "right")
        await user.sees("start 1  step   2")
        await user.press("n")
        await user.sees("start 2")
