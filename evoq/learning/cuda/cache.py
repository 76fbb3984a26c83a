"""Adds a checksum to each file of Triton's cache, so that a damaged kernel is compiled again."""

import zlib
from pathlib import Path

from triton.runtime.cache import FileCacheManager


class CheckedCache(FileCacheManager):  # type: ignore[misc]
    def put(self, data: bytes | str, filename: str, binary: bool = True) -> str:
        path: str = super().put(data, filename, binary)
        super().put(_checksum(path), f"{filename}.crc32")
        return path

    def has_file(self, filename: str) -> bool:
        path = Path(self.cache_dir, filename)
        try:
            return Path(f"{path}.crc32").read_bytes() == _checksum(path)
        except OSError:
            return False

    def get_group(self, filename: str) -> dict[str, str] | None:
        group: dict[str, str] | None = super().get_group(filename)
        return group if group and all(map(self.has_file, group)) else None


def _checksum(path: Path | str) -> bytes:
    return b"%08x" % zlib.crc32(Path(path).read_bytes())
