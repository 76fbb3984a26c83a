"""Sees a study through: queue its runs, wait, let their critics teach, and report.

The runs have workers of their own and all state is in folders, so a study that is killed loses nothing.
`python -m evoq.studies.conduct FOLDER LOCK` is a detached one.
"""

import os
import shlex
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from evoq.analysis.critics import Critic, pack
from evoq.config.resolve import validate
from evoq.config.words import score
from evoq.errors import Damaged, Failure, Mistake, Stopped, first_line
from evoq.jobs.control import await_stop, request_stops
from evoq.store.folders import claim_idle, is_live, locate
from evoq.store.format import CHECKPOINT, LOCK, LOG, MAIN_STREAM, METRICS, PLAN, REPORT, stream_file
from evoq.store.inode import inode_of
from evoq.store.liveness import ACTIVE
from evoq.store.roster import Member
from evoq.store.run import Run
from evoq.store.squeue import awaits_job
from evoq.studies.folder import (
    Register,
    StudyWriter,
    critics_in,
    keeps_state,
    open_study,
    replace_report,
    same_settings,
)
from evoq.studies.plan import TEACHING, Plan, Slot
from evoq.studies.report import Absence, write_study_report
from evoq.studies.trial import stand_in_critics
from evoq.studies.venues import Venue, venue_for
from evoq.worker.loop import Audience
from evoq.worker.orders import Order, allow_open_files
from evoq.worker.queue import spawn
from evoq.worker.stopping import StopRequest, every_beat

POLL_SECONDS = 0.5


def check_plan(plan: Plan, folder: Path, resuming: bool = False, repaired: bool = False) -> Register:
    """Raises `Mistake` if any of its runs could not start. Gives the runs that the study has already."""
    venue, register = venue_for(plan, folder), Register(Run(folder), resuming, repaired)
    batch = []
    for arm in plan.arms:
        runs = [register.find(arm.with_seed(seed)) for seed in plan.seeds]
        batch.append((arm.with_seed(0), sum(map(_needs_start, runs))))
    venue.check(batch, {})
    if plan.teach is not None:
        venue.check([(validate(plan.teach), 1)], stand_in_critics(plan, len(plan.seeds)))
    return register


def begin(plan: Plan, folder: Path, resuming: bool = False, repaired: bool = False) -> "Conductor":
    """Check the plan, then claim the study's folder. Nothing is written if there is a mistake."""
    folder = folder.resolve() if folder.is_symlink() else folder  # its runs are beside the real one
    register, notes = check_plan(plan, folder, resuming, repaired), []
    if outdated := register.outdated():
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
    # To forget --keep-state a second time must not cost the checkpoints.
    plan = plan.model_copy(update={"keep_state": plan.keep_state or keeps_state(folder)})
    notes += [f"a run is made again: {reason}" for reason in register.damage]
    writer = open_study(folder, plan)
    return Conductor(writer, plan, Register(writer.run, resuming, repaired), notes)


