"""Writes docs/settings.md and docs/reference.md from the code. `make docs` runs it."""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import evoq
from evoq.config.catalogue import METHODS, settings_class
from evoq.config.resolve import layered, ordered_names
from evoq.config.words import as_typed
from evoq.studies.api import Study

NOTICE = (
    "<!-- `make docs` writes this page. Edit the code's descriptions and docstrings, or docs/generate.py. -->"
)

SETTINGS_INTRODUCTION = """\
Change a setting with `--set NAME=VALUE`, in a [`--config` file](commands.md#settings), or as a keyword in
Python. The tables show the values of `quick` and `paper` on each method's usual task. For another preset or
[another task](tasks.md#how-presets-follow-the-task), use `evoq settings METHOD --preset P --task T`."""

PYTHON_INTRODUCTION = """\
These names come with `import evoq`. [From Python](python.md) shows them in use. Wherever a function takes
`runs`, that is the folder of runs, which is otherwise `$EVOQ_RUNS` or `./runs`."""

MEMBERS = {
    evoq.Run: "status config task tags note code metrics streams rows summary champion critic actor "
    "snapshots snapshot act q signal",
    Study: "runs best ranking confirmation",
    evoq.Task: "observations actions parameters horizon uniforms noises render_fps reset step observe scene",
}
"""Of these classes, the members that are for users."""


def settings_page() -> Iterator[str]:
    yield from ("# Settings", NOTICE, SETTINGS_INTRODUCTION)
    for method in [*METHODS, "teach"]:
        kind = settings_class(method)
        presets = {name: layered(method, name) for name in ("quick", "paper") if name in kind.presets}
        rows = [["Setting", *(f"`{name}`" for name in presets), "Meaning"], ["---"] * (len(presets) + 2)]
        for name in ordered_names(kind)[1:]:
            values = (as_typed(settings[name]) for settings in presets.values())
            rows.append([f"`{name}`", *values, str(kind.model_fields[name].description)])
        yield f"## {method}"
        yield f"{_prose(kind)}\n\nPresets: {', '.join(f'`{name}`' for name in kind.presets)}."
        yield "\n".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in rows)


def python_page() -> Iterator[str]:
    yield from ("# Python reference", NOTICE, PYTHON_INTRODUCTION, "## Functions")
    public = {name: getattr(evoq, name) for name in evoq.__all__}
    for name, function in public.items():
        if inspect.isfunction(function):
            yield from (f"### evoq.{name}", f"`{name}{_parameters(function)}`", _prose(function))
    for kind in dict.fromkeys([*MEMBERS, *filter(inspect.isclass, public.values())]):
        yield from (f"## {kind.__name__}", _prose(kind))
        if kind in MEMBERS:
            rows = (_member(kind, name) for name in MEMBERS[kind].split())
            yield "\n".join(["| Member | Meaning |", "|---|---|", *rows])


def _member(kind: type, name: str) -> str:
    member = getattr(kind, name, None)
    if inspect.isfunction(member) or isinstance(member, property):
        about = _prose(member)
    else:
        about = _attribute_docstrings(kind)[name]
    return f"| `{name}{_parameters(member) if callable(member) else ''}` | {' '.join(about.split())} |"


def _attribute_docstrings(kind: type) -> dict[str, str]:
    """Python keeps none, so they are read from the source."""
    body: Any = ast.parse(inspect.getsource(kind)).body[0]
    return {
        first.target.id: second.value.value
        for first, second in pairwise(body.body)
        if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr)
    }


def _parameters(function: Any) -> str:
    """Its signature without annotations."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain)).replace("'", '"')


def _prose(documented: Any) -> str:
    """A docstring, in which a glob or a shape outside backticks is not taken for markup."""
    parts = re.split(r"(`[^`]*`)", inspect.getdoc(documented) or "")
    return "".join(part if part.startswith("`") else re.sub(r"([*<])", r"\\\1", part) for part in parts)


def pages() -> dict[Path, str]:
    written = {"settings.md": settings_page(), "reference.md": python_page()}
    return {Path(__file__).with_name(name): "\n\n".join(parts) + "\n" for name, parts in written.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
