"""The parts of a report. All their text is plain, and is escaped here and nowhere else."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from evoq.config.words import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


class Heading(NamedTuple):
    text: str
    level: int = 2


class Bullets(NamedTuple):
    lines: Sequence[str]


class Table(NamedTuple):
    """The first `labels` columns are words, aligned left. The rest are numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


class Figure(NamedTuple):
    stem: str
    caption: str
    draw: Callable[[Canvas], None]


class Data(NamedTuple):
    """A tidy CSV file: one observation a row."""

    stem: str
    about: str
    rows: list[dict[str, Any]]


Block = str | Heading | Bullets | Table | Figure | Data
"""A string is a paragraph."""

_MARKUP = re.compile(
    r"""[\\`*\[\]|\#~$@{}^]
      | (?<![^\W_])_ | _(?![^\W_])    # inside a word, an underscore means nothing
      | :(?=\S) | (?<=www)\.          # bare links and emoji""",
    re.VERBOSE,
)


def escape(text: object) -> str:
    """Text that shows as it is within a line of Markdown, even in a table."""
    plain = _MARKUP.sub(r"\\\g<0>", printable(text).strip())
    return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _line(text: str) -> str:
    """The same, where a list or a rule could begin."""
    return re.sub(r"^([0-9]+(?=[.)])|(?=[-+]))", r"\1\\", escape(text))


def markdown(block: Block, file: str = "") -> str:
    """`file` is where a figure or data was saved, relative to the report."""
    match block:
        case Heading(text, level):
            return f"{'#' * level} {escape(text)}"
        case Bullets(lines):
            return "\n".join(f"- {_line(line)}" for line in lines)
        case Table(title, header, rows, labels):
            rule = ["---" if n < labels else "---:" for n in range(len(header))]
            grid = [map(escape, header), rule, *(map(escape, row) for row in rows)]
            return f"**{escape(title)}**\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in grid)
        case Figure(stem, caption):
            # Browsers do not show a PDF as an image, though pandoc does.
            link = f" [Open the PDF.]({quote(file)})" if file.endswith(".pdf") else ""
            return f"![{escape(stem)}]({quote(file)})\n\n{_line(caption)}{link}"
        case Data(stem, about):
            return f"Data: [{escape(stem)}.csv]({quote(file)}), {escape(about)}"
    return _line(block)
