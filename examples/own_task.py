"""Write a task, train TD3 on it, and try the champion on other rope lengths."""

import evoq
from evoq import Task, xp

DT, G = 0.1, 9.8


class Crane(Task):
    """Carry a hanging load to x = 0, and leave it still. The episode ends if the trolley leaves its rail."""

    observations = {"x": (-3.0, 3.0), "speed": (-2.0, 2.0), "angle": (-0.5, 0.5), "swing": (-1.5, 1.5)}
    actions = {"acceleration": (-2.0, 2.0)}
    parameters = {"rope": 1.0}
    horizon = 60
    uniforms = 2

    @staticmethod
    def reset(u, p):
        return 4 * u[0] - 2, 0.0, 0.6 * u[1] - 0.3, 0.0

    @staticmethod
    def step(state, action, p):
        x, speed, angle, swing = state
        speed += DT * action[0]
        swing -= DT * (G * xp.sin(angle) + action[0] * xp.cos(angle)) / p.rope
        x, angle = x + DT * speed, angle + DT * swing
        miss = x + p.rope * xp.sin(angle)
        return (x, speed, angle, swing), xp.exp(-2 * miss**2 - swing**2), xp.abs(x) > 3.0


run = evoq.run("td3", task=Crane, population=1, episodes=400)
print(f"{run.name} scores {evoq.evaluate(run)['mean']:.1f} of a possible {Crane.horizon}")

for rope in (0.5, 2.0):
    score = evoq.evaluate(run, task=f"{run.config.task}(rope={rope})")
    print(f"with a rope of {rope} m it scores {score['mean']:.1f}")

env = evoq.make_env(Crane)  # the same task as a Gymnasium environment
observation, _ = env.reset(seed=0)
for _ in range(Crane.horizon):
    observation, *_ = env.step(run.act(observation))
print(f"in Gymnasium, the trolley stops {abs(observation[0]):.2f} m from its target")
