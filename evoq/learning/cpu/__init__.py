"""The Numba back end: each core takes one member at a time, so that its state stays in cache."""
