"""Writes a report: FILE.md, and beside it FILE_files/ with its figures and data."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from evoq.analysis.groups import Labels
from evoq.errors import Mistake, unknown
from evoq.reports.document import Block, Data, Figure, Heading, Table, markdown, tidy_csv
from evoq.reports.dossier import compile_dossier
from evoq.reports.figures import render
from evoq.reports.sections import SECTIONS, Section
from evoq.store.export import write_all
from evoq.store.run import Run

FORMATS = ("png", "svg", "pdf")


class Written(NamedTuple):
    """The report, the files that it links to, and its notes on what is missing or undefined."""

    path: Path
    files: list[Path]
    notes: list[str]


def write_report(
    runs: Sequence[Run],
    path: Path,
    figures: str = "png",
    labels: Labels | None = None,
    sections: Iterable[Section] = SECTIONS,
    title: str = "",
) -> Written:
    """Nothing is written until all of it is ready. An earlier report of this name is replaced."""
    folder = _check(path, figures)
    dossier = compile_dossier(runs, labels)
    parts, files = [markdown(Heading(title or f"evoq report: {path.stem}", 1))], {}
    for block in (block for section in sections for block in section(dossier)):
        if isinstance(block, Table | Data) and not block.rows:
            continue
        name, content = _attachment(block, figures)
        parts.append(markdown(block, f"{folder.name}/{name}"))
        if name:
            files[folder / name] = content
    earlier = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_all([*files.items(), (path, ("\n\n".join(parts) + "\n").encode())])
    except OSError as error:
        raise Mistake(f"cannot write {error.filename or path}: {error.strerror}; choose another -o") from None
    if earlier.startswith(parts[0]):
        for old in set(folder.iterdir()) - files.keys():
            if f"]({quote(f'{folder.name}/{old.name}')})" in earlier:
                old.unlink()
    return Written(path, list(files), dossier.notes)


def _check(path: Path, figures: str) -> Path:
    """The folder for the report's files."""
    if figures not in FORMATS:
        raise unknown("format of figures", figures, (), f"choose from {', '.join(FORMATS)}")
    if path.suffix.lower() not in (".md", ".markdown") or path.is_dir():
        raise Mistake(f"a report is a Markdown file, which {path} is not: name one such as report.md")
    folder = path.with_name(f"{path.stem}_files")
    if blocking := next((each for each in [folder, *folder.parents] if each.is_file()), None):
        raise Mistake(f"{blocking} is a file, where the report needs a folder: choose another -o")
    return folder


def _attachment(block: Block, figures: str) -> tuple[str, bytes]:
    if isinstance(block, Figure):
        return f"{block.stem}.{figures}", render(block, figures)
    if isinstance(block, Data):
        return f"{block.stem}.csv", tidy_csv(block.rows)
    return "", b""
