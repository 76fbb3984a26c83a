"""Critics' maps, their colours, and `evoq map`."""

import io
import sys
from itertools import permutations

import numpy as np
import pytest
import torch
from rich.color import Color
from rich.text import Text

from evoq.analysis.critics import Critic, critics_of, snapshot_of
from evoq.analysis.maps import KINDS, Cut, picture
from evoq.analysis.palette import Scale, palette
from evoq.errors import Mistake
from evoq.learning.reference.rules import q_value
from evoq.networks.forward import evaluate
from evoq.networks.layout import Layout
from evoq.tasks.base import TaskInfo


def plain_q(layout, weights, observation, action):
    x = observation
    for n, (matrix, bias) in enumerate(layout.split(weights.astype(float))):
        x = (np.append(x, action) if n == 1 else x) @ matrix + bias[0]
        x = np.maximum(x, 0) if n < len(layout.layers) - 1 else x
    return x[0]


@pytest.fixture
def tent():
    """Q = 3·cos θ - |a - 0.5|."""
    weights = np.zeros(311, np.float32)
    (w1, b1), (w2, b2), (w3, b3) = Layout.critic(3, (20, 10), 1).split(weights)
    w1[0, 0], b1[0, 0], w2[0, 2], w3[2], b3[0] = 1, 1, 1, 3, -3
    w2[-1, :2], b2[0, :2], w3[:2] = (1, -1), (-0.5, 0.5), -1
    return weights


@pytest.mark.parametrize("hidden", [(20, 10), (7, 1), (9, 13, 5), (30, 300)])
def test_q_and_its_slope_for_any_widths(weights, hidden):
    layout, critic, rng = Layout.critic(3, hidden, 1), weights(1, 1, hidden)[0], np.random.default_rng(0)
    observations, actions = rng.normal(size=(21, 3)), rng.uniform(-1, 1, 40)
    q, signal = evaluate(layout, critic, observations, actions)
    at, beyond = (
        np.array(
            [[plain_q(layout, critic, each, action + step) for action in actions] for each in observations]
        )
        for step in (0, 1e-7)
    )
    np.testing.assert_allclose(q, at, atol=1e-10)
    np.testing.assert_allclose(signal, (beyond - at) / 1e-7, atol=1e-5)


def test_each_kind_of_a_known_critic(save, tent):
    critic = critics_of(save("a", critic=tent))[0]
    drawn = {kind: picture(critic, kind, 2.0, columns=7, rows=6) for kind in KINDS}
    theta, action = np.linspace(-np.pi, np.pi, 7), np.linspace(-1, 1, 6)[:, None]
    assert {each.values.shape for each in drawn.values()} == {(6, 7)}
    np.testing.assert_allclose(drawn["q"].values, 3 * np.cos(theta) - abs(action - 0.5), atol=1e-9)
    np.testing.assert_allclose(drawn["signal"].values[:, 3], [1, 1, 1, 1, -1, -1])
    np.testing.assert_allclose(
        drawn["advantage"].values[:, :1], abs(action - 0.5).mean() - abs(action - 0.5), atol=1e-9
    )
    np.testing.assert_allclose(drawn["greedy"].values, 0.5, atol=1 / 39)
    np.testing.assert_allclose(drawn["value"].values[0], 3 * np.cos(theta), atol=1 / 39)
    assert (drawn["q"].y.symbol, drawn["greedy"].y.symbol) == ("a", "ω")


def test_a_snapshot_is_the_critic_of_its_time(save, weights):
    np.testing.assert_array_equal(snapshot_of(save("a"), 1).weights, weights(1, 99)[0])


def colours(depth, signed):
    return np.array([Color.parse(ink).get_truecolor() for ink in palette(depth, signed)], float)


@pytest.mark.parametrize("depth", ["truecolor", "256", "standard"])
def test_colours_keep_order_and_sign(depth):
    luma = [0.2126, 0.7152, 0.0722]
    assert (np.diff(colours(depth, False) @ luma) > 0).all()
    signed = colours(depth, True)
    middle = len(signed) // 2
    assert (signed[:middle, 2] > signed[:middle, 0]).all()
    assert (signed[middle + 1 :, 0] > signed[middle + 1 :, 2]).all()
    assert (np.diff(signed[: middle + 1] @ luma) > 0).all()
    assert (np.diff(signed[middle:] @ luma) < 0).all()


