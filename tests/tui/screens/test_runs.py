"""The list of runs, and what can be done from it."""

import json
import shutil

import pytest

from evoq.jobs.limits import read_limits
from evoq.store.run import Run
from tests.tui import samples
from tui.library import Entry, Library
from tui.screens.catalogue import PAGES


def names(user):
    return [entry.name for entry in user.page.runs.table.rows]


async def test_an_empty_folder_leads_to_a_first_run(console, commands, runs):
    async with console() as user:
        await user.sees("no runs in runs yet", "start a first run")
        assert not runs.exists()
        await user.press("x", "r", "d", "l", "c", "m", "space", "s", "enter")
        assert commands == [["run", "eq", "--detach", "--runs=runs", "--json"]]
        samples.save(runs, "a")
        samples.save(runs, "new")
        await user.refresh()
        await user.sees("Runs: 2", "new finished")
        await user.press("up")
        await user.sees("a finished")


async def test_filter_sort_and_mark(console, study):
    async with console("slash") as user:
        await user.type("eq !stop")
        assert names(user) == ["eq-s0", "eq-s1"]
        await user.press("enter", "a")
        await user.sees("Runs: 2 of 6", "2 marked")
        await user.press("escape", "s", "s", "s")
        assert [name[-1] for name in names(user)] == [*"012012"]
        assert names(user)[0] == "ddpg-s0"
        await user.press("S")
        assert names(user)[0] == "eq-s2"
        assert [entry.name for entry in user.app.session.selection.chosen] == ["eq-s0", "eq-s1"]
        await user.press("escape")
        assert len(user.app.session.selection.chosen) == 6


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("", 6),
        ("EQ", 3),
        ("*-s1", 2),
        ("stopped", 1),
        ("seed=0 !ddpg", 1),
        ("actor=8", 6),
        ("actor=[8] seed=00", 2),
        ("actor-rate=1.0e-4", 6),
        ("actor_rate=0.00011", 0),
        ("method=eQ", 3),
        ("[", 0),
        ("!", 6),
    ],
)
def test_filter_words(study, query, count):
    assert sum(entry.matches(query) for entry in Library(study).scan()) == count


async def test_numbers_sort_and_filter_as_numbers(console, runs):
    for mutation in (0.02, 0.1, 0.002, 0.007):
        samples.save(runs, f"mutation={mutation}-s0", mutation=mutation)
    async with console() as user:
        assert names(user) == [f"mutation={mutation}-s0" for mutation in (0.002, 0.007, 0.02, 0.1)]
        await user.press("slash")
        await user.type("mutation=0.10")
        assert names(user) == ["mutation=0.1-s0"]


async def test_a_run_says_why_it_waits_and_why_it_has_its_device(console, runs):
    with samples.begin(runs, "a") as writer:
        writer.publish(reason="needs 9 GB [/b]")
        async with console() as user:
            await user.sees("a queued: needs 9 GB [/b]")
            writer.publish(status="running", reason="no GPU")
            await user.refresh()
            await user.sees("a running", "· no GPU")


async def test_a_live_run_is_followed_until_its_worker_dies(console, runs):
    writer = samples.begin(runs, "live")
    async with console() as user:
        await user.sees("queued", "Waiting in the queue")
        for done in (3, 7):
            samples.advance(writer, done)
            await user.refresh()
            await user.sees(f"generation {done} of 20", "1 min 15 s left", "Lifetime return")
            fitness, lifetime = (chart.plot.series[0] for chart in user.page.view.charts)
            assert fitness.y.tolist() == [samples.best(0, n) for n in range(1, done + 1)]
            assert lifetime.label == f"generation {done}"
        await user.press("d")
        assert "Stop live first" in user.told
        await user.press("x")
        assert writer.stop_requested()
        writer.close()
        await user.refresh()
        await user.sees("live crashed", "r resumes it")


async def test_rows_dropped_by_a_resume_leave_the_chart(console, runs):
    with samples.begin(runs, "live") as writer:
        samples.advance(writer, 9)
        async with console() as user:
            writer.rewind()
            writer.status.progress.done = 0
            writer.publish(attempt=2)
            samples.advance(writer, 4)
            await user.refresh()
            assert user.page.view.charts[0].plot.series[0].x.tolist() == [1, 2, 3, 4]


async def test_resume_and_lengthen(console, study, commands):
    async with console("end", "r") as user:
        await user.press("up", "r")
        await user.type("7")
        await user.press("enter")
        await user.sees("above 20")
        await user.type("5")
        await user.press("enter")
    assert commands == [
        ["resume", str(study / "eq-s2"), "--detach", "--runs=runs"],
        ["resume", str(study / "eq-s1"), "--set=generations=75", "--detach", "--runs=runs"],
    ]


