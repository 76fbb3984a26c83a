"""Whatever is typed is taken, or refused in one true line; and numbers are shown and compared as numbers."""

import os
import tomllib
from pathlib import Path

import numpy as np
import pytest

import evoq
from evoq.cli.output import print_runs, print_summary
from evoq.cli.progress import Bar, Lines
from evoq.config.catalogue import METHODS, settings_class
from evoq.config.resolve import read_toml, resolve, to_template, to_toml
from evoq.config.task_names import TASKS
from evoq.config.words import means, natural_order, score
from tests.tui import samples

TINY = {"population": 4, "generations": 1, "fitness_episodes": 1}
DEEP, LONG = "[" * 2000 + "]" * 2000, "9" * 5000


@pytest.mark.parametrize(
    ("typed", "usual"),
    [("eQ", "eq"), ("DDPG", "ddpg"), ("NEAT+Q", "neatq"), ("Q-learning", "qlearning"), ("Td3", "td3")],
)
def test_methods_and_presets_are_taken_as_papers_spell_them(cli, typed, usual):
    assert resolve(typed, "Paper", {"method": typed.upper()}) == resolve(usual, "paper")
    assert cli("settings", typed, "--preset", "PAPER").out == cli("settings", usual, "--preset", "paper").out


@pytest.mark.parametrize(
    ("name", "typed", "usual"),
    [
        ("task", "PENDULUM", "pendulum"),
        ("task", "pendulum() ", "pendulum"),
        ("task", "Mountain Car", "mountain-car"),
        ("task", "server job scheduling", "job-scheduling"),
        ("task", "Pendulum", "Pendulum"),
        ("task", "MountainCar", "MountainCar"),
        ("strategy", "CMA-ES", "cma"),
        ("strategy", "sep-CMA", "sepcma"),
        ("strategy", "OpenAI-ES", "openai"),
    ],
)
def test_tasks_and_strategies_take_their_usual_spelling(name, typed, usual):
    settings = resolve("ga", "quick", {name: typed})
    assert settings[name] == usual
    assert settings == resolve("ga", "quick", {name: usual})


def test_an_own_strategy_keeps_its_spelling():
    Path("Mine.py").write_text("class CMA: ...")
    assert resolve("ga", "quick", {"strategy": "Mine:CMA"})["strategy"] == "Mine:CMA"


def test_python_takes_paths_and_numpy_values_and_saves_the_usual_spelling():
    run = evoq.run("GA", name=Path("mine"), task="PENDULUM", actor=np.array([3, 2]), seed=np.int64(2), **TINY)
    assert (run.name, run.method, run.config.task, run.config.actor) == ("mine", "ga", "pendulum", (3, 2))


@pytest.mark.parametrize(
    "given",
    [
        {"name": Path("a/b")},
        {"seed": 10**5000},
        {"actor": [10**5000]},
        {"preset": None},
        {"task": ["pendulum"]},
        {"population": np.True_},
    ],
    ids=range(6),
)
def test_python_refuses_odd_values_as_mistakes(given, runs):
    with pytest.raises(evoq.Mistake):
        evoq.run("ga", **TINY | given)
    assert not runs.exists()


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--set", f"actor={DEEP}", "actor cannot be"),
        ("--set", f"seed={LONG}", "seed cannot be"),
        ("--set", f"seed=0x{LONG}", "seed cannot be"),
        ("--config", "/dev/zero", "over 1 MiB"),
        ("--task", "Pendulum-v1(g={[]:1})", "cannot read the task"),
        ("--task", "Pendulum-v1(g=1)(g=2)", "cannot read the task"),
        ("--task", "Pendulum-v1(g=1, g=2)", "each argument once"),
        ("--task", f"Pendulum-v1(g={'-' * 5000}1)", "cannot read the task"),
        ("--task", "Pendulum-v1(max_episode_steps=True)", "max_episode_steps cannot be"),
        ("--task", "job-scheduling(g=15)", "no parameters"),
        ("--task", "math:pendulum", "unknown task 'math:pendulum'"),
    ],
    ids=range(11),
)
def test_the_command_refuses_odd_values_in_a_short_line(cli, option, value, words):
    result = cli("run", "ga", option, value)
    result.refused(words)
    assert len(result.err) < 300


