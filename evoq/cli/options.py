"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from evoq.errors import Mistake, unknown

Method = Annotated[str, Argument(metavar="METHOD", help="eq, ddpg, td3, ga, neat, neatq or qlearning.")]
OneRun = Annotated[str, Argument(metavar="RUN", help="A run's name or path.")]
SomeRuns = Annotated[list[str], Argument(metavar="RUN...", help="Names, globs or paths of runs.")]

Preset = Annotated[str, Option("--preset", metavar="P", help="The settings to start from, such as paper.")]
Task = Annotated[
    str | None,
    Option("--task", metavar="T", help="One of `evoq tasks`, your own as module:Name, or a Gymnasium id."),
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
]
Config = Annotated[Path | None, Option("--config", metavar="FILE.toml", help="Settings, over the preset's.")]
Seed = Annotated[int | None, Option("--seed", metavar="N", help="Decides every random draw.")]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="The run's name.")]
Device = Annotated[str | None, Option("--device", metavar="D", help="auto, cpu, cuda or cuda:N.")]
Backend = Annotated[str | None, Option("--backend", metavar="B", help="auto, reference, numba or triton.")]
Runs = Annotated[
    Path | None, Option("--runs", metavar="FOLDER", help="Where runs live, if not $EVOQ_RUNS or ./runs.")
]
At = Annotated[
    int | None,
    Option("--at", metavar="N", help="The snapshot after this generation or episode, not the champion."),
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Detach = Annotated[bool, Option("--detach", help="Queue in the background, and return at once.")]
On = Annotated[str | None, Option("--on", metavar="WHERE", help="local or slurm.")]
Slurm = Annotated[
    list[str] | None,
    Option("--slurm", metavar="KEY=VALUE", help="Change a Slurm setting, such as partition."),
]


def slurm_changes(on: str | None, slurm: list[str] | None) -> dict[str, Any]:
    """Check --on, and give the changes of --slurm."""
    from evoq.config.resolve import parse_assignments

    if on not in (None, "local", "slurm"):
        raise unknown("place to run", on, ("local", "slurm"))
    if slurm and on != "slurm":
        raise Mistake("--slurm sets what jobs ask of Slurm: add --on slurm")
    return parse_assignments(slurm or [])
