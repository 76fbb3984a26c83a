"""Where a study's runs are carried out: this machine's queue, or Slurm."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from evoq.arrays import Arrays
from evoq.config.base import Settings
from evoq.config.neat import DiscreteSettings
from evoq.errors import Mistake
from evoq.jobs.limits import QUEUE
from evoq.jobs.slurm import check_request
from evoq.learning.placement import Placement
from evoq.methods.catalogue import method_class
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.studies.plan import Plan
from evoq.tasks.catalogue import open_task
from evoq.worker.orders import Order, check, new_order
from evoq.worker.queue import detach
from evoq.worker.resuming import resume_orders
from evoq.worker.slurm import submit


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
    def check(self, settings: Settings, inputs: Arrays) -> None:
        """Raises `Mistake` if such a run could not start."""

    @abstractmethod
    def create(self, settings: Settings, name: str, inputs: Arrays) -> Order: ...

    @abstractmethod
    def reopen(self, run: Run) -> list[Order]: ...

    @abstractmethod
    def start(self, orders: Sequence[Order]) -> None:
        """Hand runs over, and return at once."""

    def tidy(self) -> None:  # noqa: B027 (most leave nothing)
        """After a study in which every run finished."""


class Local(Venue):
    def check(self, settings: Settings, inputs: Arrays) -> None:
        check(settings, inputs, self.asked(settings))

    def create(self, settings: Settings, name: str, inputs: Arrays) -> Order:
        return new_order(settings, self.root, name, self.asked(settings), inputs)

    def reopen(self, run: Run) -> list[Order]:
        asked = self.asked(run.config)
        device, backend = (None if word == "auto" else word for word in (asked.device, asked.backend))
        return resume_orders([run], {}, device, backend, patient=True)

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
        self._papers, self._accepted = self.root / QUEUE / "slurm" / folder.name, set[str]()

    def check(self, settings: Settings, inputs: Arrays) -> None:
        flags = self.plan.slurm.flags(self.asked(settings).device, self._memory(settings, inputs))
        if str(flags) not in self._accepted:
            check_request(flags)
            self._accepted.add(str(flags))

    def create(self, settings: Settings, name: str, inputs: Arrays) -> Order:
        task = open_task(settings)
        writer = Writer.create(self.root / name, settings, task.info, inputs)
        return Order(writer, settings, task, self.asked(settings), [])

    def reopen(self, run: Run) -> list[Order]:
        settings, writer = run.config, Writer.open(run)
        writer.tidy()
        writer.publish(status="queued", error=None, job=None)
        return [Order(writer, settings, open_task(settings), self.asked(settings), [])]

    def start(self, orders: Sequence[Order]) -> None:
        """An array for the CPU's runs and one for the GPU's."""
        for asked in dict.fromkeys(order.asked for order in orders):
            batch = [order for order in orders if order.asked == asked]
            memory = max(self._memory(order.settings, order.writer.run.inputs) for order in batch)
            submit([order.writer for order in batch], asked, self.plan.slurm, memory, self._papers)

    def tidy(self) -> None:
        shutil.rmtree(self._papers, ignore_errors=True)

    def _memory(self, settings: Settings, inputs: Arrays) -> int:
        footprint = method_class(settings.method).footprint(settings, open_task(settings), inputs)
        return footprint.at(self.asked(settings))[0]


def venue_for(plan: Plan, folder: Path) -> Venue:
    return (Slurm if plan.on == "slurm" else Local)(plan, folder)
