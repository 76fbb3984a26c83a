"""No episode of a Gymnasium task disturbs another, and its processes end with the run."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import evoq
from evoq.tasks.catalogue import open_task


@pytest.fixture(autouse=True)
def short(own_code, monkeypatch):
    monkeypatch.setattr("evoq.tasks.base.HELD_OUT", 6)
    monkeypatch.setattr("evoq.methods.graphs.VISITED", 30)


PUCK = "own_code:Puck-v0"
SHORT = {
    "eq": {"population": 5, "episodes": 2, "generations": 2},
    "ga": {"population": 5, "generations": 2},
    "td3": {"population": 3, "episodes": 6, "assess_every": 3, "fitness_episodes": 4},
    "neat": {"population": 6, "generations": 2, "episodes_per_generation": 15, "selection": "offline"},
    "neatq": {"population": 6, "generations": 2, "episodes_per_generation": 15},
    "qlearning": {"population": 3, "episodes": 6, "assess_every": 3},
}
DISCRETE = ("neat", "neatq", "qlearning")


def short_run(method, task, *arguments, **changes):
    arguments = [*arguments, *["actions='discrete'"] * (method in DISCRETE)]
    return evoq.run(method, task=f"{task}({', '.join(arguments)})", **SHORT[method] | changes)


def outcome(run):
    return (
        run.metrics,
        run.summary()["champion"],
        {name: each.tobytes() for name, each in run.champion.items()},
    )


def log_of(run):
    return (run.path / "log.txt").read_text()


@pytest.mark.parametrize("method", SHORT)
def test_one_world_on_three_cores_is_the_plain_task_on_one(method, cores):
    cores(1)
    plain = outcome(short_run(method, PUCK))
    cores(3)
    assert outcome(short_run(method, "own_code:OneWorld-v0")) == plain


@pytest.mark.parametrize(
    ("method", "backend", "machine"),
    [("ga", "numba", False), ("ga", "numba", True), ("neatq", "reference", True)],
)
def test_a_task_with_one_licence_runs_as_the_plain_one(method, backend, machine, cores):
    cores(2)
    run = short_run(method, "own_code:OneLicence-v0", f"machine={machine}", backend=backend)
    assert outcome(run) == outcome(short_run(method, PUCK, backend=backend))
    assert not Path("licence").exists()


def test_the_reference_takes_turns_on_one_licence_and_agrees_with_the_kernels():
    options = {"backend": "reference", "episodes": 3}
    run = short_run("td3", "own_code:OneLicence-v0", "machine=True", **options)
    tuned = short_run("td3", PUCK, episodes=3)
    for each in (run, short_run("td3", "own_code:OneWorld-v0", **options)):
        np.testing.assert_allclose(each.critic, tuned.critic, atol=1e-3)
        assert each.metrics[-1] == pytest.approx(tuned.metrics[-1], rel=1e-3)


@pytest.mark.parametrize(
    ("keeps", "renewed"),
    [
        ("nothing", "reset"),
        ("count", "instance"),
        ("module count", "process"),
        ("hidden", "process"),
        ("wins", "reset"),  # random actions never win, so it is the watch that finds these two
        ("module wins", "reset"),
    ],
)
def test_history_after_a_reset_reaches_no_later_episode(keeps, renewed, cores):
    cores(2)
    assert open_task(f"own_code:Remembers-v0(keeps={keeps!r})").isolation.renewed == renewed
    options = {"fitness_episodes": 2, "scaling": False}
    run = short_run("ga", "own_code:Remembers-v0", f"keeps={keeps!r}", **options)
    assert outcome(run) == outcome(short_run("ga", PUCK, **options))
    assert ("keeps history in its process" in log_of(run)) == (renewed == "process")


@pytest.mark.parametrize("task", ["Pendulum-v1", "CartPole-v1", "own_code:OneWorld-v0"])
def test_a_well_behaved_task_is_only_reset(task):
    assert open_task(task).isolation.renewed == "reset"


def test_global_generators_are_seeded_and_any_other_randomness_is_named(cores):
    cores(1)
    first = short_run("ga", "own_code:Windy-v0")
    cores(2)
    assert outcome(short_run("ga", "own_code:Windy-v0")) == outcome(first)
    assert "will not repeat" not in log_of(first)
    assert "will not repeat" in log_of(short_run("ga", "own_code:Windy-v0", "seeded=False"))


def alive(processes):
    return [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]


def test_prints_go_to_the_log_and_every_instance_is_closed(spawn):
    with Path("own_code.py").open("a") as file:
        file.write("print('imported')\n")
    process = spawn("run", "ddpg", "--task", "own_code:Server-v0", "--set", "episodes=2", "--json")
    out, err = process.communicate(timeout=120)
    log = log_of(evoq.load(json.loads(out)["name"]))
    for line in ("imported", "python says hello", "c says hello", "a warning"):
        assert (line in log, line in err) == (True, False)
    assert not list(Path().glob("open-*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_run_that_is_stopped_or_killed(spawn, eventually, number):
    settings = "--set", "episodes=1000000", "--set", "critic=[400,300]"
    process = spawn("run", "ddpg", "--task", "own_code:Server-v0", "--name", "a", *settings)
    eventually(Path("runs/a/metrics/progress.jsonl").exists)
    family = psutil.Process(process.pid).children(recursive=True)
    assert "sleep" in [each.name() for each in family]
    process.send_signal(number)
    assert process.wait(timeout=60) == (130 if number == signal.SIGTERM else -number)
    eventually(lambda: not alive(family), limit=30)
    assert not list(Path().glob("open-*"))


def test_a_crash_and_a_hang_are_each_one_line(cli, monkeypatch):
    crashed = cli("run", "ga", "--task", "own_code:Reach-v0(fault='crashes')", "--name", "a")
    assert crashed.status == 1
    assert crashed.err.splitlines()[-1].endswith("crashed: Killed"), crashed.err
    assert "Traceback" not in crashed.err
    assert "last words" in log_of(evoq.load("a"))
    monkeypatch.setenv("EVOQ_TASK_TIMEOUT", "1")
    with pytest.raises(evoq.Failure, match="hung, and did not answer for 1 s"):
        evoq.run("ga", task="own_code:Reach-v0(fault='hangs')")
    monkeypatch.setenv("EVOQ_TASK_TIMEOUT", "soon")
    cli("run", "ga", "--task", PUCK).refused("EVOQ_TASK_TIMEOUT")


def test_tasks_that_a_script_registers_run_in_the_workers():
    script = """
