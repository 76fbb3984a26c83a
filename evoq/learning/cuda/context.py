"""The context and the helpers that all stages share on the device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import triton
import triton.language as tl

jit: Callable[[Callable[..., Any]], Any] = triton.jit


class Context(NamedTuple):
    """Pointers to one member's data for one step, and the step's own numbers."""

    networks: tl.tensor
    activations: tl.tensor
    env: tl.tensor
    replay: tl.tensor
    newest_row: tl.tensor
    noise: tl.tensor
    replay_indices: tl.tensor
    smoothing: tl.tensor
    corrections: tl.tensor
    step: tl.tensor  # It counts the updates, this one included, and is not positive during warm-up.
    actor_due: tl.tensor
    episode_ends: tl.tensor
    active_ticks: tl.tensor
    tick: tl.tensor


@jit
def cells(ctx: tl.tuple, layout: tl.constexpr, features: tl.tensor, columns: tl.tensor) -> tl.tensor:
    """Make pointers [features, columns] into the activations."""
    return ctx.activations + features[:, None] * layout.pitch + columns[None, :]


@jit
def clip(action: tl.tensor) -> tl.tensor:
    """Clip to [-1, 1]. Unlike the hardware's minimum and maximum, it keeps a NaN."""
    return tl.where(action < -1.0, -1.0, tl.where(action > 1.0, 1.0, action))
