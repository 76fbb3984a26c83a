"""Gives a run or a study another name. Workers and Slurm's jobs follow its folder by themselves."""

from contextlib import suppress
from pathlib import Path

from evoq.errors import Damaged, Failure, Mistake
from evoq.store import format as names
from evoq.store.files import sync
from evoq.store.folders import check_name, read_study_manifest
from evoq.store.inode import inode_of
from evoq.store.liveness import try_lock
from evoq.store.run import Run


def rename(run: Run, name: str) -> Run:
    """The run under its new name, in the same folder of runs. Nothing is ever replaced."""
    check_name(name)
    root = run.path.parent
    target, owners = root / name, _owners(run)
    try:
        _move(run.path, target)
    except FileExistsError:
        raise Mistake(f"the name {name!r} is taken in {root}: choose another") from None
    except OSError as error:
        raise Failure(f"cannot rename {run.name}: {error.strerror or error}") from None
    sync(root)
    for study, member_name in owners:
        with suppress(Damaged, OSError):  # the study still finds the run by its id
            _tell(study, member_name, Run(target))
    return Run(target)


def _move(source: Path, target: Path) -> None:
    """`rename` alone would replace an empty folder or a link, so the name is claimed first."""
    if source.is_symlink():
        target.symlink_to(source.readlink())
        source.unlink()
        return
    target.mkdir()
    try:
        source.rename(target)
    except OSError:
        with suppress(OSError):
            target.rmdir()
        raise


def _owners(run: Run) -> list[tuple[Run, str]]:
    """The studies that made this run, each with the name that it knows the run by."""
    owners = []
    for path in run.path.parent.glob(f"*/{names.STUDY_MANIFEST}"):
        with suppress(Damaged):
            members = read_study_manifest(study := Run(path.parent)).members
            owners += [(study, m.name) for m in members if m.id == run.manifest["id"] and m.is_own(run.path)]
    return owners


def _tell(study: Run, old_name: str, run: Run) -> None:
    """A study restored from a copy knows its own runs only by name. A live one keeps track itself."""
    if lock := try_lock(study.path / names.LOCK):
        with lock:
            manifest = read_study_manifest(study)
            for member in manifest.members:
                if (member.name, member.id) == (old_name, run.manifest["id"]):
                    member.name, member.inode = run.name, inode_of(run.path)
            manifest.name, manifest.inode = study.name, inode_of(study.path)
            manifest.write(study.path)
