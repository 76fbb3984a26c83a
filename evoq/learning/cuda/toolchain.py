"""What Triton needs of the machine: a folder for compiled kernels, and the means to build C."""

import atexit
import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

from evoq.jit.cache import cache_folder


def choose_cache() -> None:
    """Give Triton, here and in child processes, a folder that it can write. It may be a temporary one."""
    folder = os.environ.get("TRITON_CACHE_DIR") or str(cache_folder() / "triton")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(buffering=0, dir=folder) as file:
            file.write(b"room")
    except OSError:  # Many compute nodes have a read-only or full home folder.
        folder = tempfile.mkdtemp(prefix="evoq-triton-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["TRITON_CACHE_DIR"] = folder


def missing_build_tool() -> str | None:
    """Say why Triton cannot build the C module through which it reaches the driver, and what to install."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    if not any(map(shutil.which, compilers)):
        return f"Triton needs a C compiler, and there is no {' or '.join(compilers)}: install one, or set CC"
    # Like Triton, look past Debian's own scheme, which points into /usr/local.
    include = sysconfig.get_path("include", sysconfig.get_default_scheme().replace("_local", "_prefix"))
    if not Path(include, "Python.h").exists():
        return f"Triton needs Python.h, which is not in {include}: install python3-dev or python3-devel"
    return None
