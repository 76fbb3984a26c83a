"""Stable-Baselines3's DDPG on Pendulum-v1 with the RL Zoo's settings: what a user would run instead.

python sb3_peer.py [SEED]        prints one JSON line.  Needs: stable-baselines3.
"""

import json
import sys
import time

import gymnasium
import numpy as np
from stable_baselines3 import DDPG
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise

model = DDPG(
    "MlpPolicy",
    gymnasium.make("Pendulum-v1"),
    learning_rate=1e-3,
    gamma=0.98,
    buffer_size=200_000,
    learning_starts=10_000,
    action_noise=NormalActionNoise(np.zeros(1), np.full(1, 0.1)),
    policy_kwargs={"net_arch": [400, 300]},
    seed=int(sys.argv[1]) if sys.argv[1:] else 0,
)
begun = time.perf_counter()
model.learn(20_000)
seconds = time.perf_counter() - begun
mean, _ = evaluate_policy(model, make_vec_env("Pendulum-v1", 50, seed=1), 1000)
print(json.dumps({"seconds": round(seconds, 1), "return_over_1000_episodes": round(float(mean), 1)}))
