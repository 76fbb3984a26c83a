"""Runs and studies on a real Slurm of one node, on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

import evoq
from evoq.devices.placement import Placement
from evoq.errors import Mistake
from evoq.jobs.runner import work
from evoq.jobs.sbatch import SlurmSettings
from evoq.jobs.slurm import attend
from evoq.store import squeue
from evoq.store.inode import inode_of
from evoq.store.status import SlurmJob
from evoq.store.writer import Writer
from evoq.studies import report
from evoq.studies.folder import executor_of
from evoq.studies.spec import make_plan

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


@pytest.fixture(scope="module")
def daemons():
    """The cluster's folder. Its ports are fixed, so test processes take turns."""
    if not SLURM_UP.exists():
        pytest.skip("slurm_up.sh is not in ../shared/tools")
    if not all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "munged"])) or os.geteuid():
        pytest.skip("a test cluster needs root, slurm-wlm and munge")
    # munged refuses a socket below a folder that others cannot enter, as pytest's are.
    with FileLock("/tmp/evoq-test-slurm.lock"), tempfile.TemporaryDirectory(dir="/tmp") as name:
        try:
            variables = os.environ | {"SLURM_CONF": f"{name}/slurm.conf"}
            subprocess.run(["bash", SLURM_UP, name], env=variables, check=True, stdout=subprocess.DEVNULL)
            yield Path(name)
        finally:
            shut_down(Path(name))


@pytest.fixture
def cluster(daemons, cli, monkeypatch, eventually):
    monkeypatch.setenv("SLURM_CONF", str(daemons / "slurm.conf"))
    monkeypatch.setattr(squeue, "FRESH_SECONDS", 0.2)
    monkeypatch.setattr(report, "SECTIONS", ())
    eventually(lambda: slurm("sinfo", "--noheader", "--format=%T") == ["idle"])
    yield
    cli("stop", "*")
    slurm("scancel", "--me")
    eventually(lambda: not jobs())


def test_run_resume_and_teach_go_to_slurm(cluster, cli, tiny, spawn, statuses, eventually, results, runs):
    command = ["run", "ddpg", "--on=slurm", "--name=a", "--seeds=0-1", *tiny.options("ddpg", episodes=2)]
    cli(*command, "--slurm=partition=absent").refused("Slurm refuses", "partition")
    assert not runs.exists()

    waiting = spawn(*command, "--slurm=options={hold=true}", "--slurm=minutes=7")
    eventually(lambda: len(jobs()) == 2 and (runs / "a-s1/log.txt").exists())
    assert set(slurm("squeue", "--noheader", "--format=%l")) == {"7:00"}
    (runs / "a-s0").rename(runs / "a")
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait() == 130
    assert "a stopped at episode 0 of 2" in waiting.stderr.read()
    assert statuses() == {"a": "stopped", "a-s1": "stopped"}
    eventually(lambda: not jobs())

    teacher = tiny(runs="teachers").path
    queued = cli("teach", teacher, "--on=slurm", "--detach", "--json", *tiny.options("teach")).json
    assert (queued["status"], queued["job"]["place"]) == ("queued", 0)
    resumed = cli("resume", "a", "--on=slurm", "--set=episodes=3", "--json").json
    assert (resumed["status"], resumed["progress"]["done"]) == ("finished", 3)
    assert resumed["pid"] != os.getpid()
    assert results(evoq.load("a")) == results(tiny("ddpg", episodes=3))
    assert cli("watch", queued["name"]).status == 0


@pytest.mark.parametrize("as_study", [True, False])
def test_requeues_end_in_the_same_weights(
    cluster, tiny, spec, spawn, statuses, eventually, results, runs, as_study
):
    """A study's job gets the time limit's warning, and then is pre-empted. A lone run's gets the warning."""
    alone = ["run", "ddpg", "--name=tiny-ddpg", *tiny.options("ddpg", population=2, actor=8)]
    command = ["study", spec(), "--keep-state"] if as_study else alone
    waiting = spawn(*command, "--on=slurm", "--seeds=3", "--set=episodes=1500", "--set=assess_every=500")
    interrupts = [("scancel", "--signal=USR2"), ("scontrol", "requeue")][: 1 + as_study]
    eventually(lambda: "tiny-ddpg-s3" in statuses())
    run = evoq.load("tiny-ddpg-s3")
    for attempt, interrupt in enumerate(interrupts, 1):
        before = len(run.metrics)
        eventually(lambda: run.state().attempt == attempt and len(run.metrics) > before + 2)  # noqa: B023
        # Held still, it cannot finish before the interruption arrives.
        os.kill(pid := run.state().pid, signal.SIGSTOP)
        (job,) = jobs()
        slurm(*interrupt, job)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
        eventually(lambda: set(jobs().values()) == {"PENDING"})
        assert statuses() == ({"tiny": "running"} if as_study else {}) | {"tiny-ddpg-s3": "queued"}
        slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert waiting.wait() == 0
    assert run.state().attempt == 1 + len(interrupts)
    assert (run.path / "log.txt").read_text().count("started after episode 0:") == 1
    assert results(run) == results(evoq.run("ddpg", config=run.path / "config.toml"))
    assert not (as_study and list(runs.rglob("*.pkl")))


