"""The manual's pages, as Markdown's own parser reads them."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@cache
def tokens(path):
    return MarkdownIt("commonmark").enable("table").parse(path.read_text("utf-8"))


def inline(path):
    return [child for token in tokens(path) for child in token.children or ()]


def blocks(path):
    """Each code block's language, first line's number and text."""
    return [(token.info, token.map[0] + 2, token.content) for token in tokens(path) if token.type == "fence"]


def links(path):
    return [token.attrs[key] for token in inline(path) for key in ("href", "src") if key in token.attrs]


def anchors(path):
    """Its headings, as GitHub spells them in links."""
    parsed = tokens(path)
    headings = [parsed[n + 1].content for n, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
