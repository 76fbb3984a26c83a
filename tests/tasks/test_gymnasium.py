"""Users' own tasks, and the ways in which they go wrong."""

import signal
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

import evoq
from evoq.config.resolve import resolve
from evoq.devices.placement import Placement
from evoq.jobs.executor import Foreground
from evoq.jobs.lifecycle import Progress
from evoq.jobs.runner import work
from evoq.learning.backend import Backend
from evoq.learning.lifetime import evaluate
from evoq.methods.ddpg import Ddpg
from evoq.methods.ga import Ga
from evoq.tasks.catalogue import open_task

pytestmark = pytest.mark.usefixtures("own_code", "few_held_out")

REACH = "own_code:Reach-v0"
SHORT = {
    "eq": {"population": 6, "episodes": 2, "generations": 3},
    "ga": {"population": 6, "generations": 3},
    "ddpg": {"population": 3, "episodes": 4, "assess_every": 2},
    "td3": {"population": 3, "episodes": 4, "assess_every": 2},
}


def method_on(kind, name, task, **changes):
    settings = resolve(name, "quick", {"task": task, **changes})
    return kind(settings, open_task(settings.task), Backend(Placement("cpu", "numba")), {})


@pytest.mark.parametrize("method", SHORT)
def test_an_awkward_task_trains_on_the_tuned_kernels_and_resumes_exactly(method, results):
    run = evoq.run(method, task=REACH, **SHORT[method])
    longer = {f"{run.config.unit}s": 6}
    assert results(evoq.resume(run, **longer)) == results(
        evoq.run(method, task=REACH, **SHORT[method] | longer)
    )
    assert run.summary()["backend"] == "numba"
    assert run.champion["visited"].shape[1] == 3


@pytest.mark.parametrize("method", ["ddpg", "td3", "ga"])
def test_default_settings_learn_it(method):
    run = evoq.run(
        method, task=f"{REACH}(ends=0)", **({"generations": 25} if method == "ga" else {"population": 8})
    )
    assert run.summary()["champion"]["held_out"] > -6  # an actor that stays in the middle gets -20


def test_outputs_reach_the_task_scaled_once():
    task = open_task(REACH)
    episodes = task.reset(np.zeros((3, 1)))
    outcome = episodes.step(np.float32([[-1, -1], [0, 0], [1, 1]]), np.ones(3, bool))
    assert outcome.observations[:, 2].tolist() == [1, 3, 5]


def test_every_stored_row_is_one_step_of_one_episode_and_only_a_true_end_is_terminal():
    ddpg = method_on(Ddpg, "ddpg", REACH, population=1, assess_every=1000)
    for episode in range(40):
        ddpg.step(episode)
    rows = ddpg.learner.state()["replay"][0]
    before, action, continues, after = rows[:, :3], rows[:, 3], rows[:, 6], rows[:, 7:]
    np.testing.assert_allclose(
        after, np.stack([before[:, 0], before[:, 1] + 0.1, 3 + 2 * action], 1), atol=1e-5
    )
    last = np.append(before[1:, 1] == 0, True)
    timed_out = np.isclose(after[:, 1], 1)
    assert continues[~last].all()
    assert not continues[last & ~timed_out].any()
    assert continues[timed_out].mean() > 0.7
    assert last.sum() == 40 > timed_out.sum() > 5


def test_gymnasiums_pendulum_scores_an_actor_as_playing_it_by_hand_does():
    ga = method_on(Ga, "ga", "Pendulum-v1(g=3.0, max_episode_steps=30)", population=2)
    ga.step(0)
    learner, env = ga.evaluator.policies.alone, gymnasium.make("Pendulum-v1", g=3.0)
    learner.reset(ga.evaluator.best["actor"])
    seen, total = env.reset(seed=77)[0], 0
    for _ in range(30):
        seen, reward, *_ = env.step(2 * learner.act(seen[None, None])[0, 0])
        total += reward
    assert evaluate(learner, ga.task, np.array([[77.0]])).item() == pytest.approx(total)


def test_nested_observations_and_shaped_actions_are_flattened():
    run = evoq.run("ddpg", task="own_code:Nested-v0", **SHORT["ddpg"])
    assert (run.task.observations, run.task.action_low, run.task.horizon) == (5, pytest.approx((1, -0.3)), 3)


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (f"{REACH}(fault='images')", ["(96, 96, 3)", "4096"]),
        (f"{REACH}(fault='text')", ["Sequence"]),
        (f"{REACH}(fault='unbounded')", ["unbounded actions"]),
        (f"{REACH}(fault='switches')", ["MultiBinary"]),
        (f"{REACH}(colour=3)", ["colour"]),
        (f"{REACH}(fault=open('x', 'w'))", ["cannot read the task"]),
        (f"{REACH}(3", ["cannot read the task"]),
        ("own_code:Absent-v0", ["unknown task"]),
        ("absent:Reach-v0", ["cannot import absent"]),
        ("pendulum-v1", ["did you mean Pendulum-v1"]),
        ("Pendulum-v9", ["v9"]),
        ("CartPole-v1", ["continuous", "neat"]),
    ],
)
def test_a_task_that_cannot_be_done_is_refused(cli, runs, task, words):
    cli("run", "ddpg", "--task", task).refused(*words)
    assert not runs.exists()


