"""Maps have a task's own names and units, and show states that exist."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from evoq.analysis.critics import Critic
from evoq.analysis.dimensions import MAY_NOT_EXIST, dimensions_of, in_ascii
from evoq.analysis.maps import Cut, picture
from evoq.analysis.neat import action_names
from evoq.cli.heatmap import print_map
from evoq.networks.layout import Layout
from evoq.tasks.base import TaskInfo, held_out_states
from evoq.tasks.catalogue import open_task


def critic_for(info, visited):
    layout = Layout.critic(info.observations, (8, 6), info.actions)
    weights = np.random.default_rng(0).normal(size=layout.size).astype(np.float32)
    return Critic("c", "c", info, layout, weights, np.float32(visited))


def critic_on(name):
    task = open_task(name)
    return critic_for(task.info, task.reset(held_out_states(task)[:20]).observations)


def own_task(observations, actions=("push",)):
    low, high = (-1.0,) * len(observations), (1.0,) * len(observations)
    bounds = (0.0,) * len(actions), (4.0,) * len(actions)
    return TaskInfo("never_imported:Own", observations, low, high, *bounds, 9, action_names=actions)


def words(critic):
    return [axis.word for axis in dimensions_of(critic.task, critic.visited).axes]


@pytest.mark.parametrize(
    ("task", "expected", "exist"),
    [
        ("pendulum(g=15)", "theta omega action", True),
        ("cartpole-swingup", "theta omega x speed force", True),
        ("lander", "x y x_speed y_speed angle spin main_engine side_engines", True),
        ("mountain-car-continuous", "position velocity force", True),
        (
            "reacher",
            "elbow shoulder_speed elbow_speed target_along target_across shoulder elbow_action",
            False,
        ),
    ],
)
def test_built_in_tasks_have_their_own_dimensions(task, expected, exist, capsys):
    critic = critic_on(task)
    assert words(critic) == expected.split()
    print_map(critic, "q", None, Cut())
    assert (MAY_NOT_EXIST not in capsys.readouterr().out) == exist


def test_an_angle_is_one_axis_and_actions_are_in_the_tasks_units():
    critic, holds = critic_on("cartpole-swingup"), {"x": 1.0, "Speed": -2.0}
    q, signal = (picture(critic, kind, 3.0, 9, 5, Cut("theta", holds=holds)) for kind in ("q", "signal"))
    theta = q.x.points[3]
    expected = critic.evaluate(np.array([[1, -2, np.cos(theta), np.sin(theta), 3]]), np.array([0.5]))
    assert (q.x.symbol, q.y.symbol, q.y.points[3]) == ("θ", "force", 5)
    assert (q.values[3, 3], 10 * signal.values[3, 3]) == pytest.approx([each.item() for each in expected])


def test_the_pendulums_action_is_the_papers_unless_torque_is_named():
    usual, torque = (picture(critic_on("pendulum"), "signal", cut=Cut(y=y)) for y in (None, "torque"))
    assert (usual.y.high, torque.y.high) == (1, 2)
    np.testing.assert_allclose(torque.values, usual.values / 2)


def test_a_users_cosine_and_sine_are_an_angle_only_if_they_lie_on_the_circle():
    task, angles = own_task(("sin(φ)", "cost", "cos(φ)", "sint")), np.array([0.5, 1.0, 2.0])
    visited = np.column_stack([np.sin(angles), np.cos(angles), np.cos(angles), np.sin(angles)])
    assert words(critic_for(task, visited)) == ["phi", "sint", "cost", "push"]
    found = dimensions_of(task, visited)
    np.testing.assert_allclose(found.observe(found.usual[None, :3]), visited[1:2])
    assert words(critic_for(task, visited / 2)) == ["sin_phi", "cost", "cos_phi", "sint", "push"]
    assert not found.exist
    assert "never_imported" not in sys.modules


def test_every_awkward_name_can_be_typed_in_ascii():
    names = ("V", "v", "速度", "x0", "höhe [m]", "a=b")
    found = dimensions_of(own_task(names, ("v", "λ1")), np.zeros((1, 6)))
    assert [found.find(axis.word) for axis in found.axes] == list(range(8))
    assert [found.find(name) for name in ("速度", "hohe m", "lambda1", "a0")] == [2, 4, 7, 6]
    assert all(axis.word == in_ascii(axis.word) for axis in found.axes)


def test_a_greedy_action_that_is_never_negative_has_no_signed_scale():
    drawn = picture(critic_for(own_task(("x", "y")), np.zeros((1, 2))), "greedy")
    assert not drawn.kind.signed
    assert (drawn.action.low, drawn.action.high) == (0, 4)
    assert set(drawn.values.round(9).flat) <= set(drawn.action.points.round(9))


def test_gymnasiums_original_has_its_twins_names():
    car = critic_on("mountain-car-continuous")
    unnamed = replace(
        car.task, name="MountainCarContinuous-v0", observation_names=("x0", "x1"), action_names=()
    )
    assert words(replace(car, task=unnamed)) == words(car)
    assert dimensions_of(unnamed, car.visited).find("x1") == 1
    info = open_task("acrobot").info
    assert action_names(info) == ("back", "rest", "forward")
    assert action_names(replace(info, name="Acrobot-v1", action_names=())) == action_names(info)
