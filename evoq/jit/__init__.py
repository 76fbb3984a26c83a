"""What all compiled kernels share: the compiler, its cache, vector code and threads."""

from collections.abc import Callable

OnTick = Callable[[], None]
"""Called a few times a second during long work. It may raise, after which a learner must be reset."""