@pytest.mark.parametrize("count", [5, 7, 15, 33])
def test_levels_never_lose_a_sign(count):
    values = np.sort(np.append(np.random.default_rng(0).standard_cauchy(500), [0, 1e-30, -1e-30]))
    levels = Scale.fitting(values, signed=True).levels(values, count)
    np.testing.assert_array_equal(np.sign(levels - count // 2), np.sign(values))
    for each in (levels, Scale.fitting(values, signed=False).levels(values, count)):
        assert (np.diff(each) >= 0).all()
        assert (each[0], each[-1]) == (0, count - 1)


def test_the_printed_map_is_the_right_way_up(cli, save, tent, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    save("[red]a", critic=tent)
    lines = cli("map", "[red]a", "--kind", "signal", "--omega", "-4").out.splitlines()
    assert lines[0] == "[red]a: training signal dQ/da at ω = -4"
    assert (lines[1], lines[-3]) == ("         1|" + "≡" * 48, "        -1|" + "█" * 48)
    assert max(map(len, lines)) <= 60


@pytest.mark.parametrize("kind", KINDS)
def test_a_plain_terminal_gets_ascii(cli, save, monkeypatch, kind):
    save("a")
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert cli("map", "a", "--kind", kind).status == 0
    assert b"theta" in out.buffer.getvalue()


def test_a_colour_terminal_gets_its_own_palette(cli, save, monkeypatch):
    save("a")
    for name, value in {
        "FORCE_COLOR": "1",
        "TERM": "xterm-256color",
        "COLORTERM": "",
        "NO_COLOR": "",
    }.items():
        monkeypatch.setenv(name, value)
    spans = Text.from_ansi(cli("map", "a").out).spans
    assert {span.style.bgcolor.name for span in spans} == set(palette("256", False))


def test_map_explains_itself(cli, save, imported, weights):
    save("a")
    save("flat", critic=np.zeros(311, np.float32))
    save("young", curve=())
    save("elsewhere", world="Other-v0")
    imported("rows", weights(3))
    assert all("constant at 0" in cli("map", "flat", "--kind", kind).out for kind in KINDS)
    assert "--row" in cli("map", "rows").err
    assert cli("map", "rows", "--row", 2).out.startswith("rows[2]: Q")
    assert cli("map", "a", "--at", 1).out.startswith("a@1: Q")
    cli("map", "rows", "--row", 3).refused("last is 2")
    cli("map", "a", "--at", 7).refused("nearest is 1")
    cli("map", "a", "--kind", "signl").refused("did you mean signal")
    cli("map", "a", "--omega", 9).refused("-8 to 8")
    cli("map", "a", "--omega", "nan").refused("-8 to 8")
    cli("map", "young").refused("no champion yet")
    assert cli("map", "elsewhere", "--y", "ω", "--hold", "a=1").out.startswith("elsewhere: Q at torque = 1")
    cli("map", "a", "--hold", "omega").refused("DIM=VALUE")


@pytest.fixture
def arm():
    """A critic of a task with three observations, one of them unbounded, and two actions."""
    task = TaskInfo("Arm-v0", ("x0", "x1", "x2"), (0, -2, -3e38), (1, 2, 3e38), (0, -4), (1, 4), horizon=9)
    layout, rng = Layout.critic(3, (12, 9), 2), np.random.default_rng(0)
    visited = np.float32([[0.1, 0, 5], [0.2, 1, 6], [0.9, 1, 9]])
    return Critic("arm", "arm", task, layout, rng.normal(size=layout.size).astype(np.float32), visited)


@pytest.mark.parametrize(("x", "y"), permutations(["x0", "x2", "a0", "a1"], 2))
def test_any_two_dimensions_agree_with_autograd(arm, x, y):
    cut = Cut(x, y, action="a1", holds={"x1": -1.5})
    drawn = {kind: picture(arm, kind, columns=5, rows=4, cut=cut) for kind in ("q", "signal", "advantage")}
    at = {"x0": 0.2, "x1": -1.5, "x2": 6.0, "a0": 0.5, "a1": 0.0}
    assert {axis.word: value for axis, value in drawn["q"].held.items()} == pytest.approx(
        {name: value for name, value in at.items() if name not in (x, y)}
    )
    at |= {x: drawn["q"].x.points[3], y: drawn["q"].y.points[1]}
    point = torch.tensor([list(at.values())], dtype=torch.float64, requires_grad=True)
    actions = (point[:, 3:] - torch.tensor([0.5, 0.0])) / torch.tensor([0.5, 4.0])
    q = q_value(arm.layout, torch.tensor(arm.weights).double(), point[:, :3], actions)
    assert drawn["q"].values[1, 3] == pytest.approx(q.item(), abs=1e-5)
    assert drawn["signal"].values[1, 3] == pytest.approx(torch.autograd.grad(q, point)[0][0, 4].item())
    assert np.abs(drawn["advantage"].values).max() > 0


def test_an_unbounded_dimension_spans_the_states_visited(arm):
    drawn = picture(arm, "greedy", cut=Cut("x2", "x1"))
    assert (drawn.x.low, drawn.x.high, drawn.y.low, drawn.y.high) == (5, 9, -2, 2)


@pytest.mark.parametrize(
    ("kind", "cut", "words"),
    [
        ("q", Cut("x0", "x0"), "two dimensions"),
        ("q", Cut("x7"), "choose from x0, x1, x2, a0, a1"),
        ("q", Cut(action="x1"), "not an action"),
        ("q", Cut("x1", holds={"x1": 0}), "cannot be held"),
        ("q", Cut(holds={"x1": 7}), "from -2 to 2"),
        ("greedy", Cut("x0", "a0"), "two other dimensions"),
    ],
)
def test_a_plane_that_makes_no_sense_is_refused(arm, kind, cut, words):
    with pytest.raises(Mistake, match=words):
        picture(arm, kind, cut=cut)
