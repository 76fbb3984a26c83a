"""Studies on a real Slurm of one node, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

import evoq
from evoq.jobs.slurm import SlurmSettings
from evoq.learning.placement import Placement
from evoq.store import tickets
from evoq.store.writer import Writer
from evoq.studies import report
from evoq.studies.spec import make_plan
from evoq.studies.venues import venue_for
from evoq.worker.slurm import attend

SLURM_UP = Path(__file__).parents[3] / "shared" / "tools" / "slurm_up.sh"
ENDLESS = ["--set", "episodes=1000000"]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def jobs():
    """The state of each job that has not ended."""
    return dict(word.split("=") for word in slurm("squeue", "--noheader", "--array", "--format=%i=%T"))


def shut_down(folder):
    daemons = []
    for name in ("slurmd", "slurmctld", "munged"):
        with suppress(OSError, ValueError, psutil.NoSuchProcess):
            daemons.append(psutil.Process(int((folder / f"{name}.pid").read_text())))
            daemons[-1].kill()
    for daemon in daemons:  # a container may never reap them
        with suppress(psutil.NoSuchProcess):
            while daemon.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)


@pytest.fixture
def cluster(monkeypatch, eventually):
    """Its ports are fixed, so tests take turns."""
    if not SLURM_UP.exists():
        pytest.skip("slurm_up.sh is not in ../shared/tools")
    if not all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "munged"])) or os.geteuid():
        pytest.skip("a test cluster needs root, slurm-wlm and munge")
    # munged refuses a socket below a folder that others cannot enter, as pytest's are.
    with FileLock("/tmp/evoq-test-slurm.lock"), tempfile.TemporaryDirectory(dir="/tmp") as name:
        monkeypatch.setenv("SLURM_CONF", f"{name}/slurm.conf")
        monkeypatch.setattr(tickets, "FRESH_SECONDS", 0.2)
        monkeypatch.setattr(report, "SECTIONS", ())
        try:
            subprocess.run(["bash", SLURM_UP, name], check=True, stdout=subprocess.DEVNULL)
            eventually(lambda: slurm("sinfo", "--noheader", "--format=%T") == ["idle"])
            yield Path(name)
            slurm("scancel", "--me")
            eventually(lambda: not jobs())
        finally:
            shut_down(Path(name))


def test_requeues_end_in_the_same_bits(cluster, cli, spec, spawn, statuses, eventually, results, runs):
    """First the time limit's warning comes, and then Slurm takes the job back, as it does to pre-empt it."""
    study = spawn(
        "study",
        spec(),
        "--on=slurm",
        "--seeds=3",
        "--keep-state",
        "--set=episodes=1500",
        "--set=assess_every=500",
    )
    eventually(lambda: "tiny-ddpg-s3" in statuses())
    run = evoq.load("tiny-ddpg-s3")
    for attempt, interrupt in enumerate([("scancel", "--signal=USR2"), ("scontrol", "requeue")], 1):
        before = len(run.metrics)
        eventually(lambda: run.state()["attempt"] == attempt and len(run.metrics) > before + 2)  # noqa: B023
        # Held still, it cannot finish before the interruption arrives.
        os.kill(pid := run.state()["pid"], signal.SIGSTOP)
        (job,) = jobs()
        slurm(*interrupt, job)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
        eventually(lambda: set(jobs().values()) == {"PENDING"})
        assert statuses() == {"tiny": "running", "tiny-ddpg-s3": "queued"}
        slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert study.wait() == 0
    assert run.state()["attempt"] == 3
    assert (run.path / "log.txt").read_text().count("started after episode 0:") == 1
    assert results(run) == results(evoq.run("ddpg", config=run.path / "config.toml"))
    assert not list(runs.rglob("*.pkl"))


