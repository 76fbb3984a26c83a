"""The built-in tasks that are written as a `Task`."""
