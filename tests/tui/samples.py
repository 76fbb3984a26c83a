"""Runs made up from formulas and fixed seeds, saved by the real writer. Nothing is trained."""

from dataclasses import replace

import numpy as np

from evoq.config.resolve import validate
from evoq.networks.graph import Graph, to_arrays
from evoq.networks.layout import Layout
from evoq.store.checkpoint import Checkpoint
from evoq.store.writer import Writer
from evoq.tasks.catalogue import open_task
from evoq.tasks.mountain_car import MountainCar

PENDULUM = open_task("pendulum").info
CRITIC, ACTOR = Layout.critic(3, (20, 10), 1), Layout.actor(3, (8,), 1)


def critic(seed, done=0):
    return np.random.default_rng([seed, done]).uniform(-1, 1, CRITIC.size).astype(np.float32)


def best(seed, done):
    return -200.0 - 10 * seed - 6000 // (done + 4)


def begin(root, name, method="eq", seed=0, length=20, task=PENDULUM, **settings):
    """A queued run, which has a worker for as long as the writer is open."""
    length = {"episodes": length} if method == "ddpg" else {"generations": length, "episodes": 5}
    values = {"method": method, "seed": seed, "task": task.name, "population": 20, "actor": 8}
    return Writer.create(root / name, validate(values | length | settings), task)


def advance(writer, to):
    config, progress = writer.run.config, writer.status.progress
    for done in range(progress.done + 1, to + 1):
        top = best(config.seed, done)
        scores = {"best": top, "mean": top - 300, "median": top - 250, "worst": -1700.0}
        row = {config.unit: done, "updates": 100 * done}
        if config.method == "ddpg":
            returns = {"return_best": top + 40 * (done % 3), "return_mean": top - 400}
            writer.append("progress", [row | returns | (scores if done % 5 == 0 else {})])
        else:
            writer.append("progress", [row | scores])
            life = ({"generation": done, "episode": n, "return": top - 900 // n} for n in range(1, 6))
            writer.append("lifetime", life)
        if done % max(config.total // 4, 1) == 0:
            writer.keep_snapshot(done, {"critic": critic(config.seed, done)})
    progress.done, progress.seconds_left = to, 75.0
    writer.publish(status="running", best=best(config.seed, to), updates=100 * to)


def save(root, name, method="eq", seed=0, length=20, done=None, without=(), **options):
    """A finished run, or one that was stopped after `done`. Its champion lacks the arrays in `without`."""
    done = done or length
    with begin(root, name, method, seed, length, **options) as writer:
        advance(writer, done)
        rng = np.random.default_rng(seed)
        arrays = {
            "critic": critic(seed + 100 * (method == "ddpg")),
            "actor": rng.uniform(-1, 1, ACTOR.size).astype(np.float32),
            "visited": rng.uniform(-1, 1, (50, 3)).astype(np.float32),
        }
        champion = {key: array for key, array in arrays.items() if key not in without}
        scores = {"fitness": best(seed, done), "held_out": best(seed, done) - 5}
        writer.save(Checkpoint(done, 100 * done, scores, champion, {}), writer.run.config)
        writer.publish(status="finished" if done == length else "stopped", backend="numba", device="cpu")
    (root / name / "log.txt").write_text(f"{name} began\n{name} ended\n")
    return writer.run


POLE = replace(
    PENDULUM,
    name="CartPole-v1",
    observation_names=("x0", "x1", "x2"),
    action_names=(),
    action_low=(0.0,),
    action_high=(1.0,),
    n_actions=2,
)


def graph(task, done):
    return to_arrays(
        [Graph.layered(task.observations, done % 3, task.n_actions, 1, np.random.default_rng(done))]
    )


def begin_discrete(root, name, method="neatq", task=MountainCar.info):
    length = {"episodes": 4} if method == "qlearning" else {"generations": 4, "population": 12}
    return Writer.create(root / name, validate({"method": method, "task": task.name} | length), task)


def breed(writer, to):
    """Generation n has n species, of equal size."""
    run, progress = writer.run, writer.status.progress
    for done in range(progress.done + 1, to + 1):
        learning = {"before_learning": -900.0 + 50 * done, "after_learning": best(0, done) / 2}
        writer.append("progress", [{run.config.unit: done, "best": best(0, done)} | learning])
        species = ({"species": n, "size": 12 // done, "best": -100.0 * n} for n in range(1, done + 1))
        writer.append("species", ({"generation": done} | row for row in species))
        writer.keep_snapshot(done, graph(run.task, done))
    progress.done = to
    writer.publish(status="running")


def crown(writer):
    task = writer.run.task
    visited = np.random.default_rng(0).uniform(-1, 1, (50, task.observations)).astype(np.float32)
    seen = {
        "visited": visited,
        "allowed": np.ones((50, task.n_actions), bool),
        "value_scale": np.array(-100.0),
    }
    scores = {"fitness": -60.0, "held_out": -65.0}
    writer.save(Checkpoint(4, 400, scores, graph(task, 5) | seen, {}), writer.run.config)
    writer.publish(status="finished", backend="numba", device="cpu")


def save_discrete(root, name, method="neatq", **options):
    with begin_discrete(root, name, method, **options) as writer:
        breed(writer, 4)
        crown(writer)
    return writer.run


def save_study(root):
    """Three seeds of each method. The last of eQ's was stopped half way."""
    for seed in range(3):
        save(root, f"ddpg-s{seed}", "ddpg", seed, length=40)
        save(root, f"eq-s{seed}", "eq", seed, done=10 if seed == 2 else None)
