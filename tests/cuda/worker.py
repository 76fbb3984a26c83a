"""The far end of the fixtures in conftest.py. It must not import Triton before `begin`."""

import os
from importlib import import_module


def begin(interpret, cache):
    os.environ.update(TRITON_INTERPRET=str(int(interpret)), TRITON_CACHE_DIR=cache)
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # it only slows compiling
    import_module("torch").set_num_threads(1)
    if interpret:
        import_module("tests.cuda.interpreter").hasten()


def call(name, *arguments):
    module, function = name.split(".")
    return getattr(import_module(f"tests.cuda.{module}"), function)(*arguments)
