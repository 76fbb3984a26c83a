"""A report's section on NEAT, NEAT+Q and Q-learning."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from evoq.analysis import neat
from evoq.analysis.results import Result
from evoq.analysis.statistics import estimate
from evoq.config.words import score
from evoq.reports import published, tables
from evoq.reports.data import ReportData
from evoq.reports.document import Block, Data, Figure, Heading, Table
from evoq.reports.figures import INKS, panels, short
from evoq.store.run import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

MOST_PICTURED = 4
FAINTEST = 0.04


def section(data: ReportData) -> Iterator[Block]:
    groups = {group: list(filter(_has_network, results)) for group, results in data.scored().items()}
    if not (groups := {group: results for group, results in groups.items() if results}):
        return
    yield Heading("NEAT and Q-learning")
    compared = any(published.is_papers_task(results[0].run.task.name) for results in groups.values())
    if compared:
        yield (
            "Published values are from Whiteson and Stone, “Evolutionary function approximation for "
            "reinforcement learning” (JMLR 2006), and are for the paper preset's 1,000,000 episodes. "
            "They stand beside only those groups that have its settings."
        )
    rows = [row for group, results in groups.items() for row in _beside_published(group, results)]
    ours = [row for row in rows if row[0]]
    apart = dict.fromkeys(tuple(row[1:]) for row in rows if not row[0])
    rows = [*ours, *(["the paper", *row] for row in apart)]
    if compared:
        yield Table("Beside the paper", ["group", "measure", "ours, mean ± SD", "published"], rows, 2)
    else:
        yield Table("Returns", ["group", "measure", "mean ± SD"], [row[:3] for row in rows], 2)
    rows = [
        [each.name, f"{each.mean:.0f} ± {each.error:.0f}", str(each.episodes), f"{each.published:.0f}"]
        for task in dict.fromkeys(results[0].run.task.name for results in groups.values())
        for each in neat.baselines(task)
    ]
    yield Table("Baseline schedulers", ["scheduler", "ours, mean ± SE", "episodes", "published"], rows)
    yield from _baldwin(groups)
    yield f"Up to {MOST_PICTURED} groups are pictured, each by its median run."
    for n, (group, results) in enumerate(list(groups.items())[:MOST_PICTURED], 1):
        result = sorted(results, key=lambda each: _fitness(each) or 0.0)[len(results) // 2]
        caption = (
            f"{group}: {result.name}. Species through time, and the champion's network, values and choices. "
            "Red links are positive, and blue ones negative."
        )
        yield Figure(f"champion-{n}", caption, partial(_champion, result.run))


def _has_network(result: Result) -> bool:
    return result.run.method in neat.METHODS and _fitness(result) is not None


def _fitness(result: Result) -> float | None:
    return result.summary["champion"]["fitness"]


def _beside_published(group: str, results: list[Result]) -> Iterator[list[str]]:
    """A published value from other settings than this group's has a row of its own, with no group."""
    as_published = all(published.follows_paper(result.run.config) for result in results)
    for measures in zip(*(neat.beside_published(result.run) for result in results), strict=True):
        ours = estimate(np.array([each.ours for each in measures], float))
        alike = len({each.label for each in measures}) == 1  # A label may join different methods.
        label = measures[0].label if alike else measures[0].label.partition(": ")[2]
        theirs = measures[0].published if alike else None
        yield [group, label, tables.spread(ours, score), score(theirs if as_published else None)]
        if theirs is not None and not as_published:
            yield ["", f"{label}, in {results[0].run.task.name}", tables.NONE, score(theirs)]


def _baldwin(groups: dict[str, list[Result]]) -> Iterator[Block]:
    rows, means = [], []
    for group, results in groups.items():
        curves = {e.name: found for e in results if len((found := neat.baldwin(e.run)).generations)}
        rows += [
            {"run": name, "group": group, "generation": generation, "before": before, "after": after}
            for name, curve in curves.items()
            for generation, before, after in zip(*(column.tolist() for column in curve), strict=True)
        ]
        if curves:
            shared = min(len(curve.generations) for curve in curves.values())
            means.append((group, np.mean([np.array(curve)[:, :shared] for curve in curves.values()], axis=0)))
    if rows:
        caption = "The Baldwin effect: the population's mean return before and after learning, over runs."
        yield Figure("baldwin", caption, partial(_draw_baldwin, means[: 2 * MOST_PICTURED]))
        yield Data("baldwin", "each generation of each run.", rows)


