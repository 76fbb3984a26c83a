"""Tells a run that was renamed from a copy of it, which has the same id."""

from pathlib import Path

from evoq.store.format import MANIFEST


def inode_of(folder: Path) -> str | None:
    """A mark that a run keeps when it is renamed, and that no copy has. None if there is no run.

    The time is part of it because the number of a deleted file is soon used again.
    """
    try:
        stat = (folder / MANIFEST).stat()
    except OSError:
        return None
    return f"{stat.st_ino}-{stat.st_ctime_ns}"


def has_inode(folder: Path, inode: str | None) -> bool:
    return inode is not None and not folder.is_symlink() and inode_of(folder) == inode
