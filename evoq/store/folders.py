"""The folder of runs: naming, finding and removing them."""

import glob
import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO

from evoq.errors import Damaged, Mistake, unknown
from evoq.store import format as names
from evoq.store.liveness import ACTIVE, has_worker, try_lock
from evoq.store.roster import Member, Roster
from evoq.store.run import Run

PathLike = str | os.PathLike[str]


def runs_folder(given: PathLike | None = None) -> Path:
    """Where runs live: as given, or `EVOQ_RUNS`, or ./runs."""
    return Path(given or os.environ.get("EVOQ_RUNS") or "runs").expanduser()


def folder_for(root: Path, name: str) -> Path:
    """Where a new run of this name would go."""
    if (
        not name
        or name != name.strip()
        or name[0] in ".-"
        or {"/", "\\"} & set(name)
        or not name.isprintable()
    ):
        raise Mistake(
            f"{name!r} cannot name a run: use printable text with no slash, and no . or - at its start"
        )
    if len(name.encode()) > 200:
        raise Mistake("that name is too long: use at most 200 bytes")
    if os.path.lexists(root / name):
        raise taken(root / name)
    return root / name


def taken(folder: Path) -> Mistake:
    return Mistake(
        f"the name {folder.name!r} is taken in {folder.parent}: choose another, or resume that run"
    )


def free_name(root: Path, stem: str, suffixes: Sequence[str] = ("",)) -> str:
    """`stem`, or else the first of stem-2, stem-3, ... that is free with each of the suffixes."""
    candidates = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    return next(
        name for name in candidates if not any(os.path.lexists(root / (name + end)) for end in suffixes)
    )


def is_run(folder: Path) -> bool:
    """Other tools write a run.json too. If it is past reading, the folder's other files decide."""
    try:
        manifest = json.loads((folder / names.MANIFEST).read_bytes())
    except OSError:
        return False
    except ValueError:
        return all(
            (folder / name).exists() for name in (names.CONFIG, names.STATUS, names.LOCK, names.METRICS)
        )
    return isinstance(manifest, dict) and "evoq_format" in manifest


def all_runs(root: Path) -> list[Run]:
    return _matching(root, "*")


def select(root: Path, patterns: list[str]) -> list[Run]:
    """The runs that these names, paths, globs or studies stand for, in order and each once."""
    named = select_named(root, patterns)
    runs = distinct(each for run in named for each in (runs_of(run) if run.is_study else [run]))
    if named and not runs:
        raise Mistake(f"none of the runs of {named[0].name} is beside it: copy them too, or resume the study")
    return runs


def select_named(root: Path, patterns: list[str]) -> list[Run]:
    """The same, with each study as itself."""
    return distinct(run for pattern in patterns for run in _find(root, pattern))


def distinct(runs: Iterable[Run]) -> list[Run]:
    return list({run.path: run for run in runs}.values())


def runs_of(study: Run, former: bool = False) -> list[Run]:
    """Those of a study's runs that exist; if `former`, with the ones for settings that it no longer has."""
    members = _roster(study).members if former else Roster.read(study.path).current
    return [run for run in locate(study, members) if run]


def locate(study: Run, members: Sequence[Member]) -> list[Run | None]:
    """Each member's run. Another run that has taken its name is not it."""
    root = study.path.resolve().parent if study.path.is_symlink() else study.path.parent
    named = [Run(root / str(member.name)) for member in members]
    if all(member.id and _identity(run) == member.id for run, member in zip(named, members, strict=True)):
        return list(named)
    by_id = {identity: run for run in [*all_runs(root), *named] if (identity := _identity(run))}
    return [by_id.get(member.id or "") for member in members]


def _identity(run: Run) -> str | None:
    try:
        return str(run.manifest["id"])
    except Damaged:
        return None


