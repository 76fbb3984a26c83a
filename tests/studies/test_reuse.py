"""A study reuses a run for what it holds, and its report is of the runs as they are."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import evoq
from evoq.analysis.critics import unpack
from evoq.jobs.queue import Queue
from evoq.studies import runner

pytestmark = pytest.mark.usefixtures("inline")

TEACH = "[teach]\nactors = [[8]]\nepisodes = 2\npupils = 2"
STRATEGY = """
import os
from evoq.evolution.elitist import Elitist

class Mine(Elitist):
    told = 0

    def tell(self, fitness):
        self.told += 1
        if self.told == 3 and os.path.exists("stop-here"):
            raise KeyboardInterrupt
        assert self.told != {breaks_at}
        super().tell(fitness * {scale})
"""
TASK = """
import gymnasium
from gymnasium.envs.classic_control import PendulumEnv

class Mine(PendulumEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward * {scale}, *rest

gymnasium.register("StudyMine-v0", Mine, max_episode_steps=2)
"""


@pytest.fixture
def own_code(monkeypatch):
    """Save study_code.py, to be imported afresh as a new command would."""
    import gymnasium

    def forget():
        sys.modules.pop("study_code", None)
        gymnasium.registry.pop("StudyMine-v0", None)

    def save(text, scale=1, breaks_at=0):
        forget()
        Path("study_code.py").write_text(text.format(scale=scale, breaks_at=breaks_at))

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(Path.cwd())
    yield save
    forget()


def ga_spec(spec, line='strategy = "study_code:Mine"', seeds="[0]"):
    small = "population = 4\ngenerations = 4\nactor = [4]\nfitness_episodes = 1\ncheckpoint_seconds = 0"
    return spec(f"seeds = {seeds}", line, f"[methods.ga]\n{small}")


def test_lengthened_runs_teach_afresh(cli, spec):
    command = ["study", spec(after=TEACH), "--seeds=0", "--keep-state", "--set=warmup=0", "--json"]
    assert cli(*command).json["runs"] == cli(*command).json["runs"] == ["tiny-ddpg-s0", "tiny-teach"]
    cli("resume", "tiny-ddpg-s0", "--set", "episodes=6")
    longer = [*command, "--set=episodes=6"]
    assert [group["left"] for group in cli(*longer, "--dry-run").json["groups"]] == [0, 1]
    assert cli(*longer).json["runs"] == ["tiny-ddpg-s0", "tiny-teach-2"]
    old, new = (unpack(evoq.load(name))[0].weights for name in ("tiny-teach", "tiny-teach-2"))
    assert np.array_equal(new, evoq.load("tiny-ddpg-s0").critic)
    assert not np.array_equal(new, old)


def test_a_run_that_is_trained_again_to_the_same_critic_needs_no_new_teaching(cli, spec):
    cli("study", spec(after=TEACH), "--seeds=0")
    cli("rm", "tiny-ddpg-s0", "--yes")
    assert cli("resume", "tiny", "--json").json["runs"] == ["tiny-ddpg-s0", "tiny-teach"]


@pytest.mark.parametrize(
    ("text", "line"),
    [(TASK, 'task = "study_code:StudyMine-v0"'), (STRATEGY, 'strategy = "study_code:Mine"')],
    ids=["task", "strategy"],
)
def test_runs_of_edited_code_are_not_pooled(cli, spec, own_code, text, line):
    def names(*options):
        return cli("study", ga_spec(spec, line), "--json", *options).json["runs"]

    own_code(text)
    assert names() == ["tiny-ga-s0"]
    own_code(text, scale=10)
    assert names("--seeds=0-1") == ["tiny-ga-2-s0", "tiny-ga-s1"]
    own_code("# as it first was\n" + text)
    assert names() == ["tiny-ga-s0"]


@pytest.mark.parametrize(
    ("command", "run"), [("resume tiny --repaired", "tiny-ga-s0"), ("study tiny.toml", "tiny-ga-2-s0")]
)
def test_a_stopped_run_goes_on_with_edited_code_only_as_a_repair(
    cli, spec, own_code, contents, runs, command, run
):
    own_code(STRATEGY)
    Path("stop-here").touch()
    assert "tiny-ga-s0 stopped" in cli("study", ga_spec(spec)).err
    Path("stop-here").unlink()
    own_code(STRATEGY, scale=10)
    before = contents(runs)
    cli("resume", "tiny").refused("tiny-ga-s0", "--repaired")
    assert contents(runs) == before
    for each in (command, "resume tiny"):
        study = cli(*each.split(), "--json").json
        assert (study["status"], study["runs"]) == ("finished", [run])


def test_a_run_that_failed_in_the_users_code_needs_no_flag(cli, spec, own_code):
    own_code(STRATEGY, breaks_at=3)
    assert cli("study", ga_spec(spec)).status == 1
    own_code(STRATEGY)
    study = cli("resume", "tiny", "--json").json
    assert (study["status"], study["runs"]) == ("finished", ["tiny-ga-s0"])


def test_the_queue_is_left_to_choose_each_runs_device(cli, spec, monkeypatch):
    handed, train = [], Queue.start
    monkeypatch.setattr(Queue, "start", lambda queue, jobs: (handed.extend(jobs), train(queue, jobs)))
    cli("study", spec(after=TEACH), "--device=auto")
    assert [(job.asked.device, job.asked.backend) for job in handed] == [("auto", "auto")] * 3


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, "stop"])
def test_a_stop_breaks_into_the_report_and_leaves_the_last_one(cli, spec, runs, monkeypatch, statuses, how):
    cli("study", spec(), "--seeds=0")
    last = (runs / "tiny/report.md").read_bytes()

    def endless(plan, finished, absences, folder, *rest):
        (folder / "report.md").write_text("half")
        (runs / "tiny/stop").touch() if how == "stop" else os.kill(os.getpid(), how)
        time.sleep(60)
        pytest.fail("the stop was not heard")

    monkeypatch.setattr(runner, "write_study_report", endless)
    assert cli("resume", "tiny").status == 130
    assert statuses()["tiny"] == "stopped"
    assert (runs / "tiny/report.md").read_bytes() == last


def test_folders_that_move_during_the_report_leave_their_successors_out_of_it(
    cli, spec, runs, monkeypatch, contents
):
    write, read, strangers = runner.write_study_report, [], {}

    def move_first(plan, finished, *rest):
        if not read:
            (runs / "tiny").rename(runs / "moved")
            (runs / "tiny-ddpg-s0").rename(runs / "first")
            evoq.run("ddpg", population=1, episodes=1, name="tiny")
            shutil.copytree(runs / "tiny", runs / "tiny-ddpg-s0")
            strangers.update(contents(runs / "tiny", runs / "tiny-ddpg-s0"))
        read.append([run.name for run in finished])
        return write(plan, finished, *rest)

    monkeypatch.setattr(runner, "write_study_report", move_first)
    study = cli("study", spec(), "--seeds=0", "--json").json
    assert (study["report"], study["runs"], read[-1]) == (str(runs / "moved/report.md"), ["first"], ["first"])
    assert contents(runs / "tiny", runs / "tiny-ddpg-s0") == strangers
