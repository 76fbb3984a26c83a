"""`evoq play`, and the episodes, scenes and charts beneath it."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image
from rich.console import Console

import evoq
from evoq.charts import Curve, chart, thinned
from evoq.config.task_names import TASKS
from evoq.networks.graph import Graph
from evoq.networks.layout import Layout
from evoq.playback.episode import MOST_FRAMES, record
from evoq.playback.terminal import Screen
from evoq.policies.evaluation import OpenTasks, returns
from evoq.policies.policy import ActorPolicy, GraphPolicy
from evoq.tasks.catalogue import open_task

OWN = """
import gymnasium
import numpy as np
from gymnasium.envs.classic_control import PendulumEnv

from evoq import scene
from evoq.tasks.builtin.pendulum import Pendulum


class Marked(Pendulum):
    observations = {"[red]$a^": (-1, 1), "\\x1b[2J": (-1, 1), "c": (-8, 8)}
    horizon, render_fps = 6, 100

    @staticmethod
    def scene(state, action, p):
        return [scene.circle((state[0], p.g), 1.0, "nocolour" if p.g < 0 else "red")]


class Painted(PendulumEnv):
    def render(self):
        if self.g < 0:
            raise RuntimeError("no display")
        return np.full((40, 60, 3), (200, 0, 200), np.uint8)


gymnasium.register("Painted-v0", Painted, max_episode_steps=4)
"""


@pytest.fixture
def own(monkeypatch, tiny):
    Path("drawn.py").write_text(OWN)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tiny("ga-cma", "a", generations=2)
    sys.modules.pop("drawn", None)
    gymnasium.registry.pop("Painted-v0", None)


def untrained(name):
    info, rng = open_task(name).info, np.random.default_rng(0)
    if info.n_actions:
        policy = GraphPolicy(info, Graph.layered(info.observations, 2, info.n_actions, 1.0, rng), 1.0)
    else:
        layout = Layout.actor(info.observations, [4], info.actions)
        policy = ActorPolicy(info, layout, rng.normal(size=layout.size))
    return policy, OpenTasks().fitting("a", info, name)


@pytest.mark.parametrize("name", TASKS)
def test_every_built_in_task_plays_and_fits_any_terminal(name):
    policy, task = untrained(name)
    episode = record(policy, task, 2)
    assert episode.total == pytest.approx(returns(policy, task, 2)[1], rel=1e-6)
    assert len(episode.frames) <= MOST_FRAMES
    assert {len(trace.values) for trace in episode.traces} == {episode.steps}
    first, last = episode.frames[0], episode.frames[-1]
    for width, height in [(80, 21), (20, 8), (200, 50)]:
        screen, console = Screen(episode, episode.chosen(), width, height), Console(width=500)
        lines = console.render_lines(screen.draw(last, "a"), pad=False)
        assert len(lines) <= height
        assert max(sum(segment.cell_length for segment in line) for line in lines) <= width
    assert (screen.scene(first).plain != screen.scene(last).plain) == (name != "job-scheduling")


def test_play_names_its_traces_and_scores_as_eval_does(cli, own):
    out = cli("play", "a", "--at", 1).out
    assert all(f"{name}: " in out for name in ("cos θ", "sin θ", "ω", "torque", "reward"))
    assert f"return {evoq.evaluate(own, episodes=1, at=1)['mean']:.1f}" in out
    assert "\x1b" not in out
    assert "cos θ" not in cli("play", "a", "--trace", "torque").out


def test_a_terminal_gets_an_animation_in_which_names_stay_text(cli, own, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    out = cli("play", "a", "--task", "drawn:Marked").out
    assert all(words in out for words in ("step 0 of 6", "step 6 of 6", "[red]$a^: ", "\\x1b[2J"))
    assert "\x1b[2J" not in out


def colours(path):
    with Image.open(path) as gif:
        gif.seek(gif.n_frames - 1)
        return gif.n_frames, np.asarray(gif.convert("RGB")).reshape(-1, 3).astype(int)


@pytest.mark.parametrize(
    ("task", "frames", "colour"), [("Marked", 2, (255, 0, 0)), ("Painted-v0", 4, (200, 0, 200))]
)
def test_a_video_holds_the_scene(cli, own, task, frames, colour):
    assert cli("play", "a", "--task", f"drawn:{task}", "--video", "a.gif").status == 0
    count, pixels = colours("a.gif")
    assert count == frames
    assert (abs(pixels - colour).max(axis=1) < 16).mean() > 0.05


def test_a_task_that_cannot_render_still_has_traces(cli, own):
    result = cli("play", "a", "--task", "drawn:Painted-v0(g=-1)", "--video", "a.gif")
    assert (result.status, colours("a.gif")[0]) == (0, 4)
    assert "only traces" in result.err
    assert "no display" in result.err


def test_bad_requests_are_refused_in_one_line(cli, own):
    cli("play", "a", "--video", "a.mp4").refused(".gif")
    cli("play", "a", "--video", "absent/a.gif").refused("does not exist")
    cli("play", "a", "--task", "cartpole").refused("2 discrete actions")
    cli("play", "a", "--trace", "torq").refused("did you mean torque")
    cli("play", "a", "--episode", 0).refused("--episode")
    cli("play", "a", "--at", 7).refused("nearest is 2")
    cli("play", "a", "--task", "drawn:Marked(g=-1)").refused("Marked.scene", "nocolour")


def test_a_chart_keeps_its_size_and_every_spike():
    x, y = np.arange(100_001), np.zeros(100_001)
    y[[5, 777, 54_321]] = np.nan, 9, -4
    kept = thinned(x, y, 50)[0]
    assert {0, 777, 54_321, 100_000} <= set(kept)
    assert len(kept) <= 102
    for curves in ([Curve(x, y, label="a")], [Curve(x[:1], y[:1])], []):
        lines = chart(curves, 300, 70, "title").split()
        assert (len(lines), max(line.cell_len for line in lines)) == (70, 300)
    assert chart([Curve(x, y)], 40, 8, ascii_only=True).plain.isascii()
