"""A Gymnasium task's spaces, as flat lists of numbers."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from evoq.errors import Mistake
from evoq.tasks.base import FLOAT32_MAX, MOST_ACTIONS, MOST_OBSERVATIONS, TaskInfo

Env = gymnasium.Env[Any, Any]


def layers_of(env: Env) -> list[Env]:
    """Its wrappers from the outermost, and then the task itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def action_space_of(env: Env) -> spaces.Space[Any]:
    """Under a wrapper that takes any action and clips it, the bounds are those that it clips to."""
    outer = env.action_space
    alike = (layer.action_space for layer in layers_of(env) if layer.action_space.shape == outer.shape)
    return next(filter(_is_bounded, alike), outer) if isinstance(outer, spaces.Box) else outer


def describe(name: str, env: Env, horizon: int) -> TaskInfo:
    seen, acted = env.observation_space, action_space_of(env)
    if not seen.is_np_flattenable or not 0 < spaces.flatdim(seen) <= MOST_OBSERVATIONS:
        cure = f"evoq takes a fixed list of up to {MOST_OBSERVATIONS} numbers"
        raise Mistake(f"{name} observes {_brief(seen)}: {cure}")
    flat = spaces.flatten_space(seen)
    assert isinstance(flat, spaces.Box)
    low, high = np.clip(np.array([flat.low, flat.high], float), -FLOAT32_MAX, FLOAT32_MAX).tolist()
    observed = tuple(f"x{n}" for n in range(len(low))), tuple(low), tuple(high)
    if choices := _choices(acted):
        names = () if isinstance(acted, spaces.Discrete) else tuple(str(_plain(each)) for each in choices)
        first = 0.0 if names else float(choices[0])
        return TaskInfo(name, *observed, (first,), (first + len(choices) - 1,), horizon, len(choices), names)
    if not (_is_continuous(acted) and 0 < spaces.flatdim(acted) <= MOST_ACTIONS):
        cure = f"evoq takes up to {MOST_ACTIONS} floats, or a choice among up to {MOST_ACTIONS} combinations"
        raise Mistake(f"{name} acts in {_brief(acted)}: {cure}")
    box = spaces.flatten_space(acted)
    assert isinstance(box, spaces.Box)
    if not _is_bounded(box):
        raise Mistake(f"{name} has unbounded actions: give its action space finite bounds")
    return TaskInfo(name, *observed, tuple(box.low.tolist()), tuple(box.high.tolist()), horizon)


def decoder(space: spaces.Space[Any], info: TaskInfo) -> Callable[[list[float]], Any]:
    """From a network's outputs in [-1, 1], or an action's index, to a new member of the space."""
    if choices := _choices(space):
        flat = [spaces.flatten(space, choice) for choice in choices]
        if isinstance(space, spaces.Discrete):
            return lambda action: choices[int(action[0])]
        return lambda action: spaces.unflatten(space, np.array(flat[int(action[0])]))
    ends = zip(info.action_low, info.action_high, strict=True)
    bounds = [(n, low, (low + high) / 2, (high - low) / 2, high) for n, (low, high) in enumerate(ends)]
    blank, is_flat = np.zeros(info.actions, space.dtype or float), _is_flat(space)

    def decode(action: list[float]) -> Any:
        numbers = blank.copy()
        for n, low, middle, reach, high in bounds:  # for a few numbers, plain Python is quicker than NumPy
            number = middle + reach * action[n]
            numbers[n] = low if number < low else high if number > high else number
        return numbers if is_flat else spaces.unflatten(space, numbers)

    return decode


def flattener(space: spaces.Space[Any]) -> Callable[[Any], Any]:
    return np.asarray if _is_flat(space) else partial(spaces.flatten, space)


def _choices(space: spaces.Space[Any]) -> list[Any]:
    """Every member of a space that has few. Any other has none."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = [_choices(part) for part in _parts(space)]
        rows = product(*parts) if math.prod(map(len, parts)) <= MOST_ACTIONS else ()
        return [dict(zip(space, row, strict=True)) if isinstance(space, spaces.Dict) else row for row in rows]
    if isinstance(space, spaces.Discrete):
        first, last = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        first, last = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        first, last = np.zeros(space.shape, int), np.ones(space.shape, int)
    elif isinstance(space, spaces.Box) and space.low.dtype.kind != "f":
        first, last = space.low, space.high
    else:
        return []
    ends = list(zip(np.ravel(first).tolist(), np.ravel(last).tolist(), strict=True))
    if not ends or math.prod(high - low + 1 for low, high in ends) > MOST_ACTIONS:
        return []
    rows = product(*(range(low, high + 1) for low, high in ends))
    return [np.array(row, space.dtype).reshape(np.shape(first))[()] for row in rows]


def _parts(space: Any) -> list[spaces.Space[Any]]:
    return list(space.values() if isinstance(space, spaces.Dict) else space)


def _plain(action: Any) -> Any:
    if isinstance(action, dict):
        return {name: _plain(part) for name, part in action.items()}
    return tuple(map(_plain, action)) if isinstance(action, tuple) else action.tolist()


def _is_continuous(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return all(map(_is_continuous, _parts(space)))
    return isinstance(space, spaces.Box) and space.low.dtype.kind == "f"


def _is_flat(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 1


def _is_bounded(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and bool((np.abs([space.low, space.high]) < FLOAT32_MAX).all())


def _brief(space: spaces.Space[Any]) -> str:
    return f"a {type(space).__name__}" + (
        f" of {space.dtype} with shape {space.shape}" if space.shape else ""
    )
