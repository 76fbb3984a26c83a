"""eval, play, the exports and `run.act`: how long they take, and how closely exports follow evoq."""

import shutil
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import evoq
from benchmarks.measure import EVOQ, command, peer, print_table, scratch

RUNS = {
    "pendulum": ("td3", {"population": 2, "episodes": 60}),
    "large": ("ddpg", {"population": 1, "episodes": 2, "actor": [400, 300]}),
    "car": ("ga", {"task": "mountain-car-continuous", "generations": 10}),
    "gym-pendulum": ("td3", {"task": "Pendulum-v1", "population": 1, "episodes": 60}),
    "acrobot": ("neat", {"task": "acrobot", "generations": 10, "add_node": 0.3}),
    "cartpole": ("neat", {"task": "cartpole", "generations": 5}),
    "gym-cartpole": ("neat", {"task": "CartPole-v1", "generations": 3, "scaling": "false"}),
    "jobs": ("neatq", {"task": "job-scheduling", "generations": 3}),
}
TWINS = {
    "pendulum": "Pendulum-v1",
    "car": "MountainCarContinuous-v0",
    "gym-pendulum": "Pendulum-v1",
    "acrobot": "Acrobot-v1",
    "cartpole": "CartPole-v1",
    "gym-cartpole": "CartPole-v1",
}
EPISODES = 100


def timings(folder: Path) -> Iterator[list[str]]:
    runs, many = folder / "runs", folder / "many"
    for n in range(100):
        shutil.copytree(runs / "pendulum", many / f"a{n}", ignore=shutil.ignore_patterns("checkpoint*"))
    stream = many / "a0/metrics/progress.jsonl"
    stream.write_text(stream.read_text().splitlines(keepends=True)[-1] * 100_000)
    gif, onnx, program = (
        ("--video", folder / "a.gif"),
        *(("--actor", folder / f) for f in ("a.onnx", "a.pt2")),
    )
    commands = {
        "`eval`, the pendulum": ("eval", "pendulum"),
        "`eval`, an actor of 400 and 300 units": ("eval", "large"),
        "`eval`, NEAT on acrobot": ("eval", "acrobot"),
        "`eval`, NEAT+Q on job-scheduling": ("eval", "jobs"),
        "`eval`, 100,000 episodes": ("eval", "pendulum", "--episodes", 100_000),
        "`eval`, 100 runs": ("eval", many / "*"),
        "`eval` on Pendulum-v1": ("eval", "pendulum", "--task", "Pendulum-v1"),
        "`play`, not on a terminal": ("play", "pendulum"),
        "`play --video`, the pendulum": ("play", "pendulum", *gif),
        "`play --video`, 20,000 steps of Pendulum-v1": (
            *("play", "pendulum", *gif),
            *("--task", "Pendulum-v1(max_episode_steps=20000)"),
        ),
        "`export --actor F.onnx`, NEAT": ("export", "acrobot", *onnx),
        "`export --actor F.onnx`, 400 and 300 units": ("export", "large", *onnx),
        "`export --actor F.pt2`, NEAT": ("export", "acrobot", *program),
        "`export --actor F.pt2`, 400 and 300 units": ("export", "large", *program),
        "`export --tensorboard`, 60 rows": ("export", "pendulum", "--tensorboard", folder / "short"),
        "`export --tensorboard`, 100,000 rows": ("export", many / "a0", "--tensorboard", folder / "long"),
    }
    for work, words in commands.items():
        measured = command(*EVOQ, *words, "--runs", runs)
        yield [work, f"{measured.seconds:.2f}", f"{measured.peak_bytes / 1e6:.0f}"]
    run, rng = evoq.load(runs / "pendulum"), np.random.default_rng(0)
    for count in (1, 1_000_000):
        seen, taken = rng.normal(size=(count, 3)), rng.normal(size=(count, 1))
        for name, call in {"act": partial(run.act, seen), "signal": partial(run.signal, seen, taken)}.items():
            yield [f"`run.{name}`, {count:,} × 3", f"{min(timeit.repeat(call, number=1, repeat=5)):.2g}", "-"]


def agreement(folder: Path) -> Iterator[list[str]]:
    model, steps = folder / "a.onnx", folder / "steps.npz"
    for name, twin in TWINS.items():
        run = evoq.load(folder / "runs" / name)
        command(*EVOQ, "export", run.path, "--actor", model)
        alone = peer("onnx_peer.py", model, twin, EPISODES, steps)["mean"]
        with np.load(steps) as saved:
            gaps = np.abs(run.act(saved["observations"]) - saved["actions"])
        scores = run.summary()["champion"]["held_out"], evoq.evaluate(run)["mean"]
        scores += evoq.evaluate(run, twin, EPISODES)["mean"], alone
        trained = f"{run.method} on {run.task.name}, {'scaled' if run.task.input_scale else 'raw'}"
        yield [trained, *(f"{score:.5f}" for score in scores), f"{gaps.max():.1e}", f"{len(gaps):,}"]


def main() -> None:
    with scratch() as folder:
        for name, (method, settings) in RUNS.items():
            options = [f"--set={key}={value}" for key, value in settings.items()]
            command(
                *EVOQ, "run", method, "--name", name, "--runs", folder / "runs", "--device", "cpu", *options
            )
        # These come first, since a command's peak memory is never less than this process's.
        print_table(["Work", "Seconds", "Peak MB"], timings(folder))
        header = [
            "Run",
            "Held out",
            "`eval`",
            f"`eval` in Gymnasium, {EPISODES} episodes",
            "onnxruntime alone",
        ]
        print_table([*header, "Largest gap in actions", "Steps"], agreement(folder))


if __name__ == "__main__":
    main()
