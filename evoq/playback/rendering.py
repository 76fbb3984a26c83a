"""Gymnasium's own pictures of a task, from a worker process, since rendering can crash one."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from evoq.arrays import Doubles
from evoq.config.plugins import their_errors
from evoq.config.task_names import arguments_of, identity_of
from evoq.playback.scenes import LARGEST_PICTURE, Look, Viewer
from evoq.tasks.base import VectorEnv
from evoq.tasks.gym import GymEnvironment, GymVectorEnv
from evoq.tasks.simulator import Isolation, Simulator


class GymViewer(Viewer):
    """One episode in a new process needs no more isolation than that."""

    task: GymEnvironment

    def __init__(self, task: GymEnvironment, render: bool) -> None:
        super().__init__(task)
        self._open(task.info.name)
        modes, fps = task.pool.call(_metadata, {0: ()})[0]
        self.may_fail, self.fps = render and "rgb_array" in modes, fps or self.fps

    def reset(self, states: Doubles) -> VectorEnv:
        if self.may_fail:
            name = self.task.info.name
            arguments = arguments_of(name) | {"render_mode": "rgb_array"}
            self._open(f"{identity_of(name)}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})")
        return GymVectorEnv(self.task.pool, states[:, 0])

    def look(self, env: Any) -> Look:
        picture = self.task.pool.call(_render, {0: ()})[0] if self.may_fail else None
        return lambda action: picture

    def _open(self, name: str) -> None:
        task = self.task
        task.close()
        task.pool.grow(
            1, partial(Simulator, replace(task._recipe, name=name), task._scaled, task.info, Isolation())
        )


def _metadata(simulator: Simulator) -> tuple[list[str], float | None]:
    metadata = simulator.env.metadata
    return list(metadata.get("render_modes", ())), metadata.get("render_fps")


def _render(simulator: Simulator) -> Image.Image:
    with their_errors(simulator.info.name):
        picture = Image.fromarray(np.asarray(simulator.env.render(), np.uint8)).convert("RGB")
    picture.thumbnail(LARGEST_PICTURE)
    return picture
