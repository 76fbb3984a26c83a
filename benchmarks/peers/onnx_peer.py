"""An exported policy in Gymnasium, with onnxruntime alone: onnx_peer.py MODEL ID EPISODES STEPS.npz

It prints the mean return, and saves every step's observation and action.
"""

import json
import math
import sys

import gymnasium
import numpy as np
import onnxruntime

model, identity, episodes, steps = sys.argv[1:]
session, env = onnxruntime.InferenceSession(model), gymnasium.make(identity)
observations, actions, total = [], [], 0.0
for number in range(1, int(episodes) + 1):
    observation, _ = env.reset(seed=int(number * math.sqrt(2) % 1 * 2**31))  # evoq's held-out seeds
    terminated = truncated = False
    while not (terminated or truncated):
        observations.append(observation.astype(np.float32))
        actions.append(session.run(["actions"], {"observations": observations[-1][None]})[0][0])
        assert env.action_space.contains(actions[-1])
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        total += float(reward)
assert not {"evoq", "torch"} & sys.modules.keys()
np.savez(steps, observations=observations, actions=actions)
print(json.dumps({"mean": total / int(episodes)}))
