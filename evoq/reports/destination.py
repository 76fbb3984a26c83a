"""Where a report goes. It replaces only a report of evoq's, all at once, and touches no other file."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from evoq.errors import Mistake
from evoq.store.export import write_all

SIGNATURE = "This report was made with "
"""It begins a report's last line, and the versions follow."""

_OPENING = re.compile(r"# evoq report: |# .*\n\nThe study .*, at preset .* runs finished\.")
_CLOSING = re.compile(rf"{SIGNATURE}evoq .*|\|.*\||Data: \[claims\.csv\].*")
"""Version 0.1.0 did not sign a study's report if no run had finished."""
_LINK = re.compile(r"^(?:!|Data: )\[[^]]*\]\(([^)]+)\)", re.MULTILINE)
_OURS = re.compile(
    r"(learning|teaching|baldwin|champion|correlations|maps-(q|signal|advantage|greedy))(-[0-9]+)?\.(png|svg|pdf)"
    r"|(learning|teaching|baldwin|pairs|groups|critics|runs|claims)(-[0-9]+)?\.csv"
)


def folder_of(path: Path) -> Path:
    """The folder for a report's figures and data."""
    return path.with_name(f"{path.stem}_files")


def check_destination(path: Path) -> set[Path]:
    """Raises `Mistake` if a report cannot go here. Gives the files that an earlier one links to."""
    if path.suffix.lower() not in (".md", ".markdown") or (path.exists() and not path.is_file()):
        raise Mistake(f"a report is a Markdown file, which {path} is not: name one such as report.md")
    folder = folder_of(path)
    if blocking := next((each for each in [folder, *folder.parents] if each.is_file()), None):
        raise Mistake(f"{blocking} is a file, where the report needs a folder: choose another -o")
    earlier = path.read_text(encoding="utf-8-sig", errors="replace").strip() if path.exists() else ""
    if earlier and not _is_report(earlier):
        raise Mistake(f"{path} exists and is not a report as evoq wrote it: move it, or choose another name")
    linked = (path.parent / unquote(link) for link in _LINK.findall(earlier))
    return {file for file in linked if file.parent == folder}


def replace_report(path: Path, text: str, files: Mapping[Path, bytes]) -> None:
    """On any failure or interruption, the earlier report and its files stay as they were."""
    linked, folder = check_destination(path), folder_of(path)
    for file in sorted(files.keys() - linked):
        if os.path.lexists(file) and _content(file) != files[file]:
            raise Mistake(f"{file} exists and is no part of {path}: move it, or choose another name")
    outdated = [file for file in linked - files.keys() if _OURS.fullmatch(file.name) and file.is_file()]
    before = {file: _content(file) for file in [*files, *outdated, path]}
    new_folders = [each for each in [folder, *folder.parents] if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_all([*files.items(), (path, text.encode())])
        for file in outdated:
            file.unlink()
    except BaseException:
        _restore(before)
        for each in new_folders:
            with suppress(OSError):
                each.rmdir()
        raise


def _is_report(text: str) -> bool:
    """One with a user's lines added before or after it is the user's."""
    last = text.rpartition("\n")[2]
    unsigned = re.search(r"\. 0 of [0-9]+ runs finished\.", text)
    return bool(
        _OPENING.match(text) and _CLOSING.fullmatch(last) and (last.startswith(SIGNATURE) or unsigned)
    )


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _restore(before: Mapping[Path, bytes | None]) -> None:
    """Files are renamed into place only once all are on the disk, so usually nothing has changed."""
    changed = {file: content for file, content in before.items() if _content(file) != content}
    for file in [file for file, content in changed.items() if content is None]:
        file.unlink()
    write_all([(file, content) for file, content in changed.items() if content is not None])
