"""From what the user typed to checked settings, and back to TOML."""

import io
import json
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import tomli_w
from pydantic import ValidationError, create_model

from evoq.config.base import Checked, Settings
from evoq.config.catalogue import METHODS, canonical_method, canonical_preset, settings_class
from evoq.config.objects import require_object
from evoq.config.task_names import canonical_task, class_of, kinds_of, usual_draws
from evoq.errors import Mistake, brief, unknown

Kind = TypeVar("Kind", bound=Checked)

_LEADING = ("method", "task", "seed", "population", "generations", "episodes", "elites", "actor", "critic")
USUAL_STEPS, FEWEST_UNITS = 150, 50
"""The horizon that the presets for compiled tasks are sized for, and the least that they are cut to."""
LARGEST_FILE = 2**20
"""Bytes of TOML."""


def resolve(method: str, preset: str = "quick", *layers: Mapping[str, Any]) -> Settings:
    """The preset, overridden by each layer in turn."""
    if canonical_method(method) not in list(METHODS):
        raise unknown("method", method, METHODS)
    return layered(method, preset, *layers)


def layered(method: str, preset: str, *layers: Mapping[str, Any]) -> Settings:
    """`resolve` for any kind of run, those with commands of their own included."""
    method = canonical_method(method)
    kind = settings_class(method)
    given = _respelled({name: value for layer in layers for name, value in layer.items()})
    printed_from = given.pop("preset", preset)  # see `to_template`
    preset = canonical_preset(method, preset)
    preset = canonical_preset(method, printed_from) if preset == "quick" else preset
    task = given.get("task", kind.model_fields["task"].default)
    values = {"method": method, **kind.presets[preset], **_for_task(kind, preset, task), **given}
    if values["method"] != method:
        raise Mistake(
            f"these settings are for {brief(values['method'])}, not {method}: run that, or drop 'method'"
        )
    return validate(_with_strategy_settings(kind, values, given)).from_preset(preset)


