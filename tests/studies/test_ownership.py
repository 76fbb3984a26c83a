"""A study changes and removes only what it made, and says what is damaged."""

import json
import shutil
from pathlib import Path

import pytest

import evoq
from evoq.store import format as names

pytestmark = pytest.mark.usefixtures("inline")


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def as_first_released(study):
    """Take out what the first studies did not record."""
    manifest = json.loads((study / "study.json").read_text())
    members = [
        {k: m[k] for k in ("name", "group", "id", "current")} | {"sources": []} for m in manifest["members"]
    ]
    kept = {key: manifest[key] for key in ("claims", "files", "reported")}
    (study / "study.json").write_text(json.dumps(kept | {"members": members}))
    edit_json(study / "study-plan.json", spec_file=None)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("again", [False, True])
def test_a_renamed_copy_of_a_run_outlives_the_study(cli, spec, runs, statuses, contents, old, again):
    cli("study", spec())
    if old:
        as_first_released(runs / "tiny")
    shutil.copytree(runs / "tiny-ddpg-s0", "aside")
    cli("rm", "tiny-ddpg-s0", "--yes")
    before = contents(Path(shutil.copytree("aside", runs / "best")))
    if again:
        assert cli("study", "tiny.toml", "--json").json["runs"] == ["best", "tiny-ddpg-s1"]
    assert cli("rm", "tiny", "--yes").status == 0
    assert list(statuses()) == ["best"]
    assert contents(runs / "best") == before


def test_a_renamed_run_goes_with_its_renamed_study_and_its_copies_stay(cli, spec, runs, statuses):
    cli("study", spec())
    for name in ("a-copy", "z-copy"):
        shutil.copytree(runs / "tiny-ddpg-s0", runs / name)
    (runs / "tiny-ddpg-s0").rename(runs / "middle")
    (runs / "tiny").rename(runs / "small")
    assert cli("rm", "small", "--yes").status == 0
    assert list(statuses()) == ["a-copy", "z-copy"]


@pytest.mark.parametrize("old", [False, True])
def test_a_copy_of_a_study_only_reads_the_originals_runs(cli, spec, runs, contents, statuses, old):
    cli("study", spec(), "--keep-state")
    edit_json(runs / "tiny-ddpg-s1/status.json", status="stopped")
    if old:
        as_first_released(runs / "tiny")
    originals = list(runs.glob("tiny*"))
    before = contents(*originals)
    shutil.copytree(runs / "tiny", runs / "copy")
    edit_json(runs / "copy/study-plan.json", keep_state=False)
    copy = cli("resume", "copy", "--json").json
    assert (copy["error"], copy["runs"]) == (None, ["tiny-ddpg-s0", "copy-ddpg-s1"])
    assert contents(*originals) == before

    shutil.rmtree(runs / "tiny")
    assert cli("rm", "copy", "--yes").status == 0
    assert list(statuses()) == ["tiny-ddpg-s0", "tiny-ddpg-s1"]


def test_a_study_killed_while_making_runs_does_not_adopt_a_stranger(cli, spec, runs, statuses):
    cli("study", spec(), "--seeds=0")
    cli("rm", "tiny-ddpg-s0", "--yes")
    edit_json(runs / "tiny/study.json", members=[{"name": "tiny-ddpg-s0", "group": "ddpg"}])
    evoq.run("ddpg", population=1, episodes=1, name="tiny-ddpg-s0")
    cli("resume", "tiny")
    cli("rm", "tiny", "--yes")
    assert list(statuses()) == ["tiny-ddpg-s0"]


def test_two_specs_of_one_file_name_have_a_study_each(cli, spec, runs, contents, tmp_path, monkeypatch):
    def study(path):
        return cli("study", path, "--seeds=0", "--json").json["name"]

    for folder in ("project/a", "project/b"):
        Path(folder).mkdir(parents=True)
        shutil.copy(spec(), folder)
    monkeypatch.chdir("project")
    assert study("a/tiny.toml") == "tiny"
    before = contents(Path("runs/tiny"))
    assert study("b/tiny.toml") == study("a/../b/tiny.toml") == "tiny-2"
    cli("study", "b/tiny.toml", "--name", "tiny").refused("another spec")
    cli("study", "leite", "--name", "tiny").refused("another spec")
    assert contents(Path("runs/tiny")) == before

    monkeypatch.chdir(shutil.copytree(tmp_path / "project", tmp_path / "copied"))
    Path("b/tiny.toml").write_text(Path("b/tiny.toml").read_text() + "tau = 0.5")
    assert [study("b/tiny.toml"), study("a/tiny.toml")] == ["tiny-2", "tiny"]
    assert study(Path("a").rename("c") / "tiny.toml") == "tiny"
    Path("runs/tiny").rename("runs/tiny-1")
    assert study("c/tiny.toml") == "tiny"


def test_a_users_files_in_a_studys_folder_are_neither_replaced_nor_removed(cli, spec, runs, contents):
    cli("study", spec(), "--seeds=0")
    mine = ["report.md", "champion.safetensors", "metrics/lifetime.jsonl", "report_files/runs.csv"]
    (runs / "tiny/report_files").mkdir(exist_ok=True)
    for name in mine:
        (runs / "tiny" / name).write_text("mine")
    ended = cli("study", "tiny.toml")
    assert ended.status == 1
    assert "report.md is not as the study wrote it" in ended.err
    assert cli("rm", "tiny", "--yes").status == 0
    assert contents(runs / "tiny") == {runs / "tiny" / name: b"mine" for name in mine}


