"""The states and actions that a map can run along, in the task's own names and units."""

import re
import unicodedata
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from evoq.analysis.space import PENDULUM, Axis, is_pendulum
from evoq.analysis.tasks import built_in, with_names
from evoq.arrays import Array, Doubles, Floats
from evoq.config.words import printable
from evoq.errors import Mistake
from evoq.tasks.base import TaskInfo

UNBOUNDED = 1e30
POINTS = 81
MOST_LISTED = 10
MAY_NOT_EXIST = "Observations are varied independently, so some of these states may not exist."

_COSINE = re.compile(r"cos(?![a-z])[ _]*(\(.+\)|.+)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Dimensions:
    """`usual` has a value for each state and then for each action.

    `columns` has the observations that each state sets: one, or an angle's cosine and sine. `exist` says
    whether every combination of the states is known to be a state of the task.
    """

    states: tuple[Axis, ...]
    actions: tuple[Axis, ...]
    usual: Doubles
    columns: list[tuple[int, ...]]
    exist: bool

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.states + self.actions

    @property
    def choices(self) -> str:
        """The words that name the dimensions, for a message."""
        lists = ([axis.word for axis in axes] for axes in (self.states, self.actions))
        return ", ".join(", ".join(w) if len(w) <= MOST_LISTED else f"{w[0]} to {w[-1]}" for w in lists)

    def observe(self, states: Doubles) -> Doubles:
        """Observations [n, k] of states [n, len(self.states)]."""
        observations = np.empty((len(states), sum(map(len, self.columns))))
        for values, columns in zip(states.T, self.columns, strict=True):
            observations.T[list(columns)] = (np.cos(values), np.sin(values)) if columns[1:] else values
        return observations

    def find(self, name: str) -> int:
        """A dimension's place in `axes`, from its name, that name in ASCII, or a number such as x3 or a0."""
        places = {f"x{columns[0]}": n for n, columns in enumerate(self.columns) if len(columns) == 1}
        places |= {f"a{n}": len(self.states) + n for n in range(len(self.actions))}
        if len(self.actions) == 1:
            places |= dict.fromkeys(("a", "action"), len(self.states))
        places |= {axis.word: n for n, axis in enumerate(self.axes)}
        places |= {axis.symbol: n for n, axis in enumerate(self.axes)}
        if (place := places.get(name.strip(), places.get(in_ascii(name)))) is None:
            raise Mistake(f"unknown dimension {name!r}: choose from {self.choices}")
        return place


def dimensions_of(task: TaskInfo, visited: Floats, torque: bool = False) -> Dimensions:
    """Each observation spans its bounds, or else the states visited. A cosine and its sine are one angle.

    The usual state is the visited one that is nearest to their median, and the usual action is the middle.
    The pendulum has the paper's axes, on which the action runs from -1 to 1 unless it is to be the `torque`.
    """
    task = with_names(task)
    if is_pendulum(task):
        action = replace(PENDULUM.action, symbol="torque", word="torque", low=-2.0, high=2.0)
        states = PENDULUM.across, PENDULUM.held.resized(POINTS)
        return Dimensions(states, (action if torque else PENDULUM.action,), np.zeros(3), [(0, 1), (2,)], True)
    seen = visited[np.isfinite(visited).all(axis=1)].astype(float)
    names, columns = map(list, zip(*_states(task.observation_names, seen), strict=True))
    seen = seen if len(seen) else np.outer([-1.0, 0.0, 1.0], np.ones(task.observations))
    offsets = (seen - np.median(seen, axis=0)) / np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1)
    typical = seen[np.square(offsets).sum(axis=1).argmin()]
    bounds = np.array([task.observation_low, task.observation_high])
    low, high = np.where(np.abs(bounds) < UNBOUNDED, bounds, [seen.min(axis=0), seen.max(axis=0)])
    low, high = np.minimum(low, typical), np.maximum(high, typical)  # Some tasks stray beyond their bounds.
    spans = [(-np.pi, np.pi) if sine else (low[n], high[n]) for n, *sine in columns]
    usual = [np.arctan2(typical[sine[0]], typical[n]) if sine else typical[n] for n, *sine in columns]

    numbered = ["a"] if task.actions == 1 else [f"a{n}" for n in range(task.actions)]
    names += [f"{name} action" if name in names else name for name in task.action_names or numbered]
    spans += zip(task.action_low, task.action_high, strict=True)
    axes = _axes(names, spans, columns)
    usual += [(axis.low + axis.high) / 2 for axis in axes[len(columns) :]]
    exist = len(columns) in (1, _state_size(task))
    return Dimensions(axes[: len(columns)], axes[len(columns) :], np.array(usual), columns, exist)


def in_ascii(name: str) -> str:
    """A name as any keyboard can type it: theta1 for θ1, and x_speed for "X speed"."""
    letters = []
    for letter in unicodedata.normalize("NFKD", name).lower():
        greek = re.fullmatch(r"GREEK SMALL LETTER (\w+)", unicodedata.name(letter, ""))
        letters.append(greek[1].lower() if greek else "" if unicodedata.combining(letter) else letter)
    return "_".join(re.findall(r"[a-z0-9]+", "".join(letters).replace("lamda", "lambda")))


def _states(names: tuple[str, ...], seen: Doubles) -> list[tuple[str, tuple[int, ...]]]:
    """Each state's name and columns, beginning with the first angle, which maps then usually run across.

    "cos X" and "sin X" are the angle X, unless they were seen off the unit circle.
    """
    states: dict[int, tuple[str, tuple[int, ...]]] = {n: (name, (n,)) for n, name in enumerate(names)}
    for cosine, name in enumerate(names):
        found = _COSINE.fullmatch(name)
        sines = [n for n in states if found and names[n][:3].lower() + names[n][3:] == f"sin{name[3:]}"]
        if found and sines and np.allclose(np.hypot(seen[:, cosine], seen[:, sines[0]]), 1, atol=0.01):
            states[cosine] = re.sub(r"^\((.+)\)$", r"\1", found[1]), (cosine, sines[0])
            del states[sines[0]]
    listed = list(states.values())
    first = next((n for n, (_, columns) in enumerate(listed) if len(columns) > 1), 0)
    return listed[first:] + listed[:first]


def _axes(
    names: list[str], spans: list[tuple[float, float]], columns: list[tuple[int, ...]]
) -> tuple[Axis, ...]:
    """No two have the same word. A name with no ASCII spelling is typed by its number."""
    axes: dict[str, Axis] = {}
    for n, (name, (low, high)) in enumerate(zip(names, spans, strict=True)):
        word = in_ascii(name) or (f"x{columns[n][0]}" if n < len(columns) else f"a{n - len(columns)}")
        while word in axes or (word != name and word in names):
            word += "_2"
        count = POINTS if n < len(columns) else PENDULUM.action.count
        axes[word] = Axis(printable(name), word, float(low), float(high if high > low else low + 1), count)
    return tuple(axes.values())


def _state_size(task: TaskInfo) -> int:
    """How many numbers a built-in task's state has. It is 0 for any other task."""
    kind = built_in(task.name)
    return len(kind.reset([0.5] * kind.uniforms, SimpleNamespace(**kind.parameters))) if kind else 0


def to_network(actions: Array, axes: tuple[Axis, ...]) -> Doubles:
    """Actions [..., len(axes)] on these axes, as the numbers from -1 to 1 that a critic takes."""
    return (actions - np.array([(axis.low + axis.high) / 2 for axis in axes])) / [a.reach for a in axes]
