"""The figures. Each draws on an empty canvas; matplotlib loads only when one is rendered."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from evoq.analysis.analysis import PUBLISHED, Analysis
from evoq.analysis.critics import Critic
from evoq.analysis.dimensions import MAY_NOT_EXIST, dimensions_of
from evoq.analysis.heatmap import shorten
from evoq.analysis.maps import KINDS, Cut, Picture, describe_held, picture
from evoq.analysis.measures import MEASURES
from evoq.analysis.optimal import TrueCritic
from evoq.analysis.palette import Scale
from evoq.analysis.statistics import band, mean_interval
from evoq.analysis.tasks import equivalent_name
from evoq.analysis.teaching import TeachingResult
from evoq.config.words import printable
from evoq.reports.data import ReportData
from evoq.reports.document import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Colours = Mapping[str, str]

# Okabe and Ito's colours, which stay apart for colour-blind readers, then some of Paul Tol's.
INKS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933", "#882255")
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.hashsalt": "evoq",
    "pdf.fonttype": 42,
}
UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
MOST_NAMES = 48
MOST_PANELS = 24


def render(figure: Figure, format: str) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure as Canvas

    buffer = io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The font may lack a name's script.
        canvas = Canvas(layout="constrained")
        figure.draw(canvas)
        canvas.savefig(buffer, format=format, metadata=UNDATED[format])
    return buffer.getvalue()


def colours_for(groups: Sequence[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(groups), cycle(INKS)))


def learning_curves(data: ReportData, colours: Colours, canvas: Canvas) -> None:
    """A panel for each group. Those of one task share their scale."""
    first_of_task: dict[str, Axes] = {}
    groups = data.plotted()
    for axes, (group, results) in zip(panels(canvas, len(groups)), groups.items(), strict=True):
        curves = [data.curves[result.name] for result in results]
        for curve in curves:
            axes.plot(*curve, color=colours[group], linewidth=0.6, alpha=max(0.06, 0.8 / len(curves) ** 0.5))
        steps, mean, _, low, high, counts = band(curves)
        axes.fill_between(steps, low, high, color=colours[group], alpha=0.15, lw=0)
        axes.plot(steps, mean, color="black", linewidth=1.4, marker="o" if len(steps) == 1 else None)
        n = f"{counts.max()}, falling to {counts.min()}" if np.ptp(counts) else counts.max()
        units = " or ".join(dict.fromkeys(result.run.config.unit for result in results))
        axes.set(title=fill(f"{short(group, 80)} (n = {n})", 40), xlabel=units, ylabel="best fitness")
        axes.locator_params("x", integer=True)
        if (first := first_of_task.setdefault(equivalent_name(results[0].run.config.task), axes)) is not axes:
            axes.sharey(first)
            first.autoscale()


def teaching_curves(taught: TeachingResult, colours: Colours, canvas: Canvas) -> None:
    """A panel for each task and kind of actor. Those of one task share their scale."""
    shown, first_of_task = taught.curves[:MOST_PANELS], dict[str, "Axes"]()
    for axes, curves in zip(panels(canvas, len(shown)), shown, strict=True):
        for group, numbers in taught.members.items():
            if (assessed := curves.assessed[:, numbers].any(axis=1)).any():
                episodes = np.array(curves.episodes)[assessed]
                mean, low, high = mean_interval(curves.means[assessed][:, numbers].T)
                axes.fill_between(episodes, low, high, color=colours[group], alpha=0.2, lw=0)
                axes.plot(episodes, mean, color=colours[group], marker="o" if len(mean) == 1 else None)
        where = f" on {short(curves.task)}" if taught.transfer else ""
        axes.set(title=fill(f"actor {curves.actor}{where}", 40), xlabel="episode", ylabel="return")
        axes.locator_params("x", integer=True, min_n_ticks=1)
        if (first := first_of_task.setdefault(curves.task, axes)) is not axes:
            axes.sharey(first)
            first.autoscale()
    legend(canvas, taught.members, colours)


def slices(critics: Sequence[Critic], kind: str, canvas: Canvas) -> None:
    """A row for each critic, on a scale of its own, at the lowest, usual and highest ω, or second state.

    The critics are `on_common_axes`.
    """
    dimensions = dimensions_of(critics[0].task, critics[0].visited)
    cuts = [Cut()]
    for axis in dimensions.states[1:2]:
        low, high = (axis.low, axis.high) if len(dimensions.columns[1]) == 1 else (-np.pi / 2, np.pi / 2)
        cuts = [Cut(holds={axis.word: value}) for value in (low, dimensions.usual[1], high)]
    if not dimensions.exist:
        canvas.supxlabel(MAY_NOT_EXIST, fontsize=8)
    canvas.set_size_inches(10, 0.4 + 1.6 * len(critics))
    grid = canvas.subplots(len(critics), len(cuts), sharex=True, sharey=True, squeeze=False)
    for row, critic in zip(grid, critics, strict=True):
        pictures = [picture(critic, kind, cut=cut) for cut in cuts]
        scale = Scale.fitting(np.array([each.values for each in pictures]), KINDS[kind].signed)
        for axes, each in zip(row, pictures, strict=True):
            image = _heatmap(axes, each, scale, rooted=scale.signed)
            first_held = short(describe_held(dict(list(each.held.items())[:1])), 24)
            axes.set_title(", ".join(filter(None, [_title(critic), first_held])))
            axes.label_outer()
        canvas.colorbar(image, ax=row, pad=0.01, aspect=12, extend="both" if scale.signed else "neither")


def greedy_actions(critics: Sequence[Critic], canvas: Canvas) -> None:
    all_axes = panels(canvas, len(critics))
    for axes, critic in zip(all_axes, critics, strict=True):
        shown = picture(critic, "greedy")
        image = _heatmap(axes, shown, Scale(shown.action.low, shown.action.high, shown.kind.signed))
        axes.set_title(_title(critic))
    if not shown.exist:
        canvas.supxlabel(MAY_NOT_EXIST, fontsize=8)
    canvas.colorbar(
        image,
        ax=all_axes,
        pad=0.01,
        label="action" if shown.action.symbol == "a" else short(shown.action.symbol),
    )


def clustered_matrices(analysis: Analysis, colours: Colours, canvas: Canvas) -> None:
    """Each matrix in the order of its tree, under that tree and a strip of its critics' groups."""
    from matplotlib.colors import to_rgb

    canvas.set_size_inches(11.5, 6.6)
    grid = canvas.subplots(3, len(PUBLISHED), height_ratios=(5, 0.7, 22), sharex="col")
    for (above, strip, axes), name in zip(grid.T, PUBLISHED, strict=True):
        found = analysis.measures[name]
        assert found.clusters
        order = found.clusters.order
        above.set_title(MEASURES[name])
        for each in (above, strip, axes)[: 2 if order else 3]:
            each.set_axis_off()
        if not order:
            continue
        critics = [analysis.critics[n] for n in order]
        _tree(above, found.clusters.linkage, np.searchsorted(found.clusters.among, order).tolist())
        strip.imshow(
            [[to_rgb(colours[critic.group]) for critic in critics]], aspect="auto", interpolation="nearest"
        )
        ordered = found.matrix[np.ix_(order, order)]
        image = axes.imshow(ordered, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
        names = [short(critic.name, 24) for critic in critics] if len(critics) <= MOST_NAMES else []
        axes.set_yticks(range(len(names)), names, fontsize=min(9, 270 / len(critics)))
        axes.set_xticks([])
    canvas.colorbar(image, ax=grid[2], pad=0.01, aspect=30, label="Pearson's r")
    legend(canvas, analysis.members, colours)


def _tree(axes: Axes, linkage: list[list[float]], leaves: list[int]) -> None:
    """SciPy's `dendrogram` recurses, and a tree of hundreds of near-equal critics is too deep for it."""
    tops = {leaf: (float(place), 0.0) for place, leaf in enumerate(leaves)}
    corners: list[tuple[float, float]] = []
    for left, right, height, _ in linkage:
        (x0, y0), (x1, y1) = tops[int(left)], tops[int(right)]
        corners += [(x0, y0), (x0, height), (x1, height), (x1, y1), (np.nan, np.nan)]
        tops[len(tops)] = (x0 + x1) / 2, height
    axes.plot(*np.reshape(corners, (-1, 2)).T, color="black", linewidth=0.7)
    axes.set_ylim(bottom=0)


def _heatmap(axes: Axes, shown: Picture, scale: Scale, rooted: bool = False) -> Any:
    """If `rooted`, colour follows the square root, so that a weak signal's sign shows beside a strong one."""
    from matplotlib.colors import FuncNorm, Normalize

    x, y = shown.x, shown.y
    axes.set(xlabel=short(x.symbol), ylabel=short(y.symbol, 20), yticks=[y.low, (y.low + y.high) / 2, y.high])
    margin = 0.0 if scale.high > scale.low else 1.0
    ends = scale.low - margin, scale.high + margin
    root = (lambda value: np.sign(value) * np.sqrt(np.abs(value))), (lambda value: value * np.abs(value))
    return axes.imshow(
        shown.values,
        cmap="RdBu_r" if scale.signed else "viridis",
        norm=FuncNorm(root, *ends) if rooted else Normalize(*ends),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(x.low, x.high, y.low, y.high),
    )


def panels(canvas: Canvas, count: int) -> list[Axes]:
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    canvas.set_size_inches(10 if columns > 1 else 6, 3.1 * rows)
    grid = canvas.add_gridspec(rows, columns)
    return [canvas.add_subplot(grid[n]) for n in range(count)]


def legend(canvas: Canvas, members: dict[str, list[int]], colours: Colours) -> None:
    from matplotlib.patches import Patch

    labels = [f"{short(group)} (n = {len(numbers)})" for group, numbers in members.items()]
    patches = [Patch(color=colours[group]) for group in members]
    columns = max(1, min(len(labels), int(canvas.get_figwidth() * 13) // (max(map(len, labels)) + 6)))
    canvas.set_figheight(canvas.get_figheight() + 0.2 * -(-len(labels) // columns))
    canvas.legend(patches, labels, loc="outside lower center", ncols=columns)


def _title(critic: Critic) -> str:
    """A long group, or the pendulum that a true Q is of, has a line of its own."""
    if isinstance(critic, TrueCritic):
        return critic.name.replace("), ", ")\n")
    if critic.name.startswith(critic.group):
        return short(critic.name, 36)
    return short(critic.group) + (": " if len(critic.group) <= 18 else "\n") + short(critic.name, 18)


def short(text: str, most: int = 40) -> str:
    return shorten(printable(text), most)
