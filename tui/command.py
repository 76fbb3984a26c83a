"""Runs an `evoq` command for the console. On a refusal, its last line names the fields at fault."""

import sys

import typer

from evoq.cli.main import app
from evoq.config.words import printable
from evoq.errors import Failure, Mistake

if __name__ == "__main__":
    try:
        sys.exit(app(prog_name="evoq", standalone_mode=False))
    except (Mistake, Failure, OSError, typer.TyperException) as error:
        print("\n", *getattr(error, "fields", ()))
        sys.exit(printable(error))
