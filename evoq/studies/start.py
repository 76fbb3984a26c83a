"""Checks a plan, claims its folder and gives it a runner.

`python -m evoq.studies.start FOLDER LOCK` is a detached study.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evoq.config.resolve import validate
from evoq.errors import Damaged, Failure, Mistake, Stopped
from evoq.store.format import PLAN
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.studies.cost import stand_in_critics
from evoq.studies.folder import RunIndex, executor_of, keeps_state, open_study
from evoq.studies.plan import Plan
from evoq.studies.runner import StudyRunner, count_of, needs_start
from evoq.studies.tuning import TuningRunner


def check_plan(plan: Plan, folder: Path, resuming: bool = False, repaired: bool = False) -> RunIndex:
    """Raises `Mistake` if any of its runs could not start. Gives the runs that the study has already."""
    executor, index, requests = executor_of(plan, folder), RunIndex(Run(folder), resuming, repaired), []
    for arm in plan.arms:
        count = sum(needs_start(index.find(arm.with_seed(seed))) for seed in plan.seeds)
        requests += [executor.check(arm.with_seed(0), {})] * count
    executor.admit(requests)
    if plan.teach is not None:
        executor.admit([executor.check(validate(plan.teach), stand_in_critics(plan, len(plan.seeds)))])
    return index


def begin(plan: Plan, folder: Path, resuming: bool = False, repaired: bool = False) -> StudyRunner:
    """Check the plan, then claim the study's folder. Nothing is written if there is a mistake."""
    folder = folder.resolve() if folder.is_symlink() else folder  # its runs are beside the real one
    index, notes = check_plan(plan, folder, resuming, repaired), []
    if outdated := index.outdated():
        if resuming and (run := next((run for run in outdated if run.status != "finished"), None)):
            raise Mistake(
                f"the task or strategy has been edited since {run.name} began: add --repaired to go on with "
                f"it, or type the study's {plan.command} command to train afresh"
            )
        notes.append(f"the task or strategy has been edited, so {count_of(outdated)} cannot be used again")
    if folder.exists():
        try:
            Plan.load(folder)
        except Damaged:
            notes.append(f"{folder / PLAN} was damaged, and has been written again")
    # A study that was once given --keep-state keeps its checkpoints.
    plan = plan.model_copy(update={"keep_state": plan.keep_state or keeps_state(folder)})
    notes += [f"a run is made again: {reason}" for reason in index.damage]
    writer = open_study(folder, plan)
    return _runner(writer, plan, RunIndex(writer.run, resuming, repaired), notes)


def _runner(writer: Writer, plan: Plan, index: RunIndex, notes: Sequence[str] = ()) -> StudyRunner:
    return (TuningRunner if plan.search else StudyRunner)(writer, plan, index, notes)


if __name__ == "__main__":
    with suppress(Failure, Stopped):
        inherited = Writer.inherit(Run(sys.argv[1]), os.dup(int(sys.argv[2])))
        _runner(inherited, Plan.load(inherited.run.path), RunIndex(inherited.run)).run(queued=True)
