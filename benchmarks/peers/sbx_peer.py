"""SBX's TD3 (Stable-Baselines3 in JAX) at 256,256 with a batch of 256: a fast single agent.

python sbx_peer.py TASK STEPS        prints one JSON line; compiling is left out.  Needs: sbx-rl.
"""

import json
import sys
import time

import gymnasium
from sbx import TD3

task, steps = sys.argv[1], int(sys.argv[2])
model = TD3(
    "MlpPolicy",
    gymnasium.make(task),
    learning_starts=1000,
    batch_size=256,
    policy_kwargs={"net_arch": [256, 256]},
    seed=0,
)
model.learn(1200)
begun = time.perf_counter()
model.learn(steps, reset_num_timesteps=False)
print(json.dumps({"us_per_step": round(1e6 * (time.perf_counter() - begun) / steps, 1)}))