@pytest.mark.parametrize(("value", "words"), [(DEEP, "too deeply"), (LONG, "too many digits")], ids=range(2))
def test_a_file_with_an_odd_value_is_named(cli, value, words):
    Path("odd.toml").write_text(f"actor = {value}")
    cli("run", "ga", "--config", "odd.toml").refused("odd.toml", words)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_settings_come_through_a_pipe_with_any_line_ends(end):
    reading, writing = os.pipe()
    os.write(writing, f"\ufeffseed = 3{end}batch = 4{end}".encode())
    os.close(writing)
    assert read_toml(Path(f"/dev/fd/{reading}")) == {"seed": 3, "batch": 4}
    os.close(reading)


def test_a_file_that_ends_early_is_not_taken_for_an_interruption(cli, monkeypatch):
    def fail(*_, **__):
        raise EOFError("Ran out of input")

    monkeypatch.setattr("evoq.cli.saved.matching", fail)
    result = cli("list")
    assert (result.status, result.err.strip()) == (1, "evoq: EOFError: Ran out of input")


def test_a_printed_file_lets_elites_follow_the_population(cli):
    edited = cli("settings", "eq").out.replace("\npopulation = 800\n", "\npopulation = 60\n")
    assert resolve("eq", "quick", tomllib.loads(edited)).elites == 3
    assert resolve("eq", "quick", tomllib.loads(edited.replace("# elites =", "elites ="))).elites == 40


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", [*TASKS, "CartPole-v1"])
def test_a_printed_file_lets_derived_settings_follow_the_task(method, task):
    kind = settings_class(method)
    for preset in kind.presets:
        moved = resolve(method, "quick", tomllib.loads(to_template(method, preset)), {"task": task})
        usual = resolve(method, preset, {"task": task, "population": moved.population})
        for name in (name for name, field in kind.model_fields.items() if field.default_factory):
            assert moved[name] == usual[name], name


@pytest.mark.parametrize("method", METHODS)
def test_a_runs_own_file_holds_every_value(method):
    settings = resolve(method)
    assert tomllib.loads(to_toml(settings)) == settings.model_dump(mode="json")


def test_scores_keep_their_significant_digits():
    shown = {-152.34: "-152.3", -1.234e-4: "-0.000123", 3e-7: "3e-07", -0.0: "0.0", 9.876: "9.88", None: "-"}
    assert {value: score(value) for value in shown} == shown


def test_numbers_in_names_sort_as_numbers():
    names = ["a-s2", "a-s10", "c=-100", "c=-5", "m=5e-05", "m=0.002", "m=0.007", "m=0.02", "m=1e-1", "m=10"]
    assert sorted(set(names), key=natural_order) == names


@pytest.mark.parametrize(
    ("value", "same", "others"),
    [
        (0.1, ["0.10", ".1", "1e-1"], ["0.11", "-0.1", "", "nan", "x"]),
        (10_000, ["1e4", "10_000", "10000.0"], ["1000"]),
        (2**62, [str(2**62)], [str(2**62 + 1)]),
        ([32, 16], ["32,16", "[32,16]"], ["32", "16,32"]),
        ([[5], [20, 10]], ["[[5],[20,10]]"], ["5,20,10"]),
        (True, ["true"], ["false"]),
        ("neatq", ["NEAT+Q"], ["neat"]),
        ("Pendulum-v1(g=9.8)", ["pendulum-v1(g=9.80)"], ["pendulum-v1(g=-9.8)"]),
    ],
)
def test_a_value_is_found_however_it_is_typed(value, same, others):
    assert [text for text in same + others if means(text, value)] == same


def test_a_waiting_run_says_why(runs, capsys):
    why = "needs 9.1 GB [/of] memory"
    with samples.begin(runs, "a") as writer:
        lines, bar = Lines("a"), Bar("a")
        for reason in (None, why, why.replace("9.1", "9.2")):
            writer.publish(reason=reason)
            lines.update(writer.run.state())
        assert capsys.readouterr().err == f"a: queued\na: queued: {why}\n"
        writer.publish(reason=why)
        bar.update(writer.run.state())
        bar.bar.console.print(bar.bar)
        assert why in capsys.readouterr().err
        summary = writer.run.summary()
    print_runs([summary])
    print_summary(summary)
    assert capsys.readouterr().out.count(why) == 2
    print_runs([summary | {"status": "running"}])
    assert why not in capsys.readouterr().out
