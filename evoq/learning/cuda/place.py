"""What every stage is handed on the device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import triton
import triton.language as tl

jit: Callable[[Callable[..., Any]], Any] = triton.jit


class Place(NamedTuple):
    """Pointers to one member's data for one step, and the step's own numbers."""

    networks: tl.tensor
    sheet: tl.tensor
    world: tl.tensor
    replay: tl.tensor
    newest_row: tl.tensor
    noise: tl.tensor
    replay_indices: tl.tensor
    smoothing: tl.tensor
    corrections: tl.tensor
    clock: tl.tensor  # updates so far, this one included; not positive during warm-up
    actor_due: tl.tensor
    episode_ends: tl.tensor
    active_ticks: tl.tensor
    tick: tl.tensor


@jit
def cells(place: tl.tuple, sheet: tl.constexpr, features: tl.tensor, columns: tl.tensor) -> tl.tensor:
    """Pointers [features, columns] into the sheet."""
    return place.sheet + features[:, None] * sheet.pitch + columns[None, :]


@jit
def clip(action: tl.tensor) -> tl.tensor:
    """To [-1, 1]. Unlike the hardware's minimum and maximum, it keeps a NaN."""
    return tl.where(action < -1.0, -1.0, tl.where(action > 1.0, 1.0, action))
