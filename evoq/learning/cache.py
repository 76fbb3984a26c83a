"""Where compiled kernels are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`EVOQ_CACHE`, or else evoq's folder in the user's cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "evoq")
    return Path(os.environ.get("EVOQ_CACHE") or default).expanduser().absolute()
