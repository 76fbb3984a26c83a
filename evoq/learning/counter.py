"""Counts the steps of the task that a run uses."""

from dataclasses import dataclass
from typing import SupportsInt


@dataclass
class StepCounter:
    """An episode counts the steps until its end, although a kernel may go on stepping it beside others."""

    steps: int = 0

    def add(self, steps: SupportsInt) -> None:
        self.steps += int(steps)
