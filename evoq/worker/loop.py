"""The life of a run: restore, advance, record and save, until it is done or stopped."""

import shlex
import time
import traceback
from contextlib import suppress
from typing import Any

from evoq.errors import Failure, Mistake, Stopped, first_line
from evoq.learning.workshop import Workshop
from evoq.methods.base import Method, Report
from evoq.methods.catalogue import method_class
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Run, blank_status
from evoq.store.writer import Checkpoint
from evoq.worker.orders import Order
from evoq.worker.stopping import StopRequest, every_beat


class Audience:
    """Whoever watches a run from its own process. This one ignores everything."""

    def progress(self, status: dict[str, Any]) -> None:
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
        self.method: Method | None = None
        self.saving = False
        self.done = self.first = self.saved = self.status["progress"]["done"]
        self.phase, self.since, self.trained = "compile", time.monotonic(), 0.0

    def run(self) -> None:
        again = f"`evoq resume {shlex.quote(self.writer.run.name)}`"
        try:
            with every_beat(self._beat):
                self._train(self._prepare())
            self._end("finished")
        except KeyboardInterrupt:
            with suppress(OSError, Failure):
                self._rewind(with_state=False)
            self._give_up("stopped")
            where = f"{self.settings.unit} {self.done} of {self.settings.total}"
            raise Stopped(f"{self.writer.run.name} stopped at {where}; go on with {again}") from None
        except (Failure, Mistake) as error:
            if error.__cause__:
                self.writer.log(traceback.format_exc())
            self._give_up("failed", str(error))
            raise
        except Exception as error:
            self.writer.log(traceback.format_exc())
            if isinstance(error, OSError):
                reason = f"cannot save: {error.strerror or error}; put that right, then {again}"
            else:
                reason = f"{first_line(error)}; the run's log.txt has more"
            self._give_up("failed", reason)
            raise Failure(reason) from error

    def _prepare(self) -> Method:
        writer, workshop = self.writer, Workshop(self.order.placements, self._pulse, self._notice)
        writer.publish(status="running", attempt=self.status["attempt"] + 1)
        checkpoint = self._rewind(with_state=True)
        self._measure()
        method = method_class(self.settings.method)(
            self.settings, self.order.task, workshop, writer.run.inputs
        )
        if checkpoint.done:
            method.restore(checkpoint.state)
        placement = workshop.placement
        writer.publish(device=placement.device, backend=placement.backend)
        writer.log(
            f"started after {self.settings.unit} {self.done}: {placement.backend} on {placement.device}"
        )
        if notice := getattr(self.order.task, "notice", None):
            self._notice(notice)
        if placement.backend == "reference":
            self._notice("this run uses the reference back end, which is exact but slow")
        self._measure()
        self.method, self.phase = method, "train"
        return method

    def _train(self, method: Method) -> None:
        saved_at = time.monotonic()
        while self.done < self.settings.total:
            if self.stop.made:
                self._save(method)
                raise Stopped
            report = self._advance(method)
            self.done, method.fraction = self.done + 1, 0.0
            self._record(report)
            due = time.monotonic() - saved_at >= self.settings.checkpoint_seconds
            if due and self.done < self.settings.total:
                self._save(method)
                saved_at = time.monotonic()
            self._measure()
        self._save(method, final=True)

    def _advance(self, method: Method) -> Report:
        try:
            with self.stop.breakable():
                return method.advance(self.done)
        except (Stopped, Failure):
            if method.survives_interruption:
                with suppress(Failure):
                    self._save(method)
            raise

    def _record(self, report: Report) -> None:
        self.status["updates"] += report.updates
        when = {self.settings.unit: self.done}
        self.writer.append(MAIN_STREAM, [{**when, "updates": self.status["updates"], **report.row}])
        for stream, rows in report.streams.items():
            self.writer.append(stream, ({**when, **row} for row in rows))
        if report.snapshot:
            self.writer.keep_snapshot(self.done, report.snapshot)
        self.status["best"] = report.row.get("best", self.status["best"])

    def _save(self, method: Method, final: bool = False) -> None:
        if self.done == self.saved and not final:
            return
        self.saving, scores = not final, blank_status()["champion"]
        with self.stop.breakable():
            champion = method.champion() if final else method.interim_champion()
        if champion:
            scores = {"fitness": champion.fitness, "held_out": champion.held_out}
        arrays = champion.arrays if champion else {}
        self.writer.save(
            Checkpoint(self.done, self.status["updates"], scores, arrays, method.state()), self.settings
        )
        self.saved, self.saving = self.done, False

    def _rewind(self, with_state: bool) -> Checkpoint:
        checkpoint = self.writer.rewind(with_state)
        self.done = self.first = self.saved = checkpoint.done
        self.status.update(updates=checkpoint.updates, best=checkpoint.scores["fitness"])
        return checkpoint

    def _beat(self) -> None:
        if not self.stop.made and self.writer.stop_requested():
            self.stop.make()
        self.stop.insist()
        self.writer.publish()

    def _pulse(self) -> None:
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
        fraction = self.method.fraction if self.method else 0.0
        seconds_left = None
        if self.method:
            first, now_at, last = map(
                self.method.effort, (self.first, self.done + fraction, self.settings.total)
            )
            seconds_left = self.trained / (now_at - first) * (last - now_at) if now_at > first else None
        self.status["seconds"] = self.status["seconds"] | {
            self.phase: self.status["seconds"][self.phase] + spent
        }
        changes = {"done": self.done, "fraction": fraction, "seconds_left": seconds_left}
        self.status["progress"] = self.status["progress"] | changes
        self.audience.progress(self.status)

    def _end(self, status: str, error: str | None = None) -> None:
        self.method = None
        self._measure()
        self.writer.log(f"{status} after {self.settings.unit} {self.done}" + (f": {error}" if error else ""))
        self.writer.publish(status=status, error=error)

    def _give_up(self, status: str, error: str | None = None) -> None:
        """If even this cannot be written, the run shows as crashed."""
        with suppress(OSError):
            self._end(status, error)
