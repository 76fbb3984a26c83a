"""An analysis as the console shows it: matrices for heatmaps, and text."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from evoq.analysis.analysis import PUBLISHED, Analysis, analyze
from evoq.analysis.groups import Labels, members_of
from evoq.analysis.likeness import Clusters
from evoq.analysis.palette import Scale
from evoq.analysis.survey import MEASURES
from evoq.reports import document, tables
from tui.library import Entry
from tui.look import MUTED, Look
from tui.widgets.figure import Axis
from tui.widgets.heatmap import Grid
from tui.widgets.table import shorten

TREE_WIDTH = 30
MOST_LEAVES = 200


class Findings(NamedTuple):
    analysis: Analysis
    blocks: list[RenderableType]


def find(entries: Sequence[Entry], labels: Labels, look: Look) -> Findings:
    analysis = analyze([entry.run for entry in entries], labels)
    blocks = [
        *(_table(tables.correlations(analysis, name), look) for name in PUBLISHED),
        *(_table(table, look) for lesson in analysis.lessons for table in tables.teaching(lesson)),
        _table(tables.contrasts(analysis, PUBLISHED), look),
        _table(tables.clusters(analysis), look),
        *(_tree(analysis, name, look) for name in PUBLISHED),
        *(_table(table(analysis), look) for table in (tables.other_measures, tables.truth, tables.ranges)),
    ]
    remarks: list[RenderableType] = [Text(look.spell(note), "yellow") for note in analysis.notes]
    # A few notes lead, since they qualify the figures. Many would bury them.
    parts = [remarks[:2], *blocks, remarks[2:]]
    return Findings(analysis, [line for part in parts if part for line in (*part, Text())])


def _table(table: document.Table, look: Look) -> list[RenderableType]:
    drawn = Table(box=None, header_style=f"bold {MUTED}", pad_edge=False)
    for n, title in enumerate(table.header):
        drawn.add_column(
            Text(look.spell(title)), justify="left" if n < table.labels else "right", overflow="fold"
        )
    for row in table.rows:
        drawn.add_row(*(Text(look.spell(cell)) for cell in row))
    return [Text(look.spell(table.title), "bold cyan"), drawn] if table.rows else []


def _tree(analysis: Analysis, measure: str, look: Look) -> list[RenderableType]:
    clusters = analysis.measures[measure].clusters
    if not clusters or not 2 < len(clusters.order) <= MOST_LEAVES:
        return []
    lines = []
    for branches, n in zip(dendrogram(clusters), clusters.order, strict=True):
        critic = analysis.critics[n]
        about = look.spell(f"  {critic.group}, cluster {clusters.labels[n]}")
        lines.append(Text.assemble(branches, " ", look.spell(critic.name), (about, MUTED), no_wrap=True))
    return [Text(look.spell(f"Tree of {MEASURES[measure]}"), "bold cyan"), *lines]


def dendrogram(clusters: Clusters) -> list[str]:
    """A line for each leaf. The further left two branches join, the less alike they are."""
    up, down, left, right = 1, 2, 4, 8
    arms = np.zeros((len(clusters.order), TREE_WIDTH + 1), int)
    nodes = [(clusters.order.index(critic), TREE_WIDTH) for critic in clusters.among]
    tallest = clusters.linkage[-1][2] or 1.0
    for a, b, height, _ in clusters.linkage:
        children = (top, _), (bottom, _) = sorted((nodes[int(a)], nodes[int(b)]))
        x = max(min(round((1 - height / tallest) * TREE_WIDTH), *(end - 1 for _, end in children)), 0)
        for row, end in children:
            arms[row, x:end] |= right
            arms[row, x + 1 : end + 1] |= left
        arms[top:bottom, x] |= down
        arms[top + 1 : bottom + 1, x] |= up
        nodes.append(((top + bottom) // 2, x))
    return ["".join(" │││─┘┐┤─└┌├─┴┬┼"[cell] for cell in row) for row in arms]


def order_of(analysis: Analysis, measure: str, clustered: bool) -> list[int]:
    """The critics by group, or as the leaves of the measure's tree. Only the paper's measures have one."""
    members = members_of([critic.group for critic in analysis.critics])
    grouped = [n for numbers in members.values() for n in numbers]
    clusters = analysis.measures[measure].clusters
    return list(dict.fromkeys([*(clusters.order if clustered and clusters else []), *grouped]))


def matrix_of(analysis: Analysis, measure: str, order: list[int], title: str, most_named: int) -> Grid:
    """The first critic is at the top left. A few are named one by one, and many by runs of one group."""
    critics, count = [analysis.critics[n] for n in order], len(order)
    names = [critic.name if count <= most_named else critic.group for critic in critics]
    stretches = [(name, list(places)) for name, places in groupby(range(count), names.__getitem__)]
    marks = [((places[0] + places[-1] + 1) / 2, shorten(name, 10)) for name, places in stretches]
    values = analysis.measures[measure].matrix.filled(np.nan)[np.ix_(order, order)]
    down = Axis(0, count, marks=[(count - place, name) for place, name in marks])
    scale = Scale(0.0, 1.0, signed=False) if "sign_" in f"{measure}_" else Scale(-1.0, 1.0, signed=True)
    return Grid(title, values[::-1], Axis(0, count, marks=marks), down, scale)
