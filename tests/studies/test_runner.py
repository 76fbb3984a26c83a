"""Whole studies on this machine's queue, with real processes."""

import csv
import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import evoq

TEACH = "[teach]\nactors = [[8]]\nepisodes = 2\npupils = 2"
SMALL = "[settings]\npopulation = 2\nactor = [8]\nepisodes = 4\nfitness_episodes = 3\n"
ENDLESS = ["--set", "episodes=1000000"]


def attempts(cli):
    return {run["name"]: run["attempt"] for run in cli("list", "--json").json if run["method"] != "study"}


def test_a_study_trains_teaches_and_reports_and_stands_for_its_runs(cli, spec, runs):
    spec('paper = "leite"', TEACH)
    Path("tiny.toml").write_text(Path("tiny.toml").read_text().replace('["ddpg"]', '["eq", "ddpg"]'))
    study = cli("study", "tiny.toml", "--set", "generations=2", "--seeds", "4", "--json").json
    assert (study["status"], study["progress"]["done"], study["progress"]["total"]) == ("finished", 3, 3)
    assert study["runs"] == ["tiny-eq-s4", "tiny-ddpg-s4", "tiny-teach"]
    assert study == cli("show", "tiny", "--json").json == cli("list", "--json").json[0]
    text = Path(study["report"]).read_text()
    assert re.findall(r"^Claim (\d): (\w+)$", text, re.M) == [(n, "inconclusive") for n in "1234"]
    assert "Table 1. Fresh actors' return in tiny-teach" in text
    with (runs / "tiny/report_files/claims.csv").open() as file:
        eq, ddpg = (evoq.load(name).summary()["champion"]["held_out"] for name in study["runs"][:2])
        assert float(next(csv.DictReader(file))["value"]) == eq - ddpg
    assert not list(runs.glob("*/checkpoint.safetensors"))
    assert all(name in cli("show", "tiny").out for name in [*study["runs"], "Claim 4"])

    assert [critic["name"] for critic in cli("analyze", "tiny", "--json").json["critics"]] == study["runs"][
        :2
    ]
    assert cli("export", "tiny", "--critic", "c.npy", "--metrics", "m.csv").status == 0
    assert np.array_equal(np.load("c.npy"), [evoq.load(name).critic for name in study["runs"][:2]])
    assert len(Path("m.csv").read_text().splitlines()) == 1 + 2 + 4 + 2
    cli("map", "tiny").refused("is a study")
    cli("resume", "tiny", "--set", "episodes=9").refused("is a study")

    (runs / "tiny/report_files/mine.txt").write_text("notes")
    assert cli("rm", "tiny", "--yes").status == 0
    assert [str(path.relative_to(runs)) for path in runs.glob("[!.]*/**/*")] == [
        "tiny/report_files",
        "tiny/report_files/mine.txt",
    ]


def test_a_run_is_reused_only_where_its_settings_match(cli, spec, runs, inline):
    stranger = evoq.run("ddpg", population=1, episodes=1, name="tiny-ddpg-s0")

    def names(*options):
        return cli("study", "tiny.toml", "--json", *options).json["runs"]

    spec(after=TEACH)
    assert names("--seeds", "0", "--keep-state") == ["tiny-ddpg-2-s0", "tiny-teach"]
    (runs / "tiny-ddpg-2-s0").rename(runs / "renamed")
    assert names("--seeds", "0", "--set", "tau=0.5") == ["tiny-ddpg-2-s0", "tiny-teach-2"]
    assert names("--seeds", "0", "--set", "tau=0.5", "--set", "checkpoint_seconds=1")[1] == "tiny-teach-2"
    spec()
    assert names() == ["renamed", "tiny-ddpg-s1"]
    assert set(attempts(cli).values()) == {1}
    assert (runs / "tiny-ddpg-s1/checkpoint.safetensors").exists()

    shutil.copytree(runs / "tiny", runs / "copy")
    assert cli("rm", "copy", "--yes").err == "removed copy\n"
    for folder in (".", "..", "runs"):
        cli("rm", folder, "--yes").refused("not a run")
    assert cli("rm", "tiny", "--yes").status == 0
    assert list(attempts(cli)) == [stranger.name]


