"""Writes a report: FILE.md, and beside it FILE_files/ with its figures and data."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from evoq.analysis.groups import Labels
from evoq.errors import Mistake, unknown
from evoq.reports.data import read_report_data
from evoq.reports.destination import SIGNATURE, check_destination, folder_of, replace_report
from evoq.reports.document import Block, Data, Figure, Heading, Table, markdown
from evoq.reports.figures import render
from evoq.reports.sections import SECTIONS, Section
from evoq.store.export import as_csv
from evoq.store.run import Run

FORMATS = ("png", "svg", "pdf")


class Written(NamedTuple):
    """The report, the files that it links to, and its notes on what is missing or undefined."""

    path: Path
    files: list[Path]
    notes: list[str]


@contextmanager
def _unwrapping_interrupts() -> Iterator[None]:
    """Ctrl-C while a library loads reaches us as the cause of an ImportError or a RuntimeError."""
    try:
        yield
    except (ImportError, RuntimeError) as error:
        if isinstance(cause := error.__cause__ or error.__context__, KeyboardInterrupt):
            raise cause from None
        raise


@_unwrapping_interrupts()
def write_report(
    runs: Sequence[Run],
    path: Path,
    figures: str = "png",
    labels: Labels | None = None,
    sections: Iterable[Section] = SECTIONS,
    title: str = "",
) -> Written:
    """Nothing is written until all of it is ready. An earlier report of this name is replaced."""
    if figures not in FORMATS:
        raise unknown("format of figures", figures, (), f"choose from {', '.join(FORMATS)}")
    check_destination(path)
    folder, data = folder_of(path), read_report_data(runs, labels)
    parts, files = [markdown(Heading(title or f"evoq report: {path.stem}", 1))], {}
    for block in (block for section in sections for block in section(data)):
        if isinstance(block, Table | Data) and not block.rows:
            continue
        name, content = _attachment(block, figures)
        parts.append(markdown(block, f"{folder.name}/{name}"))
        if name:
            files[folder / name] = content
    tools = ", ".join(f"{name} {version(name)}" for name in ("evoq", "numpy", "scipy", "matplotlib"))
    try:
        replace_report(path, "\n\n".join([*parts, markdown(f"{SIGNATURE}{tools}.")]) + "\n", files)
    except OSError as error:
        raise Mistake(f"cannot write {error.filename or path}: {error.strerror}; choose another -o") from None
    return Written(path, list(files), data.notes)


def _attachment(block: Block, figures: str) -> tuple[str, bytes]:
    if isinstance(block, Figure):
        return f"{block.stem}.{figures}", render(block, figures)
    if isinstance(block, Data):
        return f"{block.stem}.csv", as_csv(block.rows)
    return "", b""
