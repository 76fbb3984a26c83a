"""What the benchmarks share: timing commands, and printing tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

PEERS = Path(__file__).parent / "peers"
EVOQ = (sys.executable, "-m", "evoq")


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def command(*arguments: object, env: Mapping[str, str] | None = None) -> Measured:
    """Run a command to its end, with its wall time and peak resident memory."""
    words = [str(argument) for argument in arguments]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        begun = time.perf_counter()
        process = subprocess.Popen(words, stdout=output, stderr=errors, env={**os.environ, **(env or {})})
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - begun, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(words)} ended with {process.returncode}:\n{errors.read()}")
        return Measured(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output.read())


def train(method: str, *options: object, **settings: object) -> Measured:
    """`evoq run --json`, in a folder that is then removed."""
    assignments = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    with scratch() as folder:
        return command(*EVOQ, "run", method, "--json", "--runs", folder, *options, *assignments)


def peer(name: str, *arguments: object, env: Mapping[str, str] | None = None) -> Any:
    """What one of the programs in peers/ prints."""
    return command(sys.executable, PEERS / name, *arguments, env=env).json


def optional_peer(name: str, *arguments: object, env: Mapping[str, str] | None = None) -> Any:
    """The same, or None, with a notice, if it fails or its library is not installed."""
    try:
        return peer(name, *arguments, env=env)
    except RuntimeError as error:
        print(f"skipped {name}: {str(error).strip().splitlines()[-1]}", file=sys.stderr)
        return None


def against(value: float, goal: float, text: str, at_least: bool = True) -> str:
    """A goal's text, marked if it is missed."""
    return text if (value >= goal if at_least else value <= goal) else f"{text} (missed)"


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="evoq-bench-") as folder:
        yield Path(folder)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row printed as soon as it is known."""
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
