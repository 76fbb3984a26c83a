"""Triton decides whether to interpret when it is imported, so each mode has a process of its own."""

from contextlib import closing

import pytest
import torch

from tests.learning.cuda.worker import Worker


def serve(interpret, cache):
    pytest.importorskip("triton", reason="Triton is only built for Linux")
    with closing(Worker(interpret, cache)) as worker:
        yield worker


@pytest.fixture(scope="session")
def interpreted(tmp_path_factory):
    """Calls "module.function" of this folder under the interpreter."""
    yield from serve(True, tmp_path_factory.mktemp("interpreted"))


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """The same with the compiler, and a stand-in for the driver."""
    yield from serve(False, tmp_path_factory.mktemp("compiled"))


@pytest.fixture(scope="session")
def on_gpu(tmp_path_factory):
    if not torch.cuda.is_available():
        pytest.skip("no NVIDIA GPU: the kernels are interpreted and compiled, but not run")
    yield from serve(False, tmp_path_factory.mktemp("GPU"))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def scenario(request):
    """Calls a function of scenarios.py with a device."""
    call = request.getfixturevalue("interpreted" if request.param == "cpu" else "on_gpu")
    return lambda name, *arguments: call(f"scenarios.{name}", request.param, *arguments)
