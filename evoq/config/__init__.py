"""Typed settings, presets and seeds."""
