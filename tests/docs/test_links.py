"""The manual's links lead somewhere, and its references say what the code does now."""

import re
import runpy
import tomllib
from urllib.parse import unquote, urlsplit

import pytest
from typer.main import get_command

from evoq.cli.main import app
from tests.docs.pages import PAGES, ROOT, anchors, inline, links


@pytest.mark.parametrize("page", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda path: path.stem)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in map(urlsplit, links(page)):
        target = page.parent / unquote(link.path) if link.path else page
        if not link.scheme and not (
            target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))
        ):
            broken.append(link.geturl())
    assert not broken


def test_the_readme_leads_to_every_page():
    assert {f"docs/{name}.md" for name in PAGES if name != "README"} <= set(links(PAGES["README"]))


def test_every_command_is_in_the_table_of_commands():
    shown = {token.content.split()[0] for token in inline(PAGES["commands"]) if token.type == "code_inline"}
    assert set(get_command(app).commands) <= shown


def test_the_table_of_packages_is_the_import_rule():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    section = PAGES["architecture"].read_text("utf-8").split("\n## ")[1]
    rows = [set(re.findall(r"\w+", cell)) for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)]
    assert rows == [set(re.findall(r"evoq\.(\w+)", layer)) for layer in contracts[0]["layers"]]


def test_the_references_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, f"{path.name} is out of date: run `make docs`"
