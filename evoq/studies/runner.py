"""Carries a study out: it queues the runs, scores the best again, lets critics teach, and reports.

The runs have workers of their own and all state is in folders, so a study that is killed loses nothing.
"""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from evoq.analysis.critics import Critic, pack
from evoq.config.resolve import to_toml, validate
from evoq.config.words import score
from evoq.errors import Damaged, Failure, Mistake, Stopped
from evoq.jobs.control import stop_runs
from evoq.jobs.executor import Executor
from evoq.jobs.job import Job
from evoq.jobs.lifecycle import Lifecycle, every_beat, resume_command
from evoq.jobs.queue import spawn
from evoq.store.folders import claim_idle, is_live, locate
from evoq.store.format import CHECKPOINT, LOCK, MAIN_STREAM, METRICS, REPORT, stream_file
from evoq.store.inode import inode_of
from evoq.store.liveness import ACTIVE
from evoq.store.ranking import BEST, Entry, Outcome, Ranked, Role
from evoq.store.run import Run
from evoq.store.squeue import awaits_job
from evoq.store.study_manifest import Member
from evoq.store.writer import Writer
from evoq.studies.folder import (
    RunIndex,
    adopt_report,
    critics_in,
    executor_of,
    same_settings,
)
from evoq.studies.plan import TEACHING, Arm, Plan, PlannedRun
from evoq.studies.ranking import entry, leaders, outcome_of, rank
from evoq.studies.report import Absence, write_study_report

POLL_SECONDS = 0.5