def test_a_task_that_never_ends_is_cut_short_and_says_so(monkeypatch):
    monkeypatch.setattr("evoq.tasks.probing.LONGEST_EPISODE", 3000)
    task = open_task("own_code:Endless-v0")
    task.measure()
    assert "no time limit, so episodes end by step 1000" in task.notice
    ddpg = method_on(Ddpg, "ddpg", "own_code:Endless-v0", population=1)
    assert ddpg.step(0).updates == 1000
    assert ddpg.learner.state()["replay"][0, :, 6].all()


def test_a_task_that_raises_fails_in_one_line_and_keeps_every_generation(runs, results):
    class Saboteur(Progress):
        def update(self, status):
            if status.progress.done == 2:
                Path("armed").touch()

    options = {"task": f"{REACH}(fault='raises')", **SHORT["eq"]}
    with pytest.raises(evoq.Failure, match=r"raised ZeroDivisionError: the simulator broke$"):
        work(Foreground(runs).create(resolve("eq", "quick", options), "a")[0], Saboteur())
    run = evoq.load("a")
    assert (run.status, len(run.metrics), run.critic.ndim) == ("failed", 2, 1)
    assert "own_code.py" in (run.path / "log.txt").read_text()
    Path("armed").unlink()
    assert results(evoq.resume(run)) == results(evoq.run("eq", **options))


def test_a_task_that_hangs_can_still_be_stopped(spawn, eventually, cli):
    worker = spawn("run", "ddpg", "--task", f"{REACH}(fault='hangs')", "--name", "a")
    eventually(Path("hanging").exists)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(timeout=60) == 130
    assert evoq.load("a").status == "stopped"


def test_nan_from_the_task_breaks_only_the_members_that_meet_it():
    tasks = REACH, f"{REACH}(fault='nan when pushed')"
    sound, faulty = (method_on(Ga, "ga", task, population=40, strategy="random") for task in tasks)
    rows = [ga.step(0).row for ga in (sound, faulty)]
    wanted, got = sound.evaluator(sound.learner).fitness, faulty.evaluator(faulty.learner).fitness
    assert rows[0]["broken"] == 0 < rows[1]["broken"] == np.isnan(got).sum() < 40
    np.testing.assert_array_equal(got[~np.isnan(got)], wanted[~np.isnan(got)])


def test_a_task_that_gives_only_nan_fails_in_one_line():
    with pytest.raises(evoq.Failure, match="NaN"):
        evoq.run("ddpg", task=f"{REACH}(fault='nan')", **SHORT["ddpg"])


def test_opening_a_run_never_imports_its_task():
    evoq.run("ddpg", task=REACH, name="a", **SHORT["ddpg"])
    Path("own_code.py").write_text("open('imported', 'w')")
    commands = [
        "list",
        "show a",
        "export a --actor a.npy --metrics m.csv",
        "map a",
        "analyze a",
        "report a -o r.md",
    ]
    code = f"import evoq.cli.main as m; assert not any(m.exit_status(line.split()) for line in {commands})"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert not Path("imported").exists()


def test_an_exported_actor_acts_in_the_tasks_units_without_evoq(cli):
    run = evoq.run("ddpg", task=REACH, name="a", **SHORT["ddpg"])
    assert cli("export", "a", "--actor", "a.pt2").status == 0
    assert b"evoq.learning" not in Path("a.pt2").read_bytes().replace(
        b"evoq.learning.reference.export.Actor", b""
    )
    program, learner = (
        torch.export.load("a.pt2").module(),
        method_on(Ddpg, "ddpg", REACH, population=1).learner,
    )
    learner.reset(run.actor, run.critic, 0.0)
    for seen in (run.champion["visited"][:1], run.champion["visited"]):
        wanted = run.task.scale(learner.act(seen[None])[0])
        np.testing.assert_allclose(program(torch.tensor(seen)), wanted, atol=1e-5)


def test_critics_of_a_task_with_two_actions_are_compared(cli):
    for seed in range(2):
        evoq.run("ddpg", task=REACH, seed=seed, **SHORT["ddpg"])
    found = cli("analyze", "*", "--json").json
    (own, across), _ = found["signal"]["matrix"]
    assert own == 1 > abs(across) > 0
    assert "true_q_r" not in found["critics"][0]
    assert "along a1" in cli("map", "ddpg-s0", "--kind", "signal", "--x", "x2", "--y", "a1").out


@pytest.mark.parametrize("method", ["neat", "neatq", "qlearning"])
def test_discrete_methods_play_cartpole_and_resume_exactly(method, results):
    options = {"task": "CartPole-v1(max_episode_steps=12)", "population": 6, "fitness_episodes": 3}
    options |= {"assess_every": 2} if method == "qlearning" else {"episodes_per_generation": 12}
    length = "episodes" if method == "qlearning" else "generations"
    resumed = evoq.resume(evoq.run(method, **options, **{length: 2}), **{length: 4})
    assert results(resumed) == results(evoq.run(method, **options, **{length: 4}))
    assert 8 < resumed.summary()["champion"]["held_out"] <= 12