def _draw_baldwin(means: list[tuple[str, np.ndarray]], canvas: Canvas) -> None:
    for axes, (group, (generations, before, after)) in zip(panels(canvas, len(means)), means, strict=True):
        axes.plot(generations, before, color=INKS[0], label="before learning", marker=".")
        axes.plot(generations, after, color=INKS[1], label="after learning", marker=".")
        axes.set(title=short(group), xlabel="generation", ylabel="mean return")
        axes.locator_params("x", integer=True)
        axes.legend()


def _champion(run: Run, canvas: Canvas) -> None:
    canvas.set_size_inches(10, 7)
    species, grids = neat.species_history(run), neat.value_map(run)
    axes = canvas.subplot_mosaic(
        [["species" if len(species.ids) else "network", "network"], ["values", "policy"]]
    )
    if len(species.ids):
        axes["species"].stackplot(
            species.generations, species.sizes, colors=INKS, linewidth=0.3, edgecolor="white"
        )
        axes["species"].set(title=f"{len(species.ids)} species", xlabel="generation", ylabel="members")
        axes["species"].margins(0)
        axes["species"].locator_params("x", integer=True)
    _draw_network(axes["network"], neat.drawing(neat.network(run), run.task))
    _draw_grid(axes["values"], grids, grids.values, grids.value_label)
    _draw_grid(axes["policy"], grids, grids.policy, grids.policy_label, grids.actions)


def _draw_network(axes: Axes, drawing: neat.Drawing) -> None:
    """Links straight from inputs to outputs are faint, so that what has evolved stands out."""
    from matplotlib.collections import LineCollection

    nodes, links = drawing
    largest = max((abs(link.weight) for link in links), default=1.0) or 1.0
    for direct in (True, False):
        some = [link for link in links if link.direct == direct]
        ends = [[(nodes[end].x, nodes[end].y) for end in (link.source, link.target)] for link in some]
        widths = [0.3 + 2 * abs(link.weight) / largest for link in some]
        colours = [INKS[1] if link.weight > 0 else INKS[0] for link in some]
        alpha = max(FAINTEST, min(0.35, 20 / max(len(some), 1))) if direct else 0.8
        axes.add_collection(LineCollection(ends, linewidths=widths, colors=colours, alpha=alpha))
    hidden = sum(node.kind == "hidden" for node in nodes)
    fills = ["white" if node.kind == "hidden" else "black" for node in nodes]
    axes.scatter(
        [node.x for node in nodes], [node.y for node in nodes], 22, fills, edgecolors="black", zorder=3
    )
    for node in (node for node in nodes if node.kind != "hidden" and len(nodes) - hidden <= 64):
        above = node.kind == "output"
        place: dict[str, Any] = {"xytext": (0, 5 if above else -5), "textcoords": "offset points"}
        place |= {"ha": "center", "va": "bottom" if above else "top"}
        axes.annotate(node.name, (node.x, node.y), rotation=90, fontsize=6, **place)
    reach = 0.1 + 0.04 * max(len(node.name) for node in nodes)  # This leaves room for the labels.
    axes.set(title=f"{hidden} hidden units, {len(links)} links", xlim=(0, 1), ylim=(-reach, 1 + reach))
    axes.set_axis_off()


def _draw_grid(
    axes: Axes, grids: neat.ValueMap, values: np.ndarray, title: str, names: tuple[str, ...] = ()
) -> None:
    from matplotlib.colors import ListedColormap

    if names:
        colours = ListedColormap(np.resize(INKS, len(names)).tolist())
        image = axes.imshow(values, colours, aspect="auto", vmin=-0.5, vmax=len(names) - 0.5)
        axes.figure.colorbar(image).set_ticks(range(len(names)), labels=names)
    else:
        axes.figure.colorbar(axes.imshow(values, "viridis", aspect="auto"))
    axes.set(title=title, xlabel=grids.column_label, ylabel=grids.row_label)
    axes.set_xticks(range(len(grids.columns)), grids.columns, rotation=90 * (len(grids.columns) > 5))
    axes.set_yticks(range(len(grids.rows)), grids.rows)
