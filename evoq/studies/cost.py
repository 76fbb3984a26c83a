"""What a study will cost, from a brief trial of each kind of run on this machine. No run is saved."""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from evoq.arrays import Arrays
from evoq.config.actor_critic import EqSettings
from evoq.config.base import Settings
from evoq.config.derived import LARGE_ACTOR
from evoq.config.resolve import validate
from evoq.config.seeds import Purpose, generator
from evoq.devices import hardware
from evoq.devices.placement import Placement
from evoq.errors import Mistake
from evoq.jobs.job import check
from evoq.jobs.limits import read_limits
from evoq.learning.backend import Backend
from evoq.methods.base import Method, Report, method_class
from evoq.methods.curriculum import episodes_before
from evoq.networks.layout import Layout
from evoq.store.files import to_json
from evoq.store.run import Run
from evoq.studies.folder import RunIndex, critics_in, executor_of
from evoq.studies.plan import TEACHING, Plan
from evoq.tasks.catalogue import open_task

FRESH = "fresh seeds"
TRIAL_SECONDS = 1.0
TRIAL_WEIGHTS = 400_000
"""Actors' weights in a trial on the CPU, over all its members."""
BLOCK = 4096
SMALL_FILES = 9 * BLOCK
"""A run's folders, manifest, settings, status and log."""


class Cost(NamedTuple):
    """Of one run. `seconds` are of one core, or of one GPU. `kept` and `state` are bytes."""

    seconds: float
    kept: float
    state: float
    device: str


class GroupCost(NamedTuple):
    """A group's runs, of which `left` are still to do; one that is partly done counts in part."""

    group: str
    runs: int
    left: float
    cost: Cost


class Totals(NamedTuple):
    """`seconds` are on the clock, with runs side by side, and `work_seconds` one after another."""

    seconds: float
    work_seconds: float
    bytes: int
    peak_bytes: int


def estimate_study(plan: Plan, folder: Path) -> Iterator[GroupCost]:
    executor, index, start = executor_of(plan, folder), RunIndex(Run(folder)), _start_seconds()
    lines: dict[str, GroupCost] = {}
    for arm in plan.arms:
        each = [arm.with_seed(seed) for seed in plan.seeds]
        left = sum(_left(index.find(settings)) for settings in each)
        cost = _training(each[0], executor.asked(each[0]))
        lines[arm.group] = GroupCost(arm.group, len(each), left, cost._replace(seconds=cost.seconds + start))
    yield from lines.values()
    if count := plan.finalists * len(plan.fresh_seeds):
        # The finalists are not known until every group is done, so the slowest group stands in for them.
        rivals = [lines[arm.group] for arm in plan.rivals]
        made = [] if any(line.left for line in rivals) else plan.planned_runs(plan.rivals, fresh=True)
        left = count - sum(1 - _left(index.find(each.settings)) for each in made)
        yield GroupCost(FRESH, count, max(left, 0), max(line.cost for line in rivals))
    if plan.teach is not None:
        settings = validate(plan.teach)
        teachers = {
            run: arm.group
            for arm in plan.teachers
            for seed in plan.seeds
            if (run := index.find(arm.with_seed(seed))) and run.status == "finished"
        }
        whole = len(teachers) == len(plan.teachers) * len(plan.seeds)
        left = _left(index.find(settings, critics_in(teachers)) if whole else None)
        cost = _teaching(plan, settings, executor.asked(settings))
        yield GroupCost(TEACHING, 1, left, cost._replace(seconds=cost.seconds + start))