def test_a_killed_study_goes_on_with_nothing_done_twice(
    cli, spec, spawn, statuses, eventually, results, brief
):
    cli("limits", "--set", "cpu_runs=1")
    length = {"episodes": 600, "assess_every": 300, "checkpoint_seconds": 0.1}
    command = [
        "study",
        spec(),
        "--keep-state",
        "--seeds",
        "0-2",
        *(f"--set={k}={v}" for k, v in length.items()),
    ]
    first, saved = spawn(*command), Path("runs/tiny-ddpg-s1/checkpoint.safetensors")
    eventually(lambda: statuses().get("tiny-ddpg-s1") == "running" and saved.exists())
    first.kill()
    os.kill(evoq.load("tiny-ddpg-s1").state().pid, signal.SIGKILL)
    eventually(lambda: [statuses()[name] for name in ("tiny", "tiny-ddpg-s1")] == ["crashed"] * 2)
    assert cli(*command).status == 0
    assert attempts(cli) == {"tiny-ddpg-s0": 1, "tiny-ddpg-s1": 2, "tiny-ddpg-s2": 1}
    broken = evoq.load("tiny-ddpg-s1")
    assert broken.path.joinpath("log.txt").read_text().count("started after episode 0:") == 1
    assert results(broken) == results(evoq.run("ddpg", config=broken.path / "config.toml"))


def test_a_study_stops_and_resumes_with_its_runs(cli, spec, spawn, statuses, eventually):
    cli("limits", "--set", "cpu_runs=1")
    busy = {"tiny": "running", "tiny-ddpg-s0": "running", "tiny-ddpg-s1": "queued"}
    study = spawn("study", spec(), *ENDLESS)
    eventually(lambda: statuses() == busy)
    cli("study", "tiny.toml").refused("tiny is running")
    cli("rm", "tiny", "--yes").refused("stop it first")
    study.send_signal(signal.SIGINT)
    assert study.wait() == 130
    assert set(statuses().values()) == {"stopped"}

    Path("tiny.toml").unlink()
    assert cli("resume", "tiny", "--detach", "--json").json["status"] == "running"
    eventually(lambda: statuses() == busy)
    assert cli("stop", "tiny").status == 0
    assert set(statuses().values()) == {"stopped"}


def test_a_run_that_is_resumed_by_hand_counts_unless_it_was_shortened(
    cli, spec, spawn, statuses, eventually, runs
):
    cli("limits", "--set", "cpu_runs=1")
    long = "[methods.long]\nmethod = 'ddpg'\nepisodes = 1000000"
    spec("seeds = [0]", "[methods.a]\nmethod = 'ddpg'\n[methods.b]\nmethod = 'ddpg'\ntau = 0.5", SMALL + long)
    study = spawn("study", "tiny.toml")
    eventually(lambda: statuses().get("tiny-long-s0") == "running")
    cli("stop", "tiny-a-s0", "tiny-b-s0")
    eventually(lambda: "tiny-b-s0 stopped" in (runs / "tiny/log.txt").read_text())
    cli("resume", "tiny-b-s0", "--set", "episodes=2", "--device", "cpu")
    cli("resume", "tiny-a-s0", "--device", "cpu")
    eventually(lambda: "tiny-a-s0 finished" in (runs / "tiny/log.txt").read_text())
    cli("stop", "tiny-long-s0")
    assert study.wait() == 1
    text = (runs / "tiny/report.md").read_text()
    assert "| tiny-long-s0 | long | stopped |" in text
    assert "| tiny-b-s0 | b | changed | it finished with other settings |" in text
    assert "1 of 3 runs finished" in text


