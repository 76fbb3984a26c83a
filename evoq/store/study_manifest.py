"""A study's list of its runs. They are its neighbours, and are known by id, so they may be renamed."""

import hashlib
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.errors import Damaged
from evoq.store.files import to_json, write_text
from evoq.store.format import PLAN, REPORT, REPORT_FILES, STUDY_MANIFEST
from evoq.store.inode import has_inode
from evoq.store.ranking import BEST, Outcome

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@dataclass
class Member:
    """`id` is None until the run has been made.

    One that is not `current` was made for settings that the study no longer has. One that is `borrowed`
    is someone's copy or another study's run: the study reads it, and never changes or removes it.
    `fault` is why the study could not resume or mend it. One that is `fresh` scores a finalist again.
    """

    name: str
    group: str
    id: str | None = None
    current: bool = True
    inode: str | None = None
    borrowed: bool = False
    fault: str | None = None
    fresh: bool = False

    def is_own(self, folder: Path) -> bool:
        """Whether this folder, which has the member's id, is the one that the study made."""
        return not self.borrowed and (folder.name == self.name or has_inode(folder, self.inode))


@dataclass
class Trial:
    """`changes` to the untuned settings are those that were chosen, and any that follow from them.

    None drops a setting, such as another strategy's. A trial with an `error` was refused, and has no runs.
    """

    changes: dict[str, Any]
    error: str | None = None


@dataclass
class StudyManifest:
    """`claims` are the report's verdicts, and `files` what it links to, relative to the study's folder.

    `name` and `inode` are those of the study that wrote this, which a copy of it does not share.
    """

    members: list[Member]
    claims: list[dict[str, int | str]] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    reported: bool = False
    """Whether the report is of the current members, and not left from an earlier attempt."""
    digests: list[str] | None = None
    """Of the report and its files as they were written. None in a study that recorded none."""
    name: str | None = None
    inode: str | None = None
    trials: list[Trial] = field(default_factory=list)
    search_seconds: float = 0.0
    outcome: Outcome | None = None

    @classmethod
    def read(cls, folder: Path) -> "StudyManifest":
        """Empty for a study that has not begun."""
        if not (folder / PLAN).exists() and not (folder / STUDY_MANIFEST).exists():
            return cls([])
        try:
            manifest = _reader().validate_json((folder / STUDY_MANIFEST).read_text(encoding="utf-8-sig"))
        except OSError as error:
            reason = error.strerror
        except ValueError:
            reason = "it is not a whole list of a study's runs"
        else:
            if all(claim.keys() >= {"number", "verdict", "text"} for claim in manifest.claims):
                return manifest
            reason = "a claim is incomplete"
        cure = "restore it from a copy, or delete the study's folder, which leaves its runs"
        raise Damaged(f"cannot read {folder / STUDY_MANIFEST} ({reason}): {cure}")

    def write(self, folder: Path) -> None:
        write_text(folder, STUDY_MANIFEST, to_json(asdict(self), indent=1))

    @property
    def in_use(self) -> list[Member]:
        return [member for member in self.members if member.current]

    @property
    def current(self) -> list[Member]:
        """The runs that the study stands for. Those on fresh seeds would unbalance its groups."""
        return [member for member in self.in_use if not member.fresh]

    def summary(self, folder: Path) -> dict[str, Any]:
        """What `--json` has for a study, beside what it has for any run."""
        summary = {
            "runs": [member.name for member in self.current],
            "claims": self.claims,
            "report": str(folder / REPORT) if self.reported else None,
        }
        if self.outcome is None:
            return summary
        return summary | {
            **asdict(self.outcome),
            "best_file": str(folder / BEST) if self.reported and BEST in self.files else None,
            "fresh_runs": [member.name for member in self.in_use if member.fresh],
        }

    def report_files(self, folder: Path) -> list[Path]:
        """The report and its files, without any that someone has since edited or replaced."""
        paths = [
            folder / name for name in self.files if name == BEST or Path(name).parent == Path(REPORT_FILES)
        ]
        if self.reported or self.files or self.digests:
            paths.append(folder / REPORT)
        paths = [path for path in paths if path.is_file() and not path.is_symlink()]
        return [path for path in paths if self.digests is None or digest_of(path) in self.digests]


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _reader() -> "TypeAdapter[StudyManifest]":
    from pydantic import TypeAdapter

    return TypeAdapter(StudyManifest)
