"""Tasks and a strategy such as users write. Tests copy this file to their working folder."""

import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

SPACES = {
    "images": {"observation_space": spaces.Box(0, 255, (96, 96, 3), np.uint8)},
    "text": {"observation_space": spaces.Sequence(spaces.Discrete(2))},
    "unbounded": {"action_space": spaces.Box(-np.inf, np.inf, (1,))},
    "switches": {"action_space": spaces.MultiBinary(3)},
}


class Reach(gymnasium.Env):
    """Two actions with unlike, lopsided bounds should match a goal. It ends early at random."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float64)
    action_space = spaces.Box(np.float32([1, -0.3]), np.float32([5, 0.1]))

    def __init__(self, fault=None, ends=0.1):
        self.fault, self.ends, self.seen = fault, ends, np.zeros(3)
        vars(self).update(SPACES.get(fault, {}))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen[:] = self.np_random.uniform(-1, 1), 0, 0
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self.fault == "raises" and Path("armed").exists():
            raise ZeroDivisionError("the simulator broke\non two lines")
        if self.fault == "hangs":
            Path("hanging").touch()
            time.sleep(3600)
        self.seen[1:] = self.seen[1] + 0.1, action[0]  # the same array each time
        reward = -abs(action[0] - 4 - self.seen[0] / 2) - 10 * abs(action[1] + 0.2)
        if self.fault == "nan" or (self.fault == "nan when pushed" and action[0] > 3.5):
            self.seen[0] = np.nan
        return self.seen, reward, bool(self.np_random.random() < self.ends), False, {}


class Nested(Reach):
    observation_space = spaces.Dict(where=Reach.observation_space, mode=spaces.Discrete(2))
    action_space = spaces.Box(np.float32([[1], [-0.3]]), np.float32([[5], [0.1]]))

    def reset(self, **options):
        return {"where": super().reset(**options)[0], "mode": 1}, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return {"where": self.seen, "mode": 0}, action[0], False, False, {}


gymnasium.register("Reach-v0", Reach, max_episode_steps=10)
gymnasium.register("Nested-v0", Nested, max_episode_steps=3)
gymnasium.register("Endless-v0", Reach, kwargs={"ends": 0})


class Climber:
    def __init__(self, first, settings):
        self.best, self.shape, self.sigma = first[0], first.shape, settings.sigma

    def ask(self, rng):
        self.asked = self.best + self.sigma * rng.normal(size=self.shape)
        return self.asked

    def tell(self, fitness):
        self.best = self.asked[np.nanargmax(fitness)]

    def state(self):
        return {"best": self.best}

    def restore(self, state):
        self.best = state["best"]


class Short(Climber):
    def ask(self, rng):
        return super().ask(rng)[1:]