def test_an_array_waits_with_no_process_and_stop_cancels_it(cluster, cli, spec, statuses, eventually, runs):
    cli("study", spec(), "--on=slurm", "--slurm=partition=absent").refused("Slurm refuses", "partition")
    cli("study", "tiny.toml", "--on=slurm", "--device=cuda").refused("--gres=gpu:1")
    assert not runs.exists()

    command = ["study", "tiny.toml", "--on=slurm", "--seeds=0-2", "--slurm=parallel=1", "--detach", *ENDLESS]
    parent = cli(*command, "--json").json["pid"]
    eventually(lambda: list(statuses().values()) == ["running", "running", "queued", "queued"])
    os.kill(eventually(lambda: (pid := evoq.load("tiny").state().pid) != parent and pid), signal.SIGKILL)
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
    job = SlurmJob(name="evoq-silent", place=0, folder=str(run.path.resolve()))
    with Writer.open(run) as writer:
        writer.publish(status="queued", job=job)
    assert run.status == "queued"
    assert cli("stop", run.name).status == 0
    attend(job, Placement("cpu"))  # the job starts after all
    assert (run.status, run.state().attempt) == ("stopped", 1)


def test_a_run_that_never_saves_within_the_time_limit_is_not_requeued_for_ever(monkeypatch):
    requeued, run = [], evoq.run("ddpg", population=1, episodes=1)
    job = SlurmJob(name="evoq-short", place=0, folder=str(run.path.resolve()))
    with Writer.open(run) as writer:
        writer.publish(status="queued", job=job)
    handlers = {}
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(signal, "raise_signal", lambda number: handlers[number]())
    monkeypatch.setattr("evoq.jobs.slurm.requeue", requeued.append)

    def run_out_of_time(writer, asked):
        with writer:
            handlers[signal.SIGUSR2]()

    monkeypatch.setattr("evoq.jobs.slurm.work_on", run_out_of_time)
    for _ in range(3):
        attend(job, Placement("cpu"))
    assert (requeued, run.status) == ([job], "failed")
    assert "minutes" in run.state().error


def test_only_methods_with_gpu_code_ask_for_a_gpu(spec, runs):
    text = 'methods = ["eq", "neat"]\n[slurm]\ngres = "gpu:a100:1"\noptions = {mail-type = "END"}'
    plan = make_plan(spec(text=text), on="slurm")
    executor = executor_of(plan, runs / "tiny")
    eq, neat = (plan.slurm.flags(executor.asked(arm.with_seed(0)).device, 0) for arm in plan.arms)
    assert (eq["gres"], eq["mail-type"]) == ("gpu:a100:1", "END")
    assert "gres" not in neat
    flags = SlurmSettings(memory_gb=2, account=1234, options={"nice": 0}).flags("cpu", 10**12)
    assert (flags["mem"], flags["account"], flags["nice"]) == ("2048M", "1234", 0)


HOSTILE = {
    "SBATCH_PARTITION": "absent",
    "SBATCH_TIMELIMIT": "1",
    "SBATCH_JOB_NAME": "other",
    "SBATCH_ARRAY_INX": "7-9",
    "SBATCH_WAIT": "1",
    "SBATCH_EXPORT": "NONE",
    "SLURM_MEM_PER_CPU": "100",
    "SLURM_MEM_PER_NODE": "100",
    "SLURM_JOB_ID": "999",
    "SLURM_CPUS_PER_TASK": "7",
    "SQUEUE_STATES": "COMPLETED",
    "SQUEUE_PARTITION": "absent",
    "SCANCEL_PARTITION": "absent",
    "SUBMITIT_PREEMPT_SIGNAL": "USR1",
}


