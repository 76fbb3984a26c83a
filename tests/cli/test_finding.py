"""Tags, notes, mv, diff, list's filters, `find`, and where a run came from."""

import os
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas
import pytest

import evoq
from evoq.store.annotations import set_tag
from evoq.store.folders import own_runs
from evoq.store.query import find

ARCHIVE = Path(__file__).parents[1] / "data/format1/runs.tar.gz"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def some(save):
    save("eq-s2", curve=(-140.0,), seed=2, fitness="worst")
    save("eq-s10", curve=(-1000.0,), seed=10)
    save("ddpg", "ddpg", curve=(-90.0,), tau=0.01)
    save("eq-new", curve=(), status="stopped")


@pytest.fixture
def listed(cli):
    return lambda *words: [run["name"] for run in cli("list", "--json", *words).json]


@pytest.fixture
def old(runs):
    def unpack(prefix):
        with tarfile.open(ARCHIVE) as tar:
            tar.extractall(runs, [entry for entry in tar if entry.name.startswith(prefix)], filter="data")

    return unpack


def test_conditions_and_order(some, cli, listed):
    cli("tag", "eq-s*", "007")
    cli("note", "ddpg", "A Baseline")
    for condition, names in {
        "held_out>-160": ["ddpg", "eq-s2"],
        " champion.held-out >= −100 ": ["ddpg"],
        "held_out=none": ["eq-new"],
        "seed>3": ["eq-s10"],
        "tau==1e-2": ["ddpg"],
        "actor_delay=2": [],
        "method!='eQ'": ["ddpg"],
        "config.fitness=worst": ["eq-s2"],
        "tags=007": ["eq-s2", "eq-s10"],
        "tags=7": [],
        "note~baseline": ["ddpg"],
        "created<2020-01-01": [],
    }.items():
        assert listed("--where", condition) == names, condition
    assert listed("eq-*", "--where", "held_out>-160", "--where", "seed<=2") == ["eq-s2"]
    assert listed("--sort", "held_out") == ["eq-s10", "eq-s2", "ddpg", "eq-new"]
    assert listed("--sort", "-held_out") == ["ddpg", "eq-s2", "eq-s10", "eq-new"]
    assert listed("--sort", "method,-seed") == ["ddpg", "eq-s10", "eq-s2", "eq-new"]
    assert listed("nothing*") == []
    assert cli("list", "ddpg", "--columns", "tau,tags", "--json").json == [
        {"name": "ddpg", "tau": 0.01, "tags": []}
    ]
    table = cli("list", "eq-s2", "--columns", "held_out,tags,tau").out
    assert table.split() == ["NAME", "HELD_OUT", "TAGS", "TAU", "eq-s2", "-150.0", "007", "-"]


def test_bad_input_is_refused_and_changes_nothing(some, cli, runs, contents):
    (runs / "empty").mkdir()
    (runs / "link").symlink_to("nowhere")
    before = contents(runs)
    for words, reason in [
        (["list", "--where", "held_out"], "in quotes"),
        (["list", "--where", "heldout>1"], "did you mean held_out?"),
        (["list", "--where", "held_out>-160 and seed=1"], "one number"),
        (["list", "--where", "held_out=>3"], "is a number"),
        (["list", "--where", "seed<nan"], "is a number"),
        (["list", "--where", "actor>3"], "no order"),
        (["list", "--sort", "-fitnes"], "did you mean fitness?"),
        (["list", "--columns", ","], "names no key"),
        (["tag", "ddpg", " "], "cannot be a tag"),
        (["tag", "ddpg", "a\x1b[2J"], "cannot be a tag"),
        (["tag", "ddpg", "absent", "good"], "unknown run"),
        (["tag", "ddpg", "good", "--remove"], "no run that you named"),
        (["note", "ddpg", "x" * 10_001], "10,000"),
        (["note", "eq-*", "x"], "3 runs"),
        (["diff", "ddpg", "dpg"], "did you mean ddpg?"),
        (["mv", "ddpg", "../out"], "cannot name"),
        *((["mv", "ddpg", name], "taken") for name in ("eq-s2", "ddpg", "empty", "link")),
    ]:
        cli(*words).refused(reason)
    assert contents(runs) == before


def test_a_query_loads_no_heavy_library(some):
    code = "from evoq.cli.main import *; exit_status(['list', '--where', 'tau>0']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "ddpg" in loaded
    assert not {"numpy", "pandas", "torch", "numba", "gymnasium"} & set(loaded)


