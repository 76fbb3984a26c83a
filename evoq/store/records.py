"""A run's summary as one flat row, whose keys are those that runs are filtered, sorted and compared by."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from evoq.errors import unknown
from evoq.store.damage import config_values
from evoq.store.run import Run

Record = dict[str, Any]

NUMBERS = (
    *("held_out", "fitness", "best", "done", "total", "fraction", "updates", "task_steps"),
    *("train_seconds", "compile_seconds", "seconds_left", "attempt", "pid", "heartbeat"),
)
TEXTS = ("name", "note", "command", "git_commit", "id", "path", "error", "reason", "host")
"""Keys whose values equal only the very same text."""
KEYS = (
    *("name", "method", "task", "status", "tags", *NUMBERS, "unit", "backend", "device"),
    *("created", "preset", "git_dirty", "failed_in_code", *TEXTS[1:]),
)
"""What every run has, beside its settings."""

_SHARED = ("method", "task", "preset")
_ALIASES = {"time": "train_seconds", "seconds": "train_seconds", "tag": "tags"}
_ALIASES |= {"seconds.train": "train_seconds", "seconds.compile": "compile_seconds"}
_COMPARED = (
    *("status", "done", "held_out", "fitness", "updates", "task_steps", "train_seconds", "backend", "device"),
    *("preset", "command", "git_commit", "git_dirty", "tags", "note"),
)


def record_of(summary: Mapping[str, Any]) -> Record:
    settings = _settings_of(summary)
    seconds = {f"{name}_seconds": value for name, value in summary["seconds"].items()}
    entries = {**summary, **summary["champion"], **summary["progress"], **seconds}
    entries |= {key: settings[key] for key in _SHARED if key in settings}
    return {key: entries.get(key) for key in KEYS} | {
        _key_of(name): value for name, value in settings.items()
    }


def _key_of(setting: str) -> str:
    """`fitness` is the score, so the setting of that name is `config.fitness`."""
    return f"config.{setting}" if setting in KEYS and setting not in _SHARED else setting


def _settings_of(summary: Mapping[str, Any]) -> Record:
    """A setting that is newer than the run has its default."""
    saved: Record = summary["config"]
    defaults = _defaults(str(summary["method"])) if saved else {}
    return saved | {key: value for key, value in defaults.items() if key not in saved}


@cache
def _fields(method: str) -> dict[str, Any]:
    from evoq.config.catalogue import DERIVED, METHODS, settings_class

    return dict(settings_class(method).model_fields) if method in METHODS | DERIVED else {}


@cache
def _defaults(method: str) -> Record:
    from pydantic_core import to_jsonable_python

    plain = {
        key: field
        for key, field in _fields(method).items()
        if not (field.is_required() or field.default_factory)
    }
    return {key: to_jsonable_python(field.default) for key, field in plain.items()}


def _all_fields() -> list[tuple[str, Any]]:
    from evoq.config.catalogue import DERIVED, METHODS

    return [(_key_of(name), field) for method in METHODS | DERIVED for name, field in _fields(method).items()]


def holds_numbers(key: str) -> bool:
    """Whether nothing but a number can be this key's value."""
    kinds = {field.annotation for name, field in _all_fields() if name == key}
    return key in NUMBERS or (bool(kinds) and kinds <= {int, float})


def key_called(text: str, records: Iterable[Record]) -> str:
    """The key that a user means. It may be a setting that none of these runs has."""
    key = text.strip().replace("-", "_")
    if key.startswith("config."):
        key = _key_of(key.removeprefix("config."))
    key = key.removeprefix("champion.").removeprefix("progress.")
    known = dict.fromkeys(KEYS) | {name: None for record in records for name in record}
    if key not in known:
        key, known = _ALIASES.get(key.lower(), key.lower()), known | dict(_all_fields())
    if key not in known:
        raise unknown(
            "key", text.strip(), known, "use held_out, tags, note, or any setting or entry of --json"
        )
    return key


def differences(first: Run, second: Run) -> dict[str, Any]:
    """The settings and the other entries in which two runs differ, each with both values."""
    runs = first, second
    for run in runs:
        config_values(run.path, run.manifest)  # a summary would pass damage off as a lack of settings
    summaries = [run.summary() for run in runs]
    facts = [
        {key: record[key] for key in _COMPARED} | {"code": run.code}
        for run, record in zip(runs, map(record_of, summaries), strict=True)
    ]
    return {
        "runs": [run.name for run in runs],
        "settings": _unequal(*map(_settings_of, summaries)),
        "summary": _unequal(*facts),
    }


def _unequal(first: Record, second: Record) -> dict[str, list[Any]]:
    return {
        key: [first.get(key), second.get(key)] for key in first | second if first.get(key) != second.get(key)
    }
