"""Carries a study out: it queues the runs, waits, lets their critics teach, and reports.

The runs have workers of their own and all state is in folders, so a study that is killed loses nothing.
`python -m evoq.studies.runner FOLDER LOCK` is a detached one.
"""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from evoq.analysis.critics import Critic, pack
from evoq.config.resolve import validate
from evoq.config.words import score
from evoq.errors import Damaged, Failure, Mistake, Stopped
from evoq.jobs.control import stop_runs
from evoq.jobs.executor import Executor
from evoq.jobs.job import Job
from evoq.jobs.lifecycle import Lifecycle, every_beat, resume_command
from evoq.jobs.queue import spawn
from evoq.store.folders import claim_idle, is_live, locate
from evoq.store.format import CHECKPOINT, LOCK, MAIN_STREAM, METRICS, PLAN, REPORT, stream_file
from evoq.store.inode import inode_of
from evoq.store.liveness import ACTIVE
from evoq.store.run import Run
from evoq.store.squeue import awaits_job
from evoq.store.study_manifest import Member
from evoq.store.writer import Writer
from evoq.studies.folder import (
    RunIndex,
    adopt_report,
    critics_in,
    executor_of,
    keeps_state,
    open_study,
    same_settings,
)
from evoq.studies.plan import TEACHING, Plan, PlannedRun
from evoq.studies.report import Absence, write_study_report
from evoq.studies.trial import stand_in_critics

POLL_SECONDS = 0.5


def check_plan(plan: Plan, folder: Path, resuming: bool = False, repaired: bool = False) -> RunIndex:
    """Raises `Mistake` if any of its runs could not start. Gives the runs that the study has already."""
    executor, index, requests = executor_of(plan, folder), RunIndex(Run(folder), resuming, repaired), []
    for arm in plan.arms:
        count = sum(_needs_start(index.find(arm.with_seed(seed))) for seed in plan.seeds)
        requests += [executor.check(arm.with_seed(0), {})] * count
    executor.admit(requests)
    if plan.teach is not None:
        executor.admit([executor.check(validate(plan.teach), stand_in_critics(plan, len(plan.seeds)))])
    return index


def begin(plan: Plan, folder: Path, resuming: bool = False, repaired: bool = False) -> "StudyRunner":
    """Check the plan, then claim the study's folder. Nothing is written if there is a mistake."""
    folder = folder.resolve() if folder.is_symlink() else folder  # its runs are beside the real one
    index, notes = check_plan(plan, folder, resuming, repaired), []
    if outdated := index.outdated():
        if resuming and (run := next((run for run in outdated if run.status != "finished"), None)):
            raise Mistake(
                f"the task or strategy has been edited since {run.name} began: add --repaired to go on with "
                "it, or type the study's `evoq study` command to train afresh"
            )
        notes.append(f"the task or strategy has been edited, so {_count(outdated)} cannot be used again")
    if folder.exists():
        try:
            Plan.load(folder)
        except Damaged:
            notes.append(f"{folder / PLAN} was damaged, and has been written again")
    # A study that was once given --keep-state keeps its checkpoints.
    plan = plan.model_copy(update={"keep_state": plan.keep_state or keeps_state(folder)})
    notes += [f"a run is made again: {reason}" for reason in index.damage]
    writer = open_study(folder, plan)
    return StudyRunner(writer, plan, RunIndex(writer.run, resuming, repaired), notes)