def test_an_old_run_keeps_its_tags_and_note_until_it_is_removed(old, cli, runs, listed):
    old("ga-elitist-stopped")
    name, text = "ga-elitist-stopped", "[red]θ[/]\n\x1b[2J"
    assert cli("tag", name, "=1+1").status == cli("note", name, text).status == 0
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: set_tag(runs / name, f"t{n}"), range(24)))
    assert cli("tag", name, "t0", "--remove").status == 0
    shutil.copytree(evoq.resume(name).path, runs / "copy")
    summary = cli("show", "copy", "--json").json
    assert (set(summary["tags"]), summary["note"]) == ({"=1+1", *(f"t{n}" for n in range(1, 24))}, text)
    assert [summary[key] for key in ("task_steps", "command", "preset", "git_commit")] == [None] * 4
    shown = cli("show", "copy").out + cli("list", "--columns", "note").out
    assert (shown.count("[red]θ[/]"), "\x1b" in shown) == (3, False)
    assert listed("--where", "config.fitness=final") == ["copy", name]  # the setting is newer than the run
    assert cli("rm", "*", "--yes").status == 0
    assert not list(runs.iterdir())


def test_damaged_annotations_are_named_and_not_overwritten(some, cli, runs):
    (path := runs / "ddpg/annotations.json").write_text('{"tags": "a"}')
    assert cli("show", "ddpg", "--json").json["status"] == "finished"
    for words in (["show", "ddpg"], ["tag", "ddpg", "b"], ["note", "ddpg", "b"]):
        assert "annotations.json" in cli(*words).err
    assert path.read_text() == '{"tags": "a"}'


def test_a_live_run_is_tagged_and_goes_on_under_its_new_name(tiny, cli, after_unit, runs):
    after_unit(1, lambda: [cli("tag", "a", "live"), cli("mv", "a", "b")])
    run = tiny("ga", "a")
    assert (run.name, run.status, run.tags, list(runs.iterdir())) == ("b", "finished", ["live"], [run.path])


def test_a_renamed_run_is_still_its_studys_own(old, cli):
    old("study")
    assert cli("mv", "study-ddpg-s0", "best").status == cli("mv", "study", "first").status == 0
    assert cli("show", "first", "--json").json["runs"] == ["best", "study-ddpg-s1"]
    assert [run.name for run in own_runs(evoq.load("first"))] == ["best", "study-ddpg-s1"]


def test_diff_has_only_what_differs(some, cli):
    assert cli("diff", "eq-s2", "eq-s10", "--json").json == {
        "runs": ["eq-s2", "eq-s10"],
        "settings": {"seed": [2, 10], "fitness": ["worst", "final"]},
        "summary": {"held_out": [-150, -1010], "fitness": [-140, -1000]},
    }
    assert cli("diff", "eq-s2", "eq-s10").out.split()[:5] == ["eq-s2", "eq-s10", "seed", "2", "10"]
    assert "the same" in cli("diff", "ddpg", "ddpg").out


def test_found_runs_and_metrics_become_data_frames(some, monkeypatch):
    found = find("eq-*", where="held_out<0", sort="held_out")
    assert all(isinstance(run, evoq.Run) for run in set(found))
    assert [run.config.seed for run in found] == [10, 2]
    assert [run.name for run in find(where={"seed": 10})] == ["eq-s10"]
    for table, column, values in [(found, "held_out", [-1010, -150]), (found[0].metrics, "best", [-1000])]:
        pandas.testing.assert_frame_equal(table.to_frame(), pandas.DataFrame(table))
        assert table.to_frame()[column].tolist() == values
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(evoq.Mistake, match="pip install pandas"):
        found.to_frame()


def test_a_run_records_its_command_preset_and_commit(tiny, cli, monkeypatch, tmp_path):
    def git(*words):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *words], text=True).strip()

    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setattr(sys.modules["__main__"], "__file__", "my script.py", raising=False)
    first = tiny("ga").summary()
    assert (first["command"], first["preset"], first["git_commit"]) == (
        "python 'my script.py'",
        "quick",
        None,
    )
    Path("code.py").touch()
    for words in (["init", "-b", "main"], ["add", "code.py"], ["commit", "-m", "first"]):
        git(*words)
    words = ["run", "eq", "--preset", "PAPER", *tiny.options("eq", generations=1), "--seeds", "1", "--json"]
    (clean,) = cli(*words).json
    assert (clean["command"], clean["preset"]) == (" ".join(["evoq", *words]), "paper")
    assert (clean["git_commit"], clean["git_dirty"]) == (git("rev-parse", "HEAD"), False)
    Path("code.py").write_text("changed")
    assert f"{clean['git_commit']} with uncommitted changes" in cli("show", tiny("ga").name).out
