"""Trains a run: restore, advance, record and save, until it is done or stopped."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any, NoReturn

from evoq.arrays import Arrays
from evoq.devices.placement import Placement
from evoq.errors import Failure, Stopped
from evoq.jobs.job import Job
from evoq.jobs.lifecycle import Lifecycle, Progress
from evoq.jobs.resuming import check_unchanged, measure
from evoq.learning.backend import Backend, KernelFailure
from evoq.methods.base import Method, Report, method_class
from evoq.methods.evaluator import Champion
from evoq.store.checkpoint import NO_SCORES, Checkpoint, checkpoint_notes, read_checkpoint
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Run
from evoq.store.writer import Conclusion


class Fallback(Failure):
    """A GPU's kernels failed their check, and the run is to wait in the queue for the CPU."""


def work(job: Job, progress: Progress | None = None, may_requeue: bool = False) -> Run:
    """Carry a job out, and release its run. Raises `Stopped` or `Failure` if it does not finish."""
    Runner(job, progress, may_requeue).run()
    return job.writer.run


class Runner(Lifecycle):
    def __init__(self, job: Job, progress: Progress | None, may_requeue: bool) -> None:
        super().__init__(job.writer, progress)
        self.job, self.settings, self.may_requeue = job, job.settings, may_requeue
        self.method: Method[Any] | None = None
        self.saving = self.stepping = False
        self.done = self.first = self.saved = self.status.progress.done
        self.began = 0.0

    def run(self) -> None:
        with self._running():
            with closing(self.job.task):
                self._train(self._prepare())
            self._end("finished")

    def _break_off(self, error: BaseException) -> NoReturn:
        if isinstance(error, Fallback):
            self.writer.publish(status="queued", attempt=self.status.attempt - 1)
            raise error
        if isinstance(error, KeyboardInterrupt):
            with suppress(OSError, Failure):
                self._rewind(with_state=False)
        self.status.progress.done = self.done
        super()._break_off(error)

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
        writer, task = self.writer, self.job.task
        writer.publish(status="running", attempt=self.status.attempt + 1)
        done = checkpoint_notes(writer.run.path).get("done", 0)
        writer.record_code(check_unchanged(self.job, done), done)
        self.status.failed_in_code = False
        checkpoint, inputs = self._rewind(with_state=True), writer.run.inputs
        self._show_progress()
        task.attach(self._on_tick)
        task.report_to(writer.log, self._notice)
        with self._in_code():
            if not checkpoint.done:
                measure(self.job)
            method = self._build(inputs, *self.job.placements)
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
        self._show_progress()
        self.method, self.training, self.began = method, True, time.monotonic()
        return method

    def _build(self, inputs: Arrays, placement: Placement, *fallbacks: Placement) -> Method[Any]:
        """The whole method on one back end, which is the CPU's if any of a GPU's kernels fail their check."""
        if placement.reason:
            self._notice(placement.reason)
        try:
            backend = Backend(placement, self._on_tick)
            return method_class(self.settings)(self.settings, self.job.task, backend, inputs)
        except KernelFailure as failure:
            if not fallbacks:
                raise KernelFailure(f"{failure}; use --device cpu") from None
            cpu = replace(fallbacks[0], reason=f"{failure}; using the numba back end on cpu")
        if self.may_requeue:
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
            self._record(report, method)
            if time.monotonic() - saved_at >= self.settings.checkpoint_seconds:
                self._save(method)
                saved_at = time.monotonic()
            self._show_progress()
        self._save(method)
        self._conclude(method)

    def _advance(self, method: Method[Any]) -> Report:
        self.stepping, method.backend.counter.steps = True, 0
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

    def _record(self, report: Report, method: Method[Any]) -> None:
        """If a callback fails, the step that it was called for is saved first."""
        self.status.updates += report.updates
        self._count(method)
        row = {self.settings.unit: self.done, "updates": self.status.updates, **report.row}
        try:
            if not self.progress.extend(row):
                self.stop.make()
        except Failure:
            self._append(row, report)
            self._save(method)
            raise
        self._append(row, report)

    def _count(self, method: Method[Any]) -> None:
        if self.status.task_steps is not None:
            self.status.task_steps += method.backend.counter.steps

    def _append(self, row: dict[str, Any], report: Report) -> None:
        when = {self.settings.unit: self.done}
        self.writer.append(MAIN_STREAM, [row])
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
            checkpoint = self._checkpoint(None, state)._replace(
                scores=earlier.scores, champion=earlier.champion
            )
            self.writer.save(checkpoint, self.settings, final=False)
            raise
        self.writer.save(self._checkpoint(champion, state), self.settings, final=False)
        self.saved, self.saving = self.done, False

    def _conclude(self, method: Method[Any]) -> None:
        """Evaluate a run for the last time, and score it held out. Its training has been saved."""
        counter = method.backend.counter
        counter.steps = 0
        with self.stop.breakable(), self._in_code():
            state, report = method.state(), method.conclude(self.done)
            champion = method.champion(final=True)
        conclusion = Conclusion(report.row, report.streams, report.snapshot) if report else None
        self.writer.save(
            self._checkpoint(champion, state), self.settings, conclusion, concluding_steps=counter.steps
        )
        self._count(method)
        if report:
            self.status.best = report.row.get("best", self.status.best)

    def _checkpoint(self, champion: Champion | None, state: Arrays) -> Checkpoint:
        if champion is None:
            return Checkpoint(self.done, self.status.updates, NO_SCORES, {}, state, self.status.task_steps)
        scores = {"fitness": champion.fitness, "held_out": champion.held_out}
        return Checkpoint(
            self.done, self.status.updates, scores, champion.arrays, state, self.status.task_steps
        )

    def _rewind(self, with_state: bool) -> Checkpoint:
        checkpoint = self.writer.rewind(with_state)
        self.done = self.first = self.saved = checkpoint.done
        self.status.updates, self.status.best = checkpoint.updates, checkpoint.scores["fitness"]
        self.status.task_steps = checkpoint.task_steps
        return checkpoint

    def _on_tick(self) -> None:
        # A save in mid-run is what a stop waits for, so it is never given up.
        if (self.stop.is_overdue() and not self.saving) or (self.stop.made and self.method is None):
            raise Stopped
        self._show_progress()

    def _show_progress(self) -> None:
        fraction, seconds_left = 0.0, None
        if method := self.method:
            fraction = min(method.fraction(), 1.0) if self.stepping else 0.0
            first, now, last = map(method.effort, (self.first, self.done + fraction, self.settings.total))
            if now > first:
                seconds_left = (time.monotonic() - self.began) / (now - first) * (last - now)
        self._measure(self.done, fraction, seconds_left)
