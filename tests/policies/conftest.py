import sys
from pathlib import Path

import pytest

TASKS = '''
from evoq.tasks.builtin.cartpole import CartPole
from evoq.tasks.builtin.pendulum import Pendulum


class Loose(Pendulum):
    """The same rules, under other bounds."""

    observations = {"cos": (-5.0, 1.0), "sin": (-1.0, 90.0), "speed": (-80.0, 8.0)}
    actions = {"torque": (-2.0, 7.0)}


class Weak(Pendulum):
    actions = {"torque": (-0.5, 1.0)}


class LooseCart(CartPole):
    observations = {name: (-3.0, 50.0) for name in CartPole.observations}
'''


@pytest.fixture
def bounded(monkeypatch):
    """A user's module, `bounded`, of built-in tasks with other bounds."""
    Path("bounded.py").write_text(TASKS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("bounded", None)
