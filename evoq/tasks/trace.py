"""From a `Task` to the source that back ends run. Its author's mistakes are found here, with their places."""

import inspect
import keyword
import math
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evoq import xp
from evoq.errors import Mistake, first_line
from evoq.task import Task
from evoq.tasks.base import FLOAT32_MAX, MOST_ACTIONS, MOST_OBSERVATIONS, Dynamics, TaskInfo
from evoq.tasks.discrete import MODULUS
from evoq.tracing import Untraceable, Value, inputs, number, to_source, truth

LONGEST_HORIZON = 100_000
MOST_NUMBERS = 256
"""In a state, and of parameters, uniforms and noises."""
_MULTIPLIERS = (48271.0, 69621.0)
"""Of the two Lehmer generators behind `p.noise`. Their products are exact in float64."""


class _Parameters:
    def __init__(self, values: Mapping[str, Any]) -> None:
        vars(self).update(values)

    def __getattr__(self, name: str) -> Any:
        if name == "noise":
            raise Untraceable("only `step` has p.noise, and only if the task sets `noises`")
        raise Untraceable(f"there is no parameter {name!r}: add it to `parameters`")


def describe(task: type[Task], name: str) -> TaskInfo:
    """The task's sizes and bounds, once its class attributes are known to be right."""
    with blaming(task, task):
        for needed in ("observations", "actions", "horizon", "reset", "step"):
            if getattr(task, needed, None) is getattr(Task, needed, None):
                raise Untraceable(f"it needs `{needed}`")
        _require_count("horizon", task.horizon, 1, LONGEST_HORIZON)
        _require_count("uniforms", task.uniforms, 0, MOST_NUMBERS)
        _require_count("noises", task.noises, 0, MOST_NUMBERS)
        _require_parameters(task.parameters)
        observed = _bounds("observations", task.observations, MOST_OBSERVATIONS, finite=False)
        if isinstance(task.actions, tuple | list) and all(isinstance(action, str) for action in task.actions):
            _require_count("the number of discrete `actions`", len(task.actions), 2, MOST_ACTIONS)
            count = len(task.actions)
            return TaskInfo(name, *observed, (0.0,), (count - 1.0,), task.horizon, count, tuple(task.actions))
        names, *bounds = _bounds("actions", task.actions, MOST_ACTIONS, finite=True)
        return TaskInfo(name, *observed, bounds[0], bounds[1], task.horizon, action_names=names)


def trace(task: type[Task], info: TaskInfo) -> Dynamics:
    """`info` says how the networks' inputs and actions are scaled."""
    dynamics, again = _trace(task, info), _trace(task, info)
    for part, *sources in zip(
        (task.reset, task.observe, task.step),
        dynamics.source.split("\n\n"),
        again.source.split("\n\n"),
        strict=True,
    ):
        with blaming(task, part):
            if (
                sources[0] != sources[1]
            ):  # a number drawn or counted in Python would be frozen into the kernels
                raise Untraceable(
                    "it differs from call to call: take randomness from u and p.noise, "
                    "and keep counters in the state"
                )
    return dynamics


def _trace(task: type[Task], info: TaskInfo) -> Dynamics:
    keys, names = 2 * bool(task.noises), list(task.parameters)
    u = inputs("u", task.uniforms + keys + len(names) or 1)
    drawn, fixed = u[task.uniforms :][:keys], u[task.uniforms + keys :][: len(names)]
    with blaming(task, task.reset):
        first = task.reset(tuple(u[: task.uniforms]), _Parameters(dict(zip(names, fixed, strict=True))))
        own = _numbers(first, "the state")
        _require_count("the state's length", len(own), 1, MOST_NUMBERS)
        # Squaring breaks up the even steps of the held-out uniforms, which these generators would keep.
        initial = [
            *own,
            *(1 + xp.floor((1000 * each + 100) ** 2 % 1 * (MODULUS - 1)) for each in drawn),
            *fixed,
        ]
        reset = to_source("reset(u)", [initial], u[0])

    state = inputs("state", len(initial))
    fixed, parameters = state[len(own) + keys :], dict(zip(names, state[len(own) + keys :], strict=True))
    with blaming(task, task.observe):
        seen = _numbers(task.observe(tuple(state[: len(own)]), _Parameters(parameters)), "the observation")
        _require_length("the observation", seen, info.observations, "`observations` names")
        if info.input_scale:
            seen = [
                (x - shift) * (1 / scale)
                for x, shift, scale in zip(seen, info.input_shift, info.input_scale, strict=True)
            ]
        observe = to_source("observe(state)", [seen], state[0])

    action = inputs("action", info.actions)
    if not info.n_actions:
        bounds = zip(action, info.action_low, info.action_high, strict=True)
        action = [
            (high - low) / 2 * a + (low + high) / 2 if low + high else high * a for a, low, high in bounds
        ]
    noise, next_keys = _normals(state[len(own) :][:keys], task.noises)
    with blaming(task, task.step):
        result = task.step(tuple(state[: len(own)]), tuple(action), _Parameters(parameters | noise))
        if not (isinstance(result, tuple | list) and len(result) == 3):
            raise Untraceable("it must return three things: (state, reward, terminated)")
        after, reward, terminated = _numbers(result[0], "the state"), number(result[1]), result[2]
        _require_length("the state", after, len(own), "`reset` gives")
        results = [[*after, *next_keys, *fixed], reward, truth(terminated, state[0])]
        step = to_source("step(state, action)", results, state[0])
    return Dynamics(
        f"{reset}\n{observe}\n{step}",
        len(state),
        info.actions,
        isinstance(terminated, Value) or bool(terminated),
    )


