"""The evoq console."""
