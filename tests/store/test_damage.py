"""Damage is named in one line, mended where a copy exists, and never made worse."""

import json
import os
import signal

import pytest

import evoq
from evoq.errors import Stopped


def fails(result, *words):
    assert (result.status, result.err.count("\n")) == (1, 1), result
    assert all(word in result.err for word in words), result.err


def lose(run, *names):
    for name in names:
        next(run.path.glob(f"{name}.*")).unlink()


@pytest.mark.parametrize("with_checkpoint", [True, False])
@pytest.mark.parametrize("stream", ["progress", "lifetime"])
def test_truncated_metrics_are_named(cli, tiny, contents, stream, with_checkpoint):
    run = tiny(name="a")
    if not with_checkpoint:
        lose(run, "checkpoint")
    path = run.path / f"metrics/{stream}.jsonl"
    whole = path.read_bytes()
    for length in (len(whole) - 5, whole.index(b"\n") + 1, 0):
        os.truncate(path, length)
        before = contents(".")
        fails(cli("export", "a", "--metrics", "m.csv", "--stream", stream), path.name, "lost rows")
        fails(cli("resume", "a", "--set", "generations=4"), path.name, "lost rows")
        assert path.name in cli("show", "a", "--json").json["error"]
        assert contents(".") == before


@pytest.mark.parametrize("lost", [["status"], ["status", "checkpoint"], ["champion"], ["champion", "status"]])
def test_a_finished_run_is_mended_without_training(cli, tiny, contents, monkeypatch, lost):
    run = tiny("ddpg", "a", episodes=4, assess_every=3)
    before, summary = contents(run.path), run.summary()
    lose(run, *lost)
    assert cli("export", "a", "--actor", "a.npy").status == 0
    monkeypatch.setattr("evoq.jobs.executor.work", None)
    result = cli("resume", "a")
    assert result.status == 0
    assert f"mended a: its {lost[0]}" in result.err
    assert all(
        run.summary()[key] == summary[key] for key in ("status", "champion", "progress", "updates", "error")
    )
    assert {name for name, content in contents(run.path).items() if before[name] != content} <= {
        "status.json",
        "log.txt",
    }


def test_a_garbled_champion_is_restored(cli, tiny, results):
    run = tiny(name="a")
    wanted, path = results(run), run.path / "champion.safetensors"
    path.write_bytes(path.read_bytes()[:-200])
    assert "champion.safetensors" in cli("show", "a").out
    assert results(evoq.resume(run)) == wanted
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    assert results(evoq.resume(run)) == wanted


def test_with_no_champion_and_no_checkpoint_neither_command_points_to_the_other(cli, tiny):
    lose(tiny(name="a"), "champion", "checkpoint")
    fails(cli("export", "a", "--critic", "c.npy"), "lost its champion")
    fails(cli("resume", "a"), "lost its champion")


def test_a_stopped_run_that_lost_its_checkpoint_keeps_its_champion(cli, tiny, after_unit, contents):
    after_unit(2, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(Stopped):
        tiny(name="a")
    lose(evoq.load("a"), "checkpoint")
    before = contents(".")
    fails(cli("resume", "a"), "lost its checkpoint")
    assert contents(".") == before


def test_a_zeroed_block_in_a_checkpoint_is_not_trained_on(cli, tiny, contents):
    path = tiny("ddpg", name="a").path / "checkpoint.safetensors"
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + bytes(4096) + content[middle + 4096 :])
    before = contents(".")
    fails(cli("resume", "a", "--set", "episodes=9"), "checkpoint.safetensors")
    assert contents(".") == before


@pytest.mark.parametrize("with_checkpoint", [True, False])
def test_a_config_that_is_cut_anywhere_takes_no_default(cli, tiny, with_checkpoint):
    run = evoq.resume(tiny(name="a", rate_spread=1.25), generations=4)
    if not with_checkpoint:
        lose(run, "checkpoint")
    path, settings = run.path / "config.toml", run.config
    whole = path.read_bytes()
    for length in [*range(0, len(whole) - 5, 23), len(whole) - 2]:
        path.write_bytes(whole[:length])
        assert (run.config, run.config_is_cut) == (settings, True)
    assert "config.toml is cut short" in cli("show", "a").out
    assert "mended a" in cli("resume", "a").err
    assert path.read_bytes() == whole


def test_a_config_as_an_editor_saves_it_is_whole(tiny):
    run = tiny()
    path, settings = run.path / "config.toml", run.config
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
    assert (run.config, run.summary()["error"]) == (settings, None)


@pytest.mark.parametrize("option", ["--critic", "--actor", "--metrics"])
def test_a_newer_format_is_not_exported(cli, tiny, option):
    run = tiny(name="a")
    (run.path / "run.json").write_text(json.dumps(run.manifest | {"evoq_format": 2}))
    fails(cli("export", "a", option, "out"), "newer evoq")
