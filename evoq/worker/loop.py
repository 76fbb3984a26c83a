"""The life of a run: restore, advance, record and save, until it is done or stopped."""

import shlex
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NoReturn

from evoq.arrays import Arrays
from evoq.devices.placement import Placement
from evoq.errors import Failure, Mistake, Stopped, first_line
from evoq.learning.backend import Backend, KernelFailure
from evoq.methods.base import Method, Report, method_class
from evoq.methods.evaluator import Champion
from evoq.store.checkpoint import NO_SCORES, Checkpoint, checkpoint_notes, read_checkpoint
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Run
from evoq.store.status import Status
from evoq.store.writer import Conclusion
from evoq.worker.changes import check_unchanged
from evoq.worker.orders import Order
from evoq.worker.stopping import StopRequest, every_beat


class Fallback(Failure):
    """A GPU's kernels failed their check, and the run is to wait in the queue for the CPU."""


class Audience:
    """Whoever watches a run from its own process. This one ignores everything."""

    def progress(self, status: Status) -> None:
        """Called often, with the entries of status.json."""

    def notice(self, line: str) -> None:
        pass


def work(order: Order, audience: Audience | None = None) -> Run:
    """Carry an order out, and release its run. Raises `Stopped` or `Failure` if it does not finish."""
    stop = StopRequest()
    with order.writer, stop.on_signals():
        _Shift(order, stop, audience or Audience()).run()
    return order.writer.run


