"""The folder of runs: naming, finding and removing them."""

import glob
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from evoq.config.words import natural_order
from evoq.errors import Damaged, Mistake, unknown
from evoq.store import format as names
from evoq.store.inode import has_inode
from evoq.store.liveness import ACTIVE, has_process, try_lock
from evoq.store.run import Run
from evoq.store.squeue import awaits_job
from evoq.store.study_manifest import Member, StudyManifest

PathLike = str | os.PathLike[str]


def runs_folder(given: PathLike | None = None) -> Path:
    """Where runs live: as given, or `EVOQ_RUNS`, or ./runs."""
    return Path(given or os.environ.get("EVOQ_RUNS") or "runs").expanduser()


def folder_for(root: Path, name: str) -> Path:
    """Where a new run of this name would go."""
    check_name(name)
    if os.path.lexists(root / name):
        raise taken(root / name)
    return root / name


def check_name(name: str) -> None:
    plain = name.isprintable() and name == name.strip() and not {"/", "\\"} & set(name)
    if not name or not plain or name[0] in ".-":
        raise Mistake(
            f"{name!r} cannot name a run: use printable text with no slash, and no . or - at its start"
        )
    if len(name.encode()) > 200:
        raise Mistake("that name is too long: use at most 200 bytes")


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


def matching(root: Path, patterns: Iterable[str]) -> list[Run]:
    """The runs and studies of these names or globs, each once. There may be none."""
    globs = (glob.escape(each) if is_run(root / each) else each for each in patterns)
    return distinct(run for each in globs for run in _matching(root, each))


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


def runs_of(study: Run) -> list[Run]:
    """Those of a study's current runs that exist."""
    return [run for run in locate(study, StudyManifest.read(study.path).current) if run]


def own_runs(study: Run) -> list[Run]:
    """The runs that a study made, for any settings, and so may stop or remove. A copy of it made none."""
    members = read_study_manifest(study).members
    found = zip(members, locate(study, members), strict=True)
    return [run for member, run in found if run and member.is_own(run.path)]


def read_study_manifest(study: Run) -> StudyManifest:
    """A study's manifest. In a copy that stands beside the original, every member is borrowed."""
    manifest, folder = StudyManifest.read(study.path), study.path.resolve()
    if manifest.name is None:
        original = any(member.name.startswith(f"{folder.name}-") for member in manifest.members)
    else:
        original = folder.name == manifest.name or has_inode(folder, manifest.inode)
    if not original:
        others = [run for run in all_runs(folder.parent) if run.path.resolve() != folder]
        if _identity(study) in map(_identity, others):
            for member in manifest.members:
                member.borrowed = True
    return manifest


def locate(study: Run, members: Sequence[Member]) -> list[Run | None]:
    """Each member's run, or failing that a copy of it. Another run that has taken its name is not it."""
    root = study.path.resolve().parent if study.path.is_symlink() else study.path.parent
    by_id: dict[str | None, list[Run]] = {}

    def find(member: Member) -> Run | None:
        if member.id is None:
            return None
        if _identity(named := Run(root / Path(member.name).name)) == member.id:
            return named
        for run in [] if by_id else all_runs(root):
            by_id.setdefault(_identity(run), []).append(run)
        return max(by_id.get(member.id, []), key=lambda run: member.is_own(run.path), default=None)

    return [find(member) for member in members]


def _identity(run: Run) -> str | None:
    identity = _manifest_entry(run, "id")
    return None if identity is None else str(identity)


def _manifest_entry(run: Run, key: str) -> Any:
    """Read afresh, whatever the run's format. None if it is past reading."""
    try:
        return json.loads((run.path / names.MANIFEST).read_bytes())[key]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def with_own_runs(chosen: Sequence[Run]) -> list[Run]:
    """What `rm` removes: these, after every run that the studies among them made and no other study lists."""
    owned: list[Run] = []
    for study in (run for run in chosen if run.is_study and not run.path.is_symlink()):
        going, shared = {run.path.resolve() for run in chosen}, set[str | None]()
        for other in all_runs(study.path.parent):
            if other.is_study and other.path.resolve() not in going:
                with suppress(Damaged):
                    shared |= {member.id for member in StudyManifest.read(other.path).members}
        owned += [run for run in own_runs(study) if _identity(run) not in shared]
    doomed = distinct([*owned, *chosen])
    for run in doomed:
        _require_known_format(run)
    return doomed


def _require_known_format(run: Run) -> None:
    """A damaged run can be removed, but only a newer evoq knows which files a newer one has."""
    version = _manifest_entry(run, "evoq_format")
    if isinstance(version, int) and version > names.VERSION:
        raise Damaged(f"{run.name} was saved by a newer evoq: upgrade to remove it")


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


def is_live(run: Run) -> bool:
    """Whether a process has the run, or Slurm will start one."""
    status = run.last_status()
    return has_process(run.path, status) or awaits_job(run.path, status)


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
    _require_known_format(run)
    with claim_idle(run):
        if folder.is_symlink():  # the run itself lives elsewhere
            folder.unlink()
            return []
        is_study = run.is_study
        files = _study_files(folder) if is_study else _run_files(folder)
        shutil.rmtree(folder / names.PARTIAL, ignore_errors=True)
        for path in files:
            if not path.is_dir() and (path.parent == folder or not path.parent.is_symlink()):
                path.unlink(missing_ok=True)
        for inner in [*names.FOLDERS, *([names.REPORT_FILES] if is_study else [])]:
            with suppress(OSError):
                (folder / inner).rmdir()
    left = sorted(folder.iterdir())
    if not left:
        folder.rmdir()
    return left


def _run_files(folder: Path) -> list[Path]:
    inner = [
        path
        for name, pattern in names.FOLDERS.items()
        for path in (folder / name).glob("*")
        if pattern.fullmatch(path.name)
    ]
    return [*inner, *(folder / name for name in names.FILES)]


def _study_files(folder: Path) -> list[Path]:
    trained = (names.CHECKPOINT, names.CHAMPION, names.INPUTS, names.REPAIRS)
    own = [names.stream_file(names.MAIN_STREAM), names.PLAN, names.STUDY_MANIFEST]
    own += [name for name in names.FILES if name not in trained]
    return [*StudyManifest.read(folder).report_files(folder), *(folder / name for name in own)]
