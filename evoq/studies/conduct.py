"""Sees a study through: queue its runs, wait, let their critics teach, and report.

The runs have workers of their own and all state is in folders, so a study that is killed loses nothing.
`python -m evoq.studies.conduct FOLDER LOCK` is a detached one.
"""

import os
import shlex
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from evoq.analysis.critics import gather, pack
from evoq.arrays import Arrays
from evoq.config.resolve import validate
from evoq.config.words import score
from evoq.errors import Damaged, Failure, Mistake, Stopped, first_line
from evoq.jobs.control import await_stop, request_stops
from evoq.store.folders import claim_idle, is_live, locate
from evoq.store.format import CHECKPOINT, LOCK, LOG, MAIN_STREAM, REPORT, stream_file
from evoq.store.liveness import ACTIVE
from evoq.store.roster import Member
from evoq.store.run import Run
from evoq.store.tickets import awaits_job
from evoq.studies.folder import Register, StudyWriter, open_study, sources_of
from evoq.studies.plan import TEACHING, Plan, Slot
from evoq.studies.report import Absence, write_study_report
from evoq.studies.trial import stand_in_critics
from evoq.studies.venues import venue_for
from evoq.worker.loop import Audience
from evoq.worker.orders import Order, allow_open_files
from evoq.worker.queue import spawn
from evoq.worker.stopping import StopRequest, every_beat

POLL_SECONDS = 0.5


def check_plan(plan: Plan, folder: Path) -> None:
    """Raises `Mistake` if any of its runs could not start."""
    venue = venue_for(plan, folder)
    for arm in plan.arms:
        venue.check(arm.with_seed(0), {})
    if plan.teach is not None:
        venue.check(validate(plan.teach), stand_in_critics(plan, len(plan.seeds)))


def begin(plan: Plan, folder: Path) -> "Conductor":
    """Check the plan, then claim the study's folder. Nothing is written if there is a mistake."""
    check_plan(plan, folder)
    with suppress(Damaged):  # to forget --keep-state a second time must not cost the checkpoints
        plan = plan.model_copy(update={"keep_state": plan.keep_state or Plan.load(folder).keep_state})
    return Conductor(open_study(folder, plan), plan)


