"""This machine's cores and GPUs, and which of them a run takes."""