async def test_only_y_removes_and_other_files_stay(console, study):
    (study / "ddpg-s1" / "notes.txt").write_text("mine")
    async with console("space", "space", "d") as user:
        await user.sees("Remove ddpg-s0, ddpg-s1?")
        await user.press("enter", "d", "n")
        assert len(names(user)) == 6
        await user.press("d", "y")
        await user.sees("Runs: 4")
        assert "notes.txt" in user.told
    assert not (study / "ddpg-s0").exists()
    assert [path.name for path in (study / "ddpg-s1").iterdir()] == ["notes.txt"]


async def test_limits_are_checked_and_saved(console, study):
    async with console("L") as user:
        await user.type("x")
        await user.press("enter")
        await user.sees("cpu_runs cannot be 'x'")
        await user.press("backspace", "3", "enter")
        assert user.page.runs
    assert read_limits(study).cpu_runs == 3


async def test_the_mouse_works_too(console, study):
    async with console() as user:
        await user.pilot.click(offset=(6, 5))
        await user.sees("ddpg-s2 finished")
        await user.pilot.click(offset=(user.screen.index("Maps"), 0))
        await user.sees("θ = 0.00")
        await user.pilot.click(offset=(77, 3))
        await user.sees("a = 0.95")
        await user.pilot.click(offset=(3, 23))
        await user.sees("Training signal")


async def test_names_and_logs_stay_text(console, runs):
    name = "[bold]日本 $x [@click=app.quit]"
    samples.save(runs, name)
    (runs / name / "log.txt").write_bytes(b"[red]plain\x1b[2J\xff\n")
    async with console(size=(200, 50)) as user:
        await user.sees(f"{name} finished", "[red]plain\\x1b[2J")
        for keys in ("l", "escape d", "escape 3 o", "4", "5"):
            await user.press(*keys.split())
            await user.sees(name)


def damage(root):
    """A run for each way of going wrong, named after it."""
    status = json.loads((root / "eq-s0" / "status.json").read_text())
    odd = {
        "progress": {"done": "x", "total": None, "unit": 3},
        "champion": {"held_out": "NaN"},
        "status": "[odd",
    }
    for name, (file, content) in {
        "a-manifest": ("run.json", "{"),
        "b-newer": ("run.json", '{"evoq_format": 99, "id": 1, "method": "eq", "task": 1}'),
        "c-task": ("run.json", '{"evoq_format": 1, "id": 1, "method": "eq", "task": 1}'),
        "d-config": ("config.toml", "method = 'eq'\npopulation = 'many'"),
        "e-status": ("status.json", json.dumps(status | odd)),
        "f-rows": ("metrics/progress.jsonl", '{"generation": 1}\nnonsense\n'),
        "g-values": (
            "metrics/progress.jsonl",
            '3\n{"generation": 1, "best": [1]}\n{"generation": 2, "best": 1e99}\n',
        ),
        "h-champion": ("champion.safetensors", ""),
    }.items():
        shutil.copytree(root / "eq-s0", root / name)
        (root / name / file).write_text(content)


async def test_damaged_runs_get_a_statement_and_spoil_nothing(console, study):
    damage(study)
    async with console() as user:
        await user.sees("a-manifest failed: cannot read")
        await user.press("c", "1", "down", "down", "down", "c", "1", *["down"] * 7, *"sssssss", "3")
        await user.sees("unreadable: a-manifest", "ddpg")
        await user.press("o", "left", "x", "1", "home", "4", *"++++", "a", "escape", "n", "5")
        await user.sees("Q-maps", "eq (2), ddpg (3)", "a-manifest cannot be read, and is left out")


@pytest.mark.parametrize("page", range(1, len(PAGES) + 1))
async def test_the_runs_may_vanish_under_any_screen(console, study, page):
    async with console("space", str(page)) as user:
        shutil.rmtree(study)
        await user.press("down", "m", "comma")
        await user.refresh()
        assert (user.app.session.selection.entries, user.app.session.selection.marked) == ([], set())
        await user.press("left", "down", "m", "comma", "n", "f1")
        await user.sees("no runs in")


def test_only_runs_that_changed_are_read_again(study, monkeypatch):
    library = Library(study)
    before = library.scan()
    read, original = [], Entry.of
    monkeypatch.setattr(Entry, "of", lambda run: read.append(run.name) or original(run))
    assert library.scan() == before
    (study / "eq-s1" / "status.json").write_text("{}")
    assert [entry.status for entry in library.scan()][4] == Run(study / "eq-s1").status == "crashed"
    assert read == ["eq-s1"]


async def test_every_screen_has_help_and_survives_a_tiny_terminal(console, study):
    async with console() as user:
        for n, title in enumerate(PAGES, 1):
            await user.press(f"f{n}", "question_mark")
            await user.sees("Help", " ".join(user.page.subject.__doc__.split()[:5]))
            await user.press("escape")
            assert user.app.current_mode == title
        for size in [(24, 8), (3, 2)]:
            await user.pilot.resize_terminal(*size)
            await user.press(*(f"f{n}" for n in range(1, len(PAGES) + 1)))
        await user.pilot.resize_terminal(80, 24)
        await user.press("f4")
        await user.sees("π/2")
