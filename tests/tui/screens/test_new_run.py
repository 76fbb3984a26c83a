"""The form, and the command that it stands for."""

import shlex
from pathlib import Path

import pytest

from evoq.config.catalogue import METHODS, settings_class
from evoq.config.resolve import resolve
from evoq.errors import Mistake
from evoq.store.run import Run
from tests.tui import samples
from tui import actions
from tui.models.new_run import Draft


async def fill(user, name, text):
    user.page.set_focus((user.page.options | user.page.fields)[name].editor)
    await user.settle()
    await user.type(text)


async def test_every_method_has_a_field_for_each_setting(console):
    async with console("n") as user:
        for method in METHODS:
            await user.sees(f"$ evoq run {method} --detach")
            shown = [field.key for field in user.page.query_one("#fields").children if field.display]
            assert shown == user.page.draft.fields
            assert {*shown, "method", "seed"} == set(settings_class(method).model_fields)
            await user.press("right")


async def test_the_command_shown_is_the_one_run(console, commands):
    async with console("n", "right", "down", "right", "down") as user:
        await user.type("0-2")
        await fill(user, "name", "it's mine")
        await fill(user, "actor", "8, 4")
        await fill(user, "judge_next_state", " ")
        shown = shlex.split(user.page.command)
        await user.press("enter")
        assert commands == []
        await user.sees("Start it's mine-s0, it's mine-s1 and 1 more")
        await user.press("enter")
        assert user.app.current_mode == "Runs"
    assert commands == [[*shown[1:], "--json"]]
    assert shown == [
        *(
            "evoq",
            "run",
            "ddpg",
            "--preset",
            "paper",
            "--set",
            "actor=8, 4",
            "--set",
            "judge_next_state=true",
        ),
        *("--seeds", "0-2", "--name", "it's mine", "--detach"),
    ]


async def test_mistakes_show_in_place_and_nothing_starts(console, commands):
    async with console("n") as user:
        await fill(user, "population", "4x")
        await fill(user, "seeds", "9-1")
        await user.sees("! cannot be '4x'", "rising ranges", "Put right: population, seeds")
        await user.press("ctrl+s")
        assert commands == []
        await user.press("ctrl+u", "ctrl+r", "ctrl+s")
    assert commands == [["run", "eq", "--detach", "--json"]]


async def test_a_refusal_by_the_command_keeps_the_form(console, monkeypatch):
    def refuse(arguments):
        raise Mistake("unknown task 'pong'", "task")

    monkeypatch.setattr("tui.actions.evoq", refuse)
    async with console("n") as user:
        await fill(user, "task", "pong")
        await user.press("ctrl+s")
        await user.sees("! unknown task 'pong'", "--task pong")


def test_a_refusal_by_the_command_names_its_field():
    with pytest.raises(Mistake, match=r"^unknown strategy 'cmaa'") as refusal:
        actions.launch(["run", "eq", "--set", "strategy=cmaa", "--detach"])
    assert refusal.value.fields == ("strategy",)


async def test_a_run_can_be_copied(console, study):
    async with console("end", "c") as user:
        await user.sees("Settings of eq", "--seed 2")
        assert user.page.draft.review().settings == Run(study / "eq-s2").config.model_copy(update={"seed": 0})


@pytest.mark.parametrize(
    ("method", "preset", "typed"),
    [
        ("td3", "zoo", {"actor_delay": "3"}),
        ("ddpg", "sprint", {"task": "Reacher-v5"}),
        ("ga", "quick", {"strategy": "own_search:Class", "sigma": "0.5"}),
        ("eq", "quick", {"task": "Reacher-v5", "strategy": "cma", "generations": "7"}),
        ("neatq", "quick", {"task": "CartPole-v1"}),
    ],
)
def test_the_command_gives_the_settings_shown(cli, monkeypatch, method, preset, typed):
    Path("own_search.py").write_text("class Class: ...")
    draft = Draft(Path("runs"), method, preset, typed)
    review = draft.review()
    assert review.problems == {}
    ordered = []

    def create(executor, settings, *_, **__):
        ordered.append(settings)
        raise Mistake("it goes no further")

    monkeypatch.setattr("evoq.jobs.executor.Executor.create", create)
    cli(*draft.arguments()).refused("no further")
    assert ordered == [review.settings]
    assert Draft.like(Path("runs"), review.settings).review().settings == review.settings


async def test_a_gymnasium_task_shows_its_lighter_defaults(console):
    async with console("n") as user:
        await fill(user, "task", "Reacher-v5")
        population = user.page.fields["population"].editor.placeholder
        assert int(population) == resolve("eq", "quick", {"task": "Reacher-v5"})["population"]
        assert int(population) != resolve("eq")["population"]
        await fill(user, "strategy", "cmaa")
        await user.sees("! unknown strategy", "--task Reacher-v5 --set strategy=cmaa")


def test_a_task_that_cannot_be_read_is_not_blamed_on_a_later_field(runs):
    review = Draft(runs, "eq", typed={"task": "pendulum(g=", "population": "40"}).review()
    assert (list(review.problems), review.settings["population"]) == (["task"], 40)


def test_each_problem_goes_to_its_field(runs):
    samples.save(runs, "a-s1")
    typed = {"population": "4", "elites": "4", "mutation": "nan", "actor": "0"}
    review = Draft(runs, "eq", typed=typed, options={"seeds": "0-1", "name": "a", "device": "gpu"}).review()
    assert set(review.problems) == {"elites", "mutation", "actor", "name", "device"}
    assert (review.settings["population"], review.settings["elites"]) == (4, 1)


@pytest.mark.parametrize("method", METHODS)
def test_a_preset_is_copied_as_itself(method):
    for preset in settings_class(method).presets:
        draft = Draft.like(Path("runs"), resolve(method, preset))
        assert (draft.typed, draft.review().settings) == ({}, resolve(method, preset))


def test_the_form_takes_any_spelling_and_names_a_value_past_reading(runs):
    typed = {"task": "PENDULUM", "strategy": "CMA-ES", "actor": "[" * 2000, "batch": "9" * 5000}
    settings, problems, _ = Draft(runs, "eq", typed=typed).review()
    assert (settings.task, settings.strategy, set(problems)) == ("pendulum", "cma", {"actor", "batch"})


def test_a_copy_leaves_derived_settings_derived(runs):
    draft = Draft.like(runs, resolve("eq", "quick", {"population": 200}))
    draft.typed["population"] = "60"
    assert draft.review().settings.elites == 3
    draft = Draft.like(runs, resolve("neatq", "quick", {"task": "job-scheduling"}))
    draft.typed["task"] = "CartPole-v1"
    assert draft.review().settings == resolve("neatq", "quick", {"task": "CartPole-v1"})
