"""A study's list of its runs. They are its neighbours, and are known by id, so they may be renamed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evoq.errors import Damaged
from evoq.store.files import to_json, write_text
from evoq.store.format import ROSTER


@dataclass
class Member:
    """`id` is None until the run has been made. `sources` identify the runs that it began from.

    One that is not `current` was made for settings that the study no longer has.
    """

    name: str
    group: str
    id: str | None = None
    current: bool = True
    sources: list[str] = field(default_factory=list)


@dataclass
class Roster:
    """`claims` are the report's verdicts, and `files` what it wrote, relative to the study's folder."""

    members: list[Member] = field(default_factory=list)
    claims: list[dict[str, Any]] = field(default_factory=list)
    files: Sequence[str] = ()
    reported: bool = False
    """Whether the report is of the current members, and not left from an earlier attempt."""

    @classmethod
    def read(cls, folder: Path) -> "Roster":
        try:
            saved = json.loads((folder / ROSTER).read_bytes())
            return cls(**saved | {"members": [Member(**member) for member in saved["members"]]})
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise Damaged(f"cannot read {folder / ROSTER}: {error}") from error

    def write(self, folder: Path) -> None:
        write_text(folder, ROSTER, to_json(asdict(self), indent=1))

    @property
    def current(self) -> list[Member]:
        return [member for member in self.members if member.current]