class StudyRunner(Lifecycle):
    """Holds the study's lock until `run` or `detach` ends. `notes` are for the user, as it starts.

    The study and its runs may be renamed or removed at any time, so no path is kept.
    """

    def __init__(self, writer: Writer, plan: Plan, index: RunIndex, notes: Sequence[str] = ()) -> None:
        super().__init__(writer)
        self.plan, self.notes, self.training = plan, notes, True
        self.index, self.manifest = index, index.manifest
        self._settings = {arm.group: arm.with_seed(0) for arm in plan.arms}
        self._settings |= {TEACHING: validate(plan.teach)} if plan.teach is not None else {}
        self._finished: set[str | None] = set()
        self._ended = 0

    @property
    def study(self) -> Run:
        return self.writer.run

    def run(self, queued: bool = False) -> None:
        """Raises `Stopped`, or `Failure` if any run did not finish. `queued` skips the first step."""
        with self._running():
            if not queued:
                self._queue()
            self._await([member for member in self.manifest.current if member.group != TEACHING])
            if self.plan.teach is not None:
                self._teach()
            self._report()

    def detach(self) -> None:
        """Queue the runs, and leave the rest to a process that outlives the terminal."""
        with self._running():
            self._queue()
            self.heartbeat.close()
            lock = self.writer.fileno()
            spawn("evoq.studies.runner", [self.study.path, lock], [lock], self.writer.folder)

    def _break_off(self, error: BaseException) -> NoReturn:
        if self.writer.gone:
            raise Failure("its folder was removed, or moved to another disk; its runs go on") from None
        if isinstance(error, KeyboardInterrupt):
            self._stop_runs(self.manifest.current)
        super()._break_off(Failure(str(error)) if isinstance(error, Mistake) else error)

    def _raise_if_stopped(self) -> None:
        if self.stop.made or self.writer.stop_requested():
            raise Stopped

    def _queue(self) -> None:
        self.writer.publish(status="running", error=None, attempt=self.status.attempt + 1, updates=0)
        for note in self.notes:
            self.writer.log(note)
        (self.writer.folder / stream_file(MAIN_STREAM)).unlink(missing_ok=True)
        (self.writer.folder / METRICS).mkdir(exist_ok=True)
        for member in self.manifest.members:
            member.current = False
        self.manifest.claims, self.manifest.reported = [], False
        self._launch(self.plan.planned_runs())

    def _launch(self, planned: Sequence[PlannedRun], critics: Sequence[Critic] = ()) -> list[Member]:
        """Start whichever of these runs is neither finished nor under way."""
        self.index.refresh(self.study)
        members = self.index.assign(planned, critics)
        self.manifest.write(self.writer.folder)
        # An earlier teaching run may yet prove to be the right one.
        decided = bool(critics) or self.plan.teach is None
        self._stop_runs(
            [m for m in self.manifest.members if not m.current and (decided or m.group != TEACHING)]
        )
        inputs, jobs = pack(critics) if critics else {}, list[Job]()
        executor = executor_of(self.plan, self.study.path)
        with ExitStack() as claimed, every_beat(lambda: _keep_alive(jobs)):
            for member, each, run in zip(members, planned, self._locate(members), strict=True):
                if member.id is None:
                    more = executor.create(each.settings, member.name, inputs)
                    member.id = more[0].writer.run.manifest["id"]
                else:
                    more = self._reopen(executor, member, run) if run else []
                for job in more:
                    member.inode = inode_of(claimed.enter_context(job.writer).run.path)
                    jobs.append(job)
            self.manifest.write(self.writer.folder)
            executor.start(jobs)
        kept = len(planned) - len(jobs)
        line = f"queued {_count(jobs)}{' to teach' if critics else ''}"
        self._notice(f"{line}; {kept} finished or under way already" if kept else line)
        return members

    def _reopen(self, executor: Executor, member: Member, run: Run) -> list[Job]:
        """Mend a run and claim it, as far as it needs either. One that is past that holds up no other."""
        member.fault = run.damage() if run.status == "finished" else None
        if member.borrowed or not (member.fault or _needs_start(run)):
            return []
        try:
            member.fault = None
            return executor.reopen([run], {}, not self.index.has_current_code(run), self._notice)
        except (Failure, Mistake) as error:
            member.fault = str(error)
            return []

    def _locate(self, members: Sequence[Member]) -> list[Run | None]:
        """Where the members' runs are now. A copy does not stand in for a run that goes missing."""
        found = zip(members, locate(self.study, members), strict=True)
        return [
            run if run and (member.borrowed or member.is_own(run.path)) else None for member, run in found
        ]

    def _await(self, members: Sequence[Member]) -> None:
        absent: dict[str | None, Absence] = {}
        first: tuple[float, float] | None = None
        while members := [member for member in members if member.id not in self._finished]:
            runs = self._locate(members)
            shares = {n: _share_done(run) for n, run in enumerate(runs) if run and is_live(run)}
            # This comes second, so that runs which stopped along with the study do not count as ended.
            self._raise_if_stopped()
            # A run that seemed to have ended may only have been renamed.
            idle = [member for n, member in enumerate(members) if n not in shares]
            before, absent, waiting = absent, {}, bool(shares)
            for member, run in zip(idle, self._locate(idle), strict=True):
                if run and is_live(run):
                    waiting = True
                elif absence := self._absence(member, run):
                    absent[member.id] = absence
                    if member.id not in before:
                        self._notice(f"{absence.name} {absence.status}: {absence.reason}")
                elif run:
                    self._record_finished(member, run)
            under_way = sum(shares.values())
            done = len(self._finished) + self._ended + len(absent) + under_way
            first = first or (time.monotonic(), done)
            pace = (time.monotonic() - first[0]) / (done - first[1]) if done - first[1] >= 0.1 else None
            self._measure(len(self._finished), under_way, pace and pace * (self.plan.runs - done))
            if not waiting:
                break
            time.sleep(POLL_SECONDS)
        self._ended += len(absent)

    def _absence(self, member: Member, run: Run | None) -> Absence | None:
        """Why a member has no result for its group. None if it has one."""
        if run is None:
            return Absence(member.name, member.group, "missing", "its folder has gone")
        summary = run.summary()
        if summary["status"] != "finished":
            where = "at {unit} {done} of {total}".format(**summary["progress"])
            reason = member.fault or summary["error"] or where
            return Absence(run.name, member.group, summary["status"], reason)
        if damage := run.damage():
            return Absence(run.name, member.group, "damaged", damage)
        try:
            settings = run.config
        except Damaged as error:
            return Absence(run.name, member.group, "damaged", str(error))
        wanted = self._settings[member.group].model_copy(update={"seed": settings.seed})
        if not same_settings(settings, wanted):
            return Absence(run.name, member.group, "changed", "it finished with other settings")
        if not self.index.has_current_code(run):
            return Absence(run.name, member.group, "changed", "it finished with an edited task or strategy")
        return None

    def _record_finished(self, member: Member, run: Run) -> None:
        self._finished.add(member.id)
        status = run.last_status()
        if not (self.plan.keep_state or member.borrowed) and (run.path / CHECKPOINT).exists():
            with suppress(Mistake), claim_idle(run):
                if run.status == "finished":  # unless someone is lengthening it
                    (run.path / CHECKPOINT).unlink()
        held_out = status.champion.held_out
        self.status.updates += status.updates
        self.writer.append(MAIN_STREAM, [{"run": len(self._finished), "held_out": held_out}])
        self.writer.log(f"{run.name} finished: {score(held_out)} held out")

    def _results(self) -> tuple[dict[Run, str], list[Absence]]:
        """As things now stand: the finished runs with their groups, group by group, and the others."""
        groups = list(self._settings)
        members = sorted(self.manifest.current, key=lambda member: groups.index(member.group))
        finished, absences = {}, []
        for member, run in zip(members, self._locate(members), strict=True):
            if absence := self._absence(member, run):
                absences.append(absence)
            elif run:
                finished[run] = member.group
        if self.plan.teach is not None and all(member.group != TEACHING for member in members):
            absences.append(Absence(TEACHING, TEACHING, "not started", "no run with a critic finished"))
        return finished, absences

    def _teach(self) -> None:
        groups = {arm.group for arm in self.plan.teachers}
        if runs := {run: group for run, group in self._results()[0].items() if group in groups}:
            self._await(self._launch([PlannedRun(TEACHING, self._settings[TEACHING])], critics_in(runs)))

    def _report(self) -> None:
        self._notice("writing the report")
        absences = None
        while absences is None:
            absences = self._write_report()
        for claim in self.manifest.claims:
            self.writer.log("Claim {number}: {verdict}. {text}".format(**claim))
        if absences:
            names = ", ".join(absence.name for absence in absences[:3]) + (", ..." if absences[3:] else "")
            raise Failure(
                f"{len(absences)} of {self.plan.runs} runs did not finish ({names}): "
                f"{REPORT} says why, and {resume_command(self.study.name)} tries them again"
            )
        executor_of(self.plan, self.study.path).tidy()
        self._end("finished")

    def _write_report(self) -> list[Absence] | None:
        """Gives the runs that the report lacks. None, with nothing written, if runs moved meanwhile."""
        finished, absences = self._results()

        def moved() -> bool:
            return [run.path for run in self._results()[0]] != [run.path for run in finished]

        with TemporaryDirectory(prefix="evoq-") as draft:
            try:
                with self.stop.breakable(at_once=True):
                    claims, files = write_study_report(self.plan, finished, absences, Path(draft))
            except Exception:
                if not moved():
                    raise
                return None
            self._raise_if_stopped()
            if moved():
                return None
            self.index.refresh(self.study)
            self.manifest.claims = claims
            adopt_report(self.writer, self.manifest, Path(draft), files)
        return absences

    def _stop_runs(self, members: Sequence[Member]) -> None:
        stop_runs(filter(None, self._locate([member for member in members if not member.borrowed])))


def _count(runs: Sequence[object]) -> str:
    return "1 run" if len(runs) == 1 else f"{len(runs)} runs"


def _needs_start(run: Run | None) -> bool:
    return run is None or (run.status != "finished" and not is_live(run))


def _keep_alive(jobs: Sequence[Job]) -> None:
    for job in jobs:
        with suppress(ValueError):  # it has been handed over, and closed
            job.writer.beat()


def _share_done(run: Run) -> float:
    """How much of a live run is done. One that waits for Slurm gets a heartbeat, for other hosts."""
    status = run.last_status()
    if status.status == "queued" and awaits_job(run.path, status):
        with suppress(OSError):
            os.utime(run.path / LOCK)
    progress = status.progress
    return (progress.done + progress.fraction * (status.status in ACTIVE)) / max(progress.total, 1)


if __name__ == "__main__":
    with suppress(Failure, Stopped):
        inherited = Writer.inherit(Run(sys.argv[1]), os.dup(int(sys.argv[2])))
        StudyRunner(inherited, Plan.load(inherited.run.path), RunIndex(inherited.run)).run(queued=True)
