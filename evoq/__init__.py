"""Evolution combined with reinforcement learning."""

from evoq.api import analyze, evaluate, load, make_env, resume, run
from evoq.errors import Failure, Mistake
from evoq.store.query import find
from evoq.store.run import Run
from evoq.studies.api import Study, study, tune
from evoq.task import Task
from evoq.teaching import report, teach

__all__ = [
    "Failure",
    "Mistake",
    "Run",
    "Study",
    "Task",
    "analyze",
    "evaluate",
    "find",
    "load",
    "make_env",
    "report",
    "resume",
    "run",
    "study",
    "teach",
    "tune",
]
