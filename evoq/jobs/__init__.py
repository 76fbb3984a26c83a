"""Runs in the background: the machine's room for them, its limits, and stopping them."""
