"""The stages around the networks, on the device: the task, the replay buffer and the TD error."""

import triton.language as tl

from evoq.learning.cuda.context import cells, clip, jit


@jit
def load_state(ctx: tl.tuple, env: tl.constexpr) -> tl.tuple:
    """Load the state of each episode, as the tuple that the dynamics take."""
    state: tl.tuple = ()
    for i in tl.static_range(tl.constexpr(env.states)):
        state = state + (tl.load(ctx.env + i * env.episodes + tl.arange(0, env.episodes)),)  # noqa: RUF005
    return state


@jit
def observe(ctx: tl.tuple, layout: tl.constexpr, stage: tl.constexpr, observe_fn: tl.constexpr) -> None:
    env: tl.constexpr = stage.env
    episodes = tl.arange(0, env.episodes)
    obs = observe_fn(load_state(ctx, env))
    for i in tl.static_range(tl.constexpr(env.observations)):
        tl.store(ctx.activations + i * layout.pitch + stage.column + episodes, obs[i].to(tl.float32))
        if stage.training:
            tl.store(ctx.newest_row + i + episodes, obs[i].to(tl.float32))


@jit
def env_step(
    ctx: tl.tuple, layout: tl.constexpr, stage: tl.constexpr, observe_fn: tl.constexpr, step_fn: tl.constexpr
) -> None:
    env: tl.constexpr = stage.env
    episodes = tl.arange(0, env.episodes)
    actions: tl.tuple = ()
    for i in tl.static_range(tl.constexpr(env.actions)):
        action = tl.load(ctx.activations + (stage.actions + i) * layout.pitch + stage.column + episodes)
        if stage.training:
            action = clip(tl.where(ctx.step > 0, action, 0.0) + tl.load(ctx.noise + i))
        actions = actions + (action.to(tl.float64),)  # noqa: RUF005
    state, reward, terminated = step_fn(load_state(ctx, env), actions)
    returns = ctx.env + env.states * env.episodes + episodes
    ended = returns + env.episodes
    if env.terminates and not stage.training:
        since_end = tl.load(ended)
        reward = tl.where(since_end != 0.0, 0.0, reward)
    total = tl.load(returns) + reward
    # Several threads load each state, so all must have done so before any stores it.
    tl.debug_barrier()
    tl.store(returns, total)
    for i in tl.static_range(tl.constexpr(env.states - env.parameters)):
        tl.store(ctx.env + i * env.episodes + episodes, state[i])
    if env.terminates:
        if stage.training:  # The member finishes this tick's update, and skips the later ticks.
            tl.store(ended, 1.0, terminated)
            tl.store(ctx.active_ticks + episodes, ctx.tick + 1, terminated)
        else:
            tl.store(ended, since_end + 1.0, terminated | (since_end != 0.0))
    if stage.transition:
        row = ctx.newest_row + env.observations + episodes
        for i in tl.static_range(tl.constexpr(env.actions)):
            tl.store(row + i, actions[i].to(tl.float32))
        tl.store(row + env.actions, reward.to(tl.float32))
        terminal = terminated | (ctx.episode_ends & stage.time_limit_terminal)
        tl.store(row + env.actions + 1, tl.where(terminal, 0.0, 1.0))
        next_obs = observe_fn(state)
        for i in tl.static_range(tl.constexpr(env.observations)):
            tl.store(row + env.actions + 2 + i, next_obs[i].to(tl.float32))


@jit
def sample_batch(ctx: tl.tuple, layout: tl.constexpr, stage: tl.constexpr, row: tl.constexpr) -> None:
    """Columns past the batch get zeros."""
    for start in range(0, layout.span, layout.block):
        columns = start + tl.arange(0, layout.block)
        in_batch = columns < layout.batch
        rows = ctx.replay + tl.load(ctx.replay_indices + columns, in_batch, 0).to(tl.int64) * row
        for first in range(0, stage.count, 16):
            i = first + tl.arange(0, 16)
            real = i[:, None] < stage.count
            numbers = tl.load(rows[None, :] + i[:, None], real & in_batch[None, :], 0.0)
            tl.store(cells(ctx, layout, i, columns), numbers, real)


@jit
def smooth_target(ctx: tl.tuple, layout: tl.constexpr, stage: tl.constexpr) -> None:
    """a' = clip(a' + noise), in place."""
    for start in range(0, layout.span, layout.block):
        columns = start + tl.arange(0, layout.block)
        for i in range(stage.count):
            actions = ctx.activations + (stage.actions + i) * layout.pitch + columns
            noise = tl.load(ctx.smoothing + columns * stage.count + i, columns < layout.batch, 0.0)
            noisy = clip(tl.load(actions) + noise)
            tl.debug_barrier()
            tl.store(actions, noisy)


@jit
def td_error(ctx: tl.tuple, layout: tl.constexpr, stage: tl.constexpr) -> None:
    """Store d/dQ of mean (Q - r - γ·continues·min Q')². It is 0 past the batch, so padding has no effect."""
    for start in range(0, layout.span, layout.block):
        columns = start + tl.arange(0, layout.block)
        at = ctx.activations + columns
        twin = tl.load(at + stage.twin_next_q * layout.pitch)
        next_q = tl.minimum(tl.load(at + stage.next_q * layout.pitch), twin, tl.PropagateNan.ALL)
        continues = tl.load(at + (stage.reward + 1) * layout.pitch)
        td_target = tl.load(at + stage.reward * layout.pitch) + stage.discount * continues * next_q
        grad = (tl.load(at + stage.q_value * layout.pitch) - td_target) * (2 / layout.batch)
        tl.store(at + stage.result * layout.pitch, tl.where(columns < layout.batch, grad, 0.0))
