from pathlib import Path

import pytest

import evoq
from evoq.config.actor_critic import STRATEGIES
from evoq.learning.placement import Placement
from evoq.store.writer import Writer
from evoq.worker.derived import teach_order
from evoq.worker.loop import work

TINY = {
    "eq": {"population": 6, "episodes": 1, "generations": 3, "actor": "8,8", "fitness_episodes": 5},
    "ddpg": {
        "population": 3,
        "episodes": 6,
        "actor": "8,8",
        "assess_every": 2,
        "replay": 500,
        "fitness_episodes": 5,
    },
}

_SMALL = {"actor": "4", "critic": "4,3", "batch": 8, "replay": 300, "fitness_episodes": 2}
_EQ = _SMALL | {"population": 4, "episodes": 1}
_DDPG = _SMALL | {"population": 2, "assess_every": 3}
_NEAT = {"population": 8, "episodes_per_generation": 16, "fitness_episodes": 2, "add_node": 0.5}
KINDS = {
    "eq": ("eq", _EQ),
    "generalist": ("eq", _EQ | {"strategy": "sepcma", "other_actors": [[3]], "fresh_actors": True}),
    "ddpg": ("ddpg", _DDPG),
    "td3": ("td3", _DDPG),
    "gymnasium": ("ddpg", _DDPG | {"task": "Pendulum-v1(max_episode_steps=2)", "warmup": 2}),
    **{
        f"ga-{name}": ("ga", {"actor": "4", "population": 6, "fitness_episodes": 2, "strategy": name})
        for name in STRATEGIES
    },
    "neat": ("neat", _NEAT | {"task": "job-scheduling"}),
    "neatq": ("neatq", _NEAT | {"task": "job-scheduling"}),
    "qlearning": (
        "qlearning",
        {"task": "job-scheduling", "population": 3, "assess_every": 3, "fitness_episodes": 2},
    ),
    "teach": ("teach", {"actors": [[4], [3, 3]], "pupils": 2, "assess_every": 3, "batch": 8, "replay": 300}),
}
"""Every method and strategy, as small as it goes."""


class Kind:
    """Trains one of `KINDS` for any number of generations or episodes."""

    def __init__(self, name):
        self.name, (self.method, self.settings) = name, KINDS[name]
        self.length = "episodes" if "assess_every" in self.settings else "generations"

    def train(self, length, name=None, runs="runs", **changes):
        settings = self.settings | {self.length: length} | changes
        if self.method != "teach":
            return evoq.run(self.method, name=name, runs=runs, **settings)
        if not Path("teachers").exists():
            Kind("eq").train(1, "teacher", "teachers")
        teacher = evoq.load("teachers/teacher")
        return work(teach_order([teacher], Path(runs), name, Placement("cpu"), changes=settings)[0])


@pytest.fixture(params=KINDS)
def kind(request):
    return Kind(request.param)


@pytest.fixture
def train():
    """Train one of `KINDS`, by name."""
    return lambda kind, *arguments, **changes: Kind(kind).train(*arguments, **changes)


@pytest.fixture
def contents():
    """Every file in a folder, by its path there."""

    def read(folder):
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}

    return read


@pytest.fixture
def after_unit(monkeypatch):
    """Call an action, once, when the next run has recorded so many units."""

    def install(done, action):
        waiting, record = [action], Writer.append

        def append(writer, stream, rows):
            record(writer, stream, rows)
            if waiting and len(writer.run.rows_from(0)[0]) == done:
                waiting.pop()()

        monkeypatch.setattr(Writer, "append", append)

    return install


@pytest.fixture(params=TINY)
def method(request):
    return request.param


@pytest.fixture
def tiny():
    """Train a run that takes a moment."""
    return lambda method="eq", **settings: evoq.run(method, **TINY[method] | settings)


@pytest.fixture
def tiny_options():
    """The same settings, as command-line options."""

    def options(method="eq", **settings):
        return [
            word for item in (TINY[method] | settings).items() for word in ("--set", "{}={}".format(*item))
        ]

    return options
