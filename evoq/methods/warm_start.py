"""A run's first networks: newly initialised, or close to the champion of the run that it starts from."""

import numpy as np

from evoq.arrays import Arrays, Floats
from evoq.config.words import as_typed
from evoq.errors import Mistake
from evoq.networks.layout import Layout
from evoq.tasks.base import TaskInfo

SPREAD = 0.05
"""How far the other members begin from the champion, as a share of the root mean square of its weights."""


def first_networks(
    name: str, layout: Layout, task: TaskInfo, inputs: Arrays, rng: np.random.Generator, count: int
) -> Floats:
    """`count` actors or critics. If `inputs` has one, it is the first, and the rest lie near it."""
    if f"start.{name}" not in inputs:
        return layout.draw(rng, count)
    champion = layout.unfolded(inputs[f"start.{name}"], task.input_shift, task.input_scale)
    noise = rng.standard_normal((count, layout.size), np.float32)
    noise[0] = 0
    return champion + np.float32(SPREAD * np.sqrt(np.mean(champion**2))) * noise


def require_fit(source: str, inputs: Arrays, **layouts: Layout) -> None:
    """Raises `Mistake` unless the run `source` has one of these networks, and each that it has fits."""
    found = {name: inputs[f"widths.{name}"].tolist() for name in layouts if f"start.{name}" in inputs}
    if source and not found:
        raise Mistake(f"{source} has no {' or '.join(layouts)} to start from")
    for name, widths in found.items():
        layout = layouts[name]
        if widths[1:-1] != list(layout.widths[1:-1]):
            raise Mistake(f"{source}'s {name} has other widths: set {name}={as_typed(widths[1:-1])}")
        if inputs[f"start.{name}"].size != layout.size or widths[0] != layout.widths[0]:
            raise Mistake(f"{source} learned a task of other sizes, so this run cannot start from it")