def totals(plan: Plan, root: Path, lines: list[GroupCost]) -> Totals:
    limits, seconds, peak = read_limits(root), 0.0, 0.0
    cores, gpus = hardware.core_count(), len(hardware.gpus())
    for stage in lines[: len(plan.arms)], *([line] for line in lines[len(plan.arms) :]):
        for device in {line.cost.device for line in stage}:
            costs = [(line.left, line.cost) for line in stage if line.cost.device == device and line.left]
            count, work = sum(math.ceil(left) for left, _ in costs), sum(n * c.seconds for n, c in costs)
            if plan.on == "slurm":
                slots, threads = plan.slurm.parallel, plan.slurm.cpus if device == "cpu" else 1
            elif device == "cpu":
                slots = limits.cpu_runs or cores
                threads = limits.threads or max(1, cores // max(1, min(slots, count)))
            else:
                slots, threads = (limits.gpus or gpus) * limits.gpu_runs, 1
            longest = max((min(left, 1) * cost.seconds for left, cost in costs), default=0.0)
            seconds += max(work / slots, longest) / threads
            # A checkpoint is written beside the one before it.
            peak = max(peak, 2 * min(slots, count) * max((cost.state for _, cost in costs), default=0))
    kept = sum(line.runs * (line.cost.kept + plan.keep_state * line.cost.state) for line in lines)
    work = sum(line.left * line.cost.seconds for line in lines)
    return Totals(seconds, work, round(kept), round(kept + peak))


def stand_in_critics(plan: Plan, each: int) -> Arrays:
    """A teaching run's inputs, with `each` untrained critics for every group that will have some."""
    inputs: Arrays = {}
    for n, arm in enumerate(arm for arm in plan.teachers for _ in range(each)):
        info, hidden = open_task(arm.with_seed(0).task).info, arm.settings["critic"]
        critic = Layout.critic(info.observations, hidden, info.actions).draw(generator(0, Purpose.CRITICS), 1)
        inputs |= {f"critic.{n}": critic[0], f"hidden.{n}": np.array(hidden, np.int64)}
    return inputs


def _left(run: Run | None) -> float:
    if run is None:
        return 1.0
    progress = run.state().progress
    return 1 - progress.done / max(progress.total, 1)


def _start_seconds() -> float:
    """What it costs a worker to load its libraries."""
    before = psutil.Process().cpu_times()
    subprocess.run([sys.executable, "-P", "-c", "import evoq.jobs.worker, numba"], check=True)
    after = psutil.Process().cpu_times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def _placements(settings: Settings, inputs: Arrays, asked: Placement) -> list[Placement]:
    try:
        return check(settings, inputs, asked).placements
    except Mistake:
        if asked.device == "cpu":
            raise
        return check(settings, inputs, Placement("cpu")).placements  # a login node, with no GPU of its own


def _actor_size(settings: Settings, hidden: list[int]) -> int:
    info = open_task(settings.task).info
    return Layout.actor(info.observations, hidden, info.actions).size


def _training(settings: Settings, asked: Placement) -> Cost:
    """A trial is cut down where cost is in proportion: members on the CPU, and a generation's episodes."""
    values, members, length = settings.model_dump(), 1.0, 1.0
    if "actor" in values and _placements(settings, {}, asked)[0].device == "cpu":
        most = max(TRIAL_WEIGHTS // _actor_size(settings, values["actor"]), 4)
        values["population"] = min(values["population"], most if open_task(settings.task).compiled else 4)
        members = settings["population"] / values["population"]
        values |= {"elites": 1} if "elites" in values else {}
    if isinstance(settings, EqSettings):
        usual = episodes_before(settings, settings.total) / settings.total
        episodes = min(5, round(usual))
        length = usual / episodes
        values |= {"episodes": episodes, "curriculum": 0}
        values["fitness_episodes"] = math.ceil(values["fitness_episodes"] / length)
    if "episodes_per_generation" in values and not open_task(settings.task).compiled:
        length = values["episodes_per_generation"] / values["population"]
        values["episodes_per_generation"] = values["population"]
    cost, rows = _try(validate(values), {}, asked)
    return Cost(
        cost.seconds * members * length, cost.kept + rows * (length - 1), cost.state * members, cost.device
    )


def _teaching(plan: Plan, settings: Settings, asked: Placement) -> Cost:
    """Each kind of actor apart, since large ones may stop early."""
    on_cpu = _placements(settings, stand_in_critics(plan, 1), asked)[0].device == "cpu"
    each, total = 1 if on_cpu else len(plan.seeds), np.zeros(3)
    for actor in settings["actors"]:
        size, episodes = _actor_size(settings, actor), settings.total
        if settings["large_episodes"] and size > LARGE_ACTOR:
            episodes = min(episodes, settings["large_episodes"])
        pupils = (
            min(settings["pupils"], max(1, TRIAL_WEIGHTS // size // len(plan.teachers)))
            if on_cpu
            else settings["pupils"]
        )
        trial = validate({**settings.model_dump(), "actors": [actor], "episodes": episodes, "pupils": pupils})
        cost, rows = _try(trial, stand_in_critics(plan, each), asked)
        scale = len(plan.seeds) / each * settings["pupils"] / pupils
        total += [cost.seconds * scale, cost.kept + rows * (scale - 1), cost.state * scale]
    return Cost(total[0], total[1], total[2], cost.device)


def _try(settings: Settings, inputs: Arrays, asked: Placement) -> tuple[Cost, float]:
    """Time some units, then one that is evaluated. Also gives the bytes of the side streams."""
    backend = Backend(_placements(settings, inputs, asked)[0])
    method = method_class(settings)(settings, open_task(settings.task), backend, inputs)
    device = backend.placement.device.partition(":")[0]
    workers = hardware.core_count() if method.task.simulated else 1
    in_process = device == "cpu" and not method.task.simulated
    clock = time.process_time if in_process else lambda: workers * time.perf_counter()
    every = getattr(settings, "assess_every", 1)
    units: list[tuple[float, Report]] = []
    while not units or (len(units) < settings.total - 1 and sum(t for t, _ in units) < TRIAL_SECONDS):
        units.append(_timed(method, len(units), clock))
    plain = [unit for n, unit in enumerate(units, 1) if n % every or every == 1] or units
    later = plain[len(plain) // 2 :]  # early episodes are the longest, where they can end early
    usual = float(np.mean([seconds for seconds, _ in later]))
    seconds, last = _timed(method, every - 1, clock) if every > 1 else (usual, later[-1][1])
    assessed = math.ceil(settings.total / every)
    others, champion = settings.total - assessed, method.champion(final=True)
    side = assessed * sum(len(to_json(rows)) + 18 * len(rows) for rows in last.streams.values())
    main = 40 * settings.total + assessed * len(to_json(last.row)) + others * len(to_json(later[-1][1].row))
    arrays = assessed * _stored(last.snapshot) + _stored(champion.arrays if champion else {})
    cost = others * usual + assessed * seconds, SMALL_FILES + main + side + arrays, _stored(method.state())
    return Cost(*cost, device), side


def _timed(method: Method[Any], number: int, clock: Callable[[], float]) -> tuple[float, Report]:
    start = clock()
    report = method.step(number)
    return clock() - start, report


def _stored(arrays: Arrays) -> int:
    """The whole blocks that a file of these arrays takes."""
    return BLOCK * math.ceil(sum(np.asarray(array).nbytes + 100 for array in arrays.values()) / BLOCK)
