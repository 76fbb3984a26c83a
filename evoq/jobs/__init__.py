"""Carries runs out: in the foreground, in this machine's queue, or on Slurm."""
