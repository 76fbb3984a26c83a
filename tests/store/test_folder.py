"""A worker writes only in its own folder, and an export only where it destroys nothing."""

import csv
import errno
import io
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import evoq
from evoq.config.resolve import resolve
from evoq.devices.placement import Placement
from evoq.jobs.executor import Foreground
from evoq.jobs.runner import Fallback, work
from evoq.learning.backend import Backend, KernelFailure
from evoq.store import export
from evoq.store.checkpoint import NO_SCORES, Checkpoint
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.tasks.catalogue import open_task


def create(folder):
    return Writer.create(folder, resolve("ga"), open_task("pendulum").info)


def test_a_moved_run_is_followed_and_the_run_that_takes_its_name_is_untouched(
    cli, tiny, runs, after_unit, results, contents
):
    wanted, new = results(tiny(name="whole")), {}

    def move():
        (runs / "eq-s0").rename(runs / "moved")
        new.update(contents(tiny(population=4).path))

    after_unit(1, move)
    assert cli("run", "eq", "--json", *tiny.options()).json["name"] == "moved"
    assert results(evoq.load("moved")) == wanted
    assert contents(runs / "eq-s0") == new


def test_a_removed_runs_worker_ends_in_one_line(cli, tiny, runs, after_unit, contents):
    new = {}

    def remove():
        shutil.rmtree(runs / "eq-s0")
        new.update(contents(tiny(population=4).path))

    after_unit(1, remove)
    result = cli("run", "eq", "--json", *tiny.options())
    assert (result.status, result.json["status"]) == (1, "failed")
    assert "was removed" in result.err.splitlines()[-1]
    assert contents(runs / "eq-s0") == new
    assert [path.name for path in runs.iterdir()] == ["eq-s0"]


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda folder: (folder / "lock").unlink()])
def test_a_writer_whose_folder_is_gone_writes_nothing(runs, contents, lose):
    with create(runs / "a") as writer:
        lose(runs / "a")
        if not (runs / "a").exists():
            create(runs / "a").close()
        before, settings = contents(runs), resolve("ga")
        assert writer.stop_requested()
        for write in [
            writer.publish,
            writer.tidy,
            writer.rewind,
            lambda: writer.configure(settings),
            lambda: writer.append("progress", [{"generation": 1}]),
            lambda: writer.keep_snapshot(1, {}),
            lambda: writer.save(Checkpoint(1, 0, NO_SCORES, {}, {}), settings),
        ]:
            with pytest.raises(evoq.Failure, match="was removed"):
                write()
        writer.log("a line")
        assert contents(runs) == before
        assert not writer.run.path.exists()


def test_an_inherited_lock_leads_to_its_own_folder(runs, tmp_path):
    with create(runs / "a") as first:
        runs.rename(tmp_path / "elsewhere")
        create(runs / "a").close()
        with Writer.inherit(Run(runs / "a"), os.dup(first.fileno())) as heir:
            assert heir.run.path == tmp_path / "elsewhere/a"
            shutil.rmtree(heir.run.path)
        with Writer.inherit(Run(runs / "a"), os.dup(first.fileno())) as heir:
            assert heir.stop_requested()


def test_a_run_whose_gpu_fails_its_check_stays_queued(runs, monkeypatch):
    def learner(*_):
        raise KernelFailure("the kernels are wrong")

    monkeypatch.setattr(Backend, "learner", learner)
    with pytest.raises(Fallback):
        (job,) = Foreground(runs, "cpu").create(resolve("ga"), "a")
        work(replace(job, placements=[*job.placements, Placement("cpu", "numba")]), may_requeue=True)
    status = Run(runs / "a").last_status().model_dump()
    assert [status[key] for key in ("status", "error", "attempt", "failed_in_code")] == [
        "queued",
        None,
        0,
        False,
    ]


def test_resume_touches_only_what_evoq_made(tiny, contents):
    run = tiny()
    for name in ("metrics/progress_backup.jsonl", "snapshots/99.safetensors", "metrics/mine.jsonl"):
        shutil.copy(run.path / "metrics/progress.jsonl", run.path / name)
    mine = {name: content for name, content in contents(run.path).items() if "backup" in name or "99" in name}
    evoq.resume(run, generations=4)
    (run.path / "metrics/mine.jsonl").unlink()
    evoq.resume(run, generations=5)
    assert mine.items() <= contents(run.path).items()
    assert (run.streams, run.snapshots) == (["lifetime", "progress"], [1, 2, 3, 4, 5])


def test_an_export_replaces_only_a_file_of_its_own_format(cli, tiny, tmp_path, contents):
    tiny(name="a")
    for name in ("README.md", "old.CSV", "old.npy"):
        Path(name).write_text("mine")
    Path("link.csv").symlink_to("README.md")
    before = contents(tmp_path)
    for option, name in [("--metrics", "README.md"), ("--metrics", "link.csv"), ("--critic", "old.CSV")]:
        cli("export", "a", "--actor", "new.npy", option, name).refused(name, "exists and is not")
    assert contents(tmp_path) == before
    Path("old.CSV").chmod(0o600)
    assert cli("export", "a", "--metrics", "old.CSV", "--critic", "old.npy", "--actor", "new").status == 0
    assert Path("old.CSV").read_text().startswith("generation,")
    assert Path("old.CSV").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_leaves_every_earlier_export_whole(cli, tiny, tmp_path, contents, monkeypatch):
    tiny(name="a")
    for name in ("c.npy", "m.csv"):
        Path(name).write_text("earlier")
    before = contents(tmp_path)

    def sync(path):
        if path.read_bytes().startswith(b"generation"):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(export, "sync", sync)
    result = cli("export", "a", "--critic", "c.npy", "--metrics", "m.csv")
    assert (result.status, result.err) == (1, "evoq: cannot write m.csv: No space left on device\n")
    assert contents(tmp_path) == before


def test_text_in_a_csv_never_becomes_a_formula():
    formulas = ['=HYPERLINK("x")', "+1+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    harmless = [-1.5, -3, "-0.5", "-1e-05", "a=b", "a\r=1", "θ"]
    text = export.as_csv([{"=name": cell} for cell in formulas + harmless]).decode()
    cells = [cell for (cell,) in csv.reader(io.StringIO(text, newline=""))]
    assert cells == ["'=name", *(f"'{cell}" for cell in formulas), *map(str, harmless)]