def test_an_array_waits_with_no_process_and_stop_cancels_it(cluster, cli, spec, statuses, eventually, runs):
    cli("study", spec(), "--on=slurm", "--slurm=partition=absent").refused("Slurm refuses", "partition")
    cli("study", "tiny.toml", "--on=slurm", "--device=cuda").refused("--gres=gpu:1")
    assert not runs.exists()

    command = ["study", "tiny.toml", "--on=slurm", "--seeds=0-2", "--slurm=parallel=1", "--detach", *ENDLESS]
    parent = cli(*command, "--json").json["pid"]
    eventually(lambda: list(statuses().values()) == ["running", "running", "queued", "queued"])
    os.kill(eventually(lambda: (pid := evoq.load("tiny").state()["pid"]) != parent and pid), signal.SIGKILL)
    eventually(lambda: list(statuses().values()) == ["crashed", "running", "queued", "queued"])
    cli("rm", "tiny-ddpg-s1", "--yes").refused("queued")
    shutil.copytree(runs / "tiny-ddpg-s1", runs / "z-copy")
    assert "already crashed" in cli("stop", "z-copy").err

    array = sorted(jobs())
    assert [job.partition("_")[2] for job in array] == ["0", "1", "2"]
    slurm("scancel", array[2])
    eventually(lambda: statuses()["tiny-ddpg-s2"] == "crashed")
    assert cli(*command).status == 0
    assert set(array) & set(jobs()) == set(array[:2])
    assert len(jobs()) == 3

    assert cli("stop", "tiny").status == 0
    assert list(statuses().values()) == ["stopped"] * 4 + ["crashed"]
    eventually(lambda: not jobs())


def test_a_run_stays_queued_while_slurm_is_silent_and_can_still_be_stopped(cli, tmp_path, monkeypatch):
    for name in ("squeue", "scancel"):
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    run = evoq.run("ddpg", population=1, episodes=1)
    ticket = tickets.Ticket("evoq-silent", 0, str(run.path.resolve()))
    with Writer.open(run) as writer:
        writer.publish(status="queued", job=ticket._asdict())
    assert run.status == "queued"
    assert cli("stop", run.name).status == 0
    attend(ticket, Placement("cpu"))  # the job starts after all
    assert (run.status, run.state()["attempt"]) == ("stopped", 1)


def test_a_run_that_never_saves_within_the_time_limit_is_not_requeued_for_ever(monkeypatch):
    requeued, run = [], evoq.run("ddpg", population=1, episodes=1)
    ticket = tickets.Ticket("evoq-short", 0, str(run.path.resolve()))
    with Writer.open(run) as writer:
        writer.publish(status="queued", job=ticket._asdict())
    handlers = {}
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(signal, "raise_signal", lambda number: handlers[number]())
    monkeypatch.setattr("evoq.worker.slurm.requeue", requeued.append)

    def run_out_of_time(writer, asked):
        with writer:
            handlers[signal.SIGUSR2]()

    monkeypatch.setattr("evoq.worker.slurm.work_on", run_out_of_time)
    for _ in range(3):
        attend(ticket, Placement("cpu"))
    assert (requeued, run.status) == ([ticket], "failed")
    assert "minutes" in run.state()["error"]


def test_only_methods_with_gpu_code_ask_for_a_card(spec, runs):
    text = 'methods = ["eq", "neat"]\n[slurm]\ngres = "gpu:a100:1"\noptions = {mail-type = "END"}'
    plan = make_plan(spec(text=text), on="slurm")
    venue = venue_for(plan, runs / "tiny")
    eq, neat = (plan.slurm.flags(venue.asked(arm.with_seed(0)).device, 0) for arm in plan.arms)
    assert (eq["gres"], eq["mail-type"]) == ("gpu:a100:1", "END")
    assert "gres" not in neat
    flags = SlurmSettings(memory_gb=2, account=1234, options={"nice": 0}).flags("cpu", 10**12)
    assert (flags["mem"], flags["account"], flags["nice"]) == ("2048M", "1234", 0)
