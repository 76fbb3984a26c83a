"""Saved runs' scores on tasks."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypedDict

import numpy as np

from evoq.config.actor_critic import EqSettings
from evoq.config.derived import TeachSettings
from evoq.config.task_names import is_family
from evoq.policies.evaluation import open_raw, require_episodes, require_fit, returns
from evoq.store.policies import policy_of
from evoq.store.run import Run
from evoq.task import Task


class Score(TypedDict):
    """The mean and the standard deviation of so many episodes' returns."""

    name: str
    task: str
    mean: float
    std: float
    episodes: int


@np.errstate(all="ignore")
def scores(
    runs: Sequence[Run],
    tasks: Sequence[str | type[Task]],
    episodes: int,
    at: int | None = None,
    say: Callable[[str], None] = lambda line: None,
) -> list[Score]:
    """Each run on each task, or else on its own. Every pair is checked before any is evaluated."""
    require_episodes(episodes)
    opened, pairs, notices = cache(open_raw), [], list[str | None]()
    given = [open_raw(task) for task in tasks]
    for run in runs:
        own = policy_of(run, at).task
        for task in given or [opened(own.name)]:
            require_fit(run.name, own, task.info)
            pairs.append((run, task))
            notices.append(task.notice)
        if not given and is_family(own.name) and isinstance(run.config, EqSettings | TeachSettings):
            notices.append(
                "this scores the saved actor, which learned on one draw from the family; "
                "the run's held-out score is that of new actors, taught on each draw"
            )
    for notice in filter(None, dict.fromkeys(notices)):
        say(notice)
    found = []
    for run, task in pairs:
        totals = returns(policy_of(run, at), task, episodes)
        mean, std = float(totals.mean()), float(totals.std())
        found.append(Score(name=run.name, task=task.info.name, mean=mean, std=std, episodes=len(totals)))
    return found
