"""The steps that docs/architecture.md gives for adding a method in PyTorch alone, and a task."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import evoq
from evoq.config.catalogue import METHODS
from evoq.config.task_names import TASKS, BuiltIn

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"
SMALL = {"population": 1, "episodes": 2, "actor": [4], "critic": [4, 3], "batch": 8, "fitness_episodes": 2}
SMALL |= {"task": "drift", "warmup": 0, "replay": 100}

DRIFT = """
from evoq import Task, xp


class Drift(Task):
    observations = {"x": (-2.0, 2.0)}
    actions = {"push": (-1.0, 1.0)}
    parameters = {"cost": 50.0}
    horizon = 10
    uniforms = 1

    @staticmethod
    def reset(u, p):
        return (2 * u[0] - 1,)

    @staticmethod
    def step(state, action, p):
        return (state[0] + 0.1 * action[0],), -p.cost * xp.abs(state[0]), False
"""


@pytest.fixture(autouse=True)
def added(monkeypatch, tmp_path):
    """The page's files as modules beside the package, and one line in each of the two catalogues."""
    files = re.findall(r"```python\n# (evoq/\S+)\.py\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert [path for path, _ in files] == ["evoq/config/huber", "evoq/methods/huber"]
    for path, source in [*files, ("evoq/tasks/builtin/drift", DRIFT)]:
        file = tmp_path / f"{path}.py"
        file.parent.mkdir(parents=True)
        file.write_text(source, "utf-8")
        package = __import__(path.rpartition("/")[0].replace("/", "."), fromlist=["*"])
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(file.parent)])
    monkeypatch.setitem(METHODS, "huber", "evoq.config.huber:HuberSettings")
    monkeypatch.setitem(TASKS, "drift", BuiltIn("evoq.tasks.builtin.drift:Drift", -60))
    yield
    for name in ("evoq.config.huber", "evoq.methods.huber", "evoq.tasks.builtin.drift"):
        sys.modules.pop(name, None)


def test_the_new_rule_trains_on_the_reference_and_differs_only_where_errors_are_large():
    for task, differs in [("drift(cost=0.1)", False), ("drift", True)]:
        settings = SMALL | {"task": task}
        new, old = evoq.run("huber", **settings), evoq.run("ddpg", backend="reference", **settings)
        assert new.summary()["backend"] == "reference"
        assert np.allclose(new.critic, old.critic, atol=1e-6) != differs


def test_the_new_method_resumes_bit_identically(results):
    part = evoq.run("huber", **SMALL | {"episodes": 1})
    assert results(evoq.resume(part, episodes=2)) == results(evoq.run("huber", **SMALL))


def test_the_commands_take_the_new_method_and_task(cli):
    options = [f"--set={name}={value}" for name, value in SMALL.items()]
    assert cli("run", "huber", *options, "--json").json["status"] == "finished"
    assert cli("eval", "huber-s0", "--task", "drift(cost=0)", "--json").json[0]["mean"] == 0
    assert 'method = "huber"' in cli("settings", "huber").out
    assert "cost=50" in cli("tasks").out
    assert cli("report", "huber-s0", "-o", "report.md").status == 0
    cli("run", "huber", *options, "--backend", "numba").refused("no kernels for huber")
