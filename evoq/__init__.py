"""Evolution combined with reinforcement learning."""

from evoq.api import analyze, load, resume, run
from evoq.errors import Failure, Mistake
from evoq.store.run import Run

__all__ = ["Failure", "Mistake", "Run", "analyze", "load", "resume", "run"]
