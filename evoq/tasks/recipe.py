"""How another process makes a Gymnasium task, which a script or a notebook may have registered."""

import pickle
import random
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Self

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec

from evoq.config.objects import require_object
from evoq.config.plugins import import_own, their_errors
from evoq.config.task_names import TASKS, arguments_of, identity_of, own_object
from evoq.errors import Mistake, first_line, unknown
from evoq.tasks.sources import Source, SourceFinder, loaded_sources
from evoq.tasks.spaces import Env, layers_of

SCRIPT = "__main__"


@dataclass(frozen=True)
class Recipe:
    """`specs` are pickled entries of the registry, each with the names that it needs from the script."""

    name: str
    specs: tuple[bytes, ...]
    sources: dict[str, Source]
    factory: bytes = b""
    """A pickled function that makes the task, if it is not in the registry."""

    @classmethod
    def of(cls, name: str) -> Self:
        """Other tasks come too if they import nothing, since this one may be built on them."""
        module, _, wanted = identity_of(name).rpartition(":")
        arguments_of(name)
        if module:
            import_own(module, quiet=True)
        registered = any(wanted in (spec.id, spec.name) for spec in gymnasium.registry.values())
        if module and not registered and ("<" in wanted or module == SCRIPT or callable(own_object(name))):
            factory = require_object(identity_of(name), "task")
            try:
                return cls(name, (), loaded_sources(), cloudpickle.dumps(factory))
            except Exception as error:
                raise Mistake(f"{name} cannot be copied to a worker process ({first_line(error)})") from None
        specs = []
        for spec in gymnasium.registry.values():
            if wanted in (spec.id, spec.id.removesuffix(f"-v{spec.version}")) and module in ("", SCRIPT):
                try:
                    specs.append(_pickled(spec))
                except Exception as error:
                    problem = f"{spec.id} cannot be copied to a worker process ({first_line(error)})"
                    raise Mistake(
                        f"{problem}: register it in a module, and name it module:{spec.id}"
                    ) from None
            elif isinstance(spec.entry_point, str) or getattr(spec.entry_point, "__module__", "") == SCRIPT:
                with suppress(Exception):
                    specs.append(_pickled(spec))
        return cls(name, tuple(specs), loaded_sources())

    def register(self) -> None:
        """Call this once, in a worker."""
        sys.meta_path.insert(0, SourceFinder(self.sources))
        for content in self.specs:
            with suppress(ImportError, AttributeError):  # if it is needed, `make` says that it is unknown
                spec, names = pickle.loads(content)
                gymnasium.registry[spec.id] = spec
                vars(sys.modules[SCRIPT]).update(names)
        if not self.factory and (module := identity_of(self.name).rpartition(":")[0]):
            with (
                warnings.catch_warnings(action="ignore"),
                their_errors(module),
            ):  # it may register tasks again
                import_module(module)

    def make(self, identity: str, arguments: dict[str, Any]) -> Env:
        seed_globals(0)
        try:
            with warnings.catch_warnings(action="ignore"):  # such as that a newer version of the task exists
                if self.factory:
                    return _made_by(pickle.loads(self.factory), **arguments)
                return gymnasium.make(identity, disable_env_checker=True, **arguments)
        except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound):
            cure = f"choose {', '.join(TASKS)}, a Gymnasium id, or module:Id for your own"
            typed = identity_of(self.name) if identity in TASKS else identity
            raise unknown("task", typed, [*TASKS, *gymnasium.registry], cure) from None
        except (Exception, SystemExit) as error:
            reason = first_line(error).partition(" was raised from")[0]
            raise Mistake(f"cannot make {self.name}: {reason}") from error


def _made_by(factory: Callable[..., Any], max_episode_steps: int | None = None, **arguments: Any) -> Env:
    env = factory(**arguments)
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"it gave a {type(env).__name__}, not a Gymnasium environment")
    limits = [layer._max_episode_steps for layer in layers_of(env) if isinstance(layer, wrappers.TimeLimit)]
    limit = max_episode_steps or min(limits, default=None)
    spec = EnvSpec("Made-v0", lambda **_: env, max_episode_steps=limit, order_enforce=False)
    return gymnasium.make(spec, disable_env_checker=True)


def _pickled(spec: EnvSpec) -> bytes:
    entries = [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)]
    places = [entry.partition(":") for entry in entries if isinstance(entry, str)]
    names = {name: getattr(sys.modules[SCRIPT], name) for module, _, name in places if module == SCRIPT}
    return bytes(cloudpickle.dumps((replace(spec, vector_entry_point=None), names)))


def seed_globals(seed: int) -> None:
    """Many tasks draw from these generators in place of their own."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def without_statistics(env: Env) -> tuple[Env, list[str]]:
    """The task without wrappers that scale by running statistics, or clip what those give; their names."""
    *outer, env = layers_of(env)
    removed, observed, rewarded = [], False, False
    for layer in reversed(outer):
        assert isinstance(layer, gymnasium.Wrapper)
        same = layer.observation_space.shape == env.observation_space.shape
        running = same and _keeps_a_mean(layer)
        observes = isinstance(layer, gymnasium.ObservationWrapper)
        observed, rewarded = observed or (running and observes), rewarded or (running and not observes)
        if (
            running
            or (observed and same and type(layer) is wrappers.TransformObservation)
            or (rewarded and isinstance(layer, wrappers.TransformReward))
        ):
            removed.append(type(layer).__name__)
        else:
            layer.env, env = env, layer
    return env, removed


def _keeps_a_mean(layer: Env) -> bool:
    """Gymnasium's two while they update, and any observation or reward wrapper with a mean and a count."""
    if isinstance(layer, wrappers.NormalizeObservation | wrappers.NormalizeReward):
        return bool(layer.update_running_mean)
    parts = [layer, *(value for name, value in vars(layer).items() if name != "env")]
    names = [{name.strip("_") for name in getattr(part, "__dict__", ())} for part in parts]
    return isinstance(layer, gymnasium.ObservationWrapper | gymnasium.RewardWrapper) and any(
        each & {"mean", "running_mean"} and each & {"count", "n"} for each in names
    )
