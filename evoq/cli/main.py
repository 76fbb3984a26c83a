"""The commands, and how each kind of ending reaches the user."""

import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from evoq.cli import analysis, doctor, export, jobs, saved, study, tasks, training, using
from evoq.cli.options import Runs
from evoq.cli.output import say
from evoq.errors import Failure, Mistake, first_line
from evoq.store.origin import typed_command

app = typer.Typer(
    help="Evolve critics that teach, and compare them with Bellman's. Start with: evoq run eq",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command("run")(training.run)
app.command("settings")(training.settings)
app.command("resume")(training.resume)
app.command("tasks")(tasks.tasks)
app.command("list")(saved.list_runs)
app.command("show")(saved.show)
app.command("watch")(jobs.watch)
app.command("stop")(jobs.stop)
app.command("limits")(jobs.limits)
app.command("eval")(using.evaluate)
app.command("play")(using.play)
app.command("export")(export.export)
app.command("tag")(saved.tag)
app.command("note")(saved.note)
app.command("diff")(saved.diff)
app.command("mv")(saved.mv)
app.command("rm")(saved.rm)
app.add_typer(analysis.commands)
app.add_typer(study.commands)
app.command("doctor")(doctor.doctor)


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    runs: Runs = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if runs:
        os.environ["EVOQ_RUNS"] = str(runs)
    if version:
        from evoq.store.writer import versions

        print(f"evoq {versions().get('evoq', '(not installed)')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def exit_status(arguments: list[str] | None = None) -> int:
    """Run a command: 0 done, 1 failed, 2 the user's mistake, 130 interrupted."""
    try:
        with typed_command(sys.argv[1:] if arguments is None else arguments):
            return int(app(arguments, prog_name="evoq", standalone_mode=False) or 0)
    except typer.Abort as abort:
        if not isinstance(abort.__cause__, EOFError):  # Typer takes a file that ends early for a Ctrl-D
            return 130
        message, status = first_line(abort.__cause__), 1
    except typer.TyperException as error:
        message, status = f"{error.format_message().rstrip('.')}; see --help", 2
    except Mistake as error:
        message, status = str(error), 2
    except (Failure, OSError) as error:
        message, status = str(error), 1
    say(f"evoq: {message}")
    return status


def main() -> None:
    with suppress(AttributeError):  # help and names may hold θ, which not every locale can spell
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    sys.exit(exit_status())
