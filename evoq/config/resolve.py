"""From what the user typed to checked settings, and back to TOML."""

import reprlib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import tomli_w
from pydantic import ValidationError

from evoq.config.base import Checked, Settings
from evoq.config.catalogue import METHODS, TASKS, settings_class
from evoq.errors import Mistake, unknown

Kind = TypeVar("Kind", bound=Checked)

_LEADING = ("method", "task", "seed", "population", "generations", "episodes", "elites", "actor", "critic")


def resolve(method: str, preset: str = "quick", *layers: Mapping[str, Any]) -> Settings:
    """The preset, overridden by each layer in turn."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    return layered(method, preset, *layers)


def layered(method: str, preset: str, *layers: Mapping[str, Any]) -> Settings:
    """`resolve` for any kind of run, those with commands of their own included."""
    kind = settings_class(method)
    if preset not in kind.presets:
        raise unknown(f"{method} preset", preset, kind.presets)
    given = {name: value for layer in layers for name, value in layer.items()}
    lighter = {} if str(given.get("task", "pendulum")) in TASKS else kind.lighter.get(preset, {})
    values = {"method": method, **kind.presets[preset], **lighter, **given}
    if values["method"] != method:
        raise Mistake(
            f"these settings are for {values['method']!r}, not {method}: run that, or drop 'method'"
        )
    return validate(values)


def validate(values: Mapping[str, Any]) -> Settings:
    """Settings from values that name their method. Whatever is missing takes its default."""
    method = str(values.get("method"))
    return check(settings_class(method), values, f"{method} setting", f"see `evoq settings {method}`")


def check(kind: type[Kind], values: Mapping[str, Any], noun: str, listing: str = "") -> Kind:
    """The values as a `kind`, or a one-line `Mistake`. `noun` and `listing` serve where a name is unknown."""
    for name in values:
        if name not in kind.model_fields:
            raise unknown(noun, name, kind.model_fields, listing)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace(" after validation", "")
        if not first["loc"]:
            raise Mistake(reason) from None
        name = str(first["loc"][0])
        reason = reason.replace("Input should", "it should").replace("Tuple should", "it should")
        reason = reason.replace("Value should", "it should").split(", unable to")[0]
        raise Mistake(f"{name} cannot be {reprlib.repr(values.get(name))}: {reason}") from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is read as TOML if it is TOML, and else left as text."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise Mistake(f"--set takes KEY=VALUE, such as population=64, not {assignment!r}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        values[key.replace("-", "_")] = value
    return values


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise Mistake(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Mistake(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise Mistake(f"{path} is not valid TOML: {error}") from None


def ordered_names(kind: type[Settings]) -> list[str]:
    """The settings, with those that people change most often first."""
    leading = [name for name in _LEADING if name in kind.model_fields]
    return leading + [name for name in kind.model_fields if name not in leading]


def to_toml(settings: Settings) -> str:
    """Every setting under its help. It is a valid `--config`."""
    kind, entries = type(settings), []
    for name in ordered_names(kind):
        value = settings[name]
        line = f"{name} = {value}\n" if isinstance(value, list) else tomli_w.dumps({name: value})
        entries.append(f"# {kind.model_fields[name].description}\n{line}")
    return "\n".join(entries)
