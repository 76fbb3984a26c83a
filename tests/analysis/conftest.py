"""Saved runs with chosen critics, made without training."""

from dataclasses import replace

import numpy as np
import pytest

from evoq.config.resolve import resolve
from evoq.networks.layout import Layout
from evoq.store.writer import Checkpoint, Writer
from evoq.tasks.pendulum import Pendulum


@pytest.fixture
def weights():
    """Random critics [count, size]."""

    def draw(count=1, seed=0, hidden=(20, 10)):
        size = Layout.critic(3, hidden, 1).size
        return np.random.default_rng(seed).normal(0, 0.5, (count, size)).astype(np.float32)

    return draw


@pytest.fixture
def save(runs, weights):
    """A run that looks trained. `critic=False` leaves it none, and `curve` is its best fitness by step."""

    def make(
        name, method="eq", *, critic=None, curve=(-900.0, -300.0), world=None, status="finished", **given
    ):
        if "hidden" in given:
            given["critic"] = given.pop("hidden")
        settings = resolve(method, given.pop("preset", "quick"), given)
        seed = list(name.encode())
        theta, omega = np.random.default_rng(seed).uniform(-3, 3, (2, 50))
        champion = {"visited": np.column_stack([np.cos(theta), np.sin(theta), omega]).astype(np.float32)}
        if critic is not False:
            champion["critic"] = weights(1, seed, settings.critic)[0] if critic is None else critic
        info = replace(Pendulum.info, name=world or settings.task)
        with Writer.create(runs / name, settings, info) as writer:
            writer.append("progress", ({settings.unit: n, "best": best} for n, best in enumerate(curve, 1)))
            if curve:
                writer.keep_snapshot(1, {"critic": weights(1, 99)[0]})
                scores = {"fitness": curve[-1], "held_out": curve[-1] - 10}
                writer.save(Checkpoint(len(curve), 0, scores, champion, {}), settings)
            writer.publish(status=status)
        return writer.run

    return make


@pytest.fixture
def imported(cli):
    def make(name, critics, *options):
        np.save("critics.npy", critics)
        assert cli("import", "critics.npy", "--name", name, *options).status == 0

    return make