def _normals(keys: Sequence[Any], count: int) -> tuple[dict[str, tuple[Any, ...]], Sequence[Any]]:
    """A step's `noise`, by Box and Muller's transform, and the keys for the next step."""
    noise: list[Any] = []
    while len(noise) < count:
        keys = [key * multiplier % MODULUS for key, multiplier in zip(keys, _MULTIPLIERS, strict=True)]
        radius, angle = xp.sqrt(-2 * xp.log(keys[0] * (1 / MODULUS))), keys[1] * (2 * xp.pi / MODULUS)
        noise += [radius * xp.cos(angle), radius * xp.sin(angle)]
    return {"noise": tuple(noise[:count])} if count else {}, keys


def _numbers(given: Any, what: str) -> list[Any]:
    """A lone number is a tuple of one."""
    entries = [given] if isinstance(given, Value | int | float) else given
    if not hasattr(entries, "__len__") or isinstance(entries, str | Mapping):
        raise Untraceable(
            f"{what} must be a tuple of numbers, not {'None' if given is None else type(given).__name__}"
        )
    return [number(entry) for entry in entries]


def _require_length(what: str, entries: Sequence[Any], length: int, source: str) -> None:
    if len(entries) != length:
        raise Untraceable(f"{what} has {len(entries)} numbers, but {source} {length}")


def _require_count(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, int) and least <= value <= most):
        raise Untraceable(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def _require_parameters(parameters: Any) -> None:
    if not isinstance(parameters, Mapping) or len(parameters) > MOST_NUMBERS:
        raise Untraceable(f"`parameters` must be a dict of up to {MOST_NUMBERS} names and their usual values")
    for name, value in parameters.items():
        if not str(name).isidentifier() or keyword.iskeyword(name) or name == "noise":
            raise Untraceable(f"a parameter cannot be called {name!r}: choose a Python name other than noise")
        if not (isinstance(value, int | float) and math.isfinite(value)):
            raise Untraceable(f"the parameter {name} must have one finite number as its usual value")


def _bounds(
    kind: str, given: Any, most: int, finite: bool
) -> tuple[tuple[str, ...], tuple[float, ...], tuple[float, ...]]:
    if not (isinstance(given, Mapping) and 1 <= len(given) <= most):
        discrete = ", or a tuple of names" if kind == "actions" else ""
        raise Untraceable(f"`{kind}` must be a dict of 1 to {most:,} names and their (low, high){discrete}")
    pairs = []
    for name, bounds in given.items():
        low = high = math.nan
        with suppress(TypeError, ValueError):
            low, high = map(float, bounds)
        if not low < high or (finite and not math.isfinite(high - low)):
            raise Untraceable(
                f"{name} in `{kind}` needs {'finite ' if finite else ''}bounds (low, high) with low < high"
            )
        pairs.append((max(low, -FLOAT32_MAX), min(high, FLOAT32_MAX)))
    lows, highs = zip(*pairs, strict=True)
    return tuple(map(str, given)), lows, highs


@contextmanager
def blaming(task: type[Task], part: Any) -> Iterator[None]:
    """An exception inside becomes a `Mistake` at the author's line that raised it, or else at `part`."""
    try:
        yield
    except Exception as error:
        ours = tuple(str(Path(module.__file__ or "").parent) for module in map(__import__, ("evoq", "numpy")))
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if not frame.filename.startswith(ours)
        ]
        frames = [frame for frame in frames if "contextlib" not in frame.filename]
        place = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else _place_of(part)
        name = task.__name__ if part is task else f"{task.__name__}.{getattr(part, '__name__', '')}"
        reason = str(error) if isinstance(error, Untraceable) else first_line(error)
        if isinstance(error, TypeError) and not frames and "positional argument" in reason:
            reason += "; write it as a @staticmethod, without self"
        raise Mistake(f"{name} ({place}): {reason}" if place else f"{name}: {reason}") from error


def _place_of(part: Any) -> str:
    try:
        return f"{Path(inspect.getfile(part)).name}, line {inspect.getsourcelines(part)[1]}"
    except (OSError, TypeError):  # it was typed at a prompt
        return ""
