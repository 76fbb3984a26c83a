"""The commands about saved critics: import, map, analyze, teach and report."""

import typer

commands = typer.Typer()
