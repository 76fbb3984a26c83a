"""What the foreground, the queue and Slurm share. A mistake is found before anything is written."""

import resource
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from evoq.arrays import Arrays
from evoq.config.base import Settings
from evoq.config.neat import DiscreteSettings
from evoq.config.resolve import validate
from evoq.devices.placement import Footprint, Placement, place
from evoq.errors import Failure, Mistake
from evoq.jobs.control import stop_runs
from evoq.jobs.digests import code_digest
from evoq.jobs.job import MOST_RUNS, Job, Request, check
from evoq.jobs.lifecycle import Progress, StopRequest, resume_command, stopped
from evoq.jobs.resuming import changed_settings, check_unchanged, has_work
from evoq.jobs.runner import work
from evoq.jobs.waiting import WaitingRuns
from evoq.store.checkpoint import read_checkpoint
from evoq.store.folders import folder_for, free_name
from evoq.store.liveness import ACTIVE
from evoq.store.mending import mends_for
from evoq.store.origin import Origin
from evoq.store.run import Run
from evoq.store.status import Status
from evoq.store.warm_start import warm_start
from evoq.store.writer import Writer
from evoq.tasks.catalogue import open_task

POLL_SECONDS = 0.25

Watch = Callable[[str], AbstractContextManager[Progress]]
"""Shows the progress of the run of this name. It may report and swallow `Stopped` and `Failure`."""


