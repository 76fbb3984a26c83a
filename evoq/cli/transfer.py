"""Return against a parameter, drawn in the terminal."""

import numpy as np
from rich.console import Console

from evoq.analysis.transfer import Transfer, learned_values
from evoq.charts import Curve, chart, span
from evoq.config.words import printable

MOST_CHARTS = 12
WIDTH, HEIGHT = 72, 9


def print_curves(name: str, transfer: Transfer) -> None:
    """A chart for each row of the matrix, all on one scale. An upright line marks a learned value."""
    console, rows = Console(), transfer.rows[:MOST_CHARTS]
    x = np.array(list(transfer.values.values()))
    means = [np.array([row.returns[task].mean for task in transfer.values], float) for row in rows]
    learned = [np.array(learned_values(row.learned_value), float) for row in rows]
    x_range, y_range = span(x, *learned), span(*means)
    for row, mean, values in zip(rows, means, learned, strict=True):
        marks = [Curve(np.full(2, value), np.array(y_range), "yellow") for value in values]
        title = f"Return against {transfer.parameter} in {name}: {row.group}, actor {row.actor}"
        print(f"\n{printable(title)}" + (f"; the upright line is {printable(row.learned)}" if marks else ""))
        width, ascii_only = min(WIDTH, console.width), console.options.ascii_only
        console.print(chart([*marks, Curve(x, mean)], width, HEIGHT, "", x_range, y_range, ascii_only))
    if len(transfer.rows) > len(rows):
        print(f"\nThese are {len(rows)} of {len(transfer.rows)} curves; `evoq report` draws them all.")
