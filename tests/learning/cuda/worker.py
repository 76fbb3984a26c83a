"""A process that calls this folder's functions for the tests. It must not import Triton before `begin`."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module


class Worker:
    """After an illegal access nothing works in a process again, so any error ends this one."""

    def __init__(self, interpret, cache):
        self.interpret, self.cache, self._pool = interpret, str(cache), None

    def __call__(self, name, *arguments):
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, context, begin, (self.interpret, self.cache))
        try:
            return self._pool.submit(call, name, *arguments).result()
        except Exception:
            self.close()
            raise

    def close(self):
        if self._pool:
            self._pool.shutdown()
        self._pool = None


def begin(interpret, cache):
    os.environ.update(TRITON_INTERPRET=str(int(interpret)), TRITON_CACHE_DIR=cache)
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # it only slows compiling
    import_module("torch").set_num_threads(1)
    version = import_module("triton").__version__
    assert version == os.environ.get("EXPECTED_TRITON", version), f"Triton {version} was found first"
    if interpret:
        import_module("tests.learning.cuda.interpreter").hasten()


def call(name, *arguments):
    module, function = name.split(".")
    result = getattr(import_module(f"tests.learning.cuda.{module}"), function)(*arguments)
    if (cuda := import_module("torch").cuda).is_initialized():
        cuda.synchronize()  # a GPU reports an illegal access late, and it belongs to this call
    return result


def process():
    return os.getpid()
