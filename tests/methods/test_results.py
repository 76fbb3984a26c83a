"""What a run computes, and what that does and does not depend on."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import evoq
from evoq.config.catalogue import METHODS
from evoq.config.resolve import resolve
from evoq.config.seeds import Purpose, generator
from evoq.devices.placement import Placement
from evoq.learning.backend import Backend, build
from evoq.learning.lifetime import evaluate
from evoq.methods.actors import learner_spec
from evoq.methods.eq import Eq
from evoq.store.files import read_arrays, write_arrays
from evoq.tasks.base import held_out_states
from evoq.tasks.catalogue import open_task


def test_run_show_and_list_print_the_same_json(cli, tiny):
    printed = cli("run", "eq", "--name", "a", "--json", "--seed", 4, *tiny.options()).json
    assert printed == cli("show", "a", "--json").json
    assert [printed] == cli("list", "--json").json
    assert [printed[key] for key in ("name", "method", "status", "backend")] == [
        "a",
        "eq",
        "finished",
        "numba",
    ]
    assert (printed["progress"]["done"], printed["progress"]["total"], printed["updates"]) == (
        3,
        3,
        6 * 3 * 200,
    )
    assert (printed["config"]["actor"], printed["config"]["seed"]) == ([8, 8], 4)
    assert printed["seconds"]["train"] > 0
    shown = cli("show", "a").out
    assert shown.index(f"{printed['champion']['held_out']:.1f}") < shown.index("fitness")


@pytest.mark.parametrize("method", ["eq", "ddpg"])
def test_the_saved_champion_reproduces_its_scores(tiny, method):
    run, task = tiny(method, seed=2), open_task("pendulum")
    learner = build(learner_spec(run.config, task).alone(), Placement("cpu", "numba"))
    learner.reset(run.actor, run.critic, 0.0)
    own = task.initial_states(generator(2, Purpose.FITNESS_STATES).random((5, 2)))
    scores = {
        "fitness": evaluate(learner, task, own).mean(),
        "held_out": evaluate(learner, task, held_out_states(task)).mean(),
    }
    assert run.summary()["champion"] == scores
    assert run.metrics[-1]["best"] == scores["fitness"] != scores["held_out"]


def test_a_seed_decides_the_run(tiny, kind, results):
    first, again, other = (results(tiny(kind, seed=seed)) for seed in (1, 1, 2))
    assert first == again
    learned = "champion.critic" if kind in ("eq", "generalist", "ddpg", "td3") else "metrics/progress.jsonl"
    assert first[learned] != other[learned]


def test_saving_more_often_changes_nothing(tiny, kind, results):
    assert results(tiny(kind, checkpoint_seconds=0)) == results(tiny(kind))


def test_assessing_more_often_changes_no_weight(tiny, results):
    often, seldom = (results(tiny("ddpg", assess_every=every)) for every in (1, 100))
    weights = [name for name in often if name.startswith(("state.learner.", "champion."))]
    assert "state.learner.actor" in weights
    assert [often[name] for name in weights] == [seldom[name] for name in weights]


def test_the_thread_count_changes_nothing(results):
    code = (
        "import sys, evoq.tasks.base, tests.fixtures.runs as fixtures; evoq.tasks.base.HELD_OUT = 130\n"
        f"for method in {list(METHODS)}:\n"
        "    more = {'episodes_per_generation': 46} if 'neat' in method else {}\n"
        "    fixtures.Tiny()(method, method, sys.argv[1], population=23, fitness_episodes=130, **more)"
    )
    for threads in ("1", "3"):
        variables = {"NUMBA_NUM_THREADS": threads, "PYTHONPATH": str(Path(__file__).parents[2])}
        subprocess.run([sys.executable, "-c", code, threads], env=os.environ | variables, check=True)
    for method in METHODS:
        assert results(evoq.load(f"1/{method}")) == results(evoq.load(f"3/{method}")), method


def test_the_reference_back_end_trains_alike_and_says_that_it_is_in_use(cli, tiny):
    options = tiny.options(generations=1, actor_rate=1e-4)
    slow, fast = (cli("run", "eq", "--json", "--backend", name, *options) for name in ("reference", "auto"))
    assert "reference back end" in slow.err
    assert "reference" not in fast.err
    assert slow.json["backend"] == "reference"
    assert slow.json["champion"] == pytest.approx(fast.json["champion"], rel=1e-3)


def test_paper_code_changes_ddpgs_critics(tiny):
    assert resolve("ddpg", "paper-code").model_dump() == resolve("ddpg", "paper").model_dump() | {
        "judge_next_state": True,
        "time_limit_terminal": True,
    }
    plain = tiny("ddpg").critic
    assert not np.array_equal(plain, tiny("ddpg", judge_next_state=True).critic)
    assert not np.array_equal(plain, tiny("ddpg", time_limit_terminal=True).critic)


def test_a_nan_critic_is_counted_and_changes_no_other_members_fitness():
    settings = resolve("eq", "quick", {"population": 4, "elites": 1, "episodes": 1})
    sound, poisoned = (
        Eq(settings, open_task("pendulum"), Backend(Placement("cpu", "numba")), {}) for _ in range(2)
    )
    poisoned.strategy.ask(None)[0, -1] = np.nan  # the last bias, which no training signal depends on
    assert (sound.step(0).row["broken"], poisoned.step(0).row["broken"]) == (0, 1)
    np.testing.assert_array_equal(
        sound.evaluator(sound.learner).fitness[1:], poisoned.evaluator(poisoned.learner).fitness[1:]
    )
    assert np.isfinite(poisoned.strategy.ask(np.random.default_rng(0))).all()


def test_a_run_whose_members_all_diverge_fails_in_one_line(cli, tiny):
    result = cli("run", "ddpg", "--name", "a", *tiny.options("ddpg", critic_rate=1e30))
    assert result.status == 1
    assert "NaN" in result.err.splitlines()[-1]
    assert evoq.load("a").status == "failed"


def test_short_runs_learn():
    assert evoq.run("ddpg", "sprint", seed=5).summary()["champion"]["held_out"] > -170
    best = [row["best"] for row in evoq.run("eq", population=100, generations=12, seed=5).metrics]
    assert best[-1] > best[0] + 200


def test_export_writes_the_champion_and_every_row(cli, tiny):
    run = tiny("ddpg", name="a")
    assert cli("export", "a", "--critic", "c.npy", "--actor", "a.weights", "--metrics", "m.csv").status == 0
    np.testing.assert_array_equal(np.load("c.npy"), run.critic)
    np.testing.assert_array_equal(np.load("a.weights"), run.actor)
    assert (run.critic.shape, run.critic.dtype) == ((311,), np.float32)
    with open("m.csv") as file:  # noqa: PTH123
        rows = [{key: float(cell) for key, cell in row.items() if cell} for row in csv.DictReader(file)]
    assert rows == run.metrics
    assert [row["episode"] for row in rows] == [1, 2, 3, 4, 5, 6]


def test_a_run_opens_and_goes_on_after_a_move(tiny, tmp_path, results):
    run, whole = tiny(name="a"), tiny(generations=5)
    identity, moved = run.manifest["id"], shutil.move(run.path, tmp_path / "elsewhere [1]")
    opened = evoq.resume(moved, generations=5)
    assert (opened.name, opened.manifest["id"], opened.task) == (
        "elsewhere [1]",
        identity,
        open_task("pendulum").info,
    )
    assert opened.champion["visited"].shape == (200, 3)
    assert results(opened) == results(whole)


def test_a_setting_that_a_run_lacks_takes_its_default_and_not_its_presets(tiny):
    run = tiny()
    lines = (run.path / "config.toml").read_text().splitlines(keepends=True)
    (run.path / "config.toml").write_text("".join(line for line in lines if "actor_rate =" not in line))
    del run.manifest["settings"]["actor_rate"]
    assert run.config.actor_rate == 1e-4 != resolve("eq").actor_rate


def test_a_checkpoint_goes_on_with_another_back_end(tiny):
    whole, run = (
        tiny("ddpg", episodes=2, actor_rate=1e-5, critic_rate=1e-4),
        tiny("ddpg", episodes=1, actor_rate=1e-5, critic_rate=1e-4),
    )
    evoq.resume(run, episodes=2, backend="reference")
    assert run.summary()["backend"] == "reference"
    np.testing.assert_allclose(run.critic, whole.critic, atol=1e-3)


def test_arrays_of_any_layout_survive_saving(tmp_path):
    arrays = {
        "strided": np.arange(24.0).reshape(2, 3, 4)[:, :2].T,
        "scalar": np.array(3),
        "none": np.zeros((2, 0)),
    }
    write_arrays(tmp_path, "a.safetensors", arrays, {"n": 1})
    loaded, notes = read_arrays(tmp_path / "a.safetensors")
    np.testing.assert_equal((loaded, notes), (arrays, {"n": 1}))


@pytest.mark.parametrize(
    ("arguments", "unloaded"),
    [
        (["--help"], ["torch", "numba", "gymnasium", "numpy"]),
        (["list"], ["torch", "numba", "gymnasium", "numpy"]),
        (["show", "a"], ["torch", "numba", "gymnasium", "numpy"]),
        (["resume", "a", "--set", "generations=4"], ["torch", "gymnasium"]),
    ],
)
def test_commands_load_only_what_they_need(tiny, arguments, unloaded):
    tiny(name="a")
    code = f"import sys, evoq.cli.main as m; assert not m.exit_status({arguments}); print(*sys.modules)"
    loaded = (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
        .stdout.splitlines()[-1]
        .split()
    )
    assert "evoq.store.run" in loaded
    assert not set(unloaded) & set(loaded)


def test_doctor_tries_the_kernels_and_names_a_fault(cli, tmp_path):
    assert "the numba kernels work" in cli("doctor").out
    (tmp_path / "file").touch()
    result = cli("doctor", "--runs", "file/runs")
    assert (result.status, "cannot be written" in result.out) == (1, True)


def test_a_forked_process_can_train_after_its_parent_has():
    code = (
        "import os, evoq; run = lambda: evoq.run('ddpg', episodes=1); run()\n"
        "if not os.fork(): run(); os._exit(0)\n"
        "assert os.wait()[1] == 0"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
    assert evoq.load("ddpg-s0-2").status == "finished"