def test_a_report_that_was_moved_away_is_written_again(cli, spec, runs):
    claim = "[grid]\ntau = [0.1, 0.2]\n[[claims]]\nbetter = 'ddpg tau=0.1'\nthan = 'ddpg tau=0.2'"
    cli("study", spec(after=claim), "--seeds=0")
    before = (runs / "tiny/report_files/claims.csv").read_text()
    (runs / "tiny/report.md").rename("mine.md")
    assert cli("study", "tiny.toml", "--seeds=1").status == 0
    assert (runs / "tiny/report_files/claims.csv").read_text() != before


def test_a_new_report_takes_away_the_files_of_the_last(cli, spec, runs):
    claim = "[grid]\ntau = [0.1, 0.2]\n[[claims]]\nbetter = 'ddpg tau=0.1'\nthan = 'ddpg tau=0.2'"
    cli("study", spec(after=claim), "--seeds=0")
    assert (runs / "tiny/report_files/claims.csv").exists()
    assert cli("study", spec("title = 'Renamed'"), "--seeds=0").status == 0
    assert not (runs / "tiny/report_files/claims.csv").exists()


def test_rm_takes_all_of_a_runs_own_files_and_no_others(cli, runs, contents):
    run = evoq.run("ddpg", population=1, episodes=1)
    for name in [*names.FILES, *map(names.stream_file, names.STREAMS), names.snapshot_file(7)]:
        (run.path / name).touch()
    mine = ["metrics/progress_backup.jsonl", "snapshots/7.safetensors", "report.md", "study.json"]
    for name in mine:
        (run.path / name).write_text("mine")
    assert cli("rm", run.name, "--yes").status == 0
    assert contents(runs) == {run.path / name: b"mine" for name in mine}


@pytest.mark.parametrize(
    ("newer", "named"), [("tiny-ddpg-s1", "tiny-ddpg-s*"), ("tiny-ddpg-s1", "tiny"), ("tiny", "tiny")]
)
def test_rm_removes_nothing_if_anything_is_of_a_newer_format(cli, spec, runs, contents, newer, named):
    cli("study", spec())
    edit_json(runs / newer / "run.json", evoq_format=names.VERSION + 1)
    before, refusal = contents(runs), cli("rm", named, "--yes")
    assert (refusal.status, refusal.err) == (
        1,
        f"evoq: {newer} was saved by a newer evoq: upgrade to remove it\n",
    )
    assert contents(runs) == before


MANIFESTS = ["", '{"members": [{"na', "[]", '{"members": [{"name": 5, "group": "ddpg"}]}', "[" * 5000, None]
MANIFESTS += ['{"members": [], "claims": [{"number": 1}]}', '{"members": [], "files": 3}']


def test_a_damaged_manifest_is_named_and_left_as_it_is(cli, spec, runs, contents):
    cli("study", spec(), "--seeds=0")
    for text in MANIFESTS:
        (runs / "tiny/study.json").write_text(text or "")
        if text is None:
            (runs / "tiny/study.json").unlink()
        before = contents(runs)
        for command in ("study tiny.toml", "resume tiny", "rm tiny -y", "stop tiny", "analyze tiny"):
            ended = cli(*command.split())
            assert ended.status == 1, ended
            assert "study.json" in ended.err.splitlines()[-1]
        assert "study.json" in cli("show", "tiny").out
        assert contents(runs) == before


@pytest.mark.parametrize(
    "changes", [{"arms": []}, {"arms": [{"group": "x", "settings": {}}]}, {"seeds": "x"}]
)
def test_a_damaged_plan_is_named_and_costs_no_checkpoint(cli, spec, runs, contents, changes):
    cli("study", spec(), "--seeds=0", "--keep-state")
    edit_json(runs / "tiny/study-plan.json", **changes)
    before, refusal = contents(runs), cli("resume", "tiny")
    assert (refusal.status, refusal.err.count("\n")) == (1, 1)
    assert "study-plan.json" in refusal.err
    assert contents(runs) == before

    assert "study-plan.json was damaged" in cli("study", "tiny.toml", "--seeds=0").err
    assert cli("resume", "tiny").status == 0
    assert (runs / "tiny-ddpg-s0/checkpoint.safetensors").exists()


def test_a_damaged_run_is_mended_or_named(cli, spec, runs):
    cli("study", spec(), "--seeds=0-2", "--keep-state")
    (runs / "tiny-ddpg-s0/champion.safetensors").unlink()
    (runs / "tiny-ddpg-s1/metrics/progress.jsonl").write_text("{")
    (runs / "tiny-ddpg-s2/run.json").write_text("{")
    ended = cli("resume", "tiny", "--json")
    assert "tiny-ddpg-s2/run.json" in ended.err
    assert "1 of 3 runs did not finish (tiny-ddpg-s1)" in ended.err
    assert (runs / "tiny-ddpg-s0/champion.safetensors").exists()
    assert ended.json["runs"] == ["tiny-ddpg-s0", "tiny-ddpg-s1", "tiny-ddpg-2-s2"]