def with_own_runs(chosen: Sequence[Run]) -> list[Run]:
    """What `rm` removes: these, after every run that the studies among them made and no other study lists."""
    owned: list[Run] = []
    for study in (run for run in chosen if run.is_study and not run.path.is_symlink()):
        others = [run for run in all_runs(study.path.parent) if run.is_study]
        staying = [other for other in others if all(other.path != run.path for run in chosen)]
        shared = {member.id for other in staying for member in _roster(other).members}
        runs = locate(study, [member for member in _roster(study).members if member.id not in shared])
        owned += [run for run in runs if run and run.path.parent == study.path.parent]
    return distinct([*owned, *chosen])


def _roster(study: Run) -> Roster:
    """Empty if it is past reading, so that a damaged study can be stopped and removed."""
    try:
        return Roster.read(study.path)
    except Damaged:
        return Roster()


def select_one(root: Path, pattern: str) -> Run:
    runs = _find(root, pattern)
    if len(runs) > 1:
        raise Mistake(f"{pattern!r} matches {len(runs)} runs: name one, such as {runs[0].name}")
    return runs[0]


def _find(root: Path, pattern: str) -> list[Run]:
    exact = [root / pattern, Path(os.path.expanduser(pattern))] if pattern else []  # noqa: PTH111 (never raises)
    for folder in exact:
        if is_run(folder):
            return [Run(folder)]
    if runs := _matching(root, pattern) or ("/" in pattern and _matching(Path(), pattern)):
        return runs
    if any(os.path.lexists(folder) for folder in exact):
        raise Mistake(f"{pattern!r} is not a run: see `evoq list`")
    known = [run.name for run in all_runs(root)]
    raise unknown("run", pattern, known, f"nothing in {root} matches; see `evoq list`")


def _matching(root: Path, pattern: str) -> list[Run]:
    found = glob.glob(pattern, root_dir=root)  # noqa: PTH207 (it takes absolute patterns, and skips hidden names)
    return [Run(root / name) for name in sorted(found, key=natural_order) if is_run(root / name)]


def natural_order(name: str) -> list[str]:
    """A key that puts a-s2 before a-s10."""
    return [part.zfill(20) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]


def is_live(run: Run) -> bool:
    return has_worker(run.path, run.last_word())


def require_idle(run: Run) -> None:
    if run.status in ACTIVE:
        raise _busy(run)


def claim_idle(run: Run) -> IO[bytes]:
    """The lock of a run that no worker has."""
    require_idle(run)
    # Readers hold it for an instant, and a worker that has just ended holds it until it exits.
    lock = try_lock(run.path / names.LOCK, seconds=5)
    if lock is None:
        raise _busy(run)
    return lock


def _busy(run: Run) -> Mistake:
    return Mistake(f"{run.name} is {run.status}: stop it first, or wait for it to end")


def remove(run: Run) -> list[Path]:
    """Delete a run's own files. Whatever else is in its folder stays, and is returned."""
    folder = run.path
    with claim_idle(run):
        if folder.is_symlink():  # the run itself lives elsewhere
            folder.unlink()
            return []
        shutil.rmtree(folder / names.PARTIAL, ignore_errors=True)
        for inner, pattern in names.FOLDERS.items():
            for path in [] if (folder / inner).is_symlink() else (folder / inner).glob("*"):
                if pattern.fullmatch(path.name):
                    path.unlink()
            with suppress(OSError):
                (folder / inner).rmdir()
        if run.is_study:
            _remove_findings(run)
        for name in names.FILES:
            (folder / name).unlink(missing_ok=True)
    left = sorted(folder.iterdir())
    if not left:
        folder.rmdir()
    return left


def _remove_findings(study: Run) -> None:
    folder = study.path.resolve()
    figures = folder / f"{Path(names.REPORT).stem}_files"
    for path in (folder / str(name) for name in _roster(study).files):
        if path.parent.resolve() == figures and path.is_file():
            path.unlink()
    with suppress(OSError):
        figures.rmdir()
    for name in (names.REPORT, names.PLAN, names.ROSTER):
        (folder / name).unlink(missing_ok=True)