import gymnasium, evoq, evoq.tasks.base, own_code
evoq.tasks.base.HELD_OUT, PAY = 5, 3.0

class Paid(own_code.Puck):
    def step(self, action):
        return super().step(action)[0], PAY, False, False, {}

gymnasium.register("ByClass-v0", Paid, max_episode_steps=2)
gymnasium.register("ByName-v0", "__main__:Paid", max_episode_steps=3)
gymnasium.register("OnAnother-v0", lambda: gymnasium.make("ByName-v0"), max_episode_steps=1)
for task in ("ByClass-v0", "__main__:ByName-v0", "OnAnother"):
    print(evoq.run("ga", task=task, population=2, generations=1).summary()["champion"]["held_out"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ)
    assert done.stdout.split() == ["6.0", "9.0", "3.0"], done.stderr


def test_a_module_in_the_current_folder_comes_before_pythons_own(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "test", raising=False)
    source = "import gymnasium\ngymnasium.register('Mine-v0', 'own_code:Puck', max_episode_steps=7)\n"
    for name in ("test", "json"):
        Path(f"{name}.py").write_text(source)
    try:
        assert open_task("test:Mine-v0").info.horizon == 7
    finally:
        sys.modules.pop("test", None)
    cli("run", "ga", "--task", "json:Mine-v0").refused("another name")
