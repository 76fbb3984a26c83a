"""The units in which a critic learns, which are the same whatever units a task's rewards have."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoq.arrays import Floats
from evoq.learning.spec import TDConfig
from evoq.networks.layout import Layout
from evoq.tasks.base import TaskInfo


def value_units(info: TaskInfo, td: TDConfig | None) -> tuple[float, float]:
    """(shift, scale): a value in the task's units is shift + scale × the critic's."""
    if not (info.rewards and td):
        return 0.0, 1.0
    return info.rewards.shift / (1 - td.discount) if td.discount < 1 else 0.0, info.rewards.scale


def reward_scaler(info: TaskInfo, td: TDConfig | None) -> Callable[[Any, Any], Any]:
    """From rewards, and whether they are the last, to the rewards that give values in those units.

    It is shaping by a constant potential (Ng, Harada and Russell 1999), so the best policy stays the best.
    """
    (shift, scale), discount = value_units(info, td), td.discount if td else 0.0
    now, later = shift * (1 - discount), shift * discount
    return lambda reward, terminal: (reward - now - later * terminal) / scale


def in_task_units(layout: Layout, critic: Floats, info: TaskInfo, td: TDConfig | None) -> Floats:
    """The critic, with those units folded into its last layer."""
    shift, scale = value_units(info, td)
    if (shift, scale) == (0.0, 1.0):
        return critic
    result = critic.astype(np.float64)
    result[layout.layers[-1].offset :] *= scale
    result[-1] += shift
    return result.astype(np.float32)
