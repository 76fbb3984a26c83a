"""The tasks that actors face."""
