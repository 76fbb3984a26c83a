"""However a run ends early, resuming it gives a run that is bit-identical to one that never did."""

import errno
import json
import os
import resource
import signal
import time
from itertools import count, cycle

import pytest

import evoq
from evoq.config.catalogue import METHODS
from evoq.store import files
from evoq.store.run import Run


def rows_in(folder):
    return len(Run(folder).rows_from(0)[0])


ENDINGS = [
    (signal.SIGINT, 30, "stopped"),
    (signal.SIGKILL, 0, "crashed"),
    (signal.SIGTERM, 30, "stopped"),
    (signal.SIGKILL, 0.05, "crashed"),
    (signal.SIGHUP, 30, "stopped"),
    (signal.SIGKILL, 1000, "crashed"),
]


@pytest.mark.parametrize(("method", "ending"), list(zip(METHODS, cycle(ENDINGS))))
def test_a_signalled_run_resumes_to_the_same_weights(spawn, eventually, tiny, results, runs, method, ending):
    """A process is slow to start, so each method meets one signal. test_histories.py has the other pairs."""
    number, every, status = ending
    options = tiny.options(method, checkpoint_seconds=every, **tiny.length(method, 10**6))
    worker = spawn("run", method, "--name", "a", *options)
    eventually(lambda: rows_in(runs / "a") >= 15)
    assert evoq.load("a").status == "running"
    worker.send_signal(number)
    errors = worker.communicate()[1]
    assert worker.returncode == (-9 if number == signal.SIGKILL else 130)
    assert "Traceback" not in errors
    assert evoq.load("a").status == status
    length = tiny.length(method, rows_in(runs / "a") + 7)
    assert results(evoq.resume("a", **length)) == results(tiny(method, **length))


def test_a_stop_is_heard_in_the_middle_of_a_long_generation(spawn, eventually, runs):
    worker = spawn(
        "run",
        "eq",
        "--name",
        "a",
        "--set",
        "actor=900,900",
        "--set",
        "population=8",
        "--set",
        "episodes=9000",
    )
    eventually(lambda: Run(runs / "a").state().seconds.train > 0)
    worker.send_signal(signal.SIGINT)
    assert worker.wait(timeout=60) == 130
    assert "stopped at generation 0" in worker.stderr.read()


def test_a_disk_that_fills_at_any_write_loses_nothing(tiny, results, monkeypatch, runs, kind):
    wanted, real = results(tiny(kind)), files.sync
    for full_after in count(step=1 if kind in ("eq", "ddpg") else 5):
        writes = count()

        def sync(path, writes=writes, full_after=full_after):
            if path.is_file() and next(writes) >= full_after:
                os.truncate(path, path.stat().st_size // 2)
                raise OSError(errno.ENOSPC, "No space left on device")
            real(path)

        with monkeypatch.context() as patch:
            patch.setattr(files, "sync", sync)
            try:
                tiny(kind, name=str(full_after), checkpoint_seconds=0)
                break
            except (evoq.Mistake, evoq.Failure) as error:
                message = str(error)
        assert "No space left" in message
        if (runs / str(full_after)).exists():
            assert results(evoq.resume(str(full_after))) == wanted
    assert full_after > 10
    assert not list(runs.glob(".new*"))


def test_a_real_write_error_ends_in_one_line_and_resumes(spawn, tiny, results):
    wanted = results(tiny("ddpg"))

    def limit():  # between the sizes of the first checkpoint and the last
        resource.setrlimit(resource.RLIMIT_FSIZE, (75_000, 75_000))

    worker = spawn(
        "run", "ddpg", "--name", "a", *tiny.options("ddpg", checkpoint_seconds=0), preexec_fn=limit
    )
    errors = worker.communicate()[1]
    assert (worker.returncode, "Traceback" in errors) == (1, False)
    assert "File too large" in errors.splitlines()[-1]
    assert evoq.load("a").summary()["progress"]["done"] == 2
    assert results(evoq.resume("a")) == wanted


def test_half_a_row_is_passed_over_and_then_dropped(tiny, results):
    run = tiny()
    with (run.path / "metrics/progress.jsonl").open("a") as file:
        file.write('{"generation": 4, "best": -1}\n{"generation": 5, "be')
    assert [row["generation"] for row in run.metrics] == [1, 2, 3, 4]
    assert results(evoq.resume(run, generations=6)) == results(tiny(generations=6))


def test_a_run_that_lost_its_status_is_mended_by_resume(tiny, results):
    run = tiny()
    wanted, scores = results(run), run.summary()["champion"]
    (run.path / "status.json").write_text("")
    (run.path / "champion.safetensors").unlink()
    assert run.status == "crashed"
    evoq.resume(run)
    assert (run.status, run.summary()["champion"], results(run)) == ("finished", scores, wanted)


@pytest.mark.parametrize(("silence", "status"), [(0, "running"), (9, "crashed")])
@pytest.mark.parametrize("skew", [0, 3600, -3600])
def test_another_hosts_run_is_judged_by_its_heartbeat_whatever_the_clocks_say(
    tiny, monkeypatch, silence, status, skew
):
    run, now = tiny(), time.time
    (run.path / "status.json").write_text(
        json.dumps(run.last_status().model_dump() | {"status": "running", "host": "far"})
    )
    os.utime(run.path / "lock", (now() - silence,) * 2)
    monkeypatch.setattr(time, "time", lambda: now() + skew)
    assert run.status == status