def test_a_failed_run_is_named_and_tried_again(cli, spec, runs, statuses):
    Path("brittle.py").write_text(
        "import os\nfrom evoq.evolution.elitist import Elitist\n"
        "class Brittle(Elitist):\n    def tell(self, fitness):\n"
        "        assert os.path.exists('mended'), 'it | snapped'\n        super().tell(fitness)\n"
    )
    spec("seeds = [0]", 'strategy = "brittle:Brittle"', "[methods.ga]\npopulation = 4\ngenerations = 2")
    ended = cli("study", "tiny.toml")
    assert ended.status == 1
    assert "1 of 1 runs did not finish (tiny-ga-s0)" in ended.err
    assert statuses() == {"tiny": "failed", "tiny-ga-s0": "failed"}
    assert re.search(
        r"\| tiny-ga-s0 \| ga \| failed \| .*it \\\| snapped", (runs / "tiny/report.md").read_text()
    )

    Path("mended").touch()
    assert cli("study", "tiny.toml", "--detach").status == 0
    assert cli("watch", "tiny").status == 0
    assert "did not finish" not in (runs / "tiny/report.md").read_text()


def test_a_dry_run_writes_nothing_and_foresees_the_disk(cli, spec, runs, brief):
    command = ["study", spec(), "--seeds", "0", "--set", "episodes=60", "--set", "population=8", "--json"]
    lean, full = (cli(*command, "--dry-run", *more).json for more in ([], ["--keep-state"]))
    assert not runs.exists()
    cli(*command, "--keep-state")
    sizes = {path.name: -(-path.stat().st_size // 4096) * 4096 for path in (runs / "tiny-ddpg-s0").rglob("*")}
    assert full["bytes"] - lean["bytes"] == pytest.approx(sizes.pop("checkpoint.safetensors"), rel=0.2)
    assert lean["bytes"] == pytest.approx(sum(sizes.values()), rel=0.2)
    assert lean["seconds"] > 0 == cli(*command, "--dry-run").json["seconds"]


def test_a_study_follows_its_own_folder_and_its_runs_when_they_move(
    cli, spec, spawn, statuses, eventually, runs, contents
):
    cli("limits", "--set", "cpu_runs=1")
    study = spawn("study", spec(), "--json", *ENDLESS)
    eventually(lambda: statuses().get("tiny-ddpg-s0") == "running")
    (runs / "tiny").rename(runs / "moved")
    (runs / "tiny-ddpg-s0").rename(runs / "first")
    shutil.rmtree(runs / "tiny-ddpg-s1")
    names = ["tiny", "tiny-ddpg-s0", "tiny-ddpg-s1"]
    strangers = [evoq.run("ddpg", population=1, episodes=1, name=name).path for name in names]
    before = contents(*strangers)
    eventually(lambda: "tiny-ddpg-s1 missing" in (runs / "moved/log.txt").read_text())
    assert (statuses()["moved"], statuses()["first"]) == ("running", "running")

    cli("stop", "first")
    assert study.wait() == 1
    assert json.loads(study.stdout.read())["name"] == "moved"
    assert "| first | ddpg | stopped |" in (runs / "moved/report.md").read_text()
    assert contents(*strangers) == before


def test_a_study_ends_when_its_folder_is_removed(cli, spec, spawn, statuses, eventually, runs, contents):
    study = spawn("study", spec(), "--seeds=0", *ENDLESS)
    eventually(lambda: statuses().get("tiny-ddpg-s0") == "running")
    shutil.rmtree((runs / "tiny").rename(runs / "going"), ignore_errors=True)
    before = contents(evoq.run("ddpg", population=1, episodes=1, name="tiny").path)
    assert study.wait() == 1
    assert "its folder was removed" in study.stderr.read().splitlines()[-1]
    assert contents(runs / "tiny") == before
    assert statuses() == {"tiny": "finished", "tiny-ddpg-s0": "running"}