def _for_task(kind: type[Settings], preset: str, task: Any) -> dict[str, Any]:
    """A preset's changes for a task. On a compiled one, longer episodes and more draws make a shorter run."""
    changes, length = kind.by_task.get(preset, {}), f"{kind.unit}s"
    keys = [key for key in kinds_of(task) if key in changes] if changes and isinstance(task, str) else []
    values = {name: value for key in keys for name, value in changes[key].items()}
    if isinstance(task, str) and kinds_of(task) == ["gymnasium"]:
        values["scaling"] = True
    if "compiled" in keys and length in changes["compiled"]:
        horizon, draws = (
            getattr(class_of(task), "horizon", 0),
            usual_draws(task) if "draws" in kind.model_fields else 1,
        )
        if isinstance(horizon, int) and horizon * draws > USUAL_STEPS:
            values[length] = max(FEWEST_UNITS, values[length] * USUAL_STEPS // (horizon * draws))
    return values


def strategy_settings(kind: type[Settings], strategy: Any) -> dict[str, Any]:
    """The settings of a user's strategy, with their usual values. This imports its module."""
    if not ("strategy" in kind.model_fields and isinstance(strategy, str) and ":" in strategy):
        return {}
    usual = getattr(require_object(strategy, "strategy"), "settings", {})
    if not (
        isinstance(usual, dict) and all(isinstance(value, int | float | str) for value in usual.values())
    ):
        raise Mistake(
            f"strategy {strategy}: `settings` must be a dict of names and their usual numbers or texts"
        )
    return usual


def _with_strategy_settings(
    kind: type[Settings], values: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    usual = strategy_settings(kind, values.get("strategy"))
    if ":" not in str(values.get("strategy")):
        return values
    _require_known(values, [*kind.model_fields, *usual], f"{values['method']} setting")
    fields: dict[str, Any] = {name: (type(value), value) for name, value in usual.items()}
    own = check(
        create_model("Own", __base__=Checked, **fields),
        {name: given[name] for name in usual if name in given},
        "",
    )
    return values | own.model_dump()


def _require_known(values: Mapping[str, Any], known: Collection[str], noun: str, listing: str = "") -> None:
    for name in values:
        if name not in known:
            raise unknown(noun, name, known, listing)


def validate(values: Mapping[str, Any]) -> Settings:
    """Settings from values that name their method. Whatever is missing takes its default."""
    values = _respelled(values)
    method = values.get("method", "")
    return check(settings_class(method), values, f"{method} setting", f"see `evoq settings {method}`")


def _respelled(values: Mapping[str, Any]) -> dict[str, Any]:
    spellers = {"method": canonical_method, "task": canonical_task}
    return {name: spellers[name](value) if name in spellers else value for name, value in values.items()}


def check(kind: type[Kind], values: Mapping[str, Any], noun: str, listing: str = "") -> Kind:
    """The values as a `kind`, or a one-line `Mistake`. `noun` and `listing` serve where a name is unknown."""
    has_own = "strategy" in kind.model_fields and ":" in str(values.get("strategy"))
    _require_known(values, values if has_own else kind.model_fields, noun, listing)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace(" after validation", "")
        if not first["loc"]:
            raise Mistake(reason, *getattr(first.get("ctx", {}).get("error"), "fields", ())) from None
        name = str(first["loc"][0])
        reason = reason.replace("Input should", "it should").replace("Tuple should", "it should")
        reason = reason.replace("Value should", "it should").split(", unable to")[0]
        raise Mistake(f"{name} cannot be {brief(values.get(name))}: {reason}", name) from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is read as TOML if it is TOML, and else left as text."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise Mistake(f"--set takes KEY=VALUE, such as population=64, not {brief(assignment)}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            value = text
        values[key.replace("-", "_")] = value
    return values


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Mistake(f"cannot read {path}: {error.strerror}") from None
    if len(content) > LARGEST_FILE:
        raise Mistake(f"{path} holds over {LARGEST_FILE // 2**20} MiB, which is too much for settings")
    try:
        return tomllib.loads(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read())
    except UnicodeDecodeError:
        raise Mistake(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise Mistake(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise Mistake(f"{path} has lists or tables that are nested too deeply") from None
    except ValueError:
        raise Mistake(f"{path} has a number with too many digits") from None


def ordered_names(kind: type[Settings]) -> list[str]:
    """The settings, with those that people change most often first."""
    leading = [name for name in _LEADING if name in kind.model_fields]
    return leading + [name for name in kind.model_fields if name not in leading]


def setting_names(settings: Settings) -> list[str]:
    """The same, followed by any of the strategy's own."""
    return [*ordered_names(type(settings)), *(settings.model_extra or ())]


def to_toml(settings: Settings, unset: Collection[str] = ()) -> str:
    """Every setting under its help, those `unset` as comments. It is a valid `--config`."""
    kind, entries = type(settings), []
    for name in setting_names(settings):
        value = settings[name]
        about = kind.model_fields[name].description if name in kind.model_fields else "The strategy's own."
        line = (
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
            if isinstance(value, list)
            else tomli_w.dumps({name: value})
        )
        entries.append(f"# {about}\n{'# ' if name in unset else ''}{line}")
    return "\n".join(entries)


def to_template(method: str, preset: str = "quick", task: str | None = None) -> str:
    """A `--config` to edit. Settings that follow the task or the population are left as comments."""
    settings = layered(method, preset, {"task": task} if task else {})
    preset = canonical_preset(settings.method, preset)
    fields = type(settings).model_fields
    derived = {name for name in fields if fields[name].default_factory} - settings.presets[preset].keys()
    if not derived:
        return to_toml(settings, {"scaling"})
    header = "# A setting that is commented out follows the task or the population. Remove its # to set it.\n"
    if preset != "quick":
        header += f'\n# The preset that such settings come from.\npreset = "{preset}"\n'
    return f"{header}\n{to_toml(settings, {*derived, 'scaling'})}"
