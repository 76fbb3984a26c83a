"""Where a study's runs are carried out: this machine's queue, or Slurm."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from evoq.arrays import Arrays
from evoq.config.base import Settings
from evoq.config.neat import DiscreteSettings
from evoq.devices.placement import Placement
from evoq.errors import Mistake
from evoq.jobs.limits import QUEUE
from evoq.methods.base import method_class
from evoq.store.checkpoint import read_checkpoint
from evoq.store.inode import inode_of
from evoq.store.mending import mends_for
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.studies.plan import Plan
from evoq.tasks.catalogue import open_task
from evoq.worker.changes import check_unchanged
from evoq.worker.digests import code_digest
from evoq.worker.orders import Order, check, new_order
from evoq.worker.queue import detach
from evoq.worker.resuming import resume_orders
from evoq.worker.slurm import Request, check_request, submit


class Venue(ABC):
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder, self.root = plan, folder, folder.parent
        self._asked = Placement(plan.device, plan.backend, patient=True)

    def asked(self, settings: Settings) -> Placement:
        """Methods that have no GPU code stay on the CPU, whatever the rest of the study uses."""
        if isinstance(settings, DiscreteSettings):
            return Placement("cpu", "auto" if self.plan.backend == "triton" else self.plan.backend, True)
        return self._asked

    @abstractmethod
    def check(self, batch: Sequence[tuple[Settings, int]], inputs: Arrays) -> None:
        """Raises `Mistake` if so many runs of each of these settings could not be started together."""

    @abstractmethod
    def create(self, settings: Settings, name: str, inputs: Arrays) -> Order: ...

    @abstractmethod
    def reopen(self, run: Run, repaired: bool, notify: Callable[[str], None]) -> list[Order]: ...

    @abstractmethod
    def start(self, orders: Sequence[Order]) -> None:
        """Hand runs over, and return at once."""

    def tidy(self) -> None:  # noqa: B027 (most leave nothing)
        """After a study in which every run finished."""


class Local(Venue):
    def check(self, batch: Sequence[tuple[Settings, int]], inputs: Arrays) -> None:
        for settings, _ in batch:
            check(settings, inputs, self.asked(settings))

    def create(self, settings: Settings, name: str, inputs: Arrays) -> Order:
        return new_order(settings, self.root, name, self.asked(settings), inputs)

    def reopen(self, run: Run, repaired: bool, notify: Callable[[str], None]) -> list[Order]:
        asked = self.asked(run.config)
        device, backend = (None if word == "auto" else word for word in (asked.device, asked.backend))
        return resume_orders([run], {}, device, backend, patient=True, repaired=repaired, notify=notify)

    def start(self, orders: Sequence[Order]) -> None:
        if orders:
            detach(orders, self.root)


class Slurm(Venue):
    """This host's memory and cards say nothing about a node's, so each job checks those for itself."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        super().__init__(plan, folder)
        if ":" in plan.device:
            raise Mistake("Slurm chooses the card: use --device cuda, and --slurm gres=gpu:TYPE:1 for a type")
        wanted = plan.device == "auto" and (plan.slurm.gres or plan.backend == "triton")
        self._asked = Placement("cuda" if wanted or plan.device == "cuda" else "cpu", plan.backend, True)
        if (self._asked.device, plan.backend) in [("cpu", "triton"), ("cuda", "numba")]:
            raise Mistake(f"the {plan.backend} back end does not run on {self._asked.device}: drop --backend")
        # Not by name or id, which another study may come to have.
        self._papers = self.root / QUEUE / "slurm" / str(inode_of(folder))

    def check(self, batch: Sequence[tuple[Settings, int]], inputs: Arrays) -> None:
        sized = [(self.asked(settings), self._memory(settings, inputs), count) for settings, count in batch]
        for request in self._requests([(asked, memory) for asked, memory, n in sized for _ in range(n)]):
            check_request(request)

    def create(self, settings: Settings, name: str, inputs: Arrays) -> Order:
        task = open_task(settings.task)
        writer = Writer.create(self.root / name, settings, task.info, inputs, code_digest(settings, task))
        return Order(writer, settings, task, self.asked(settings), [])

    def reopen(self, run: Run, repaired: bool, notify: Callable[[str], None]) -> list[Order]:
        settings = run.config
        with ExitStack() as undo:
            writer, task = undo.enter_context(Writer.open(run)), open_task(settings.task)
            mends, done = mends_for(writer), read_checkpoint(run.path)[0].done
            code = check_unchanged(writer, settings, task, done, repaired)
            for fault, mend in mends:
                mend()
                notify(f"mended {run.name}: {fault}")
            if writer.status.status == "finished":
                return []
            writer.tidy()
            writer.record_code(code, done)
            writer.publish(status="queued", error=None, job=None)
            undo.pop_all()
        return [Order(writer, settings, task, self.asked(settings), [])]

    def start(self, orders: Sequence[Order]) -> None:
        runs = [(order.asked, self._memory(order.settings, order.writer.run.inputs)) for order in orders]
        for request in self._requests(runs):
            submit([order.writer for order in orders if order.asked == request.asked], request)

    def _requests(self, runs: Sequence[tuple[Placement, int]]) -> Iterator[Request]:
        """An array for the CPU's runs and one for the GPU's, from each run's place and memory."""
        for asked in dict.fromkeys(asked for asked, _ in runs):
            memory = [size for each, size in runs if each == asked]
            yield Request(self.plan.slurm, asked, len(memory), max(memory), self._papers)

    def tidy(self) -> None:
        shutil.rmtree(self._papers, ignore_errors=True)

    def _memory(self, settings: Settings, inputs: Arrays) -> int:
        footprint = method_class(settings).footprint(settings, open_task(settings.task), inputs)
        return footprint.at(self.asked(settings))[0]


def venue_for(plan: Plan, folder: Path) -> Venue:
    return (Slurm if plan.on == "slurm" else Local)(plan, folder)
