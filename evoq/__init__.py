"""Evolution combined with reinforcement learning."""

from evoq.api import analyze, evaluate, load, make_env, resume, run
from evoq.errors import Failure, Mistake
from evoq.store.run import Run
from evoq.studies.api import study, tune
from evoq.task import Task

__all__ = [
    "Failure",
    "Mistake",
    "Run",
    "Task",
    "analyze",
    "evaluate",
    "load",
    "make_env",
    "resume",
    "run",
    "study",
    "tune",
]
