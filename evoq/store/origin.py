"""Where a run came from: its command, its preset, and the git commit of the user's working folder."""

import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

GIT_SECONDS = 2.0

_typed = ContextVar[str | None]("typed", default=None)


class Origin(NamedTuple):
    """`git_dirty` is whether tracked files differed from the commit. Whatever is not known is None."""

    command: str | None = None
    preset: str | None = None
    git_commit: str | None = None
    git_dirty: bool | None = None

    @classmethod
    def current(cls, preset: str | None = None, study: Self | None = None) -> Self:
        """That of a run made now. A study's runs take from it what this process does not know."""
        commit = _git("rev-parse", "--verify", "HEAD")
        changes = _git("status", "--porcelain", "--untracked-files=no") if commit else None
        study, dirty = study or cls(), None if changes is None else bool(changes)
        return cls(_command() or study.command, preset or study.preset, commit, dirty)

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> Self:
        return cls(*(manifest.get(name) for name in cls._fields))


@contextmanager
def typed_command(arguments: Sequence[str]) -> Iterator[None]:
    """Runs that are made inside come from `evoq` with these arguments."""
    token = _typed.set(shlex.join(["evoq", *arguments]))
    try:
        yield
    finally:
        _typed.reset(token)


def _command() -> str | None:
    """None in evoq's own background processes. A script's arguments may hold secrets, and are left out."""
    if typed := _typed.get():
        return typed
    main = sys.modules.get("__main__")
    if getattr(getattr(main, "__spec__", None), "name", "").startswith("evoq."):
        return None
    script = getattr(main, "__file__", "<stdin>")
    return "python" if script == "<stdin>" else shlex.join(["python", script])


def _git(*arguments: str) -> str | None:
    """None if git is missing, fails or is slow. It changes nothing in the repository."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
