"""Bad input exits 2 with one line, and loses nothing."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import evoq
from evoq.config.catalogue import METHODS, settings_class
from evoq.config.resolve import resolve
from evoq.store.writer import Writer


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("eq --set populaton=3", ["populaton", "did you mean population"]),
        ("eq --set tau=0.1", ["tau", "evoq settings eq"]),
        ("eq --set actor_rate=nan", ["actor_rate", "finite"]),
        ("eq --set actor_rate=-inf", ["actor_rate"]),
        ("eq --set population=true", ["population"]),
        ("eq --set population=2.5", ["population"]),
        ("eq --set population=0", ["population"]),
        ("eq --set population", ["KEY=VALUE"]),
        ("eq --set actor=", ["actor"]),
        ("eq --set actor=4,0", ["actor"]),
        ("eq --set critic=20", ["critic", "at least 2"]),
        ("eq --set population=4 --set elites=4", ["elites", "population"]),
        ("eq --set noise_theta=500", ["noise_theta"]),
        ("eq --set population=100000000", ["GB of memory"]),
        ("eq --set actor=1000000,1000000", ["GB of memory"]),
        ("ddpg --set replay=1000000000", ["GB of memory"]),
        ("ddpg --set discount=1.5", ["discount"]),
        ("eq --seed -1", ["seed"]),
        ("eq --seed 1 --seeds 0-3", ["not both"]),
        ("eq --seeds 3-1", ["--seeds"]),
        ("eq --seeds 0-99999999999", ["at most 1000"]),
        ("eq --name ../out", ["cannot name"]),
        ("eq --name /tmp/out", ["cannot name"]),
        ("eq --name ..", ["cannot name"]),
        ("eq --name=", ["cannot name"]),
        ("eq --name " + "x" * 300, ["too long"]),
        ("eq --device cuda", ["no NVIDIA GPU"]),
        ("eq --device gpu", ["unknown device"]),
        ("eq --backend triton", ["GPU"]),
        ("eq --on moon", ["moon", "local, slurm"]),
        ("eq --slurm minutes=5", ["add --on slurm"]),
        ("eq --on slurm --slurm minuts=5", ["did you mean minutes"]),
        ("eq --on slurm --device cuda:1", ["Slurm chooses the GPU"]),
        ("eq --on slurm --device cpu --backend triton", ["does not run on cpu"]),
        ("neat --on slurm --device cuda", ["only on the CPU"]),
        ("eq --preset papr", ["did you mean paper"]),
        ("eq --task pendulm", ["did you mean pendulum"]),
        ("eq --config absent.toml", ["absent.toml", "No such file"]),
        ("eq --colour", ["--colour"]),
        ("dqn", ["unknown method"]),
        ("", ["METHOD"]),
    ],
)
def test_a_bad_request_writes_nothing(cli, tmp_path, arguments, words):
    cli("run", *arguments.split()).refused(*words)
    assert not everything(tmp_path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"population = \n", ["not valid TOML", "line 1"]),
        ("population = 8".encode("utf-16"), ["UTF-8"]),
        (b"actor_rate = nan", ["actor_rate"]),
        (b"[eq]\npopulation = 8", ["'eq'"]),
        (b"method = 'ddpg'", ["ddpg"]),
    ],
)
def test_a_bad_file_is_named(cli, content, words):
    Path("c.toml").write_bytes(content)
    cli("run", "eq", "--config", "c.toml").refused(*words)


def test_toml_saved_by_notepad_works_and_ranks_between_preset_and_set(cli, tiny):
    Path("c.toml").write_bytes("\ufeff# réglages\r\nbatch = 16\r\nseed = 3\r\npopulation = 99\r\n".encode())
    config = cli("run", "eq", "--config", "c.toml", "--json", *tiny.options()).json["config"]
    assert [config[name] for name in ("batch", "seed", "population")] == [16, 3, 6]
    assert config["actor_rate"] == resolve("eq").actor_rate


def test_a_runs_config_repeats_it(cli, tiny, kind, results):
    run = tiny(kind, seed=9)
    command = ["teach", "teachers/teacher"] if kind == "teach" else ["run", run.method]
    preset = "quick" if run.method == "ga" else "paper"
    assert cli(*command, "--preset", preset, "--config", run.path / "config.toml", "--name", "b").status == 0
    assert results(evoq.load("b")) == results(run)


@pytest.mark.parametrize("name", METHODS)
def test_settings_prints_each_preset_as_toml_with_help(cli, name):
    for preset in settings_class(name).presets:
        text = cli("settings", name, "--preset", preset).out
        assert resolve(name, "quick", tomllib.loads(text)) == resolve(name, preset)
        assert text.count("# ") >= len(settings_class(name).model_fields)
        assert "# None" not in text


def test_the_paper_preset_is_the_papers():
    eq, ddpg = resolve("eq", "paper"), resolve("ddpg", "paper")
    shared = {"population": 160, "actor": [400, 300], "critic": [20, 10], "batch": 64, "replay": 10_000}
    assert all(eq[name] == ddpg[name] == value for name, value in shared.items())
    assert (eq.generations, eq.episodes, eq.elites, eq.actor_rate, eq.fitness_episodes) == (
        200,
        50,
        8,
        1e-4,
        100,
    )
    assert (ddpg.episodes, ddpg.critic_rate, ddpg.discount, ddpg.tau) == (5000, 1e-3, 0.99, 0.001)
    assert [resolve("eq", "paper", {"population": n}).elites for n in (2, 64)] == [1, 3]


def test_mistakes_about_a_saved_run_leave_it_alone(cli, tiny, tmp_path):
    tiny(name="a")
    tiny(name="a2")
    before = everything(tmp_path)
    cli("run", "eq", "--name", "a").refused("taken")
    cli("resume", "a", "--set", "population=9").refused("population cannot change")
    cli("resume", "a", "--set", "generations=2").refused("3 generations already")
    cli("resume", "a", "--set", "generations=9", "--device", "cuda").refused("GPU")
    cli("show", "b*").refused("b*")
    cli("show", "a*").refused("matches 2 runs")
    cli("export", "a").refused("nothing to export")
    cli("export", "a", "--critic", "c.npy", "--actor", "no/a.npy").refused("does not exist")
    cli("export", "a", "--critic", "c.npy", "--actor", "c.npy").refused("named twice")
    cli("export", "a", "--metrics", "runs/a/config.toml").refused("belongs to a run")
    cli("export", "a", "--metrics", "m.csv", "--stream", "../x").refused("unknown metric stream")
    cli("rm", "a").refused("--yes")
    cli("rm", "a", "missing", "--yes").refused("missing")
    assert cli("resume", "a").status == 0
    assert everything(tmp_path) == before


def test_no_method_can_be_shortened_or_changed_in_mid_run(cli, tiny, kind, tmp_path):
    tiny(kind, "a")
    before = everything(tmp_path)
    cli("resume", "a", "--set", "seed=9").refused("seed cannot change")
    cli("resume", "a", "--set", "{}={}".format(*tiny.length(kind, 1).popitem())).refused("already")
    assert everything(tmp_path) == before


def test_an_edited_config_cannot_corrupt_a_checkpoint(cli, tiny):
    config = tiny(name="a").path / "config.toml"
    config.write_text(config.read_text().replace("population = 6", "population = 7"))
    cli("resume", "a", "--set", "generations=9").refused("config.toml was edited", "population")


def test_rm_spares_live_runs(cli, tiny):
    tiny(name="a1")
    with Writer.open(tiny(name="a2")) as writer:
        writer.publish(status="running")
        cli("rm", "a*", "--yes").refused("a2 is running")
        cli("resume", "a2").refused("a2 is running")
        assert len(cli("list", "--json").json) == 2
    assert cli("rm", "a*", "--yes").status == 0
    assert not everything("runs")


def test_rm_spares_whatever_is_not_a_run(cli, tiny, runs, tmp_path):
    run = tiny(name="a")
    shutil.copytree(run.path, tmp_path / "kept")
    (runs / "link").symlink_to(tmp_path / "kept")
    (runs / "other").mkdir()
    (runs / "other/run.json").write_text('{"tool": "another"}')
    for note in ("notes.txt", "metrics/plot.png"):
        (run.path / note).write_text("mine")
    for target in (".", "..", "other", "runs", "", "a/notes.txt"):
        cli("rm", target, "--yes").refused()
    assert "notes.txt" in cli("rm", "*", "--yes").err
    left = {str(path.relative_to(runs)) for path in runs.rglob("*") if path.is_file()}
    assert left == {"other/run.json", "a/notes.txt", "a/metrics/plot.png"}
    assert evoq.load(tmp_path / "kept").status == "finished"


@pytest.mark.parametrize(
    "name", ["run.json", "config.toml", "status.json", "checkpoint.safetensors", "metrics/progress.jsonl"]
)
@pytest.mark.parametrize(
    "content", ["", "[1]", '{"evoq_format": 1, "progress": 3, "champion": {"held_out": "x"}}']
)
def test_a_damaged_run_is_listed_and_explained_and_can_be_removed(cli, tiny, name, content):
    (tiny(name="a").path / name).write_text(content)
    tiny(name="b")
    assert cli("list").status == 0
    assert cli("list", "--json").json[-1]["status"] == "finished"
    result = cli("resume", "a", "--set", "generations=4")
    mended = name in ("status.json", "config.toml")
    assert result.status == 0 if mended else result.status in (1, 2)
    assert cli("rm", "a", "--yes").status == (2 if (name, content) == ("run.json", "[1]") else 0)


def test_a_newer_format_is_refused(tiny):
    run = tiny()
    (run.path / "run.json").write_text(json.dumps(run.manifest | {"evoq_format": 99}))
    with pytest.raises(evoq.Failure, match="newer evoq"):
        evoq.load(run.path)


def test_names_stay_text(cli, tiny):
    tiny(name="[bold]x $HOME")
    run = tiny(name="b")
    run.path.rename(run.path.with_name("b\x1b[2J"))
    listing = cli("list").out
    assert "[bold]x $HOME" in listing
    assert "b\\x1b[2J" in listing
    assert cli("show", "[bold]x $HOME").status == 0
