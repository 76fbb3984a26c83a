"""What a run that starts from another's champion takes from it."""

from pathlib import Path
from typing import Any

import numpy as np

from evoq.arrays import Arrays
from evoq.store.folders import select_one
from evoq.store.policies import policy_of, values_of


def warm_start(root: Path, source: str) -> Arrays:
    """A new run's inputs: copies of the champion's networks in the run `source`, with their widths."""
    inputs: Arrays = {}
    if source:
        run = select_one(root, source)
        for name, read in (("actor", policy_of), ("critic", values_of)):
            if name in run.champion:
                network: Any = read(run)
                weights = np.atleast_2d(run.champion[name])[0]
                inputs |= {f"start.{name}": weights, f"widths.{name}": np.array(network.layout.widths)}
    return inputs