class Conductor:
    """Holds the study's lock until `run` or `detach` ends."""

    def __init__(self, writer: StudyWriter, plan: Plan) -> None:
        self.writer, self.plan, self.audience, self.study = writer, plan, Audience(), writer.run
        self.venue, self.stop = venue_for(plan, self.study.path), StopRequest()
        self.register = Register(self.study)
        self.roster = self.register.roster
        self.finished: dict[str, Run] = {}
        self.absences: list[Absence] = []
        self._beating = ExitStack()
        self._since = time.monotonic() - writer.status["seconds"]["train"]

    def run(self, queued: bool = False) -> None:
        """Raises `Stopped`, or `Failure` if any run did not finish. `queued` skips the first step."""
        with self._reporting():
            if not queued:
                self._queue()
            self._await([member for member in self.roster.current if member.group != TEACHING])
            if self.plan.teach is not None:
                self._teach(Slot(TEACHING, validate(self.plan.teach)))
            self._report()

    def detach(self) -> None:
        """Queue the runs, and leave the rest to a process that outlives the terminal."""
        with self._reporting():
            self._queue()
            with (self.study.path / LOG).open("ab") as log:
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

    def _queue(self) -> None:
        attempt = self.writer.status["attempt"] + 1
        self.writer.publish(status="running", error=None, attempt=attempt, updates=0)
        (self.study.path / stream_file(MAIN_STREAM)).unlink(missing_ok=True)
        for member in self.roster.members:
            member.current = False
        self.roster.claims, self.roster.reported = [], False
        self._launch(self.plan.slots(), {}, [])

    def _launch(self, slots: Sequence[Slot], inputs: Arrays, sources: list[str]) -> list[Member]:
        """Start whichever of these runs is neither finished nor under way."""
        allow_open_files()
        members = self.register.assign(slots, sources)
        # An earlier teaching run may yet prove to be the right one.
        decided = bool(sources) or self.plan.teach is None
        self._stop_runs([m for m in self.roster.members if not m.current and (decided or not m.sources)])
        orders: list[Order] = []
        with ExitStack() as claimed, every_beat(lambda: _keep_alive(orders)):
            for member, slot in zip(members, slots, strict=True):
                run, more = self.register.find(slot.settings, sources), []
                if run is None:
                    more = [self.venue.create(slot.settings, member.name, inputs)]
                    member.id = more[0].writer.run.manifest["id"]
                elif run.status != "finished" and not is_live(run):
                    with suppress(Failure):  # a damaged run is named in the report, and holds up no other
                        more = self.venue.reopen(run)
                orders += [order._replace(writer=claimed.enter_context(order.writer)) for order in more]
            self.roster.write(self.study.path)
            self.venue.start(orders)
        kept = len(slots) - len(orders)
        self._notice(
            f"queued {len(orders)} run{'s' * (len(orders) != 1)}{' to teach' * bool(sources)}"
            + f"; {kept} finished or under way already" * bool(kept)
        )
        return members

    def _await(self, members: Sequence[Member]) -> None:
        runs = locate(self.study, members)
        waiting, absent = dict(enumerate(runs)), dict[int, Absence]()
        first: tuple[float, float] | None = None
        while waiting:
            for n in list(absent):  # someone may have resumed it meanwhile
                if (run := runs[n]) and run.status in (*ACTIVE, "finished"):
                    self.absences.remove(absent.pop(n))
                    waiting[n] = run
            shares = {n: _tend(run) for n, run in waiting.items() if run and is_live(run)}
            # Asked after the runs, so that those which stopped along with the study do not count as ended.
            if self.stop.made or self.writer.stop_requested():
                raise Stopped
            for n in [n for n in waiting if n not in shares]:
                if absence := self._settle(members[n], waiting.pop(n)):
                    absent[n] = absence
                    self._absent(absence)
            under_way = sum(shares.values())
            done = len(self.finished) + len(self.absences) + under_way
            first = first or (time.monotonic(), done)
            pace = (time.monotonic() - first[0]) / (done - first[1]) if done - first[1] >= 0.1 else None
            self._measure(under_way, pace and pace * (self.plan.runs - done))
            time.sleep(POLL_SECONDS * bool(waiting))

    def _settle(self, member: Member, run: Run | None) -> Absence | None:
        """Take note of a run that has finished, or say why it has not."""
        run = run if run and run.path.exists() else locate(self.study, [member])[0]
        if run is None:
            return Absence(member.name, member.group, "missing", "its folder has gone")
        summary = run.summary()
        if summary["status"] != "finished":
            where = "at {unit} {done} of {total}".format(**summary["progress"])
            return Absence(run.name, member.group, summary["status"], summary["error"] or where)
        self.finished[str(member.id)] = run
        if not self.plan.keep_state and (run.path / CHECKPOINT).exists():
            with suppress(Mistake), claim_idle(run):  # unless someone is lengthening it
                (run.path / CHECKPOINT).unlink()
        held_out = summary["champion"]["held_out"]
        self.writer.status["updates"] += summary["updates"]
        self.writer.append(MAIN_STREAM, [{"run": len(self.finished), "held_out": held_out}])
        self.writer.log(f"{run.name} finished: {score(held_out)} held out")
        return None

    def _absent(self, absence: Absence) -> None:
        self.absences.append(absence)
        self._notice(f"{absence.name} {absence.status}: {absence.reason}")

    def _results(self) -> dict[Run, str]:
        """The finished runs with their groups, group by group."""
        groups = [*(arm.group for arm in self.plan.arms), TEACHING]
        members = [member for member in self.roster.current if member.id in self.finished]
        members.sort(key=lambda member: groups.index(member.group))
        return {self.finished[str(member.id)]: member.group for member in members}

    def _teach(self, slot: Slot) -> None:
        groups = {arm.group for arm in self.plan.teachers}
        runs = {run: group for run, group in self._results().items() if group in groups}
        if not runs:
            return self._absent(Absence(TEACHING, TEACHING, "not started", "no run with a critic finished"))
        critics = gather(list(runs), {run.name: group for run, group in runs.items()}).critics
        return self._await(self._launch([slot], pack(critics), sources_of(runs)))

    def _report(self) -> None:
        self._notice("writing the report")
        self.roster.claims, files = write_study_report(
            self.plan, self._results(), self.absences, self.study.path
        )
        self.roster.files = [str(path.relative_to(self.study.path)) for path in files]
        self.roster.reported = True
        self.roster.write(self.study.path)
        for claim in self.roster.claims:
            self.writer.log("Claim {number}: {verdict}. {text}".format(**claim))
        if self.absences:
            names = ", ".join(absence.name for absence in self.absences[:3]) + ", ..." * (
                len(self.absences) > 3
            )
            raise Failure(
                f"{len(self.absences)} of {self.plan.runs} runs did not finish ({names}): "
                f"{REPORT} says why, and `evoq resume {shlex.quote(self.study.name)}` tries them again"
            )
        self.venue.tidy()
        self._beating.close()
        self._end("finished")

    def _stop_runs(self, members: Sequence[Member]) -> None:
        for run in request_stops(run for run in locate(self.study, members) if run):
            with suppress(Failure):
                await_stop(run)

    def _notice(self, line: str) -> None:
        self.writer.log(line)
        self.audience.notice(line)

    def _measure(self, under_way: float, seconds_left: float | None) -> None:
        status = self.writer.status
        changes = {"done": len(self.finished), "fraction": under_way, "seconds_left": seconds_left}
        status["progress"] = status["progress"] | changes
        status["seconds"] = status["seconds"] | {"train": time.monotonic() - self._since}
        self.audience.progress(status)

    def _end(self, status: str, error: str | None = None) -> None:
        progress = self.writer.status["progress"] | {"fraction": 0.0, "seconds_left": None}
        self.writer.log(status + (f": {error}" if error else ""))
        with suppress(OSError):
            self.writer.publish(status=status, error=error, progress=progress)


def _keep_alive(orders: Sequence[Order]) -> None:
    for order in orders:
        with suppress(ValueError):  # it has been handed over, and closed
            order.writer.beat()


def _tend(run: Run) -> float:
    """How much of a live run is done. One that waits for Slurm gets a heartbeat, for other hosts."""
    status = run.last_word()
    if status["status"] == "queued" and awaits_job(run.path, status):
        with suppress(OSError):
            os.utime(run.path / LOCK)
    progress = status["progress"]
    return float(progress["done"] + progress["fraction"] * (status["status"] in ACTIVE)) / max(
        progress["total"], 1
    )


if __name__ == "__main__":
    study, lock = Run(sys.argv[1]), int(sys.argv[2])
    with suppress(Failure, Stopped):
        Conductor(StudyWriter.inherit(study, os.dup(lock)), Plan.load(study.path)).run(queued=True)