class Executor(ABC):
    """Claims runs in the folder `root` as jobs, and carries them out. A study gives its own folder too."""

    patient = True

    def __init__(
        self, root: Path, device: str | None = None, backend: str | None = None, study: Path | None = None
    ) -> None:
        self.root, self.study = root, study
        self._asked = Placement(device or "auto", backend or "auto", self.patient)
        self._explicit = bool(device or backend)
        # Each waiting run keeps its lock open, and the usual limit is 1,024 files, or 256.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * MOST_RUNS), hard))

    def asked(self, settings: Settings, last: Status | None = None) -> Placement:
        """Where a run is asked to go. Unless told otherwise, it stays where it was at its `last` status."""
        if self.study and isinstance(settings, DiscreteSettings):  # they have no GPU code
            return replace(self._asked, device="cpu", backend=self._asked.backend.replace("triton", "auto"))
        if self._explicit or last is None:
            return self._asked
        device = (last.device or "auto").partition(":")[0]
        # On a GPU, `auto` leaves Numba to fall back on.
        backend = "auto" if (device, last.backend) == ("cuda", "triton") else last.backend or "auto"
        return replace(self._asked, device=device, backend=backend)

    def place(self, asked: Placement, footprint: Footprint, method: str) -> list[Placement]:
        return place(asked, footprint, method)

    def check(self, settings: Settings, inputs: Arrays, last: Status | None = None) -> Request:
        inputs = inputs or warm_start(self.root, getattr(settings, "start_from", ""))
        return check(settings, inputs, self.asked(settings, last), self.place)

    def admit(self, requests: Sequence[Request]) -> None:  # noqa: B027 (only Slurm has a say)
        """Raises `Mistake` if these could not be started together. A study asks once for all of its runs."""

    def create(
        self,
        settings: Settings,
        name: str | None = None,
        inputs: Arrays | None = None,
        seeds: Sequence[int] = (),
    ) -> list[Job]:
        """Create a run, or NAME-s0, NAME-s1, ... for `seeds`: all of them, or none if a name is taken.

        With no name, they take the first that is free from METHOD-sSEED on.
        """
        inputs = inputs or warm_start(self.root, getattr(settings, "start_from", ""))
        by_suffix = {f"-s{seed}": validate({**settings.model_dump(), "seed": seed}) for seed in seeds}
        stem = settings.method if seeds else f"{settings.method}-s{settings.seed}"
        by_suffix = by_suffix or {"": settings}
        origin = Origin.current(settings.preset_name, self._study_origin)
        while True:
            prefix = free_name(self.root, stem, list(by_suffix)) if name is None else name
            try:
                return self._create({prefix + end: each for end, each in by_suffix.items()}, inputs, origin)
            except Mistake:
                if name is not None or free_name(self.root, stem, list(by_suffix)) == prefix:
                    raise  # or else another process has taken the name meanwhile

    @property
    def _study_origin(self) -> Origin | None:
        with suppress(Failure):  # the study may have been renamed a moment ago
            return Origin.of(Run(self.study).manifest) if self.study else None
        return None

    def _create(self, by_name: dict[str, Settings], inputs: Arrays, origin: Origin) -> list[Job]:
        folders = [folder_for(self.root, name) for name in by_name]
        request, jobs = self.check(next(iter(by_name.values())), inputs), list[Job]()
        if not self.study:
            self.admit([request] * len(folders))
        code = code_digest(request.settings, request.task)
        with ExitStack() as undo:
            for folder, settings in zip(folders, by_name.values(), strict=True):
                task = open_task(settings.task) if jobs else request.task
                writer = Writer.create(folder, settings, task.info, inputs, code, origin, **_planned(request))
                undo.enter_context(writer)
                undo.callback(shutil.rmtree, folder)
                jobs.append(Job(settings, task, request.footprint, request.asked, request.placements, writer))
            undo.pop_all()
        return jobs

    def reopen(
        self,
        runs: Sequence[Run],
        changes: Mapping[str, Any] | None = None,
        repaired: bool = False,
        notify: Callable[[str], None] = lambda line: None,
    ) -> list[Job]:
        """Claim those runs that have something left to do: all of them, or none if there is a mistake.

        `repaired` accepts changes to the user's code. `notify` takes a line for each file that is mended.
        """
        jobs, codes, mends, idle = [], [], [], []
        with ExitStack() as undo:
            for run in runs:
                settings = changed_settings(run.config, changes or {})
                writer = undo.enter_context(Writer.open(run))
                mends += [(writer, *mend) for mend in mends_for(writer)]
                if not has_work(writer, settings):
                    idle.append(writer)
                    continue
                jobs.append(Job(**vars(self.check(settings, run.inputs, writer.status)), writer=writer))
                done = read_checkpoint(run.path, with_state=True)[0].done
                codes.append((check_unchanged(jobs[-1], done, repaired), done))
            if not self.study:
                self.admit(jobs)
            for writer, fault, mend in mends:
                mend()
                writer.log(f"mended: {fault}")
                notify(f"mended {writer.run.name}: {fault}")
            for writer in idle:
                writer.close()
            for job, (code, done) in zip(jobs, codes, strict=True):
                job.writer.tidy()
                job.writer.record_code(code, done)
                job.writer.configure(job.settings)
                job.writer.publish(status="queued", error=None, job=None, **_planned(job))
            undo.pop_all()
        return jobs

    @abstractmethod
    def start(self, jobs: Sequence[Job]) -> None:
        """Hand the jobs to their workers, and close their writers."""

    def complete(self, jobs: Sequence[Job], watch: Watch) -> None:
        """Start the jobs, and wait for each. A signal stops them all, and `evoq stop` only its own."""
        stop = StopRequest()
        with stop.on_signals():
            self.start(jobs)
            for writer in (job.writer for job in jobs):
                with watch(writer.run.name) as progress:
                    while (status := writer.run.state()).status in ACTIVE:
                        if stop.made:
                            stop_runs(job.writer.run for job in jobs)
                        progress.update(status)
                        time.sleep(POLL_SECONDS)
                    writer.require_folder()
                    if status.status == "stopped":
                        raise stopped(writer.run.name, status)
                    if status.status != "finished":
                        again = resume_command(writer.run.name)
                        raise Failure(
                            status.error or f"its worker was killed or cancelled; go on with {again}"
                        )

    def tidy(self) -> None:  # noqa: B027 (only Slurm leaves files)
        """Clear up after a study in which every run finished."""


class Foreground(Executor):
    """This process is the worker, and does one job after another."""

    patient = False

    def start(self, jobs: Sequence[Job]) -> None:
        self.complete(jobs, lambda name: nullcontext(Progress()))

    def complete(self, jobs: Sequence[Job], watch: Watch) -> None:
        waiting = WaitingRuns(job.writer for job in jobs)
        with waiting.tended():
            for job in (job for job in jobs if waiting.take(job.writer)):
                with watch(job.writer.run.name) as progress:
                    work(job, progress)
                if job.writer.status.status == "stopped" and not job.writer.stop_requested():
                    break


def _planned(request: Request) -> dict[str, str | None]:
    """Entries of the status, so that a run that never starts is resumed where it was meant to go."""
    best = request.placements[0]
    device: str | None = best.device.partition(":")[0]
    backend = None if best.backend == "auto" else best.backend
    if best.reason:  # `auto` chooses again
        device, backend = None, backend if backend == "reference" else None
    return {"device": device, "backend": backend, "reason": None}
