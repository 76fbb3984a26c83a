"""The Maps screen shows the library's own numbers."""

from dataclasses import replace

import numpy as np
import pytest

from evoq.analysis.critics import critics_of, snapshot_of
from evoq.analysis.dimensions import dimensions_of
from evoq.analysis.maps import Cut, picture
from evoq.networks.layout import Layout
from evoq.store.run import Run
from evoq.store.writer import Checkpoint
from tests.tui import samples
from tui.library import Library
from tui.models.maps import CriticRef, View, panels_of
from tui.widgets.fields import Field


def test_panels_of_one_task_are_held_at_one_visited_state_and_others_say_theirs(runs):
    other = replace(samples.PENDULUM, name="Other-v0", observation_names=("x0", "x1", "x2"))
    saved = [samples.save(runs, f"a{seed}", seed=seed, task=other) for seed in range(2)]
    samples.save(runs, "pendulum")
    first, second, third = panels_of([CriticRef(entry) for entry in Library(runs).scan()], View())
    assert (first.plane.held, first.plane.dimensions.axes) == (
        second.plane.held,
        second.plane.dimensions.axes,
    )
    visited = np.concatenate([run.champion["visited"] for run in saved])
    assert second.plane.dimensions.usual[:3].tolist() in visited.tolist()
    assert (second.title, third.content.title) == ("a1", "pendulum · ω = 0")


def value(critic, theta, omega, action, signal=False):
    return critic.evaluate(np.array([[np.cos(theta), np.sin(theta), omega]]), np.array([action]))[
        signal
    ].item()


async def test_the_cursor_reads_the_critic(console, study):
    run = Run(study / "eq-s0")
    champion = critics_of(run)[0]
    async with console(*["down"] * 3, "4") as user:
        panel = user.page.panels[0]
        await user.sees("eq-s0", f"Q {value(champion, 0, 0, 0):.4g}")
        await user.press("right_square_bracket", "right_square_bracket", "shift+right", "up")
        theta, action = np.linspace(-np.pi, np.pi, 201)[panel.cursor[1]], panel.cursor[0] / 40 - 1
        assert theta > 0 < action
        await user.sees(f"ω = 2  θ = {theta:.2f}  a = {action:.2f}")
        assert panel.reading == pytest.approx(value(champion, theta, 2, action))
        await user.press("m", "comma")
        await user.sees("eq-s0 · generation 15")
        assert panel.reading == pytest.approx(value(snapshot_of(run, 15), theta, 2, action, signal=True))
        await user.press("t")
        await user.sees("─ eq-s0 ─")
        assert panel.reading == pytest.approx(value(champion, theta, 2, action, signal=True))


async def test_marked_critics_stand_side_by_side_in_step(console, study):
    async with console("space", "down", "down", "space", "4", "comma", "right") as user:
        await user.sees("ddpg-s0 · episode 30", "eq-s0 · generation 15")
        first, second = user.page.panels[:2]
        assert first.cursor == second.cursor != (40, 100)
        assert first.grid.scale != second.grid.scale
        await user.press("s")
        assert first.grid.scale == second.grid.scale
        await user.press("minus", "n")
        assert "ddpg-s0" not in user.screen


async def test_runs_without_a_critic_or_on_another_task(console, runs):
    samples.save(runs, "bare", without=["critic", "actor"])
    other = replace(samples.PENDULUM, name="Other-v0", observation_names=("x0", "x1", "x2"))
    critic = critics_of(samples.save(runs, "elsewhere", task=other))[0]
    async with console("a", "4", size=(200, 50)) as user:
        await user.press("x", "x", "right_square_bracket")
        await user.sees("bare has no critic", "x2 = 0.00")
        held = dimensions_of(other, critic.visited).usual[:3] + np.array([2 / 16, 0, 0])
        expected = critic.evaluate(np.array([[*held[:2], 0.0]]), np.zeros(1))[0].item()
        assert user.page.panels[1].reading == pytest.approx(expected)
        await user.press("a")
        await user.sees("bare has no actor")
        await user.press("escape", "minus", "n", "a")
        await user.sees("only the pendulum can be played back")
        samples.save(runs, "pendulum")
        await user.refresh()
        await user.press("escape", "1", "a", "5")
        await user.sees("elsewhere learned Other-v0")


async def test_any_plane_and_action_can_be_chosen(console, runs):
    arm = replace(samples.POLE, name="Arm-v0", action_low=(-1, -1), action_high=(1, 1), n_actions=0)
    layout = Layout.critic(3, (20, 10), 2)
    with samples.begin(runs, "arm", task=arm) as writer:
        weights = np.random.default_rng(0).uniform(-1, 1, layout.size).astype(np.float32)
        champion = {"critic": weights, "visited": np.zeros((1, 3), np.float32)}
        writer.save(Checkpoint(1, 1, {"fitness": 0.0, "held_out": 0.0}, champion, {}), writer.run.config)
        writer.publish(status="stopped")
    samples.save(runs, "pendulum")

    def shows(kind, cut):
        expected = picture(critics_of(writer.run)[0], kind, columns=201, rows=81, cut=cut).values
        return np.allclose(user.page.panels[0].grid.values, expected)

    async with console("4", "m", "A", "x") as user:
        assert "along a1" in user.screen
        assert shows("signal", Cut("x1", "a1", "a1"))
        await user.press("y")
        assert shows("signal", Cut("x1", "x0", "a1"))
        await user.press("d")
        await user.type("x9")
        await user.press("enter")
        await user.sees("unknown dimension 'x9'")
        for field, text in zip(user.page.query(Field), ("A0", "x2", "a0", "a1 = 0.5"), strict=True):
            field.put(text)
        await user.press("enter", "right_square_bracket")
        assert shows("signal", Cut("a0", "x2", "a0", {"a1": 0.625}))
        await user.press("m", "m")
        assert shows("greedy", Cut("x0", "x2", "a0", {"a1": 0.625}))
        await user.press("n")
        await user.sees("pendulum", "θ = 0.00  ω = 0.00")


async def test_each_row_of_an_import_has_a_map(console, cli):
    np.save("critics.npy", [samples.critic(seed) for seed in range(3)])
    assert cli("import", "critics.npy", "--name", "theirs").status == 0
    async with console() as user:
        await user.sees("theirs finished", "no curves")
        await user.press("4", "n", "n", "n")
        await user.sees("theirs[2]", "3 of 3")
