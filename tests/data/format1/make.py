"""Makes the runs in runs.tar.gz. See README.md."""

import io
import re
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from evoq.worker import loop

import evoq
from evoq.cli.main import exit_status

ACTOR_CRITIC = {"actor": "4", "critic": "4,3", "batch": 8, "warmup": 10, "replay": 300, "fitness_episodes": 2}
EQ = ACTOR_CRITIC | {"population": 4, "episodes": 1, "generations": 4}
DDPG = ACTOR_CRITIC | {"population": 2, "episodes": 4, "assess_every": 2}
GA = {"actor": "4", "population": 6, "generations": 4, "fitness_episodes": 2}
NEAT = {"population": 8, "generations": 4, "episodes_per_generation": 16, "fitness_episodes": 2}
NEAT |= {"add_node": 0.5, "add_link": 0.8}
QLEARNING = {"population": 2, "episodes": 4, "assess_every": 2, "fitness_episodes": 2}
TEACH = {"actors": "[[4],[3,3]]", "pupils": 2, "episodes": 4, "assess_every": 2, "replay": 300, "batch": 8}
KINDS = {
    "eq": ("eq", EQ),
    "generalist": ("eq", EQ | {"strategy": "sepcma", "other_actors": "[[3]]", "fresh_actors": True}),
    "ddpg": ("ddpg", DDPG),
    "td3": ("td3", DDPG),
    **{
        f"ga-{name}": ("ga", GA | {"strategy": name})
        for name in ("elitist", "openai", "cma", "sepcma", "random")
    },
    "neat": ("neat", NEAT),
    "neatq": ("neatq", NEAT | {"task": "job-scheduling"}),
    "qlearning": ("qlearning", QLEARNING),
    "gym-ddpg": ("ddpg", DDPG | {"task": "Pendulum-v1(max_episode_steps=10)"}),
    "gym-neat": ("neat", NEAT | {"task": "CartPole-v1(max_episode_steps=10)"}),
}
STUDY = """
methods = ["ddpg"]
seeds = "0-1"
[settings]
population = 2
actor = [4]
critic = [4, 3]
episodes = 3
assess_every = 2
fitness_episodes = 2
"""


def options(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]


def stop_after_two_units(shift, report, record=loop._Shift._record):
    record(shift, report)
    if shift.done == 2 and shift.writer.run.name.endswith("-stopped"):
        shift.stop.make()


def train():
    loop._Shift._record = stop_after_two_units
    for ending, status in [("finished", 0), ("stopped", 130)]:
        for name, (method, settings) in KINDS.items():
            assert exit_status(["run", method, "--name", f"{name}-{ending}", *options(settings)]) == status
        assert exit_status(["teach", "eq-finished", "--name", f"teach-{ending}", *options(TEACH)]) == status
    np.save("critics.npy", [evoq.load(name).critic for name in ("eq-finished", "ddpg-finished")])
    assert not exit_status(["import", "critics.npy", "--name", "import-finished", "--critic", "4,3"])
    Path("study.toml").write_text(STUDY)
    subprocess.run([sys.executable, "-P", "-m", "evoq", "study", "study.toml"], check=True)


def pack(runs, archive):
    """Without this machine's name, its paths, or the time that files were written."""
    with tarfile.open(archive, "w:gz") as tar:
        for path in sorted(runs.glob("[!.]*/**/*")):
            if not path.is_file():
                continue
            content = path.read_bytes()
            if path.suffix in (".json", ".txt", ".md", ".toml", ".csv"):
                content = re.sub(rb'"host": "[^"]*"', b'"host": "host"', content)
                content = content.replace(bytes(runs.parent), b"/lab")
            entry = tarfile.TarInfo(str(path.relative_to(runs)))
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        train()
        pack(Path("runs").resolve(), archive)
