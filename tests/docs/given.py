"""What a page's code blocks take for granted, as blocks that are run before its own."""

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
    "README": [("sh", "evoq run eq")],
    "gymnasium": [("python", _CRANE_ID)],
    "analysis": [
        ("sh", "evoq run td3 --task cartpole-swingup --name swingup-s0"),
        ("sh", "evoq run td3 --task lander --name lander-s0"),
        ("sh", "evoq run eq --name narrow-s0\nevoq run eq --name tiny-s0 --seed 11"),
        ("python", "import evoq, numpy\nnumpy.save('critics.npy', [evoq.load('tiny-s0').critic])"),
    ],
    "studies": [("toml", '# mine.toml\nmethods = ["eq"]')],
    "using": [("sh", "evoq run td3\nevoq run eq"), ("python", _IMPORTS)],
}

ONLY_PARSED = ("--preset mujoco", "evoq doctor")
"""A command with one of these needs a package that the tests lack, or is too slow and has its own tests."""
