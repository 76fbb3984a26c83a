"""The transfer matrix and the curves against a parameter, as figures."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from evoq.analysis.transfer import Transfer, TransferRow, learned_values
from evoq.config.words import score
from evoq.reports.figures import Colours, legend, panels, short
from evoq.reports.tables import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

MOST_WRITTEN = 400
"""Cells of a matrix that have their values written in them."""


def matrix(transfer: Transfer, canvas: Canvas) -> None:
    from matplotlib.patches import Rectangle

    rows, tasks = transfer.rows, transfer.tasks
    means = np.ma.masked_invalid(np.array([[row.returns[t].mean for t in tasks] for row in rows], float))
    written = means.size <= MOST_WRITTEN
    height = len(rows) * (0.5 if written else 0.3)
    canvas.set_size_inches(min(4.5 + 1.3 * len(tasks), 24), min(1.8 + height, 40))
    axes = canvas.subplots()
    image = axes.imshow(means, cmap="viridis", aspect="auto", interpolation="nearest")
    for y, row in enumerate(rows):
        for x, task in enumerate(tasks):
            found = row.returns[task]
            if written:
                text = score(found.mean) + (
                    "" if found.low is None else f"\n{span(found.low, found.high, score)}"
                )
                is_dark = found.mean is not None and found.mean <= means.min() + 0.55 * (
                    means.max() - means.min()
                )
                axes.text(x, y, text, ha="center", va="center", size=8, color="white" if is_dark else "black")
            if task in row.own:
                axes.add_patch(Rectangle((x - 0.47, y - 0.45), 0.94, 0.9, fill=False, color="#d55e00", lw=2))
    axes.set_xticks(
        range(len(tasks)), [short(task) for task in tasks], rotation=25, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(rows)), [_label(row) for row in rows], fontsize=8)
    axes.set_xlabel("task taught on")
    canvas.colorbar(image, ax=axes, pad=0.01, label="return")


def _label(row: TransferRow) -> str:
    learned = "" if row.learned in row.group else f", learned {short(row.learned)}"
    return f"{short(row.group)}{learned}\nactor {row.actor}, {row.episodes} episodes, n = {len(row.critics)}"


def curves(transfer: Transfer, colours: Colours, as_evolved: bool, canvas: Canvas) -> None:
    """A panel for each kind of actor, or one for all if each critic has its own."""
    by_title: dict[str, list[TransferRow]] = {}
    for row in transfer.rows:
        title = "each critic's own actor" if as_evolved else f"actor {row.actor}, {row.episodes} episodes"
        by_title.setdefault(title, []).append(row)
    all_axes, x = panels(canvas, len(by_title)), list(transfer.values.values())
    for axes, (title, rows) in zip(all_axes, by_title.items(), strict=True):
        for row in rows:
            points, colour = [row.returns[task] for task in transfer.values], colours[row.group]
            mean, low, high = np.array([(each.mean, each.low, each.high) for each in points], float).T
            axes.fill_between(x, low, high, color=colour, alpha=0.15, lw=0)
            axes.plot(x, mean, color=colour, marker="o", markersize=3)
            _mark(axes, row.learned_value, x, mean.tolist(), colour)
        axes.set(title=fill(title, 40), xlabel=short(str(transfer.parameter)), ylabel="return")
        if axes is not all_axes[0]:
            axes.sharey(all_axes[0])
            all_axes[0].autoscale()
    members: dict[str, list[int]] = {}
    for row in transfer.rows:
        members[row.group] = sorted({*members.get(row.group, []), *row.critics})
    legend(canvas, members, colours)


def _mark(axes: Axes, learned: Any, x: Sequence[float], mean: Sequence[float], colour: str) -> None:
    if isinstance(learned, dict):
        axes.axvspan(learned["low"], learned["high"], facecolor=colour, alpha=0.08)
    for value in learned_values(learned):
        axes.axvline(value, color=colour, linestyle="--", linewidth=0.8)
        if value in x:
            axes.plot(value, mean[x.index(value)], color=colour, marker="o", markersize=9, fillstyle="none")
