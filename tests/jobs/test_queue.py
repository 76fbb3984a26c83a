"""Detached runs, with real processes."""

import os
import shutil
import signal

import psutil
import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.jobs import executor

TINY = ["ddpg", "--set", "population=2", "--set", "actor=8", "--set", "assess_every=2"]
ENDLESS = [*TINY, "--set", "episodes=1000000"]


@pytest.fixture(autouse=True)
def _no_run_outlives_its_test(cli):
    yield
    cli("stop", "*")


@pytest.fixture
def statuses(cli):
    return lambda: [run["status"] for run in cli("list", "--json").json]


def processes_of(runs):
    return [
        p
        for p in psutil.process_iter(["cmdline"])
        if any(str(runs) in word for word in p.info["cmdline"] or [])
    ]


def test_detached_seeds_equal_runs_in_the_foreground(cli, results):
    queued = cli(
        "run", *TINY, "--set", "episodes=4", "--seeds", "0,2", "--name", "far", "--detach", "--json"
    ).json
    assert [(run["name"], run["config"]["seed"]) for run in queued] == [("far-s0", 0), ("far-s2", 2)]
    near = cli("run", *TINY, "--set", "episodes=4", "--seeds", "0-2", "--name", "near", "--json").json
    assert [run["status"] for run in near] == ["finished"] * 3
    for seed in (0, 2):
        assert cli("watch", f"far-s{seed}").status == 0
        assert results(evoq.load(f"far-s{seed}")) == results(evoq.load(f"near-s{seed}"))


def test_a_taken_name_refuses_the_whole_batch(cli, runs):
    (runs / "a-s2").mkdir(parents=True)
    cli("run", *TINY, "--seeds", "0-3", "--name", "a", "--detach").refused("a-s2", "taken")
    assert [path.name for path in runs.iterdir()] == ["a-s2"]


def test_the_queue_keeps_to_its_limit_and_stop_leaves_no_process(cli, statuses, eventually, runs):
    assert cli("limits", "--set", "cpu_runs=1").status == 0
    cli("run", *ENDLESS, "--seeds", "0-2", "--name", "a", "--detach")
    eventually(lambda: evoq.load("a-s0").metrics)
    assert statuses() == ["running", "queued", "queued"]
    cli("rm", "a-s2", "--yes").refused("queued")
    assert cli("stop", "a-s1").status == 0
    assert statuses() == ["running", "stopped", "queued"]
    cli("limits", "--set", "cpu_runs=2")
    eventually(lambda: statuses() == ["running", "stopped", "running"])
    assert cli("stop", "a*").status == 0
    assert statuses() == ["stopped"] * 3
    eventually(lambda: not processes_of(runs))
    assert cli("watch", "a-s0").status == 1


def test_a_killed_worker_shows_as_crashed_frees_its_slot_and_resumes(cli, statuses, eventually, results):
    cli("limits", "--set", "cpu_runs=1")
    cli("run", *ENDLESS, "--name", "a", "--detach")
    eventually(lambda: statuses() == ["running"])
    cli("run", *TINY, "--set", "episodes=4", "--name", "b", "--detach")
    eventually(lambda: statuses() == ["running", "queued"])
    os.kill(evoq.load("a").state().pid, signal.SIGKILL)
    eventually(lambda: statuses() == ["crashed", "finished"])
    assert cli("resume", "a", "--set", "episodes=4", "--detach").status == 0
    assert cli("watch", "a").status == 0
    assert results(evoq.load("a")) == results(evoq.load("b"))


def test_runs_outlive_a_hang_up(spawn, cli, statuses, eventually):
    cli("limits", "--set", "cpu_runs=1")
    shell = spawn("run", *ENDLESS, "--seeds", "0-1", "--detach", start_new_session=True)
    shell.communicate()  # it returns only if nothing detached holds on to its output
    with pytest.raises(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGHUP)
    eventually(lambda: statuses() == ["running", "queued"])


def test_stop_signals_no_process(cli, spawn):
    bystander = spawn("run", *ENDLESS, "--name", "bystander")
    run = evoq.run("ddpg", population=1, episodes=1, name="a")
    status = run.path / "status.json"
    status.write_text(
        status.read_text().replace("finished", "running").replace(f": {os.getpid()},", f": {bystander.pid},")
    )
    assert run.state().pid == bystander.pid
    assert "already crashed" in cli("stop", "a").err
    assert bystander.poll() is None


def test_ctrl_c_stops_the_seeds_that_wait_too(spawn, statuses, eventually):
    worker = spawn("run", *ENDLESS, "--seeds", "0-2")
    eventually(lambda: statuses() == ["running", "queued", "queued"])
    worker.send_signal(signal.SIGINT)
    assert worker.wait() == 130
    assert statuses() == ["stopped"] * 3


def test_bad_limits_are_refused(cli):
    cli("limits", "--set", "gpu_runs=0").refused("gpu_runs")
    cli("limits", "--set", "thread=2").refused("did you mean threads")


def test_a_waiting_run_says_why(cli, eventually):
    cli("limits", "--set", "cpu_runs=1")
    cli("run", *ENDLESS, "--seeds", "0-1", "--name", "a", "--detach")
    eventually(lambda: evoq.load("a-s1").state().reason == "waiting: the CPU is full (cpu_runs is 1)")


@pytest.mark.parametrize("fate", ["removed", "moved"])
def test_a_new_run_under_a_queued_runs_name_is_started_once(cli, statuses, eventually, runs, results, fate):
    cli("limits", "--set", "cpu_runs=1")
    cli("run", *ENDLESS, "--name", "blocker", "--detach")
    eventually(lambda: statuses() == ["running"])
    cli("run", *TINY, "--set", "episodes=4", "--seed", 1, "--name", "a", "--detach")
    eventually(lambda: statuses() == ["queued", "running"])
    shutil.rmtree(runs / "a") if fate == "removed" else (runs / "a").rename(runs / "a-moved")
    cli("run", *TINY, "--set", "episodes=4", "--name", "a", "--detach")
    cli("stop", "blocker")
    eventually(lambda: statuses() == ["finished"] * (1 + (fate == "moved")) + ["stopped"])
    eventually(lambda: not processes_of(runs))
    assert evoq.load("a").state().attempt == 1
    alone = cli("run", *TINY, "--set", "episodes=4", "--json").json
    assert results(evoq.load("a")) == results(evoq.load(alone["name"]))


def test_seeds_launched_at_once_each_get_their_own_names(runs, monkeypatch):
    settings, check = resolve("ddpg"), executor.check

    def overtaken(*arguments):
        monkeypatch.setattr(executor, "check", check)
        executor.Foreground(runs).create(settings, seeds=[1, 2])
        return check(*arguments)

    monkeypatch.setattr(executor, "check", overtaken)
    executor.Foreground(runs).create(settings, seeds=[0, 1])
    assert sorted(path.name for path in runs.iterdir()) == ["ddpg-2-s0", "ddpg-2-s1", "ddpg-s1", "ddpg-s2"]
