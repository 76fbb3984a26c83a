"""What a page's code blocks take for granted, as (cue, language, text).

Each is run just before the page's first block that holds its cue.
"""

_CRANE_ID = """# my_envs.py
import gymnasium

gymnasium.register("Crane-v0", "gymnasium.envs.classic_control:PendulumEnv", max_episode_steps=5)
"""

_IMPORTS = """
import numpy as np
import onnxruntime
import torch

import evoq

observations, actions = np.zeros((2, 3), np.float32), np.zeros((2, 1))
"""

GIVEN = {
    "README": [("evoq report", "sh", "evoq run eq")],
    "gymnasium": [("my_envs", "python", _CRANE_ID)],
    "analysis": [
        ("narrow-", "sh", "evoq run eq --name narrow-s0 --seed 10\nevoq run eq --name tiny-s0 --seed 11"),
        ("critics.npy", "python", "import evoq, numpy\nnumpy.save('critics.npy', evoq.load('eq-s0').critic)"),
        ("swingup-s0", "sh", "evoq run td3 --task cartpole-swingup --name swingup-s0"),
        ("lander-s0", "sh", "evoq run td3 --task lander --name lander-s0"),
    ],
    "studies": [("mine.toml", "toml", '# mine.toml\nmethods = ["eq"]')],
    "using": [("td3-s0", "sh", "evoq run td3\nevoq run eq"), ("evoq.", "python", _IMPORTS)],
}

ONLY_PARSED = ("--preset mujoco", "evoq doctor")
"""A command with one of these needs a package that the tests lack, or is too slow and has its own tests."""
