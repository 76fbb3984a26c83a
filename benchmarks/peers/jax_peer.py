"""The yardstick: eQ and DDPG as a skilled JAX user writes them (jit + vmap + scan).

    python jax_peer.py eq   --actor 400,300 --population 160 --episodes 50
    python jax_peer.py ddpg --actor 400,300 --population 160 --episodes 10

Prints one JSON line. Compilation is left out of the time. It runs on a GPU when JAX sees one.
On a CPU, `--members-at-once` keeps a few members in cache: take the fastest setting as the peer.
Needs: jax, optax.
"""

import argparse
import json
import time
from itertools import pairwise

import jax
import jax.numpy as jnp
import optax

STEPS, BATCH, CAPACITY, GAMMA, TAU = 200, 64, 10_000, 0.99, 0.001


def init_layers(key, fans):
    layers = []
    for n, (fan_in, fan_out) in enumerate(fans):
        bound = 0.003 if n == len(fans) - 1 else fan_in**-0.5
        key, kw, kb = jax.random.split(key, 3)
        layers.append(
            (
                jax.random.uniform(kw, (fan_in, fan_out), minval=-bound, maxval=bound),
                jax.random.uniform(kb, (fan_out,), minval=-bound, maxval=bound),
            )
        )
    return layers


def init_actor(key, hidden):
    sizes = [3, *hidden, 1]
    return init_layers(key, list(pairwise(sizes)))


def init_critic(key):
    return init_layers(key, [(3, 20), (21, 10), (10, 1)])


def act(actor, obs, dtype):
    for w, b in actor[:-1]:
        wide = w.shape[0] >= 64
        obs = jax.nn.relu((obs.astype(dtype) @ w.astype(dtype) if wide else obs @ w) + b)
    return jnp.tanh(obs @ actor[-1][0] + actor[-1][1])[..., 0]


def quality(critic, obs, action):
    (w1, b1), (w2, b2), (w3, b3) = critic
    hidden = jnp.concatenate([jax.nn.relu(obs @ w1 + b1), action[..., None]], -1)
    return (jax.nn.relu(hidden @ w2 + b2) @ w3 + b3)[..., 0]


def observe(state):
    return jnp.stack([jnp.cos(state[..., 0]), jnp.sin(state[..., 0]), state[..., 1]], -1)


def swing(state, action):
    theta, omega, torque = state[..., 0], state[..., 1], 2 * action
    cost = ((theta + jnp.pi) % (2 * jnp.pi) - jnp.pi) ** 2 + 0.1 * omega**2 + 0.001 * torque**2
    omega = jnp.clip(omega + (15 * jnp.sin(theta) + 3 * torque) * 0.05, -8, 8)
    return jnp.stack([theta + omega * 0.05, omega], -1), -cost


def draw_starts(key, count):
    return jax.random.uniform(key, (count, 2), minval=-1, maxval=1) * jnp.array([jnp.pi, 1.0])


def draw_script(key, episodes):
    """Start states, exploration noise and replay indices, shared by all members."""
    k1, k2, k3 = jax.random.split(key, 3)
    steps = episodes * STEPS
    _, noise = jax.lax.scan(lambda x, e: (0.9985 * x + 0.02 * e,) * 2, 0.0, jax.random.normal(k2, (steps,)))
    t = jnp.arange(steps)
    picks = jax.random.randint(k3, (steps, BATCH), 0, jnp.minimum(t + 1, CAPACITY)[:, None])
    per_step = (t % CAPACITY, noise, picks)
    return draw_starts(k1, episodes), jax.tree.map(
        lambda x: x.reshape(episodes, STEPS, *x.shape[1:]), per_step
    )


def assess(actor, starts, dtype):
    _, rewards = jax.lax.scan(lambda s, _: swing(s, act(actor, observe(s), dtype)), starts, None, STEPS)
    return rewards.sum(0).mean()


def descend(optimiser, loss, params, state):
    updates, state = optimiser.update(jax.grad(loss)(params), state)
    return optax.apply_updates(params, updates), state


