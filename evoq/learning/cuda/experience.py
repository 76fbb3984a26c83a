"""The stages around the networks, on the device: the task, the replay and the Bellman error."""

import triton.language as tl

from evoq.learning.cuda.place import cells, clip, jit


@jit
def load_state(place: tl.tuple, world: tl.constexpr) -> tl.tuple:
    """The state of each episode, as the tuple that the dynamics take."""
    state: tl.tuple = ()
    for i in tl.static_range(tl.constexpr(world.states)):
        state = state + (tl.load(place.world + i * world.episodes + tl.arange(0, world.episodes)),)  # noqa: RUF005
    return state


@jit
def observe(place: tl.tuple, sheet: tl.constexpr, stage: tl.constexpr, observation: tl.constexpr) -> None:
    world: tl.constexpr = stage.world
    episodes = tl.arange(0, world.episodes)
    seen = observation(load_state(place, world))
    for i in tl.static_range(tl.constexpr(world.observations)):
        tl.store(place.sheet + i * sheet.pitch + stage.column + episodes, seen[i].to(tl.float32))
        if stage.training:
            tl.store(place.newest_row + i + episodes, seen[i].to(tl.float32))


@jit
def act(
    place: tl.tuple,
    sheet: tl.constexpr,
    stage: tl.constexpr,
    observation: tl.constexpr,
    dynamics: tl.constexpr,
) -> None:
    world: tl.constexpr = stage.world
    episodes = tl.arange(0, world.episodes)
    actions: tl.tuple = ()
    for i in tl.static_range(tl.constexpr(world.actions)):
        action = tl.load(place.sheet + (stage.actions + i) * sheet.pitch + stage.column + episodes)
        if stage.training:
            action = clip(tl.where(place.clock > 0, action, 0.0) + tl.load(place.noise + i))
        actions = actions + (action.to(tl.float64),)  # noqa: RUF005
    state, reward, terminated = dynamics(load_state(place, world), actions)
    returns = place.world + world.states * world.episodes + episodes
    ended = returns + world.episodes
    if world.terminates and not stage.training:
        reward = tl.where(tl.load(ended) != 0.0, 0.0, reward)
    total = tl.load(returns) + reward
    # Several threads load each state, so all must have done so before any stores it.
    tl.debug_barrier()
    tl.store(returns, total)
    for i in tl.static_range(tl.constexpr(world.states - world.parameters)):
        tl.store(place.world + i * world.episodes + episodes, state[i])
    if world.terminates:
        tl.store(ended, 1.0, terminated)
        if stage.training:  # The member finishes this tick's update, and skips the later ticks.
            tl.store(place.active_ticks + episodes, place.tick + 1, terminated)
    if stage.transition:
        row = place.newest_row + world.observations + episodes
        for i in tl.static_range(tl.constexpr(world.actions)):
            tl.store(row + i, actions[i].to(tl.float32))
        tl.store(row + world.actions, reward.to(tl.float32))
        terminal = terminated | (place.episode_ends & stage.time_limit_terminal)
        tl.store(row + world.actions + 1, tl.where(terminal, 0.0, 1.0))
        following = observation(state)
        for i in tl.static_range(tl.constexpr(world.observations)):
            tl.store(row + world.actions + 2 + i, following[i].to(tl.float32))


@jit
def recall(place: tl.tuple, sheet: tl.constexpr, stage: tl.constexpr, row: tl.constexpr) -> None:
    """Columns past the batch get zeros."""
    for start in range(0, sheet.span, sheet.block):
        columns = start + tl.arange(0, sheet.block)
        picked = columns < sheet.batch
        rows = place.replay + tl.load(place.replay_indices + columns, picked, 0).to(tl.int64) * row
        for first in range(0, stage.count, 16):
            i = first + tl.arange(0, 16)
            real = i[:, None] < stage.count
            numbers = tl.load(rows[None, :] + i[:, None], real & picked[None, :], 0.0)
            tl.store(cells(place, sheet, i, columns), numbers, real)


@jit
def smooth(place: tl.tuple, sheet: tl.constexpr, stage: tl.constexpr) -> None:
    """a' = clip(a' + noise), in place."""
    for start in range(0, sheet.span, sheet.block):
        columns = start + tl.arange(0, sheet.block)
        for i in range(stage.count):
            actions = place.sheet + (stage.actions + i) * sheet.pitch + columns
            noise = tl.load(place.smoothing + columns * stage.count + i, columns < sheet.batch, 0.0)
            noisy = clip(tl.load(actions) + noise)
            tl.debug_barrier()
            tl.store(actions, noisy)


@jit
def surprise(place: tl.tuple, sheet: tl.constexpr, stage: tl.constexpr) -> None:
    """d/dQ of mean (Q - r - γ·continues·min Q')². It is 0 past the batch, so padding teaches nothing."""
    for start in range(0, sheet.span, sheet.block):
        columns = start + tl.arange(0, sheet.block)
        at = place.sheet + columns
        future, twin = tl.load(at + stage.future * sheet.pitch), tl.load(at + stage.twin_future * sheet.pitch)
        future = tl.minimum(future, twin, propagate_nan=tl.PropagateNan.ALL)
        continues = tl.load(at + (stage.reward + 1) * sheet.pitch)
        goal = tl.load(at + stage.reward * sheet.pitch) + stage.discount * continues * future
        slope = (tl.load(at + stage.quality * sheet.pitch) - goal) * (2 / sheet.batch)
        tl.store(at + stage.result * sheet.pitch, tl.where(columns < sheet.batch, slope, 0.0))