def test_slurms_variables_change_nothing_and_a_waiting_run_may_be_moved(
    cluster, cli, spec, spawn, statuses, eventually, runs, monkeypatch, contents
):
    options = '[slurm.options]\nhold = true\nparsable = true\nquiet = true\nmem-per-cpu = "900M"\ntime = 50'
    command = ["study", spec(after=options), "--on=slurm", "--slurm=partition=debug", "--slurm=minutes=7"]
    with monkeypatch.context() as inside_an_allocation:
        for name, value in HOSTILE.items():
            inside_an_allocation.setenv(name, value)
        study = spawn(*command, "--seeds=0-3")
        eventually(lambda: (runs / "tiny/log.txt").exists())
        assert list(statuses().values()) == ["running", *["queued"] * 4]
        assert cli("stop", "tiny-ddpg-s3").status == 0
    eventually(lambda: len(jobs()) == 3)
    assert set(slurm("squeue", "--noheader", "--format=%P,%l,%m")) == {"debug,7:00,900M"}
    (script,) = {path.read_text() for path in runs.glob(".queue/slurm/*/*.sh")}
    assert "--signal=USR2@" in script

    (runs / "tiny-ddpg-s0").rename(runs / "moved")
    shutil.rmtree(runs / "tiny-ddpg-s1")
    strangers = [evoq.run("ddpg", population=1, episodes=1, name=f"tiny-ddpg-s{n}").path for n in (0, 1)]
    before = [*map(contents, strangers)]
    assert statuses()["moved"] == "queued"
    slurm("scontrol", "release", *jobs())
    assert study.wait() == 1
    assert "2 of 4 runs did not finish (tiny-ddpg-s1, tiny-ddpg-s3)" in study.stderr.read()
    assert (statuses()["moved"], statuses()["tiny-ddpg-s2"]) == ("finished", "finished")
    eventually(lambda: not jobs())
    assert [*map(contents, strangers)] == before


@pytest.fixture
def sbatch(tmp_path, monkeypatch):
    """Stand-ins for Slurm's commands, which keep what they are sent. sbatch's answer makes no sense."""
    folder = tmp_path / "bin"
    folder.mkdir()
    scripts = {"sbatch": 'if [ "$1" = --test-only ]; then cat >checked; else cat "$1" >sent; fi'}
    for name, line in (scripts | {"srun": "", "squeue": "", "scancel": 'echo "$@" >cancelled'}).items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda name: dict(
        line.removeprefix("#SBATCH --").partition("=")[::2]
        for line in Path(name).read_text().splitlines()
        if line.startswith("#SBATCH")
    )


def test_the_request_that_is_checked_is_the_one_that_is_sent(cli, spec, sbatch, statuses, monkeypatch):
    monkeypatch.setenv("SBATCH_ACCOUNT", "lab")
    monkeypatch.setenv("SBATCH_QOS", "low")
    ended = cli(
        "study", spec(after="[grid]\ncritic = [[8, 8], [400, 300]]"), "--on=slurm", "--slurm=qos=high"
    )
    assert ended.status == 1, ended
    checked, sent = sbatch("checked"), sbatch("sent")
    assert {name for name in checked | sent if checked[name] != sent[name]} == {"job-name", "output"}
    assert (sent["array"], sent["account"], sent["qos"]) == ("0-3%4", "lab", "high")
    assert "wckey" not in sent

    assert "Slurm did not take the jobs" in ended.err
    assert Path("cancelled").read_text() == f"--name={sent['job-name']}\n"
    assert list(statuses().values()) == ["failed", *["stopped"] * 4]


def test_another_way_to_ask_takes_the_place_of_evoqs_own():
    options = {"mem-per-gpu": "8G", "gpus": 1, "cpus-per-gpu": 2}
    assert SlurmSettings(options=options).flags("cuda", 0) == {"time": 240, "requeue": True, **options}


def test_a_job_that_is_interrupted_after_its_run_moved_records_that_in_the_run(runs, monkeypatch, contents):
    requeued, before, run = [], {}, evoq.run("ddpg", population=1, episodes=1)
    job = SlurmJob(name="evoq-moved", place=0, folder=str(run.path.resolve()), inode=inode_of(run.path))
    with Writer.open(run) as writer:
        writer.publish(status="queued", job=job)

    def move(writer, asked):
        with writer:
            run.path.rename(runs / "moved")
            before.update(contents(shutil.copytree(runs / "moved", run.path)))

    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("evoq.jobs.slurm.requeue", requeued.append)
    monkeypatch.setattr("evoq.jobs.slurm.work_on", move)
    attend(job, Placement("cpu"))
    assert (requeued, evoq.load("moved").last_status().status) == ([job], "stopped")
    assert contents(run.path) == before


def test_a_job_goes_on_with_edited_code_only_as_a_repair(spec, runs, sbatch):
    Path("slurm_code.py").write_text("from evoq.evolution.elitist import Elitist as Mine")
    text = 'methods = ["ga"]\n[settings]\nstrategy = "slurm_code:Mine"\npopulation = 4\ngenerations = 1'
    plan = make_plan(spec(text=text), on="slurm")
    executor = executor_of(plan, runs / "tiny")
    (job,) = executor.create(plan.planned_runs()[0].settings, "job", {})
    run = work(replace(job, placements=[Placement("cpu", "numba")]))
    with Writer.open(run) as writer:
        writer.publish(status="stopped")
    Path("slurm_code.py").write_text("from evoq.evolution.elitist import Elitist\nMine = Elitist")
    del sys.modules["slurm_code"]
    with pytest.raises(Mistake, match="--repaired"):
        executor.reopen([run])
    executor.reopen([run], repaired=True)[0].writer.close()
    assert len(run.code_versions) == 2
