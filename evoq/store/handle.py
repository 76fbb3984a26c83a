"""A run's folder, held by a directory descriptor so that neither a move nor a reused name misleads."""

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

from evoq.store.format import LOCK


class FolderHandle:
    """The folder that the open file `lock` lies in. `expected` is where to look first."""

    def __init__(self, expected: Path, lock: int) -> None:
        self._descriptor: int | None = None
        self._path, self._lock = expected, os.fstat(lock)
        for folder in (expected, _path_of(lock).parent):
            with suppress(OSError):
                self._descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            if self.exists():
                return
            self.close()

    def exists(self) -> bool:
        """A folder that has lost our lock file is being removed, or could be claimed by another worker."""
        try:
            found = os.stat(self._path / LOCK if self._descriptor is None else LOCK, dir_fd=self._descriptor)
        except OSError:
            return False
        return os.path.samestat(found, self._lock)

    def expect(self, path: Path) -> None:
        self._path = path

    @property
    def path(self) -> Path:
        """Where it is now. A path that still leads there is kept, as it may be a link with another name."""
        if self._descriptor is not None and self.exists():
            with suppress(OSError):
                if os.path.samestat(self._path.stat(), os.fstat(self._descriptor)):
                    return self._path
            self._path = _path_of(self._descriptor)
        return self._path

    @property
    def pinned(self) -> Path:
        """A path for this process alone. On Linux it leads to the folder even in the middle of a move."""
        if sys.platform == "linux" and self._descriptor is not None:
            return Path(f"/proc/self/fd/{self._descriptor}")
        return self.path

    def close(self) -> None:
        if self._descriptor is not None:
            self._path, descriptor, self._descriptor = self.path, self._descriptor, None
            os.close(descriptor)

    def __del__(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)


def _path_of(descriptor: int) -> Path:
    if sys.platform == "darwin":
        return Path(os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")))
    return Path(f"/proc/self/fd/{descriptor}").readlink()
