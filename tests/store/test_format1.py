"""Runs that the first release saved open whole, and resume."""

import os
import tarfile
import tomllib
from pathlib import Path

import pytest

import evoq
from evoq.jobs.executor import Foreground
from evoq.jobs.runner import work

ARCHIVE = Path(__file__).parents[1] / "data/format1/runs.tar.gz"
KINDS = ["eq", "generalist", "ddpg", "td3", "neat", "neatq", "qlearning", "teach", "gym-ddpg", "gym-neat"]
KINDS += [f"ga-{name}" for name in ("elitist", "openai", "cma", "sepcma", "random")]


@pytest.fixture
def unpack(runs):
    def unpack(prefix=""):
        with tarfile.open(ARCHIVE) as tar:
            tar.extractall(runs, [entry for entry in tar if entry.name.startswith(prefix)], filter="data")

    return unpack


def test_every_run_opens_whole_and_unchanged(cli, unpack, runs, contents):
    unpack()
    before, summaries = contents(runs), cli("list", "--json").json
    assert len(summaries) == 2 * len(KINDS) + 4
    for summary in summaries:
        run = evoq.load(summary["name"])
        status = "stopped" if run.name.endswith("-stopped") else "finished"
        assert (summary["status"], summary["error"], run.code) == (status, None, None)
        assert cli("show", run.name).status == cli("export", run.name, "--metrics", "m.csv").status == 0
        if run.is_study:
            continue
        saved = tomllib.loads((run.path / "config.toml").read_text())
        assert {name: run.config[name] for name in saved} == saved
        assert (run.damage(), len(run.champion["visited"]) > 0) == (None, True)
        assert len(run.metrics) == (0 if run.method == "import" else summary["progress"]["done"])
        assert all(run.snapshot(done) for done in run.snapshots)
    assert contents(runs) == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_stopped_run_resumes_and_a_finished_one_is_lengthened(unpack, runs, kind):
    unpack(f"{kind}-")
    stopped, finished = evoq.load(f"{kind}-stopped"), evoq.load(f"{kind}-finished")
    kept, unit = stopped.metrics, stopped.config.unit
    assert evoq.resume(stopped).status == "finished"
    assert stopped.metrics[:2] == kept
    assert [row.keys() for row in stopped.metrics] == [row.keys() for row in finished.metrics]
    assert stopped.snapshots == ([3, 4] if stopped.method == "ga" else finished.snapshots)  # ga kept none

    unbroken = work(Foreground(runs, "cpu").create(finished.config, "unbroken", finished.inputs)[0])
    saved = finished.metrics
    evoq.resume(finished, **{f"{unit}s": 5})
    assert (finished.status, finished.metrics[:4], len(finished.metrics)) == ("finished", saved, 5)

    if unbroken.metrics != saved:
        pytest.skip("it resumed, but this processor rounds otherwise than the one that saved the run")
    assert stopped.metrics == saved
    assert stopped.summary()["champion"] == pytest.approx(unbroken.summary()["champion"], rel=0.01)


def test_the_study_has_its_runs_and_its_report_which_no_export_replaces(cli, unpack, runs, contents):
    unpack("study")
    summary, before = cli("show", "study", "--json").json, contents(runs)
    assert summary["runs"] == ["study-ddpg-s0", "study-ddpg-s1"]
    assert Path(summary["report"]).is_file()
    for name in ("study.json", "study-plan.json", "report.md", "report_files/runs.csv"):
        cli("export", "study", "--metrics", runs / "study" / name).refused("belongs to")
    assert contents(runs) == before
    assert cli("resume", "study").status == 0
    assert cli("show", "study", "--json").json["runs"] == summary["runs"]
    assert {name: content for name, content in before.items() if "-ddpg-" in name}.items() <= contents(
        runs
    ).items()


def test_a_studys_name_is_no_formula_in_its_export(cli, unpack, runs):
    unpack("study")
    (runs / "study-ddpg-s0").rename(runs / '=HYPERLINK("x")')
    assert cli("export", "study", "--metrics", "m.csv").status == 0
    assert Path("m.csv").read_text().splitlines()[1].startswith('"\'=HYPERLINK(""x"")",1,')


def test_a_config_that_is_cut_short_is_mended_from_the_checkpoint_or_named(cli, unpack):
    unpack("td3-finished")
    run = evoq.load("td3-finished")
    settings = run.config
    os.truncate(run.path / "config.toml", 400)
    assert run.config == settings
    (run.path / "checkpoint.safetensors").unlink()
    assert "cut short" in cli("resume", run.name).err


def test_an_import_that_lost_its_status_is_mended(unpack, runs):
    unpack("import")
    (runs / "import-finished/status.json").unlink()
    assert evoq.resume("import-finished").status == "finished"
