"""Where compiled kernels are kept. Each has a checksum, since damaged machine code would crash a run."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    """`EVOQ_CACHE`, or else evoq's folder in the user's cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "evoq")
    return Path(os.environ.get("EVOQ_CACHE") or default).expanduser().absolute()


def read_entry(path: Path) -> bytes | None:
    """What `write_entry` saved there, or None if the file is missing or is not exactly as it was written."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    return content if checksum == _checksum(path, content) else None


def write_entry(path: Path, content: bytes) -> None:
    """Save an entry if there is room. One that is not saved only has to be compiled again."""
    try:
        path.write_bytes(_checksum(path, content) + content)
    except OSError:
        with suppress(OSError):
            path.unlink()


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()