class _Shift:
    """One process's time on a run."""

    def __init__(self, order: Order, stop: StopRequest, audience: Audience) -> None:
        self.order, self.writer, self.settings = order, order.writer, order.settings
        self.stop, self.audience, self.status = stop, audience, order.writer.status
        self.method: Method[Any] | None = None
        self.saving = self.stepping = False
        self.done = self.first = self.saved = self.status.progress.done
        self.phase, self.since, self.trained = "compile", time.monotonic(), 0.0

    def run(self) -> None:
        try:
            with every_beat(self._beat):
                self._train(self._prepare())
            self._end("finished")
        except Fallback:
            self.writer.publish(status="queued", attempt=self.status.attempt - 1)
            raise
        except (KeyboardInterrupt, Exception) as error:
            self.writer.folder  # noqa: B018 (if it is gone, that is what went wrong)
            self._break_off(error)

    def _break_off(self, error: BaseException) -> NoReturn:
        name = self.writer.run.name
        again = f"`evoq resume {shlex.quote(name)}`"
        if isinstance(error, KeyboardInterrupt):
            with suppress(OSError, Failure):
                self._rewind(with_state=False)
            self._give_up("stopped")
            where = f"{self.settings.unit} {self.done} of {self.settings.total}"
            raise Stopped(f"{name} stopped at {where}; go on with {again}") from None
        if isinstance(error, Failure | Mistake):
            if error.__cause__:
                self.writer.log(traceback.format_exc())
            self._give_up("failed", str(error))
            raise error
        self.writer.log(traceback.format_exc())
        if isinstance(error, OSError):
            reason = f"cannot save: {error.strerror or error}; put that right, then {again}"
        else:
            reason = f"{first_line(error)}; the run's log.txt has more"
        self._give_up("failed", reason)
        raise Failure(reason) from error

    @contextmanager
    def _in_code(self) -> Iterator[None]:
        """Work that calls the task or the strategy. After a failure there, they may be edited freely."""
        try:
            yield
        except Exception as error:
            self.status.failed_in_code = not isinstance(
                error, OSError | MemoryError | Fallback | KernelFailure
            )
            raise

    def _prepare(self) -> Method[Any]:
        writer, task = self.writer, self.order.task
        writer.publish(status="running", attempt=self.status.attempt + 1)
        done = checkpoint_notes(writer.run.path).get("done", 0)
        writer.record_code(check_unchanged(writer, self.settings, task, done, repaired=False), done)
        self.status.failed_in_code = False
        checkpoint, inputs = self._rewind(with_state=True), writer.run.inputs
        self._measure()
        with self._in_code():
            method = self._build(inputs, *self.order.placements)
            if checkpoint.done:
                method.restore(checkpoint.state)
        placement = method.backend.placement
        reason = placement.reason or self.status.reason
        writer.publish(device=placement.device, backend=placement.backend, reason=reason)
        writer.log(
            f"started after {self.settings.unit} {self.done}: {placement.backend} on {placement.device}"
        )
        if task.notice:
            self._notice(task.notice)
        if placement.backend == "reference":
            self._notice("this run uses the reference back end, which is exact but slow")
        self._measure()
        self.method, self.phase = method, "train"
        return method

    def _build(self, inputs: Arrays, placement: Placement, *fallbacks: Placement) -> Method[Any]:
        """The whole method on one back end, which is the CPU's if any of a GPU's kernels fail their check."""
        if placement.reason:
            self._notice(placement.reason)
        try:
            backend = Backend(placement, self._on_tick)
            return method_class(self.settings)(self.settings, self.order.task, backend, inputs)
        except KernelFailure as failure:
            if not fallbacks:
                raise KernelFailure(f"{failure}; use --device cpu") from None
            cpu = replace(fallbacks[0], reason=f"{failure}; using the numba back end on cpu")
        if cpu.patient:
            raise Fallback(cpu.reason)
        return self._build(inputs, cpu)

    def _train(self, method: Method[Any]) -> None:
        saved_at = time.monotonic()
        while self.done < self.settings.total:
            if self.stop.made:
                self._save(method)
                raise Stopped
            report = self._advance(method)
            self.done += 1
            self._record(report)
            if time.monotonic() - saved_at >= self.settings.checkpoint_seconds:
                self._save(method)
                saved_at = time.monotonic()
            self._measure()
        self._save(method)
        self._conclude(method)

    def _advance(self, method: Method[Any]) -> Report:
        self.stepping = True
        try:
            with self.stop.breakable(), self._in_code():
                report = method.step(self.done)
            self.stepping = False
            return report
        except (Stopped, Failure):
            if method.survives_interruption:
                with suppress(Failure):
                    self._save(method)
            raise

    def _record(self, report: Report) -> None:
        self.status.updates += report.updates
        when = {self.settings.unit: self.done}
        self.writer.append(MAIN_STREAM, [{**when, "updates": self.status.updates, **report.row}])
        for stream, rows in report.streams.items():
            self.writer.append(stream, ({**when, **row} for row in rows))
        if report.snapshot:
            self.writer.keep_snapshot(self.done, report.snapshot)
        self.status.best = report.row.get("best", self.status.best)

    def _save(self, method: Method[Any]) -> None:
        """If the champion cannot be scored, the work is still saved, with the champion before."""
        if self.done == self.saved:
            return
        with self._in_code():
            state = method.state()
        self.saving = True
        try:
            with self.stop.breakable(), self._in_code():
                champion = method.champion(final=False)
        except (KeyboardInterrupt, Failure):
            earlier = read_checkpoint(self.writer.run.path)[0]
            checkpoint = earlier._replace(done=self.done, updates=self.status.updates, state=state)
            self.writer.save(checkpoint, self.settings, final=False)
            raise
        self.writer.save(self._checkpoint(champion, state), self.settings, final=False)
        self.saved, self.saving = self.done, False

    def _conclude(self, method: Method[Any]) -> None:
        """The last assessment and the held-out score, of a run whose training has been saved."""
        with self.stop.breakable(), self._in_code():
            state, report = method.state(), method.conclude(self.done)
            champion = method.champion(final=True)
        conclusion = Conclusion(report.row, report.streams, report.snapshot) if report else None
        self.writer.save(self._checkpoint(champion, state), self.settings, conclusion)
        if report:
            self.status.best = report.row.get("best", self.status.best)

    def _checkpoint(self, champion: Champion | None, state: Arrays) -> Checkpoint:
        if champion is None:
            return Checkpoint(self.done, self.status.updates, NO_SCORES, {}, state)
        scores = {"fitness": champion.fitness, "held_out": champion.held_out}
        return Checkpoint(self.done, self.status.updates, scores, champion.arrays, state)

    def _rewind(self, with_state: bool) -> Checkpoint:
        checkpoint = self.writer.rewind(with_state)
        self.done = self.first = self.saved = checkpoint.done
        self.status.updates, self.status.best = checkpoint.updates, checkpoint.scores["fitness"]
        return checkpoint

    def _beat(self) -> None:
        if not self.stop.made and self.writer.stop_requested():
            self.stop.make()
        self.stop.insist()
        self.writer.publish()

    def _on_tick(self) -> None:
        # A save in mid-run is what a stop waits for, so it is never given up.
        if (self.stop.overdue and not self.saving) or (self.stop.made and self.method is None):
            raise Stopped
        self._measure()

    def _notice(self, line: str) -> None:
        self.writer.log(line)
        self.audience.notice(line)

    def _measure(self) -> None:
        """Bring the status's times and progress up to date. The heartbeat writes them out."""
        now = time.monotonic()
        spent, self.since = now - self.since, now
        self.trained += spent if self.phase == "train" else 0.0
        fraction = min(self.method.fraction(), 1.0) if self.method and self.stepping else 0.0
        seconds_left = None
        if self.method:
            first, now_at, last = map(
                self.method.effort, (self.first, self.done + fraction, self.settings.total)
            )
            seconds_left = self.trained / (now_at - first) * (last - now_at) if now_at > first else None
        seconds, progress = self.status.seconds, self.status.progress
        setattr(seconds, self.phase, getattr(seconds, self.phase) + spent)
        progress.done, progress.fraction, progress.seconds_left = self.done, fraction, seconds_left
        self.audience.progress(self.status)

    def _end(self, status: str, error: str | None = None) -> None:
        self.method = None
        self._measure()
        self.writer.log(f"{status} after {self.settings.unit} {self.done}" + (f": {error}" if error else ""))
        self.writer.publish(status=status, error=error)

    def _give_up(self, status: str, error: str | None = None) -> None:
        """If even this cannot be written, the run shows as crashed."""
        with suppress(OSError, Failure):
            self._end(status, error)