class StudyRunner(Lifecycle):
    """Holds the study's lock until `run` or `detach` ends. `notes` are for the user, as it starts.

    The study and its runs may be renamed or removed at any time, so no path is kept.
    """

    failures_are_results = False

    def __init__(self, writer: Writer, plan: Plan, index: RunIndex, notes: Sequence[str] = ()) -> None:
        super().__init__(writer)
        self.plan, self.notes, self.training = plan, notes, True
        self.index, self.manifest = index, index.manifest
        self.arms = {arm.group: arm for arm in plan.arms}
        self.arms |= (
            {TEACHING: Arm(group=TEACHING, settings=plan.teach, preset=plan.teach_preset)}
            if plan.teach is not None
            else {}
        )
        self._finished: dict[str | None, float | None] = {}
        self._absent: dict[str | None, Absence] = {}
        self._roles: dict[str, Role] = {}
        self._first: tuple[float, float] | None = None

    @property
    def study(self) -> Run:
        return self.writer.run

    def run(self, queued: bool = False) -> None:
        """Raises `Stopped`, or `Failure` if any run did not finish. `queued` skips the first step."""
        with self._running():
            if not queued:
                self._queue()
            self._train()
            if self.plan.confirm is not None:
                self._confirm()
            if self.plan.teach is not None:
                self._teach()
            self._report()

    def detach(self) -> None:
        """Queue the runs, and leave the rest to a process that outlives the terminal."""
        with self._running():
            self._queue()
            self.heartbeat.close()
            lock = self.writer.fileno()
            spawn("evoq.studies.start", [self.study.path, lock], [lock], self.writer.folder)

    def _break_off(self, error: BaseException) -> NoReturn:
        if self.writer.gone:
            raise Failure("its folder was removed, or moved to another disk; its runs go on") from None
        if isinstance(error, KeyboardInterrupt):
            self._stop_runs(self.manifest.members)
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
        self.manifest.claims, self.manifest.reported, self.manifest.outcome = [], False, None
        self._launch(self._first_runs())

    def _first_runs(self) -> list[PlannedRun]:
        return self.plan.planned_runs()

    def _train(self) -> None:
        self._await(self.manifest.current)

    def _launch(self, planned: Sequence[PlannedRun], critics: Sequence[Critic] = ()) -> list[Member]:
        """Start whichever of these runs is neither finished nor under way."""
        self.index.refresh(self.study)
        members = self.index.assign(planned, critics)
        self.manifest.write(self.writer.folder)
        # An earlier attempt's runs of a later stage may yet prove to be the right ones.
        will_teach = TEACHING in self.arms and not critics
        will_confirm = self.plan.confirm and not self._roles
        unused = (member for member in self.manifest.members if not member.current)
        self._stop_runs(
            [m for m in unused if not (will_teach if m.group == TEACHING else will_confirm and m.fresh)]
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
        purpose = " to teach" if critics else " on fresh seeds" if self._roles else ""
        line = f"queued {count_of(jobs)}{purpose}"
        self._notice(f"{line}; {kept} finished or under way already" if kept else line)
        return members

    def _reopen(self, executor: Executor, member: Member, run: Run) -> list[Job]:
        """Mend a run and claim it, as far as it needs either. One that is past that holds up no other."""
        member.fault = run.damage() if run.status == "finished" else None
        if member.borrowed or not (member.fault or needs_start(run)):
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
            done = len(self._finished) + len(self._absent) + len(absent) + under_way
            first = self._first = self._first or (time.monotonic(), done)
            pace = (time.monotonic() - first[0]) / (done - first[1]) if done - first[1] >= 0.1 else None
            ended = len(self._finished) + (
                len(self._absent) + len(absent) if self.failures_are_results else 0
            )
            self._measure(ended, under_way, pace and pace * (self.status.progress.total - done))
            if not waiting:
                break
            time.sleep(POLL_SECONDS)
        self._absent |= absent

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
        if not same_settings(settings, self.arms[member.group].with_seed(settings.seed)):
            return Absence(run.name, member.group, "changed", "it finished with other settings")
        if not self.index.has_current_code(run):
            return Absence(run.name, member.group, "changed", "it finished with an edited task or strategy")
        return None

    def _record_finished(self, member: Member, run: Run) -> None:
        status = run.last_status()
        if not (self.plan.keep_state or member.borrowed) and (run.path / CHECKPOINT).exists():
            with suppress(Mistake), claim_idle(run):
                if run.status == "finished":  # unless someone is lengthening it
                    (run.path / CHECKPOINT).unlink()
        held_out = self._finished[member.id] = status.champion.held_out
        self.status.updates += status.updates
        self.writer.append(MAIN_STREAM, [{"run": len(self._finished), "held_out": held_out}])
        self.writer.log(f"{run.name} finished: {score(held_out)} held out")

    def _results(self, members: Sequence[Member]) -> tuple[dict[Run, str], list[Absence]]:
        """As things now stand: the finished runs with their groups, group by group, and the others."""
        places = {group: place for place, group in enumerate(self.arms)}
        members = sorted(members, key=lambda member: places[member.group])
        finished, absences = {}, []
        for member, run in zip(members, self._locate(members), strict=True):
            if absence := self._absence(member, run):
                absences.append(absence)
            elif run:
                finished[run] = member.group
        return finished, absences

    def _entries(self, groups: Sequence[str], fresh: bool = False) -> list[Entry]:
        """The groups' scores, from the runs that have been waited for."""
        members: dict[str, list[Member]] = {group: [] for group in groups}
        for member in self.manifest.in_use:
            if member.fresh == fresh and member.group in members:
                members[member.group].append(member)
        entries = []
        for group, own in members.items():
            scores = [self._finished.get(member.id) for member in own]
            absence = next((self._absent[m.id] for m in own if m.id in self._absent), None)
            error = absence and f"{absence.name} {absence.status}: {absence.reason}"
            entries.append(
                entry(group, self.arms[group].settings["task"], self._varied(group), scores, error)
            )
        return entries

    def _varied(self, group: str) -> dict[str, Any]:
        """The settings that tell a group from others of its method, and the method if there are several."""
        own = self.arms[group].settings
        rivals = [arm.settings for arm in self.plan.arms if arm.settings["task"] == own["task"]]
        alike = [settings for settings in rivals if settings["method"] == own["method"]]
        return {
            name: value
            for name, value in own.items()
            if any(other.get(name) != value for other in (rivals if name == "method" else alike))
        }

    def _ranking(self) -> list[Ranked]:
        return rank(self._entries([arm.group for arm in self.plan.rivals]))

    def _finalists(self, ranking: list[Ranked]) -> dict[str, Role]:
        return leaders(ranking)

    def _confirm(self) -> None:
        """Choose the finalists, and only then train them on fresh seeds."""
        self._look_again(self.manifest.current)
        ranking = self._ranking()
        self._publish(outcome_of(ranking))
        self._roles = self._finalists(ranking) if self.plan.confirm else {}
        planned = self.plan.planned_runs([self.arms[group] for group in self._roles], fresh=True)
        self.status.progress.total = len(self.manifest.current) + len(planned) + (TEACHING in self.arms)
        if planned:
            self._await(members := self._launch(planned))
            self._look_again(members)
            fresh = zip(self._roles.values(), self._entries(list(self._roles), fresh=True), strict=True)
            self._publish(outcome_of(ranking, list(fresh), self.plan.fresh_seeds))

    def _look_again(self, members: Sequence[Member]) -> None:
        """The user may have resumed a run after the study saw it end."""
        for member in members:
            if (
                member.id in self._absent
                and (run := self._locate([member])[0])
                and not self._absence(member, run)
            ):
                del self._absent[member.id]
                self._record_finished(member, run)

    def _publish(self, outcome: Outcome) -> None:
        self.manifest.outcome = outcome
        self.manifest.write(self.writer.folder)

    def _teach(self) -> None:
        groups = {arm.group for arm in self.plan.teachers}
        if runs := self._results([member for member in self.manifest.current if member.group in groups])[0]:
            planned = PlannedRun(TEACHING, validate(self.arms[TEACHING].settings))
            self._await(self._launch([planned], critics_in(runs)))

    def _report(self) -> None:
        self._notice("writing the report")
        absences = None
        while absences is None:
            absences = self._write_report()
        for claim in self.manifest.claims:
            self.writer.log("Claim {number}: {verdict}. {text}".format(**claim))
        for line in self.manifest.outcome.conclusion if self.manifest.outcome else []:
            self.writer.log(line)
        self._require_results(absences)
        executor_of(self.plan, self.study.path).tidy()
        self._end("finished")

    def _require_results(self, absences: Sequence[Absence]) -> None:
        if absences:
            names = ", ".join(absence.name for absence in absences[:3]) + (", ..." if absences[3:] else "")
            raise Failure(
                f"{len(absences)} of {self.status.progress.total} runs did not finish ({names}): "
                f"{REPORT} says why, and {resume_command(self.study.name)} tries them again"
            )

    def _described(self) -> list[Member]:
        """The runs that the report's figures show."""
        return self.manifest.current

    def _write_report(self) -> list[Absence] | None:
        """Gives the runs that the report lacks. None, with nothing written, if runs moved meanwhile."""
        finished, absences = self._results(self._described())[0], self._results(self.manifest.in_use)[1]
        if TEACHING in self.arms and all(member.group != TEACHING for member in self.manifest.current):
            absences.append(Absence(TEACHING, TEACHING, "not started", "no run with a critic finished"))

        def moved() -> bool:
            return [run.path for run in self._results(self._described())[0]] != [run.path for run in finished]

        with TemporaryDirectory(prefix="evoq-") as draft:
            try:
                with self.stop.breakable(at_once=True):
                    claims, files = write_study_report(
                        self.plan,
                        finished,
                        absences,
                        Path(draft),
                        self.manifest.outcome,
                        self.status.progress.total,
                    )
            except Exception:
                if not moved():
                    raise
                return None
            self._raise_if_stopped()
            if moved():
                return None
            self.index.refresh(self.study)
            self.manifest.claims = claims
            if (outcome := self.manifest.outcome) and outcome.best is not None:
                files.append(best := Path(draft) / BEST)
                winner = self.arms[outcome.ranking[0].group].with_seed(0)
                best.write_text(to_toml(winner, unset=["seed"]), encoding="utf-8")
            adopt_report(self.writer, self.manifest, Path(draft), files)
        return absences

    def _stop_runs(self, members: Sequence[Member]) -> None:
        stop_runs(filter(None, self._locate([member for member in members if not member.borrowed])))


def count_of(runs: Sequence[object]) -> str:
    return "1 run" if len(runs) == 1 else f"{len(runs)} runs"


def needs_start(run: Run | None) -> bool:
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