class Conductor:
    """Holds the study's lock until `run` or `detach` ends. `notes` are for the user, as it starts.

    The study and its runs may be renamed or removed at any time, so no path is kept.
    """

    def __init__(
        self, writer: StudyWriter, plan: Plan, register: Register, notes: Sequence[str] = ()
    ) -> None:
        self.writer, self.plan, self.notes = writer, plan, notes
        self.audience, self.stop = Audience(), StopRequest()
        self.register, self.roster = register, register.roster
        self._settings = {arm.group: arm.with_seed(0) for arm in plan.arms}
        self._settings |= {TEACHING: validate(plan.teach)} if plan.teach is not None else {}
        self._finished: set[str | None] = set()
        self._ended = 0
        self._beating = ExitStack()
        self._since = time.monotonic() - writer.status.seconds.train

    @property
    def study(self) -> Run:
        return self.writer.run

    @property
    def venue(self) -> Venue:
        return venue_for(self.plan, self.study.path)

    def run(self, queued: bool = False) -> None:
        """Raises `Stopped`, or `Failure` if any run did not finish. `queued` skips the first step."""
        with self._reporting():
            if not queued:
                self._queue()
            self._await([member for member in self.roster.current if member.group != TEACHING])
            if self.plan.teach is not None:
                self._teach(Slot(TEACHING, self._settings[TEACHING]))
            self._report()

    def detach(self) -> None:
        """Queue the runs, and leave the rest to a process that outlives the terminal."""
        with self._reporting():
            self._queue()
            with (self.writer.folder / LOG).open("ab") as log:
                lock = self.writer.fileno()
                self._beating.close()
                spawn("evoq.studies.conduct", [str(self.study.path), str(lock)], [lock], log)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """However the work inside ends, the study's folder says so."""
        with self.writer, self.stop.on_signals():
            try:
                with self._beating:
                    self._beating.enter_context(every_beat(self.writer.publish))
                    yield
            except KeyboardInterrupt:
                if self.writer.gone:
                    raise Failure(
                        "its folder was removed, or moved to another disk; its runs go on"
                    ) from None
                self._stop_runs(self.roster.current)
                self._end("stopped")
                again = f"`evoq resume {shlex.quote(self.study.name)}`, or the same command"
                raise Stopped(f"{self.study.name} stopped; go on with {again}") from None
            except (Failure, Mistake) as error:
                self._end("failed", str(error))
                raise Failure(str(error)) from None
            except Exception as error:
                self.writer.log(traceback.format_exc())
                reason = f"{first_line(error)}; the study's log.txt has more"
                self._end("failed", reason)
                raise Failure(reason) from error

    def _stop_asked(self) -> bool:
        return self.stop.made or self.writer.stop_requested()

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Work that changes nothing, and so is given up as soon as a stop is asked for."""

        def give_up(*_: object) -> None:
            self.stop.make()
            raise Stopped

        def listen() -> None:
            if self._stop_asked():
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

        with ExitStack() as listening:
            if threading.current_thread() is threading.main_thread():
                listening.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, give_up))
                listening.enter_context(every_beat(listen))
            yield
        if self._stop_asked():
            raise Stopped

    def _queue(self) -> None:
        attempt = self.writer.status.attempt + 1
        self.writer.publish(status="running", error=None, attempt=attempt, updates=0)
        for note in self.notes:
            self.writer.log(note)
        (self.writer.folder / stream_file(MAIN_STREAM)).unlink(missing_ok=True)
        (self.writer.folder / METRICS).mkdir(exist_ok=True)
        for member in self.roster.members:
            member.current = False
        self.roster.claims, self.roster.reported = [], False
        self._launch(self.plan.slots())

    def _launch(self, slots: Sequence[Slot], critics: Sequence[Critic] = ()) -> list[Member]:
        """Start whichever of these runs is neither finished nor under way."""
        allow_open_files()
        self.register.refresh(self.study)
        members = self.register.assign(slots, critics)
        self.roster.write(self.writer.folder)
        # An earlier teaching run may yet prove to be the right one.
        decided = bool(critics) or self.plan.teach is None
        self._stop_runs(
            [m for m in self.roster.members if not m.current and (decided or m.group != TEACHING)]
        )
        inputs, orders = pack(critics) if critics else {}, list[Order]()
        with ExitStack() as claimed, every_beat(lambda: _keep_alive(orders)):
            for member, slot, run in zip(members, slots, self._locate(members), strict=True):
                more = []
                if member.id is None:
                    more = [self.venue.create(slot.settings, member.name, inputs)]
                    made = more[0].writer.run
                    member.id, member.inode = made.manifest["id"], inode_of(made.path)
                elif run:
                    more = self._reopen(member, run)
                orders += [order._replace(writer=claimed.enter_context(order.writer)) for order in more]
            self.roster.write(self.writer.folder)
            self.venue.start(orders)
        kept = len(slots) - len(orders)
        self._notice(
            f"queued {_count(orders)}{' to teach' * bool(critics)}"
            + f"; {kept} finished or under way already" * bool(kept)
        )
        return members

    def _reopen(self, member: Member, run: Run) -> list[Order]:
        """Mend a run and claim it, as far as it needs either. One that is past that holds up no other."""
        member.fault = run.damage() if run.status == "finished" else None
        if member.borrowed or not (member.fault or _needs_start(run)):
            return []
        try:
            orders = self.venue.reopen(run, not self.register.has_current_code(run), self._notice)
        except (Failure, Mistake) as error:
            member.fault = str(error)
            return []
        member.fault, member.inode = None, inode_of(run.path)
        return orders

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
            shares = {n: _tend(run) for n, run in enumerate(runs) if run and is_live(run)}
            # Asked after the runs, so that those which stopped along with the study do not count as ended.
            if self._stop_asked():
                raise Stopped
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
                    self._settle(member, run)
            under_way = sum(shares.values())
            done = len(self._finished) + self._ended + len(absent) + under_way
            first = first or (time.monotonic(), done)
            pace = (time.monotonic() - first[0]) / (done - first[1]) if done - first[1] >= 0.1 else None
            self._measure(under_way, pace and pace * (self.plan.runs - done))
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
        if not same_settings(
            settings, self._settings[member.group].model_copy(update={"seed": settings.seed})
        ):
            return Absence(run.name, member.group, "changed", "it finished with other settings")
        if not self.register.has_current_code(run):
            return Absence(run.name, member.group, "changed", "it finished with an edited task or strategy")
        return None

    def _settle(self, member: Member, run: Run) -> None:
        """Take note of a run that has finished."""
        self._finished.add(member.id)
        summary = run.summary()
        if not (self.plan.keep_state or member.borrowed) and (run.path / CHECKPOINT).exists():
            with suppress(Mistake), claim_idle(run):
                if run.status == "finished":  # unless someone is lengthening it
                    (run.path / CHECKPOINT).unlink()
        held_out = summary["champion"]["held_out"]
        self.writer.status.updates += summary["updates"]
        self.writer.append(MAIN_STREAM, [{"run": len(self._finished), "held_out": held_out}])
        self.writer.log(f"{run.name} finished: {score(held_out)} held out")

    def _results(self) -> tuple[dict[Run, str], list[Absence]]:
        """As things now stand: the finished runs with their groups, group by group, and the others."""
        groups = list(self._settings)
        members = sorted(self.roster.current, key=lambda member: groups.index(member.group))
        finished, absences = {}, []
        for member, run in zip(members, self._locate(members), strict=True):
            if absence := self._absence(member, run):
                absences.append(absence)
            elif run:
                finished[run] = member.group
        if self.plan.teach is not None and all(member.group != TEACHING for member in members):
            absences.append(Absence(TEACHING, TEACHING, "not started", "no run with a critic finished"))
        return finished, absences

    def _teach(self, slot: Slot) -> None:
        groups = {arm.group for arm in self.plan.teachers}
        if runs := {run: group for run, group in self._results()[0].items() if group in groups}:
            self._await(self._launch([slot], critics_in(runs)))

    def _report(self) -> None:
        self._notice("writing the report")
        absences = None
        while absences is None:
            absences = self._write_report()
        for claim in self.roster.claims:
            self.writer.log("Claim {number}: {verdict}. {text}".format(**claim))
        if absences:
            names = ", ".join(absence.name for absence in absences[:3]) + ", ..." * (len(absences) > 3)
            raise Failure(
                f"{len(absences)} of {self.plan.runs} runs did not finish ({names}): "
                f"{REPORT} says why, and `evoq resume {shlex.quote(self.study.name)}` tries them again"
            )
        self.venue.tidy()
        self._beating.close()
        self._end("finished")

    def _write_report(self) -> list[Absence] | None:
        """Gives the runs that the report lacks. None, with nothing written, if runs moved meanwhile."""
        finished, absences = self._results()

        def moved() -> bool:
            return [run.path for run in self._results()[0]] != [run.path for run in finished]

        with TemporaryDirectory(prefix="evoq-") as draft:
            try:
                with self._interruptible():
                    claims, files = write_study_report(self.plan, finished, absences, Path(draft))
            except Exception:
                if not moved():
                    raise
                return None
            if moved():
                return None
            self.register.refresh(self.study)
            self.roster.claims = claims
            replace_report(self.writer, self.roster, Path(draft), files)
        return absences

    def _stop_runs(self, members: Sequence[Member]) -> None:
        own = [member for member in members if not member.borrowed]
        for run in request_stops(run for run in self._locate(own) if run):
            with suppress(Failure):
                await_stop(run)

    def _notice(self, line: str) -> None:
        self.writer.log(line)
        self.audience.notice(line)

    def _measure(self, under_way: float, seconds_left: float | None) -> None:
        status = self.writer.status
        status.progress.done, status.progress.fraction = len(self._finished), under_way
        status.progress.seconds_left, status.seconds.train = seconds_left, time.monotonic() - self._since
        self.audience.progress(status)

    def _end(self, status: str, error: str | None = None) -> None:
        self.writer.status.progress.fraction, self.writer.status.progress.seconds_left = 0.0, None
        with suppress(OSError, Failure):
            self.writer.log(status + (f": {error}" if error else ""))
            self.writer.publish(status=status, error=error)


def _count(runs: Sequence[object]) -> str:
    return f"{len(runs)} run{'s' * (len(runs) != 1)}"


def _needs_start(run: Run | None) -> bool:
    return run is None or (run.status != "finished" and not is_live(run))


def _keep_alive(orders: Sequence[Order]) -> None:
    for order in orders:
        with suppress(ValueError):  # it has been handed over, and closed
            order.writer.beat()


def _tend(run: Run) -> float:
    """How much of a live run is done. One that waits for Slurm gets a heartbeat, for other hosts."""
    status = run.last_word()
    if status.status == "queued" and awaits_job(run.path, status):
        with suppress(OSError):
            os.utime(run.path / LOCK)
    progress = status.progress
    return float(progress.done + progress.fraction * (status.status in ACTIVE)) / max(progress.total, 1)


if __name__ == "__main__":
    with suppress(Failure, Stopped):
        inherited = StudyWriter.inherit(Run(sys.argv[1]), os.dup(int(sys.argv[2])))
        Conductor(inherited, Plan.load(inherited.run.path), Register(inherited.run)).run(queued=True)
