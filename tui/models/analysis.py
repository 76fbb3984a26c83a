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
from evoq.analysis.heatmap import shorten
from evoq.analysis.measures import MEASURES
from evoq.analysis.palette import Scale
from evoq.analysis.similarity import Clusters
from evoq.reports import document, tables
from tui.library import Entry
from tui.terminal import MUTED, plain, spell
from tui.widgets.figure import Axis
from tui.widgets.heatmap import Grid

TREE_WIDTH = 30
MOST_LEAVES = 200


class AnalysisModel(NamedTuple):
    analysis: Analysis
    blocks: list[RenderableType]


def analysis_model(entries: Sequence[Entry], labels: Labels) -> AnalysisModel:
    analysis = analyze([entry.run for entry in entries], labels)
    blocks = []
    for table in tables.all_tables(analysis):
        blocks.append(_table(table))
        if table.title == tables.CLUSTERS:
            blocks += [_tree(analysis, name) for name in PUBLISHED]
    remarks: list[RenderableType] = [plain(note, "yellow") for note in analysis.notes]
    # The first two notes come before the tables that they qualify. More would push the tables out of view.
    parts = [remarks[:2], *blocks, remarks[2:]]
    return AnalysisModel(analysis, [line for part in parts if part for line in (*part, Text())])


def _table(table: document.Table) -> list[RenderableType]:
    drawn = Table(box=None, header_style=f"bold {MUTED}", pad_edge=False)
    for n, title in enumerate(table.header):
        drawn.add_column(plain(title), justify="left" if n < table.labels else "right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(plain, row))
    return [plain(table.title, "bold cyan"), drawn] if table.rows else []


def _tree(analysis: Analysis, measure: str) -> list[RenderableType]:
    clusters = analysis.measures[measure].clusters
    if not clusters or not 2 < len(clusters.order) <= MOST_LEAVES:
        return []
    lines = []
    for branches, n in zip(dendrogram(clusters), clusters.order, strict=True):
        critic = analysis.critics[n]
        about = spell(f"  {critic.group}, cluster {clusters.labels[n]}")
        lines.append(Text.assemble(branches, " ", spell(critic.name), (about, MUTED), no_wrap=True))
    return [plain(f"Tree of {MEASURES[measure]}", "bold cyan"), *lines]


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
