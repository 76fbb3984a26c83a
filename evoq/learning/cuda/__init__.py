"""The Triton back end: a step is a list of stages, run by one kernel and replayed as a CUDA graph."""
