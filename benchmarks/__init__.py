"""Measurements of speed, memory and learning. docs/performance.md says how to run and read them."""
