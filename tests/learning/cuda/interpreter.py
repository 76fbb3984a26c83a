"""Triton's interpreter, made to notice races and stray addresses. TRITON_INTERPRET must be set.

The interpreter runs a program as one thread, so a race never changes its results. But it sees every
address, and so can hold the kernels to rules that leave no room for one.
"""

from collections import defaultdict
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from evoq.learning.cuda import kernel
from tests.learning.cuda.tf32 import truncate


class Watch:
    """One launch's accesses, by program and by the stretch between two barriers."""

    def __init__(self, tensors):
        self.bounds = [(t.data_ptr(), t.data_ptr() + t.nbytes) for t in tensors]
        self.stretch = 0
        self.loads, self.stores = defaultdict(list), defaultdict(list)

    def note(self, accesses, pointers, mask):
        addresses = pointers.data[np.broadcast_to(mask.data, pointers.data.shape).astype(bool)]
        if addresses.size:
            low, high = addresses.min(), addresses.max()
            assert any(start <= low and high < end for start, end in self.bounds), "out of bounds"
            accesses[interpreter.interpreter_builder.grid_idx, self.stretch].append(addresses.ravel())

    def judge(self):
        written, read = defaultdict(list), defaultdict(list)
        for key in self.loads.keys() | self.stores.keys():
            loads, stores = joined(self.loads[key]), joined(self.stores[key])
            assert len(distinct(stores)) == len(stores), "two stores with no barrier between"
            assert not np.isin(stores, loads, kind="sort").any(), "a load and a store with no barrier between"
            written[key[0]].append(stores)
            read[key[0]].append(loads)
        own = {program: distinct(joined(stores)) for program, stores in written.items()}
        touched = np.sort(joined([distinct(joined([own[program], *read[program]])) for program in own]))
        shared = distinct(touched[1:][touched[1:] == touched[:-1]])
        assert not np.isin(joined(own.values()), shared, kind="sort").any(), "two programs share a store"


def joined(arrays):
    return np.concatenate([np.empty(0, np.uint64), *arrays])


def distinct(addresses):
    ordered = np.sort(addresses)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


@contextmanager
def watched():
    """Every launch within is judged."""
    builder, run, watch = interpreter.InterpreterBuilder, kernel.run_stages.run, None
    load, store = builder.create_masked_load, builder.create_masked_store

    def noted_load(self, pointers, mask, *rest, **options):
        watch.note(watch.loads, pointers, mask)
        return load(self, pointers, mask, *rest, **options)

    def noted_store(self, pointers, value, mask, *rest, **options):
        watch.note(watch.stores, pointers, mask)
        return store(self, pointers, value, mask, *rest, **options)

    def noted_barrier(self):
        watch.stretch += 1

    def judged_run(*arguments, **options):
        nonlocal watch
        watch = Watch([argument for argument in arguments if hasattr(argument, "data_ptr")])
        run(*arguments, **options)
        watch.judge()

    with ExitStack() as stack:
        for target, name, replacement in [
            (builder, "create_masked_load", noted_load),
            (builder, "create_masked_store", noted_store),
            (builder, "create_barrier", noted_barrier),
            (kernel.run_stages, "run", judged_run),
        ]:
            stack.enter_context(mock.patch.object(target, name, replacement))
        yield


def rounding():
    """Within, TF32 products lose bits as on a GPU."""
    dot = interpreter.InterpreterBuilder.create_dot

    def rounded_dot(self, a, b, total, precision, *rest):
        if precision.name == "TF32":
            a, b = (interpreter.TensorHandle(truncate(x.data), x.dtype) for x in (a, b))
        return dot(self, a, b, total, precision, *rest)

    return mock.patch.object(interpreter.InterpreterBuilder, "create_dot", rounded_dot)


def hasten():
    """The interpreter patches the whole language again at each call of a device function: do it once."""
    for function in [kernel.run_stages, tl.sum]:
        interpreter._patch_lang(function.fn)
    interpreter._patch_lang = lambda function: interpreter._LangPatchScope()
