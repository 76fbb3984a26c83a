"""A run goes on only with the task and the code that it began with."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.jobs.digests import code_digest
from evoq.jobs.executor import Foreground
from evoq.jobs.worker import work_on
from evoq.tasks.catalogue import open_task

TASK = '''"""A puck on a line."""
import os

import gymnasium
import numpy as np

from puck_parts.pay import reward


class Puck(gymnasium.Env):
    def __init__(self):
        limit = float(os.environ.get("PUCK_FORCE", 1))
        self.action_space = gymnasium.spaces.Box(-limit, limit, (1,))
        self.observation_space = gymnasium.spaces.Box(-9, 9, (1,))

    def reset(self, *, seed=None, options=None):
        self.x = seed % 7 / 7
        return np.float32([self.x]), {}

    def step(self, action):
        self.x += float(action[0])
        return np.float32([self.x]), reward(self.x), False, False, {}


gymnasium.register("Puck-v0", Puck, max_episode_steps=1)
'''
PAY = """import os

from . import units


def reward(x):
    assert not os.environ.get("PUCK_BREAKS")
    return -abs(x) * units.SCALE
"""
STRATEGY = "from evoq.evolution.elitist import Elitist\n\nclass Mine(Elitist):\n    size = 1\n"
FILES = {
    "puck.py": TASK,
    "puck_parts/pay.py": PAY,
    "puck_parts/units.py": "SCALE = 1\n",
    "puck_search.py": STRATEGY,
}
SETTINGS = {"task": "puck:Puck-v0", "population": 4, "generations": 2, "actor": "2", "fitness_episodes": 2}


def forget():
    """As if a new process began."""
    for name in [name for name in sys.modules if name.startswith("puck")]:
        del sys.modules[name]
    gymnasium.registry.pop("Puck-v0", None)


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))
    forget()


def write_files():
    Path("puck_parts").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)


def digest(**changes):
    settings = resolve("ga", "quick", SETTINGS | changes)
    return code_digest(settings, open_task(settings.task))


def train(name, **changes):
    return evoq.run("ga", name=name, **SETTINGS | changes)


@pytest.fixture(autouse=True)
def _own_code(runs, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    forget()
    write_files()
    yield
    forget()


def test_built_in_and_gymnasiums_own_tasks_go_by_name():
    tasks = ["pendulum", "Pendulum-v1(g=3)", "gymnasium.envs:Pendulum"]
    assert [digest(task=task, strategy="cma") for task in tasks] == [None] * 3


def test_a_digest_ignores_comments_layout_and_place(monkeypatch):
    first = digest()
    sys.path.remove(str(Path.cwd()))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    write_files()
    edit("puck.py", "A puck on a line.", "A puck.")
    edit(
        "puck_parts/pay.py",
        "def reward(x):",
        'def reward( x ):  # nearer is better\n    """Minus the distance."""',
    )
    Path("puck.py").write_bytes(b"\xef\xbb\xbf" + Path("puck.py").read_bytes().replace(b"\n", b"\r\n"))
    assert digest() == first is not None
    assert "elsewhere" in sys.modules["puck"].__file__


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("puck.py", "seed % 7", "seed % 5"), ("puck_parts/units.py", "1", "0"), ("puck_search.py", "1", "2")],
)
def test_changed_code_is_refused(cli, contents, name, old, new):
    train("a", strategy="puck_search:Mine")
    edit(name, old, new)
    before = contents("runs")
    cli("resume", "a", "--set", "generations=3").refused("has changed", "evoq resume a --repaired")
    assert contents("runs") == before


def test_a_repaired_run_pools_with_neither_version_of_its_code(cli):
    run, old = train("a"), digest()
    assert run.code == old
    edit("puck_parts/units.py", "1", "10")
    assert cli("resume", "a", "--set", "generations=3", "--repaired").status == 0
    assert run.code_versions == {0: old, 2: digest()}
    assert len({old, digest(), repaired := run.code}) == 3
    assert evoq.resume(run, generations=4).code == repaired


def test_a_run_that_failed_in_its_code_needs_no_flag_that_once(cli, monkeypatch):
    run = train("a")
    with monkeypatch.context() as patch:
        patch.setenv("PUCK_BREAKS", "1")
        assert cli("resume", "a", "--set", "generations=3").status == 1
    edit("puck_parts/pay.py", 'assert not os.environ.get("PUCK_BREAKS")', "")
    assert cli("resume", "a").status == 0
    assert list(run.code_versions) == [0, 2]
    edit("puck_parts/units.py", "1", "10")
    cli("resume", "a", "--set", "generations=4").refused("--repaired")


def test_changed_spaces_are_refused_even_as_a_repair(cli, monkeypatch):
    train("a")
    longer = ["resume", "a", "--set", "generations=3", "--repaired"]
    with monkeypatch.context() as patch:
        patch.setenv("PUCK_FORCE", "0.25")
        cli(*longer).refused("action space")
    edit("puck.py", "steps=1", "steps=2")
    cli(*longer).refused("time limit")
    edit("puck.py", "-9, 9", "-8, 8")
    cli(*longer).refused("observation space")


def test_a_run_with_no_digest_resumes_as_before(cli):
    run = train("a")
    (run.path / "run.json").write_text(json.dumps({k: v for k, v in run.manifest.items() if k != "code"}))
    (run.path / "repairs.json").unlink(missing_ok=True)
    edit("puck_parts/units.py", "1", "10")
    assert cli("resume", "a", "--set", "generations=3").status == 0
    assert evoq.load("a").code is None


def test_a_queued_run_is_recorded_under_the_code_that_it_starts_with(cli, runs):
    (job,) = Foreground(runs, "cpu").create(resolve("ga", "quick", SETTINGS), "a")
    edit("puck_parts/units.py", "1", "10")
    work_on(job.writer, job.asked)
    run = evoq.load("a")
    assert (run.status, run.code) == ("finished", digest())

    (job,) = Foreground(runs).reopen([run], {"generations": 3})
    edit("puck_parts/units.py", "10", "20")
    work_on(job.writer, job.asked)
    assert (run.status, len(run.metrics)) == ("failed", 2)
    cli("resume", "a").refused("--repaired")


def test_a_process_is_recorded_under_the_code_that_it_loaded():
    first = train("a")
    Path("puck_parts/units.py").write_text("SCALE = 10\n")
    second = train("b")
    assert (second.metrics, second.code) == (first.metrics, first.code)


def test_of_a_script_only_what_its_task_needs_counts():
    ending = """
from evoq.config.resolve import resolve
from evoq.jobs.digests import code_digest
from evoq.tasks.catalogue import open_task
SPEED = {}
print(code_digest(resolve("ga", "quick", dict(task="Puck-v0", generations={})), open_task("Puck-v0")))
"""
    task = TASK.replace("float(action[0])", "SPEED * float(action[0])")

    def of(*numbers):
        Path("script.py").write_text(task + ending.format(*numbers))
        return subprocess.run(
            [sys.executable, "script.py"], capture_output=True, text=True, check=True
        ).stdout

    assert of(1, 5) == of(1, 9) != of(2, 5)