def live(step, learner, script):
    def episode(learner, inputs):
        (learner, _), rewards = jax.lax.scan(step, (learner, inputs[0]), inputs[1], unroll=2)
        return learner, rewards.sum()

    return jax.lax.scan(episode, learner, script)


def eq_lifetime(critic, actor, script, rate, dtype):
    adam = optax.adam(rate)

    def step(carry, inputs):
        ((actor, moments, seen), state), (slot, noise, picks) = carry, inputs
        obs = observe(state)
        state, reward = swing(state, jnp.clip(act(actor, obs, dtype) + noise, -1, 1))
        seen = seen.at[slot].set(obs)
        batch = seen[picks]
        actor, moments = descend(
            adam, lambda a: -quality(critic, batch, act(a, batch, dtype)).mean(), actor, moments
        )
        return ((actor, moments, seen), state), reward

    (actor, _, _), returns = live(step, (actor, adam.init(actor), jnp.zeros((CAPACITY, 3))), script)
    return actor, critic, returns


def ddpg_lifetime(critic, actor, script, rate, dtype, judge_at_next_state=False):
    actor_adam, critic_adam = optax.adam(rate), optax.adam(1e-3)

    def step(carry, inputs):
        ((actor, critic, targets, am, cm, seen), state), (slot, noise, picks) = carry, inputs
        obs = observe(state)
        action = jnp.clip(act(actor, obs, dtype) + noise, -1, 1)
        state, reward = swing(state, action)
        seen = seen.at[slot].set(jnp.concatenate([obs, jnp.stack([action, reward]), observe(state)]))
        rows = seen[picks]
        s, a, r, s2 = rows[:, :3], rows[:, 3], rows[:, 4], rows[:, 5:]
        goal = r + GAMMA * quality(targets[1], s2, act(targets[0], s2, dtype))
        critic, cm = descend(critic_adam, lambda c: ((quality(c, s, a) - goal) ** 2).mean(), critic, cm)
        judged = s2 if judge_at_next_state else s
        actor, am = descend(
            actor_adam, lambda p: -quality(critic, judged, act(p, s, dtype)).mean(), actor, am
        )
        targets = optax.incremental_update((actor, critic), targets, TAU)
        return ((actor, critic, targets, am, cm, seen), state), reward

    learner = (
        actor,
        critic,
        (actor, critic),
        actor_adam.init(actor),
        critic_adam.init(critic),
        jnp.zeros((CAPACITY, 8)),
    )
    (actor, critic, *_), returns = live(step, learner, script)
    return actor, critic, returns


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("method", choices=["eq", "ddpg"])
    parser.add_argument("--actor", default="400,300")
    parser.add_argument("--population", type=int, default=160)
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--rate", type=float, default=1e-4)
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16"])
    parser.add_argument("--members-at-once", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    keys = jax.random.split(jax.random.key(0), 4)
    actor = init_actor(keys[0], [int(n) for n in args.actor.split(",")])
    critics = jax.vmap(init_critic)(jax.random.split(keys[1], args.population))
    script, starts = draw_script(keys[2], args.episodes), draw_starts(keys[3], 100)
    lifetime = eq_lifetime if args.method == "eq" else ddpg_lifetime

    def population(critics, actor, script, starts):
        def member(critic):
            return assess(lifetime(critic, actor, script, args.rate, args.dtype)[0], starts, args.dtype)

        if args.members_at_once:
            return jax.lax.map(
                member, critics, batch_size=args.members_at_once if args.members_at_once > 1 else None
            )
        return jax.vmap(member)(critics)

    compiled = jax.jit(population).lower(critics, actor, script, starts).compile()
    times = []
    for _ in range(args.repeats):
        begun = time.perf_counter()
        fitness = compiled(critics, actor, script, starts).block_until_ready()
        times.append(time.perf_counter() - begun)
    updates = args.population * args.episodes * STEPS
    print(
        json.dumps(
            {
                **vars(args),
                "device": jax.devices()[0].device_kind,
                "seconds": round(min(times), 4),
                "us_per_update": round(1e6 * min(times) / updates, 3),
                "best_fitness": round(float(fitness.max()), 1),
            }
        )
    )


if __name__ == "__main__":
    main()
